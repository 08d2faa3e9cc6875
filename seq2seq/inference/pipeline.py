"""Lines in, answers out: equal lines once, a chunk for each thread, and in the order given."""

import gc
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise, repeat, starmap

import numpy as np

from icdseq.corpora.arrays import Array, numbered
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.plausibility import limits
from icdseq.corpora.records import CodedLine, Line, certificates
from icdseq.mortality import ranges
from icdseq.preprocessing.levels import Level
from icdseq.seq2seq.inference.alternatives import Alternatives, Codings
from icdseq.seq2seq.inference.ensemble import Ensemble, Prediction
from icdseq.seq2seq.inference.implied import with_implied
from icdseq.seq2seq.inference.review import checked, text_doubts
from icdseq.seq2seq.model.features import contexts

_CHUNK = 150_000  # characters
_LEAST_CHUNK = 5_000  # below this, a second thread costs more than it saves


@contextmanager
def collector_paused() -> Iterator[None]:
    """Coding makes many small tuples and no cycles, and each collection would walk the caller's whole heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True)
class Pipeline:
    ensemble: Ensemble
    threads: int

    def code(self, lines: Sequence[Line], threshold: float) -> list[CodedLine]:
        """Lines of a confidence below `threshold` are sent to review."""
        if self._reads_certificates:
            answers = self._code_all(list(certificates(lines)), threshold)
        else:
            _, index = numbered(self._keys(lines))
            firsts = np.unique(index, return_index=True)[1].tolist()
            distinct = self._code_all([[lines[first]] for first in firsts], threshold)
            answers = list(map(distinct.__getitem__, index.tolist()))
        limited = {code for codes in {answer.codes for answer in answers} for code in codes if any(limits(code))}
        return [
            answer if limited.isdisjoint(answer.codes) else checked(line, answer)
            for line, answer in zip(lines, answers, strict=True)
        ]

    @cached_property
    def _reads_certificates(self) -> bool:
        return any(model.vocabulary.level == Level.DOCUMENT for model in self.ensemble.models)

    def _keys(self, lines: Sequence[Line]) -> list[tuple[str, str | None, int]]:
        """Lines with equal keys look the same to every model."""
        context = contexts(lines, (), [field for model in self.ensemble.models for field in model.vocabulary.context])
        packed = context @ 16 ** np.arange(context.shape[1])
        return [(line.text, line.lang, band) for line, band in zip(lines, packed.tolist(), strict=True)]

    def _code_all(self, groups: list[list[Line]], threshold: float) -> list[CodedLine]:
        chunks = list(self._chunks(groups))
        code = partial(self._code_chunk, threshold=threshold)
        if len(chunks) < 2 or self.threads == 1:
            return [answer for chunk in chunks for answer in code(chunk)]
        with ThreadPoolExecutor(self.threads) as pool:
            return [answer for answers in pool.map(code, chunks) for answer in answers]

    def _chunks(self, groups: list[list[Line]]) -> Iterator[list[Line]]:
        """Equal shares of the text, as many for each thread, that keep each group whole."""
        lines = [line for group in groups for line in group]
        ends = np.cumsum([0, *map(len, groups)])
        sizes = np.cumsum([0, *(len(line.text) + 1 for line in lines)])[ends]
        count = min(-(-sizes[-1] // (_CHUNK * self.threads)) * self.threads, sizes[-1] // _LEAST_CHUNK + 1)
        cuts = np.unique(ends[np.searchsorted(sizes, np.linspace(0, sizes[-1], count + 1))]).tolist()
        return (lines[start:end] for start, end in pairwise(cuts))

    def _code_chunk(self, lines: list[Line], threshold: float) -> list[CodedLine]:
        prediction = self.ensemble.predict(lines)
        tokens, (first, last, _) = prediction.retrieved.tokens, prediction.terms.spans
        found, emitted, confidence, *_ = prediction.codes
        term = found.term[emitted]
        codes = tuple(map(self.ensemble.codes.__getitem__, found.code[emitted].tolist()))
        evidence = tuple(zip(tokens.start[first[term]].tolist(), tokens.end[last[term]].tolist(), strict=True))
        confidences = tuple(confidence[emitted].tolist())
        bounds = np.searchsorted(found.line[emitted], np.arange(len(lines) + 1)).tolist()
        slices = list(starmap(slice, pairwise(bounds)))
        fields = zip(
            [line.text for line in lines],
            *(map(column.__getitem__, slices) for column in (codes, evidence, confidences)),
            prediction.lines.confidence.tolist(),
            map(
                Alternatives, repeat(Codings(prediction, self.ensemble.codes, self.ensemble.implied)), range(len(lines))
            ),
            text_doubts(lines, prediction, threshold),
            [()] * len(lines),
            strict=True,
        )
        answers = list(map(CodedLine._make, fields))
        self._apply_conventions(answers, prediction)
        return answers

    def _apply_conventions(self, answers: list[CodedLine], prediction: Prediction) -> None:
        """Add implied codes, and refer asterisk codes that stand alone. The user's dictionary is exempt from both."""
        found, emitted, *_ = prediction.codes
        line, code = found.line[emitted], found.code[emitted]
        is_listed = prediction.terms.in_dictionary[found.term[emitted]] > 0
        is_implied, is_manifestation = self._is_implied[code], self._is_manifestation[code]
        for row in np.setdiff1d(line[is_implied], line[is_implied & is_listed]).tolist():
            answers[row] = with_implied(answers[row], self.ensemble.implied)
        for row in np.setdiff1d(line[is_manifestation], line[~is_manifestation | is_listed]).tolist():
            doubt = Doubt(ReviewReason.ASTERISK_CODE, answers[row].codes[0])
            answers[row] = answers[row]._replace(doubts=(doubt, *answers[row].doubts))

    @cached_property
    def _is_implied(self) -> Array:
        return np.array([code in self.ensemble.implied for code in self.ensemble.codes], bool)

    @cached_property
    def _is_manifestation(self) -> Array:
        """Asterisk codes, unless the training lines had them or a model is older than this check."""
        is_checked = all(model.fillers for model in self.ensemble.models)
        asterisk = ranges.group("asterisk")
        is_asterisk: Array = np.array([code in asterisk for code in self.ensemble.codes], bool)
        return is_asterisk & (self.ensemble.counts == 0) & is_checked

"""Lines in, answers out: equal lines once, a chunk for each thread, and in the order given."""

import gc
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise, repeat

import numpy as np

from icdseq.corpora.plausibility import limits
from icdseq.corpora.records import CodedLine, Line, certificates
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.tokens import number
from icdseq.seq2seq.alternatives import Alternatives, Options
from icdseq.seq2seq.decision import Panel
from icdseq.seq2seq.house_terms import HouseTerms
from icdseq.seq2seq.marks import contexts
from icdseq.seq2seq.review import checked, reasons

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
    panel: Panel
    house_terms: HouseTerms | None
    threads: int

    def code(self, lines: Sequence[Line], threshold: float) -> list[CodedLine]:
        """Lines of a confidence below `threshold` are sent to review."""
        if self._reads_certificates:
            answers = self._code_all(list(certificates(lines)), threshold)
        else:
            _, index = number(self._keys(lines))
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
        return any(model.inventory.level == Level.DOCUMENT for model in self.panel.models)

    def _keys(self, lines: Sequence[Line]) -> list[tuple[str, str | None, int]]:
        """Lines with equal keys look the same to every model."""
        context = contexts(lines, (), [field for model in self.panel.models for field in model.inventory.context])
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
        decision = self.panel.decide(lines)
        tokens, proposals, found, kept = decision.tokens, decision.proposals, decision.candidates, decision.kept
        term = found.term[kept]
        codes = tuple(map(self.panel.codes.__getitem__, found.code[kept].tolist()))
        starts, ends = tokens.start[proposals.first[term]], tokens.end[proposals.last[term]]
        spans = tuple(zip(starts.tolist(), ends.tolist(), strict=True))
        confidences = tuple(decision.code_confidence[kept].tolist())
        bounds = np.searchsorted(found.line[kept], np.arange(len(lines) + 1)).tolist()
        slices = list(map(slice, bounds, bounds[1:], strict=False))
        options = Options(
            self.panel.codes,
            proposals.choices,
            decision.line_confidence,
            found.line,
            found.code,
            found.term,
            proposals.presence[found.term],
            kept,
        )
        fields = zip(
            [line.text for line in lines],
            *(map(column.__getitem__, slices) for column in (codes, spans, confidences)),
            decision.line_confidence.tolist(),
            map(Alternatives, repeat(options), range(len(lines))),
            reasons(lines, decision, threshold),
            strict=True,
        )
        answers = list(map(CodedLine._make, fields))
        return self.house_terms.apply(answers, decision, self.panel.codes) if self.house_terms else answers

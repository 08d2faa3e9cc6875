"""The coder that users hold."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icdseq.corpora import formats
from icdseq.corpora.atomic import STANDARD
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.folders import named_language
from icdseq.corpora.records import CodedCertificate, CodedLine, Line, lines_of, with_answers
from icdseq.datasets import Paths, Say, as_paths, read_dataset, say_nothing
from icdseq.seq2seq.inference.ensemble import Ensemble
from icdseq.seq2seq.inference.pipeline import Pipeline, collector_paused
from icdseq.seq2seq.inference.review import budget_threshold
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.model.line_model import Model
from icdseq.seq2seq.retrieval.dictionary import Dictionary
from icdseq.seq2seq.training import tuning

if TYPE_CHECKING:
    import pandas

DEFAULT_ACCURACY = 0.95


class Coder:
    """Codes lines with one model or several. Threads may share it, and it can be sent to other processes."""

    def __init__(self, pipeline: Pipeline, accuracy: float = DEFAULT_ACCURACY, files: Sequence[Path] = ()) -> None:
        self._pipeline, self.accuracy = pipeline, accuracy
        self.files = [path.resolve() for path in (folder.BUNDLED, *files)]
        """The model folders and the files that it was loaded from, which no output may replace."""
        self.threshold = pipeline.ensemble.threshold(accuracy)
        """The least confidence that is accepted; infinite if the tuning lines never reached the accuracy."""

    @classmethod
    def load(
        cls,
        path: Paths | None = None,
        threads: int | None = None,
        *,
        dictionary: Paths = (),
        tune: Paths = (),
        options: formats.ReadOptions | None = None,
        accuracy: float = DEFAULT_ACCURACY,
        beam: int = 1,
        say: Say = say_nothing,
    ) -> Coder:
        """Load a model folder, several as an ensemble, or by default the bundled model.

        `dictionary` wins on exact matches. `tune` is coded lines, new to the models, to fit the confidence on afresh.
        `options` describes those files, and `say` hears what was read from them. `accuracy` is the share of
        accepted lines that should be right.
        """
        if not 0 < accuracy <= 1:
            raise IcdseqError("the accuracy is a share above 0 and at most 1, such as 0.95")
        if beam < 1 or (threads is not None and threads < 1):
            raise IcdseqError("the beam and the number of threads are at least 1")
        folders = as_paths(path or ())
        models = [storage.load(each) for each in folder.LINE_MODEL.among(folders)]
        options = replace(options or formats.ReadOptions(), format=None, encoding=None)
        lang = options.lang or _own_language(models)
        lines, entries, files = read_dataset(tune, dictionary, [lang] if lang else [], options, say)
        ensemble = Ensemble(models, Dictionary(entries) if entries else None, beam)
        if as_paths(tune):
            if not tuning.are_enough(lines):
                raise IcdseqError("too few coded lines to tune on; give at least 200 codes")
            ensemble = tuning.tune(ensemble, lines)
        return cls(Pipeline(ensemble, threads or min(os.process_cpu_count() or 1, 4)), accuracy, [*folders, *files])

    @property
    def codes(self) -> tuple[str, ...]:
        """Every code that can be emitted."""
        return tuple(sorted(self._pipeline.ensemble.codes))

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(tag for model in self._pipeline.ensemble.models for tag in model.vocabulary.languages)
        )

    @property
    def language(self) -> str | None:
        """The language that a file is taken to be in, if the models were trained for just one."""
        return _own_language(self._pipeline.ensemble.models)

    @property
    def code_counts(self) -> dict[str, int]:
        """How many training lines had each code."""
        return dict(zip(self._pipeline.ensemble.codes, self._pipeline.ensemble.counts.tolist(), strict=True))

    @collector_paused()
    def code(
        self, lines: Iterable[str | Line], lang: str | None = None, *, budget: float | None = None
    ) -> list[CodedLine]:
        """One answer for each line, in order. With a `budget`, that share of the least sure lines goes to review."""
        records = [
            Line(line, lang=lang) if isinstance(line, str) else _in_language(line, lang)
            for line in ([lines] if isinstance(lines, str | Line) else lines)
        ]
        return self._pipeline.code(records, self._threshold([records], budget))

    def code_file(
        self,
        source: str | Path,
        output: str | Path | None = None,
        options: formats.ReadOptions | None = None,
        *,
        format: str | None = None,
        budget: float | None = None,
        watch: Callable[[Sequence[CodedLine]], None] = lambda _: None,
    ) -> formats.Written:
        """Code a file of any size. With no `output`, write to standard output. `watch` sees each batch of answers."""
        path, options = Path(source), options or formats.ReadOptions()
        if not options.lang and not named_language(path):
            options = replace(options, lang=self.language)
        threshold = self.threshold
        if budget is not None:
            if path == STANDARD:
                raise IcdseqError("a review budget needs two passes over the input, so give a file and not a pipe")
            with formats.open_input(path, options) as opened:
                threshold = self._threshold(map(lines_of, opened.batches()), budget)
        with formats.open_input(path, options) as opened:
            coded = self._coded(opened, threshold, watch)
            return formats.write_coded(opened, coded, Path(output) if output else None, format, self.files)

    def code_frame(self, frame: pandas.DataFrame, lang: str | None = None, **columns: str) -> pandas.DataFrame:
        """A copy with `predicted`, `confidence` and `review` added. Name unusual columns like `text="cause"`."""
        source = formats.open_frame(frame, formats.ReadOptions(lang, columns=columns))
        with collector_paused():
            return formats.coded_frame(frame, source, self._coded(source, self.threshold, lambda _: None))

    def _coded(
        self, source: formats.Source, threshold: float, watch: Callable[[Sequence[CodedLine]], None]
    ) -> Iterator[CodedCertificate]:
        for batch in source.batches():
            answers = self._pipeline.code(lines_of(batch), threshold)
            watch(answers)
            yield from with_answers(batch, answers)

    def _threshold(self, batches: Iterable[list[Line]], budget: float | None) -> float:
        if budget is None:
            return self.threshold
        if not 0 <= budget <= 1:
            raise IcdseqError("the review budget is a share from 0 to 1, such as 0.1")
        answers = (answer for batch in batches for answer in self._pipeline.code(batch, 0.0))
        confidences = np.fromiter((math.nan if answer.review else answer.confidence for answer in answers), float)
        return budget_threshold(confidences, np.isnan(confidences), budget)


def _own_language(models: Sequence[Model]) -> str | None:
    tags = {tag for model in models for tag in model.vocabulary.own_languages}
    return tags.pop() if len(tags) == 1 else None


def _in_language(line: Line, lang: str | None) -> Line:
    if not isinstance(line, Line):
        raise TypeError(f"a line is a str or a Line, not {type(line).__name__}")
    return line if line.lang or not lang else line._replace(lang=lang)

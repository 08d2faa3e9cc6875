"""The coder that users hold."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icdseq.certificates import Stages
from icdseq.corpora import formats
from icdseq.corpora.atomic import STANDARD
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.folders import named_language
from icdseq.corpora.records import (
    Certificate,
    CodedCertificate,
    CodedLine,
    Line,
    Selection,
    certificates,
    language,
    lines_of,
)
from icdseq.datasets import Paths, Say, as_paths, read_dataset, say_nothing
from icdseq.habits import load_habits
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.practice import Practice
from icdseq.selector import known_practice, load_pipeline, thread_count, usual_practice
from icdseq.seq2seq.inference.ensemble import Ensemble
from icdseq.seq2seq.inference.pipeline import Pipeline, collector_paused
from icdseq.seq2seq.inference.review import budget_threshold
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.model.line_model import Model
from icdseq.seq2seq.retrieval.dictionary import Dictionary
from icdseq.seq2seq.training import tuning
from icdseq.seq2seq.underlying import inference

if TYPE_CHECKING:
    import pandas

DEFAULT_ACCURACY = 0.95


class Coder:
    """Codes lines and whole certificates. Threads may share it, and it can be sent to other processes."""

    def __init__(
        self,
        pipeline: Pipeline,
        accuracy: float = DEFAULT_ACCURACY,
        files: Sequence[Path] = (),
        habits: Habits | None = None,
        selector: inference.Pipeline | None = None,
    ) -> None:
        self._pipeline, self.accuracy = pipeline, accuracy
        self._stages = Stages(pipeline, habits or Habits(), selector or load_pipeline((), pipeline.threads))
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
        accepted lines that should be right, and its square the least confidence of an accepted cause.
        """
        if not 0 < accuracy <= 1:
            raise IcdseqError("the accuracy is a share above 0 and at most 1, such as 0.95")
        if beam < 1 or (threads is not None and threads < 1):
            raise IcdseqError("the beam and the number of threads are at least 1")
        folders = as_paths(path or ())
        models = [storage.load(each) for each in folder.LINE_MODEL.among(folders)]
        options = replace(options or formats.ReadOptions(), format=None, encoding=None)
        lang = options.lang or _own_language(models)
        lines, entries, files, _ = read_dataset(tune, dictionary, [lang] if lang else [], options, say)
        ensemble = Ensemble(models, Dictionary(entries) if entries else None, beam)
        if as_paths(tune):
            if not tuning.are_enough(lines):
                raise IcdseqError("too few coded lines to tune on; give at least 200 codes")
            ensemble = tuning.tune(ensemble, lines)
        pipeline = Pipeline(ensemble, thread_count(threads))
        return cls(pipeline, accuracy, [*folders, *files], load_habits(folders), load_pipeline(folders, threads))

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
        """One answer for each line, in order. With a `budget`, that share of the least sure lines goes to review.

        Neighbours with the same `certificate` are read in each other's context, and any line in that of its age.
        """
        records = [
            Line(line, lang=lang) if isinstance(line, str) else _in_language(line, lang)
            for line in ([lines] if isinstance(lines, str | Line) else lines)
        ]
        threshold = self._threshold([records], budget)
        if not any(line.certificate or line.interval or line.age is not None for line in records):
            return self._pipeline.code(records, threshold)
        batch = [Certificate(own, own[0].certificate, own[0].sex, own[0].age) for own in certificates(records)]
        return [answer for each in self._stages.code(batch, Practice.WHO, threshold) for answer in each.lines]

    @collector_paused()
    def code_certificates(
        self, certificates: Iterable[Certificate], lang: str | None = None, practice: str = Practice.WHO
    ) -> list[CodedCertificate]:
        """Each certificate with its lines' answers in context and its underlying cause, in order.

        The text is what is coded: `codes` that a line already has are not read.
        """
        given = list(certificates)
        batch = [_ready(each, str(place), lang) for place, each in enumerate(given)]
        coded = self.code_batch(batch, practice, selects=True)
        return [CodedCertificate(each, list(own.lines), own.selection) for each, own in zip(given, coded, strict=True)]

    def diagnosis_scores(self, texts: list[str], lang: str | None) -> list[float]:
        """How surely each text names a condition, as "unknown" and "hospice" do not. Readers ask, to lose no column."""
        lines = [Line(text, lang=lang if language(lang) in self.languages else None) for text in texts]
        found = (zip(answer.codes, answer.confidences, strict=True) for answer in self._pipeline.code(lines, 0.0))
        return [max((share for code, share in each if not code.startswith(("R99", "Z"))), default=0) for each in found]

    def code_file(
        self,
        source: str | Path,
        output: str | Path | None = None,
        options: formats.ReadOptions | None = None,
        *,
        format: str | None = None,
        practice: str | None = None,
        budget: float | None = None,
        watch: Callable[[Sequence[CodedLine]], None] = lambda _: None,
        watch_causes: Callable[[Sequence[Selection]], None] = lambda _: None,
    ) -> formats.Written:
        """Code a file of any size, and select its certificates' causes. With no `output`, write to standard output.

        The practice is by default `us` for IJE and FHIR, and otherwise `who`. The `watch` functions see each batch.
        """
        path, options = Path(source), replace(options or formats.ReadOptions(), diagnosis_scores=self.diagnosis_scores)
        if not options.lang and not named_language(path):
            options = replace(options, lang=self.language)
        threshold = self.threshold
        if budget is not None:
            if path == STANDARD:
                raise IcdseqError("a review budget needs two passes over the input, so give a file and not a pipe")
            with formats.open_input(path, options) as opened:
                threshold = self._threshold(map(lines_of, opened.batches()), budget)

        def watched(opened: formats.Source) -> Iterator[CodedCertificate]:
            for batch in opened.batches():
                coded = self.code_batch(
                    batch, practice or usual_practice(opened.layout), opened.has_certificates, threshold
                )
                watch([answer for each in coded for answer in each.lines])
                watch_causes([cause for each, _, cause in coded if cause and opened.is_distinct(each)])
                yield from coded

        with formats.open_input(path, options) as opened:
            return formats.write_coded(opened, watched(opened), Path(output) if output else None, format, self.files)

    def code_frame(
        self, frame: pandas.DataFrame, lang: str | None = None, *, practice: str = Practice.WHO, **columns: str
    ) -> pandas.DataFrame:
        """A copy with the columns that a coded table gets. Name unusual columns like `text="cause"`."""
        source = formats.open_frame(
            frame, formats.ReadOptions(lang, columns=columns, diagnosis_scores=self.diagnosis_scores)
        )
        coded = (
            each for batch in source.batches() for each in self.code_batch(batch, practice, source.has_certificates)
        )
        with collector_paused():
            return formats.coded_frame(frame, source, coded)

    @collector_paused()
    def code_batch(
        self, batch: Sequence[Certificate], practice: str, selects: bool, threshold: float | None = None
    ) -> list[CodedCertificate]:
        """Certificates as a reader gives them, coded as a writer takes them. Codes that they came with stand."""
        coded = self._stages.code(
            [each.whole or each for each in batch],
            known_practice(practice),
            self.threshold if threshold is None else threshold,
            self._cause_threshold if selects else None,
        )
        return [own.share_of(each) if each.whole else own for each, own in zip(batch, coded, strict=True)]

    @collector_paused()
    def revise(self, batch: Sequence[CodedCertificate], practice: str) -> list[CodedCertificate]:
        """Read coded certificates in context again and select anew, after a person has given some lines `codes`."""
        return self._stages.revise(batch, known_practice(practice), self.threshold, self._cause_threshold)

    @property
    def _cause_threshold(self) -> float:
        """The lines and the selection may each fall short. A model that accepts no line has no cause accepted."""
        return self.accuracy**2 if self.threshold <= 1 else math.inf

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
    return line._replace(lang=line.lang or lang, codes=None) if line.codes or (lang and not line.lang) else line


def _ready(certificate: Certificate, key: str, lang: str | None) -> Certificate:
    """As a reader gives it: each line repeats the key, sex and age."""
    if not isinstance(certificate, Certificate):
        raise TypeError(f"a certificate is a Certificate, not {type(certificate).__name__}")
    if isinstance(certificate.lines, str):
        raise TypeError("a certificate's lines are a list, not a str")
    lines = [_in_language(Line(line) if isinstance(line, str) else line, lang) for line in certificate.lines]
    _, sex, age, manner, pregnancy = inference.conditions_of(certificate._replace(lines=lines))
    lines = [line._replace(certificate=key, sex=sex, age=age) for line in lines]
    return Certificate(lines, key, sex, age, manner, pregnancy, certificate.injury)

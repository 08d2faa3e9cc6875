"""The selector that users hold."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from icdseq.cases import CaseSelector, Tiers
from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Certificate, CodedCertificate, Selection
from icdseq.datasets import Paths, Say, as_paths, say_nothing
from icdseq.mortality.practice import Practice
from icdseq.seq2seq.inference.pipeline import collector_paused
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.underlying import model
from icdseq.seq2seq.underlying.inference import Pipeline, conditions_of
from icdseq.seq2seq.underlying.sources import model as source_model

if TYPE_CHECKING:
    import pandas

DEFAULT_ACCURACY = 0.97
_BATCH_LINES = 60_000  # enough certificates for four threads


class Selector:
    """Selects the underlying cause of coded certificates. Threads may share it, and it can be pickled."""

    def __init__(
        self, pipeline: Pipeline | CaseSelector, accuracy: float = DEFAULT_ACCURACY, files: Sequence[Path] = ()
    ) -> None:
        self._pipeline, self.accuracy = pipeline, accuracy
        self.files = [path.resolve() for path in (folder.BUNDLED, *files)]
        """The model folders, whose files no output may replace."""

    @classmethod
    def load(
        cls, path: Paths | None = None, threads: int | None = None, *, accuracy: float = DEFAULT_ACCURACY
    ) -> Selector:
        """Load a model folder's selector, several as an ensemble, or by default the bundled one.

        A cause is accepted only if its own confidence reaches `accuracy`.
        """
        if not 0 < accuracy <= 1:
            raise IcdseqError("the accuracy is a share above 0 and at most 1, such as 0.95")
        if threads is not None and threads < 1:
            raise IcdseqError("the number of threads is at least 1")
        folders = as_paths(path or ())
        if has_sources(folders):
            return cls(CaseSelector(source_model.load(folders[0]), thread_count(threads)), accuracy, folders)
        return cls(load_pipeline(folders, threads), accuracy, folders)

    @collector_paused()
    def select(self, certificates: Iterable[Certificate], practice: str = Practice.WHO) -> list[Selection]:
        """One selection for each certificate, in order, from the `codes` of its lines.

        A certificate with a line that has text and is not coded yet gets a cause, but never an accepted one.
        """
        if isinstance(self._pipeline, CaseSelector):
            raise IcdseqError("this model reads the columns of several sources; give it cases, a file or a DataFrame")
        given = list(certificates)
        selections = self._pipeline.select(list(map(conditions_of, given)), known_practice(practice), self.accuracy)
        return [
            selection._replace(doubts=(*doubts, *selection.doubts)) if (doubts := certificate.doubts) else selection
            for certificate, selection in zip(given, selections, strict=True)
        ]

    def select_file(
        self,
        source: str | Path,
        output: str | Path | None = None,
        options: formats.ReadOptions | None = None,
        *,
        format: str | None = None,
        practice: str | None = None,
        watch: Callable[[Sequence[Selection]], None] = lambda _: None,
    ) -> formats.Written:
        """Select in a file of any size. With no `output`, write to standard output. `watch` sees each batch's causes.

        The practice is by default `us` for IJE and FHIR, and otherwise `who`.
        """
        with self._open(Path(source), options or formats.ReadOptions()) as opened:
            selected = self._selected(opened, known_practice(practice or usual_practice(opened.layout)), watch)
            return formats.write_coded(opened, selected, Path(output) if output else None, format, self.files)

    def select_frame(self, frame: pandas.DataFrame, practice: str = Practice.WHO, **columns: str) -> pandas.DataFrame:
        """A copy with `predicted_underlying` and its companions added. Name unusual columns like `codes_Ia="first"`."""
        with self._open(frame, formats.ReadOptions(columns.pop("lang", None), columns=columns)) as source:
            return formats.coded_frame(frame, source, self._selected(source, known_practice(practice), lambda _: None))

    def select_cases(self, cases: Iterable[Mapping[str, object]]) -> list[Selection]:
        """For a model of several sources: one selection for each case, which gives its values by column."""
        import pandas

        selector, frame = self._of_sources(), pandas.DataFrame(list(cases), dtype=object)
        with formats.open_cases(frame, formats.ReadOptions(), "selection") as source:
            selected = selector.selected(source, self.accuracy, lambda _: None) if len(frame) else ()
            return [each.selection for each in selected if each.selection]

    def select_tiers(
        self, path: str | Path, options: formats.ReadOptions | None = None, say: Say = say_nothing
    ) -> Tiers:
        """For a model of several sources: a table's official causes, and its own with each source alone and by tier."""
        return self._of_sources().tiers(Path(path), options or formats.ReadOptions(), self.accuracy, say)

    def _of_sources(self) -> CaseSelector:
        if not isinstance(self._pipeline, CaseSelector):
            raise IcdseqError("this model has no sources; train one with --source")
        return self._pipeline

    def _open(
        self, origin: Path | pandas.DataFrame, options: formats.ReadOptions
    ) -> AbstractContextManager[formats.Source]:
        if isinstance(self._pipeline, CaseSelector):
            return formats.open_cases(origin, options, "selection")
        return (
            formats.open_coded(origin, options)
            if isinstance(origin, Path)
            else nullcontext(formats.open_coded_frame(origin, options))
        )

    def _selected(
        self, source: formats.Source, practice: Practice, watch: Callable[[Sequence[Selection]], None]
    ) -> Iterator[CodedCertificate]:
        if isinstance(self._pipeline, CaseSelector):
            yield from self._pipeline.selected(source, self.accuracy, watch)
            return
        for batch in source.batches(_BATCH_LINES):
            pairs = list(zip(batch, self.select([each.whole or each for each in batch], practice), strict=True))
            watch([selection for certificate, selection in pairs if source.is_distinct(certificate)])
            yield from (CodedCertificate(certificate, (), selection) for certificate, selection in pairs)


def load_pipeline(folders: Sequence[Path], threads: int | None) -> Pipeline:
    models = [model.load(each) for each in folder.SELECTOR.among(folders)]
    return Pipeline(models, thread_count(threads))


def has_sources(folders: Sequence[Path]) -> bool:
    return len(folders) == 1 and folder.SOURCES.is_in(folders[0])


def thread_count(asked: int | None) -> int:
    return asked or min(os.process_cpu_count() or 1, 4)


def usual_practice(layout: str) -> Practice:
    return Practice.US if layout in ("ije", "fhir") else Practice.WHO


def known_practice(name: str) -> Practice:
    if name not in Practice:
        raise IcdseqError(f"the practice is {' or '.join(Practice)}")
    return Practice(name)

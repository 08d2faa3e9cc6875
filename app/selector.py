"""The selector that users hold."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Certificate, CodedCertificate, Selection
from icdseq.datasets import Paths, as_paths
from icdseq.mortality.practice import Practice
from icdseq.seq2seq.inference.pipeline import collector_paused
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.underlying import model
from icdseq.seq2seq.underlying.inference import Pipeline, conditions_of

if TYPE_CHECKING:
    import pandas

DEFAULT_ACCURACY = 0.97
_BATCH_LINES = 60_000  # enough certificates for four threads


class Selector:
    """Selects the underlying cause of coded certificates. Threads may share it, and it can be pickled."""

    def __init__(self, pipeline: Pipeline, accuracy: float = DEFAULT_ACCURACY, files: Sequence[Path] = ()) -> None:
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
        return cls(load_pipeline(as_paths(path or ()), threads), accuracy, as_paths(path or ()))

    @collector_paused()
    def select(self, certificates: Iterable[Certificate], practice: str = Practice.WHO) -> list[Selection]:
        """One selection for each certificate, in order, from the `codes` of its lines.

        A certificate with a line that has text and is not coded yet gets a cause, but never an accepted one.
        """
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
        with formats.open_coded(Path(source), options or formats.ReadOptions()) as opened:
            selected = self._selected(opened, known_practice(practice or usual_practice(opened.layout)), watch)
            return formats.write_coded(opened, selected, Path(output) if output else None, format, self.files)

    def select_frame(self, frame: pandas.DataFrame, practice: str = Practice.WHO, **columns: str) -> pandas.DataFrame:
        """A copy with `predicted_underlying` and its companions added. Name unusual columns like `codes_Ia="first"`."""
        source = formats.open_coded_frame(frame, formats.ReadOptions(columns.pop("lang", None), columns=columns))
        return formats.coded_frame(frame, source, self._selected(source, known_practice(practice), lambda _: None))

    def _selected(
        self, source: formats.Source, practice: Practice, watch: Callable[[Sequence[Selection]], None]
    ) -> Iterator[CodedCertificate]:
        for batch in source.batches(_BATCH_LINES):
            pairs = list(zip(batch, self.select([each.whole or each for each in batch], practice), strict=True))
            watch([selection for certificate, selection in pairs if source.is_distinct(certificate)])
            yield from (CodedCertificate(certificate, (), selection) for certificate, selection in pairs)


def load_pipeline(folders: Sequence[Path], threads: int | None) -> Pipeline:
    models = [model.load(each) for each in folder.SELECTOR.among(folders)]
    return Pipeline(models, threads or min(os.process_cpu_count() or 1, 4))


def usual_practice(layout: str) -> Practice:
    return Practice.US if layout in ("ije", "fhir") else Practice.WHO


def known_practice(name: str) -> Practice:
    if name not in Practice:
        raise IcdseqError(f"the practice is {' or '.join(Practice)}")
    return Practice(name)

"""The selector that users hold."""

import os
from collections.abc import Iterable

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Certificate, Selection
from icdseq.datasets import Paths, as_paths
from icdseq.mortality.practice import Practice
from icdseq.seq2seq.inference.pipeline import collector_paused
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.underlying import model
from icdseq.seq2seq.underlying.inference import Pipeline, conditions_of

DEFAULT_ACCURACY = 0.95


class Selector:
    """Selects the underlying cause of coded certificates. Threads may share it, and it can be pickled."""

    def __init__(self, pipeline: Pipeline, accuracy: float = DEFAULT_ACCURACY) -> None:
        self._pipeline, self.accuracy = pipeline, accuracy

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
        models = [model.load(each) for each in folder.SELECTOR.among(as_paths(path or ()))]
        return cls(Pipeline(models, threads or min(os.process_cpu_count() or 1, 4)), accuracy)

    @collector_paused()
    def select(self, certificates: Iterable[Certificate], practice: str = Practice.WHO) -> list[Selection]:
        """One selection for each certificate, in order, from the `codes` of its lines."""
        return self._pipeline.select(list(map(conditions_of, certificates)), known_practice(practice), self.accuracy)


def known_practice(name: str) -> Practice:
    if name not in Practice:
        raise IcdseqError(f"the practice is {' or '.join(Practice)}")
    return Practice(name)

"""What each part of the engine adds: short runs without it, scored on a quarter of the training certificates."""

import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks import sets
from benchmarks.running import Table
from icdseq import Coder
from icdseq.preprocessing.split import split

_EPOCHS = {"peru": 6, "sentences": 8}
# What to leave out, and the sets in which it has any part.
_VARIANTS = {
    "The whole engine": ("peru", "sentences"),
    "Without withholding unlikely codes": ("peru", "sentences"),
    "Without the memory of terms": ("peru", "sentences"),
    "Without sex, age and line number": ("peru",),
    "With the certificate's other lines (`--level document`)": ("peru",),
    "Without the dictionary": ("sentences",),
}


def ablation(data: Path) -> Table:
    jobs = [(data, variant, name) for variant, names in _VARIANTS.items() for name in names]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        f1 = dict(zip(jobs, pool.map(_f1, *zip(*jobs, strict=True)), strict=True))
    rows = [[variant, *(f1.get((data, variant, name), "") for name in _EPOCHS)] for variant in _VARIANTS]
    return [["", "`peru`", "`codiesp` sentences"], *rows]


def _f1(data: Path, variant: str, name: str) -> float:
    import torch

    from icdseq.seq2seq.training import loop

    torch.set_num_threads(1)
    each = sets.load(data)[name]
    lines, _, test = split(sets.read(each.train), tune=0, test=0.25)
    if "sex" in variant:
        lines = [line._replace(sex=None, age=None, number=None) for line in lines]
    dictionary = [] if "dictionary" in variant else sets.read(each.dictionary)
    settings = loop.Settings(
        level=loop.Level("document" if "document" in variant else "line"), from_scratch=True, epochs=_EPOCHS[name]
    )
    with tempfile.TemporaryDirectory() as folder, _switched_off(variant):
        loop.train(lines, dictionary, [], Path(folder, "model"), settings)
        return sets.scores(test, (answer.codes for answer in Coder.load(Path(folder, "model"), 1).code(test))).f1


@contextmanager
def _switched_off(variant: str) -> Iterator[None]:
    """The product has no switches for its parts, so they are patched out."""
    patches = {
        "withholding": ("icdseq.seq2seq.training.tuning.are_enough", lambda lines: False),
        "memory": ("icdseq.seq2seq.retrieval.memory.LONGEST_TERM", 0),
    }
    for word, change in patches.items():
        if word in variant:
            with patch(*change):
                yield
            return
    yield

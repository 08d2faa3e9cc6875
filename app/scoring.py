"""Score a run's file against a reference."""

from pathlib import Path
from typing import TYPE_CHECKING

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError

if TYPE_CHECKING:
    from icdseq.eval.metrics import Scores
    from icdseq.eval.pairing import Pairing


def read_reference(path: str | Path, options: formats.ReadOptions) -> formats.Corpus:
    """Of the task's folder tree, the test part."""
    corpus = formats.read_corpus(Path(path), options, part="test")
    if all(line.codes is None for line in corpus.lines):
        raise IcdseqError(f"{path}: no line has codes to score against")
    return corpus


def pair_run(reference: formats.Corpus, run: str | Path, options: formats.ReadOptions) -> Pairing:
    from icdseq.eval.pairing import pair

    lines = formats.read_run(Path(run), options)
    try:
        return pair(reference.lines, lines)
    except IcdseqError as error:
        raise IcdseqError(f"{run}: {error}") from None


def score(
    reference: str | Path, run: str | Path, unit: str | None = None, options: formats.ReadOptions | None = None
) -> Scores:
    """By default the unit is the certificate for raw CLEF files and the line for the rest."""
    from icdseq.eval import metrics

    options = options or formats.ReadOptions()
    corpus = read_reference(reference, options)
    return metrics.score(pair_run(corpus, run, options), unit or corpus.unit)

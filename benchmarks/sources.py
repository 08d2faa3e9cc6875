"""Selection from several sources on verbal autopsies: each source, ways to combine them, tiers, and the findings."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.running import Table
from icdseq.cases import CaseSelector, Findings, read_examples, source_sets
from icdseq.corpora.formats import ReadOptions
from icdseq.datasets import say_nothing
from icdseq.eval.calibration import calibration_error
from icdseq.seq2seq.underlying.sources import training
from icdseq.seq2seq.underlying.sources.features import Encoded, encode
from icdseq.seq2seq.underlying.sources.model import SourceModel

SOURCES = {"history": ["history_*"], "symptoms": ["symptom_*"], "records": ["record_*"], "narrative": ["narrative"]}
_EXPERT, _NO_FINDINGS = "**The expert**", "The expert, with the narrative read as words only"


def answers(model: SourceModel, encoded: Encoded) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each way to select: its causes, and its confidence in them."""
    *sets, _ = source_sets(model.sources).items()
    for name, kept in [*sets, (_EXPERT, np.ones(len(model.sources), bool))]:
        found = model.judge(encoded.only(kept))
        name = name if name[0] in "+*" or name.endswith("alone") else f"Tiers: {name}"
        yield name[0].upper() + name[1:], np.array(model.causes)[found.probabilities.argmax(1)], model.confidence(found)
    present, prior = found.present[:, :-1, None], model.expert.prior
    own = found.opinions[:, :-1]
    product = np.exp(((own - prior) * present).sum(1) + prior)
    for name, shares in {
        "One joint network": np.exp(found.opinions[:, -1]),
        "The sources' probabilities, averaged": (np.exp(own) * present).sum(1) / present.sum(1),
        "… multiplied, as if independent": product / product.sum(1, keepdims=True),
    }.items():
        yield name, np.array(model.causes)[shares.argmax(1)], shares.max(1)


def five_fold(trained: training.Trained, encoded: Encoded, official: np.ndarray) -> dict[str, float]:
    right: dict[str, float] = defaultdict(float)
    for model, cases in trained.folds:
        for name, causes, _ in answers(model, encoded.of(cases)):
            right[name] += (causes == official[cases]).sum() / len(official)
    return right


def sources(data: Path) -> Table:
    found, cases = read_examples([data / "autopsy/train.tsv.gz"], SOURCES, ReadOptions(), say_nothing)
    official, rows, seconds = np.array([each.underlying for each in cases.certificates]), [], 0.0
    for find in Findings("en", 1), None:
        started = time.process_time()
        trained = training.train(found, encoded := encode(cases, found, find), official.tolist(), "en")
        seconds = seconds or time.process_time() - started
        dev = CaseSelector(trained.model, 1).read_reference(data / "autopsy/dev.tsv.gz", ReadOptions(), say_nothing)
        wanted, folded = np.array([each.underlying for each in dev.certificates]), five_fold(trained, encoded, official)
        for name, causes, confidences in answers(trained.model, encode(dev, found, find)):
            figures = (
                f"{folded[name]:.1%}",
                f"{np.mean(causes == wanted):.1%}",
                calibration_error(confidences, causes == wanted),
            )
            if find or name in (_EXPERT, "Narrative alone"):
                rows.append((name if find else _NO_FINDINGS if name == _EXPERT else f"{name}, as words only", *figures))
    header = (
        f"Trained in {seconds:.0f} s of processor time",
        "Five folds of `train`",
        "`dev`",
        "Calibration error on `dev`",
    )
    return [header, *rows]

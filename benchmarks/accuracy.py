"""Line F1 of icdseq and its peers, each trained from scratch on the same files."""

import json
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks import peers, sets
from benchmarks.running import FAIRSEQ, ICDSEQ, WORK, Table, run
from icdseq import CodedLine, Coder, Line
from icdseq.preprocessing.levels import sentences
from icdseq.seq2seq.baselines import fairseq

PEER_CACHE = Path(__file__).with_name("peer-accuracy.json")
PEERS = {"Exact lookup": peers.exact_lookup, "Nearest neighbour": peers.nearest_neighbour, "iamsystem": peers.iamsystem}


def accuracy(data: Path) -> Table:
    table: Table = [["Set", *PEERS, "fairseq", "icdseq", "Precision", "Recall", "Evidence", "Training"]]
    for each in sets.load(data).values():
        model, cost = each.model()
        answers = Coder.load(model).code(each.dev)
        own = sets.scores(each.dev, (answer.codes for answer in answers))
        theirs = [peer_f1(each, name, data) for name in (*PEERS, "fairseq")]
        table.append(
            [
                each.title,
                *theirs,
                f"**{own.f1:.3f}**",
                own.precision,
                own.recall,
                _evidence(each.dev, answers),
                f"{cost.seconds:.0f} s",
            ]
        )
    return table


def levels(data: Path) -> Table:
    peru = sets.load(data)["peru"]
    table: Table = [["Level", "F1", "Precision", "Recall", "Category F1", "Training", "Peak memory"]]
    for level in "line", "document", "code":
        model, cost = peru.model(level)
        own = sets.scores(peru.dev, (answer.codes for answer in Coder.load(model).code(peru.dev)))
        table.append(
            [
                level,
                own.f1,
                own.precision,
                own.recall,
                own.levels["category"].f1,
                f"{cost.seconds:.0f} s",
                f"{cost.megabytes:,.0f} MB",
            ]
        )
    return table


def peer_f1(each: sets.Set, peer: str, data: Path) -> float:
    """From the cache, or else measured and cached."""
    key = f"{each.name}: {peer}"
    if key not in _cached():
        if peer == "fairseq":
            # fairseq takes no spans, so it learns their words from the mentions, and one model serves both sets.
            model = fairseq_model(sets.load(data)["no-spans"] if each.name == "sentences" else each)
            checkpoints = (path.name for path in model.glob("checkpoint_*.pt"))
            coders = [partial(fairseq.code, model=model, programs=FAIRSEQ, checkpoint=name) for name in checkpoints]
        else:
            coders = [PEERS[peer](sets.read(each.train), sets.read(each.dictionary))]
        f1 = max(sets.scores(each.dev, _by_sentence(code, each)).f1 for code in coders)
        PEER_CACHE.write_text(json.dumps(_cached() | {key: round(f1, 4)}, indent=1, sort_keys=True) + "\n")
    return _cached()[key]


def fairseq_model(each: sets.Set) -> Path:
    model = WORK / f"fairseq-{each.name}"
    if not model.exists():
        run(ICDSEQ, "fairseq", "train", "--lang", "es", *each.arguments, "--minutes", 10, "--out", model)
    return model


def _cached() -> dict[str, float]:
    return json.loads(PEER_CACHE.read_text()) if PEER_CACHE.exists() else {}


def _by_sentence(code: peers.Peer, each: sets.Set) -> list[tuple[str, ...]]:
    """A peer learns from sentences, so it is given a document one sentence at a time."""
    texts = [line.text for line in each.dev]
    if each.name != "documents":
        return code(texts)
    spans = sentences(texts)
    codings = iter(code([text[start:end] for text, own in zip(texts, spans, strict=True) for start, end in own]))
    return [tuple({code for codes in islice(codings, len(own)) for code in codes}) for own in spans]


def _evidence(reference: list[Line], answers: list[CodedLine]) -> str:
    """The share of right codes whose evidence overlaps a true span of that code."""
    overlaps = [
        any(start < true_end and true_start < end for true, true_start, true_end in line.spans if true == code)
        for line, answer in zip(reference, answers, strict=True)
        for code, (start, end) in zip(answer.codes, answer.evidence, strict=True)
        if line.spans and code in line.codes
    ]
    return f"{sum(overlaps) / len(overlaps):.1%}" if overlaps else ""

"""How true the confidence is, what the audit finds, and what an ensemble gains."""

import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks import sets
from benchmarks.running import Table
from icdseq import CodedLine, Coder, Line
from icdseq.eval import calibration
from icdseq.eval.audit import audit
from icdseq.preprocessing.normalise import wording


def confidence(data: Path) -> Table:
    every = sets.load(data)
    table: Table = [
        ["Model", "Calibration error", "Acceptable at 95%", "Accepted by default", "Of them right", "Audit"]
    ]
    for each in every["peru"], every["mentions"]:
        coder = Coder.load(each.model()[0])
        answers = coder.code(each.dev)
        found = f"{_swaps_found(each.dev, answers, coder.codes):.0%}" if each.name == "mentions" else ""
        table.append([each.title, *_trust(each.dev, answers), found])
    lines = [line._replace(codes=_categories(line.codes)) for line in every["peru"].dev]
    answers = [answer._replace(codes=_categories(answer.codes)) for answer in Coder.load().code(lines)]
    return [*table, ["Bundled, on `peru` at category level", *_trust(lines, answers), ""]]


def ensemble(data: Path) -> Table:
    every = sets.load(data)
    table: Table = [["Ensemble on", "Members differ in", "Members' F1", "Averaged", "Calibration error"]]
    for each, difference, variants in [
        (every["mentions"], "seed", [{"seed": seed} for seed in range(3)]),
        (every["peru"], "level", [{"level": level} for level in ("line", "document", "code")]),
    ]:
        models = [each.model(**variant)[0] for variant in variants]
        runs = [Coder.load(some).code(each.dev) for some in [*models, models]]
        *members, averaged = (sets.scores(each.dev, (answer.codes for answer in answers)).f1 for answers in runs)
        error = calibration.line_trust(each.dev, runs[-1]).calibration_error
        table.append([each.title, difference, ", ".join(f"{f1:.3f}" for f1 in members), averaged, error])
    return table


def _categories(codes: Sequence[str]) -> tuple[str, ...]:
    return tuple(code[:3] for code in codes)


def _trust(lines: list[Line], answers: list[CodedLine]) -> list[object]:
    trust = calibration.line_trust(lines, answers)
    return [
        trust.calibration_error,
        f"{calibration.share_accepted_at(trust.confidences, trust.right, 0.95):.1%}",
        f"{trust.accepted_share:.1%}",
        f"{trust.accepted_accuracy:.1%}" if trust.accepted_share else "",
    ]


def _swaps_found(lines: list[Line], answers: list[CodedLine], codes: Sequence[str]) -> float:
    """Swap 5% of the labels, half for a sibling and half for any code; their share of the audit's top 5%."""
    rng = random.Random(0)
    swapped = rng.sample(range(len(lines)), len(lines) // 20)
    spoilt = list(lines)
    for count, index in enumerate(swapped):
        others = [code for code in codes if code not in lines[index].codes]
        siblings = [code for code in others if code[:3] == lines[index].codes[0][:3]]
        spoilt[index] = lines[index]._replace(codes=(rng.choice(siblings if count % 2 and siblings else others),))
    top = audit(spoilt, answers, wording).findings[: len(swapped)]
    return len({finding.position for finding in top} & set(swapped)) / len(swapped)

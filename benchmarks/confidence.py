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
from icdseq.preprocessing.split import split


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
    """The combiner is fitted on each half of the cases in turn, and codes the other half."""
    every = sets.load(data)
    table: Table = [
        ["Ensemble on", "Members differ in", "Members' F1", "Averaged", "With `--tune`", "Calibration errors"]
    ]
    for each, difference, variants in [
        (every["mentions"], "seed", [{"seed": seed} for seed in range(3)]),
        (every["peru"], "level", [{"level": level} for level in ("line", "document", "code")]),
    ]:
        models = [each.model(**variant)[0] for variant in variants]
        one, other, _ = split(each.dev, tune=0.5)
        dev = [*one, *other]
        runs = [Coder.load(some).code(dev) for some in [*models, models]]
        halves = (one, other), (other, one)
        runs.append(
            [
                answer
                for coded, tune in halves
                for answer in Coder.load(models, tune=sets.write("tune", tune)).code(coded)
            ]
        )
        *members, averaged, combined = (sets.scores(dev, (answer.codes for answer in answers)).f1 for answers in runs)
        errors = ", ".join(f"{_trust(dev, answers)[0]:.3f}" for answers in runs[-2:])
        table.append([each.title, difference, ", ".join(f"{f1:.3f}" for f1 in members), averaged, combined, errors])
    return table


def _categories(codes: Sequence[str]) -> tuple[str, ...]:
    return tuple(code[:3] for code in codes)


def _trust(lines: list[Line], answers: list[CodedLine]) -> list[object]:
    confidences, right = calibration.outcomes(lines, answers)
    accepted = [hit for hit, answer in zip(right, answers, strict=True) if not answer.review]
    return [
        calibration.calibration_error(confidences, right),
        f"{calibration.share_accepted_at(confidences, right, 0.95):.1%}",
        f"{len(accepted) / len(right):.1%}",
        f"{sum(accepted) / len(accepted):.1%}" if accepted else "",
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

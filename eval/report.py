"""The evaluation report: one HTML page that loads nothing and runs nothing."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from icdseq.corpora import icd
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.records import CodedLine, Line
from icdseq.eval import calibration, mistakes, significance
from icdseq.eval.counting import ratio
from icdseq.eval.metrics import score
from icdseq.eval.pairing import UNSTATED, pair_coded

ACCURACIES = (0.8, 0.9, 0.95, 0.99)
_CODINGS = 5
"""The answer and its four alternatives."""
_CONFUSIONS = 15
_MISCOUNTED = 10
_CURVE_POINTS = 300


def write_report(
    path: Path | str,
    reference: Sequence[Line],
    coded: Sequence[CodedLine],
    *,
    unit: str,
    code_counts: Mapping[str, int],
    model: str,
    show_text: bool = False,
    inputs: Sequence[Path] = (),
) -> None:
    """Write the page. `code_counts` says how many of the model's training lines had each code."""
    pairing = pair_coded(reference, coded)
    scores = score(pairing, unit)
    judged = calibration.judged(reference, coded)
    confusions = mistakes.confusions(judged, _CONFUSIONS)
    page = _render(
        model=model,
        scores=scores,
        overall=significance.intervals(pairing, unit),
        languages=significance.language_intervals(pairing, unit),
        chapters=mistakes.by_chapter(scores.codes),
        frequencies=mistakes.by_frequency(scores.codes, code_counts),
        miscounted=mistakes.miscounted(scores.codes, _MISCOUNTED),
        # Text that is not asked for never reaches the template.
        confusions=confusions if show_text else [confusion._replace(texts=()) for confusion in confusions],
        show_text=show_text,
        **_confidence(judged),
    )
    with atomic_path(Path(path), inputs) as draft:
        draft.write_text(page, encoding="utf-8")


def _confidence(judged: list[tuple[Line, CodedLine]]) -> dict[str, Any]:
    """The figures that take each line as right or wrong."""
    lines, answers = [line for line, _ in judged], [answer for _, answer in judged]
    confidences, right = calibration.outcomes(lines, answers)
    ranks = calibration.ranks(lines, answers)
    curve = calibration.acceptance(confidences, right)
    accepted = [hit for hit, answer in zip(right, answers, strict=True) if not answer.review]
    # The first point in each thin slice of the plot is enough to draw the curve.
    _, drawn = np.unique(np.floor(curve.share * _CURVE_POINTS), return_index=True)
    return {
        "judged": len(judged),
        "curve": curve,
        "points": list(zip(curve.share[drawn].tolist(), curve.accuracy[drawn].tolist(), strict=True)),
        "targets": {accuracy: curve.widest(accuracy) for accuracy in ACCURACIES},
        "accepted_share": ratio(len(accepted), len(judged)),
        "accepted_accuracy": ratio(sum(accepted), len(accepted)),
        "bins": calibration.reliability(confidences, right),
        "calibration_error": calibration.calibration_error(confidences, right),
        "recalls": {k: calibration.recall_at(ranks, k) for k in range(1, _CODINGS + 1)},
        "reciprocal_rank": calibration.mean_reciprocal_rank(ranks),
    }


def _render(**figures: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "rate": "{:.3f}".format,
        "percent": "{:.1%}".format,
        "number": "{:,}".format,
        "signed": lambda number: f"{number:+,}".replace("-", "−"),
        "dotted": icd.dotted,
        "icd_title": icd.title,
    }
    environment.globals |= {"COMMON": mistakes.COMMON, "UNSTATED": UNSTATED, "SAMPLES": significance.SAMPLES}
    return environment.get_template("report.html").render(figures)

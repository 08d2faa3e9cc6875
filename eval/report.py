"""The evaluation report: one HTML page that loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from icdseq.corpora import icd
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.records import CodedLine, Line, Selection
from icdseq.eval import calibration, mistakes, significance
from icdseq.eval.causes import cause_scores
from icdseq.eval.metrics import score
from icdseq.eval.pairing import UNSTATED, pair_coded

ACCURACIES = (0.8, 0.9, 0.95, 0.99)
_CODINGS = 5
"""The answer and its four alternatives."""
_CONFUSIONS = 15
_MISCOUNTED = 10
_CURVE_POINTS = 300


def write_report(
    path: Path, model: str, *, lines: str = "", causes: str = "", show_text: bool = False, inputs: Sequence[Path] = ()
) -> None:
    """Write the page around the sections that `line_section` and `cause_section` give."""
    page = _render("report.html", model=model, lines=lines, causes=causes, show_text=show_text)
    with atomic_path(path, inputs) as draft:
        draft.write_text(page, encoding="utf-8")


def line_section(
    reference: Sequence[Line],
    coded: Sequence[CodedLine],
    *,
    unit: str,
    code_counts: Mapping[str, int],
    show_text: bool = False,
) -> str:
    """`code_counts` says how many of the model's training lines had each code."""
    pairing = pair_coded(reference, coded)
    scores = score(pairing, unit)
    confusions = mistakes.confusions(calibration.judged(reference, coded), _CONFUSIONS)
    ranks = calibration.ranks(reference, coded)
    return _render(
        "lines.html",
        scores=scores,
        overall=significance.intervals(pairing, unit),
        languages=significance.language_intervals(pairing, unit),
        chapters=mistakes.by_chapter(scores.codes),
        frequencies=mistakes.by_frequency(scores.codes, code_counts),
        miscounted=mistakes.miscounted(scores.codes, _MISCOUNTED),
        # Text that is not asked for never reaches the template.
        confusions=confusions if show_text else [confusion._replace(texts=()) for confusion in confusions],
        show_text=show_text,
        trust=_plotted(calibration.line_trust(reference, coded)),
        recalls={k: calibration.recall_at(ranks, k) for k in range(1, _CODINGS + 1)},
        reciprocal_rank=calibration.mean_reciprocal_rank(ranks),
    )


def cause_section(official: Sequence[str], selections: Sequence[Selection]) -> str:
    pairs = list(zip(official, (selection.cause for selection in selections), strict=True))
    scores = cause_scores(pairs)
    return _render(
        "causes.html",
        scores=scores,
        trust=_plotted(calibration.cause_trust(official, selections)),
        chapters=mistakes.by_chapter(scores.causes),
        confusions=Counter(sorted(pair for pair in pairs if pair[0] != pair[1])).most_common(_CONFUSIONS),
        miscounted=mistakes.miscounted(scores.causes, _MISCOUNTED),
    )


def _plotted(trust: calibration.Trust) -> dict[str, Any]:
    curve = calibration.acceptance(trust.confidences, trust.right)
    # The first point in each thin slice of the plot is enough to draw the curve.
    _, drawn = np.unique(np.floor(curve.share * _CURVE_POINTS), return_index=True)
    return {
        "count": len(trust.right),
        "curve": curve,
        "points": list(zip(curve.share[drawn].tolist(), curve.accuracy[drawn].tolist(), strict=True)),
        "targets": {accuracy: curve.widest(accuracy) for accuracy in ACCURACIES},
        "bins": calibration.reliability(trust.confidences, trust.right),
        "accepted_share": trust.accepted_share,
        "accepted_accuracy": trust.accepted_accuracy,
        "calibration_error": trust.calibration_error,
    }


def _render(template: str, **figures: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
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
    return environment.get_template(template).render(figures)

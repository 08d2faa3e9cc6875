"""Why a line needs a person."""

from collections.abc import Sequence

import numpy as np

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import CodedLine, Line
from icdseq.preprocessing.tokens import Array
from icdseq.seq2seq.decision import Decision

LOW_CONFIDENCE = (Doubt(ReviewReason.LOW_CONFIDENCE),)
NO_CODE = (Doubt(ReviewReason.NO_CODE),)
_REASONS = ((), NO_CODE, (Doubt(ReviewReason.UNKNOWN_WORDS),), LOW_CONFIDENCE)


def reasons(lines: Sequence[Line], decision: Decision, threshold: float) -> list[tuple[Doubt, ...]]:
    """The reasons that follow from the text alone."""
    is_blank = np.array([not line.text.strip() for line in lines], bool)
    is_unsure = decision.line_confidence < threshold
    reason: Array = np.select(
        [is_blank, ~decision.has_codes | decision.overlooks, decision.is_foreign, is_unsure], range(4)
    )
    return [_REASONS[each] for each in reason.tolist()]


def checked(line: Line, answer: CodedLine) -> CodedLine:
    """The answer, with a reason added for each code that this person cannot have."""
    objections = [objection(code, line.sex, line.age) for code in answer.codes]
    if not any(objections):
        return answer
    return answer._replace(doubts=(*filter(None, objections), *answer.doubts))


def budget_threshold(confidences: Array, is_referred: Array, budget: float) -> float:
    """The highest threshold at which review takes no more than that share of lines, with those referred anyway."""
    open_lines = np.sort(confidences[~is_referred])
    room = int(budget * len(confidences) + 1e-9) - int(is_referred.sum())
    return float(np.append(open_lines, np.inf)[max(room, 0)])

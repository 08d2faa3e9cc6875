"""Why a line or a certificate goes to review."""

from enum import Enum
from functools import lru_cache
from typing import NamedTuple


class ReviewReason(Enum):
    """Each value is what users read, with `{}` where the detail goes. Review databases hold these words."""

    LOW_CONFIDENCE = "low confidence"
    NO_CODE = "text with no code"
    UNKNOWN_WORDS = "unknown words"
    UNCODED_WORDS = "no code for: {}"
    ASTERISK_CODE = "{} needs the code of its underlying disease"
    IMPOSSIBLE_SEX = "{} is impossible for the sex"
    IMPOSSIBLE_AGE = "{} is impossible for the age"
    NO_CONFIDENCE = "{} gives no confidence"
    NO_CODES = "the certificate has no code"
    MANY_CODES = "more than {} codes"
    UNKNOWN_CODE = "{} is not an ICD-10 code"
    INVALID_CAUSE = "{} is not valid as an underlying cause"
    AGAINST_MANNER = "{} is at odds with the manner of death"
    NEW_VALUE = "{} has a value that training did not have"
    ROWS_DISAGREE = "the certificate's rows disagree"
    LINE_IN_REVIEW = "a line needs review"
    LINE_NOT_CODED = "a line has text but no codes"
    LINE_NOT_PLACED = "a line's place on the certificate is unknown"
    UNCODED_TERM = "uncoded text on {} could change the cause"
    UNKNOWN_CONTEXT = "the cause may be {}"
    OVERRULED = "WHO's steps give {}"
    MATERNAL = "possible maternal death"
    UNSTATED_INTENT = "the intent is not stated"
    ASK_CERTIFIER = "ask the certifier"
    SENT_BACK = "sent back to review"
    CHANGED_SINCE = "changed since a coder accepted it"


class Doubt(NamedTuple):
    reason: ReviewReason
    detail: str = ""
    """What the reason is about, such as a code."""

    def __str__(self) -> str:
        return self.reason.value.format(self.detail)


def is_impossible(doubts: tuple[Doubt, ...]) -> bool:
    """Whether a code is impossible for the sex or the age."""
    return any(doubt.reason in (ReviewReason.IMPOSSIBLE_SEX, ReviewReason.IMPOSSIBLE_AGE) for doubt in doubts)


@lru_cache(maxsize=1 << 12)
def review_text(doubts: tuple[Doubt, ...]) -> str:
    return "; ".join(map(str, doubts))


@lru_cache(maxsize=1 << 12)
def parse_review(text: str) -> tuple[Doubt, ...]:
    """The inverse of `review_text`, for stored answers."""
    return tuple(map(_parse_doubt, text.split("; "))) if text else ()


def _parse_doubt(text: str) -> Doubt:
    for reason in ReviewReason:
        before, has_detail, after = reason.value.partition("{}")
        if text == reason.value or (has_detail and text.startswith(before) and text.endswith(after)):
            return Doubt(reason, text.removeprefix(before).removesuffix(after))
    raise ValueError("not a reason for review")

"""The records that every reader gives and every writer takes."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from icdseq.corpora import icd
from icdseq.corpora.doubts import Doubt, ReviewReason, review_text

MALE, FEMALE = 1, 2
PART_II = 6
NO_PLACE = 0
"""The number of a line that cannot be placed on the form, so that no cause can be accepted."""
LINE_NAMES = ("Ia", "Ib", "Ic", "Id", "Ie", "II")
"""What the form calls lines 1 to 6."""
PERSON = ("sex", "age")

type Span = tuple[int, int]
"""Start and end in the original text, in characters, as in a slice."""


class Manner(StrEnum):
    """The manner of death."""

    NATURAL = "natural"
    ACCIDENT = "accident"
    SUICIDE = "suicide"
    HOMICIDE = "homicide"
    UNDETERMINED = "undetermined"
    OTHER = "other"


class Pregnancy(StrEnum):
    NO = "no"
    YES = "yes"
    """Pregnant at death, or within the 42 days before."""
    PAST_YEAR = "past year"
    """The pregnancy ended 43 days to a year before death."""


class Line(NamedTuple):
    """One line of a certificate, or one entry of a dictionary."""

    text: str
    codes: tuple[str, ...] | None = None
    """Dotless, in text order. Empty means "no diagnosis here"; None means "not coded"."""
    certificate: str = ""
    """The certificate's key; empty for a line that stands alone."""
    number: int | None = None
    """1 to 5 in Part I and 6 in Part II, whatever the file's own numbering."""
    lang: str | None = None
    sex: int | None = None
    """MALE or FEMALE."""
    age: float | None = None
    """In years."""
    spans: tuple[tuple[str, int, int], ...] = ()
    """(code, start, end) wherever the corpus says which words carry a code."""
    standard: tuple[str, ...] = ()
    """The coder's standard text for each code, where the corpus has it."""
    row: int = 0
    """Where the line stands in its file, counted from 1, for messages."""
    interval: str = ""
    """The time from onset to death as it was written, such as "3 days"."""


class Certificate(NamedTuple):
    """One death. A lone line is a certificate with that line and nothing else."""

    lines: Sequence[Line] = ()
    """Each repeats the certificate's key, sex and age, so that it can be coded by itself."""
    key: str = ""
    sex: int | None = None
    age: float | None = None
    manner: Manner | None = None
    pregnancy: Pregnancy | None = None
    injury: str = ""
    """How the injury occurred, in the certifier's words."""
    underlying: str = ""
    """The underlying cause, where the file already has one."""
    line_review: str = ""
    """Why one of its lines awaits review, where the codes are predictions."""
    unread: str = ""
    """Holds "manner" or "pregnancy" where the file gives one that makes no sense, and "rows" where those disagree."""
    whole: Certificate | None = None
    """What to code and select from in its stead: all of it, if the file has more of its rows elsewhere."""
    original: Any = None
    """What the file holds for it, such as its rows, so that a writer can hand that back."""

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Why its codes are not final, so that no cause selected from them can be accepted."""
        is_uncoded = any(line.codes is None and line.text.strip() for line in self.lines)
        is_unplaced = any(line.number is not None and not 1 <= line.number <= PART_II for line in self.lines)
        found = (
            (ReviewReason.LINE_IN_REVIEW, self.line_review),
            (ReviewReason.LINE_NOT_CODED, is_uncoded),
            (ReviewReason.LINE_NOT_PLACED, is_unplaced),
            (ReviewReason.ROWS_DISAGREE, "rows" in self.unread),
        )
        return tuple(Doubt(reason) for reason, applies in found if applies)


class Cases(NamedTuple):
    """Deaths with more than their certificates: the rows of a table."""

    name: str
    """The table's, for messages."""
    certificates: Sequence[Certificate]
    columns: Mapping[str, Sequence[str]]
    """A cell for each certificate, empty where nothing is known."""


class Alternative(NamedTuple):
    """Another way to code a whole line."""

    codes: tuple[str, ...]
    confidence: float

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(map(icd.title, self.codes))


class Change(NamedTuple):
    """What the rest of the certificate did to a code of a line."""

    was: str
    """Empty if the code was added."""
    code: str
    """Empty if it was removed."""
    rule: str
    reason: str

    def __str__(self) -> str:
        what = f"{self.was} becomes {self.code}" if self.was else f"{self.code} is added"
        return f"{what if self.code else f'{self.was} is removed'} ({self.reason})"


class CodedLine(NamedTuple):
    """The answer for one line. `evidence` and `confidences` run parallel to `codes`."""

    text: str
    codes: tuple[str, ...]
    evidence: tuple[Span, ...]
    confidences: tuple[float, ...]
    confidence: float
    """The probability that the line's codes are exactly right."""
    alternatives: Sequence[Alternative]
    """The next best codings, best first."""
    doubts: tuple[Doubt, ...] = ()
    """None when the line is accepted."""
    changes: tuple[Change, ...] = ()
    """How context made these codes of those that the line has by itself."""

    @property
    def titles(self) -> tuple[str, ...]:
        """WHO's English title of each code."""
        return tuple(map(icd.title, self.codes))

    @property
    def review(self) -> str:
        """Why a person should look at the line; empty when it is accepted."""
        return review_text(self.doubts)


class AlternativeCause(NamedTuple):
    cause: str
    confidence: float

    @property
    def title(self) -> str:
        return icd.title(self.cause)


class Selection(NamedTuple):
    """A certificate's underlying cause."""

    cause: str
    """Empty if the certificate has no code to select from."""
    confidence: float
    """The probability that the cause is exactly right."""
    reason: str
    """How the cause follows from the certificate, by WHO's steps or in spite of them."""
    alternatives: tuple[AlternativeCause, ...] = ()
    """The next likeliest causes, best first."""
    main_injury: str = ""
    """The injury to record beside an external cause."""
    doubts: tuple[Doubt, ...] = ()
    """None when the cause is accepted."""

    @property
    def title(self) -> str:
        """WHO's English title of the cause."""
        return icd.title(self.cause)

    @property
    def review(self) -> str:
        """Why a person should look at the certificate; empty when its cause is accepted."""
        return review_text(self.doubts)


class CodedCertificate(NamedTuple):
    """A certificate with what the stages made of it, as writers take it."""

    certificate: Certificate
    lines: Sequence[CodedLine] = ()
    """One for each of the certificate's lines; none if its text was not coded."""
    selection: Selection | None = None

    def share_of(self, certificate: Certificate) -> CodedCertificate:
        """From the results for `certificate.whole or certificate`, those that a writer takes for `certificate`."""
        if certificate.whole is None:
            return tuple.__new__(CodedCertificate, (certificate, self.lines, self.selection))
        rows = {line.row for line in certificate.lines}
        own = [answer for line, answer in zip(certificate.whole.lines, self.lines, strict=False) if line.row in rows]
        return CodedCertificate(certificate, own, self.selection)


def certificates(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Group neighbouring lines of the same certificate. A line with no key is a certificate of its own."""
    for key, group in groupby(lines, lambda line: line.certificate):
        if key:
            yield list(group)
        else:
            yield from ([line] for line in group)


def lines_of(batch: Iterable[Certificate]) -> list[Line]:
    return [line for certificate in batch for line in certificate.lines]


def with_answers(batch: Iterable[Certificate], answers: Sequence[CodedLine]) -> Iterator[CodedCertificate]:
    """Give each certificate its share of the answers, which follow `lines_of(batch)`."""
    end = 0
    for certificate in batch:
        start, end = end, end + len(certificate.lines)
        yield tuple.__new__(CodedCertificate, (certificate, answers[start:end], None))


@lru_cache(maxsize=256)
def language(tag: str | None) -> str | None:
    """The language of a tag, whatever its case and region: "fr" for FR, fr-CA and fr_FR.UTF-8."""
    return re.split(r"[-_.]", tag.strip().lower())[0] or None if tag else None


def certificate_confidence(answers: Iterable[CodedLine]) -> float:
    """The probability that all of a certificate's lines are right, taking their errors to be independent."""
    return math.prod((answer.confidence for answer in answers), start=1.0)

"""The JSON that goes in and out, which is also the OpenAPI description."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from icdseq.corpora import icd, records
from icdseq.corpora.formats.options import MAX_TEXT
from icdseq.corpora.records import PART_II, CodedLine, Line, Manner, Pregnancy, Selection
from icdseq.mortality.practice import Practice
from icdseq.service.explanations import explanation

MOST_LINES = 10_000
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Name = Annotated[str, Field(max_length=200)]
Language = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,35}$", examples=["it"])]


class Schema(BaseModel):
    # A misspelt field is refused, since ignoring it would change the codes without a word.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Problem(Schema):
    detail: str
    """One line, with no certificate text."""


class Person(Schema):
    sex: Literal[1, 2] | None = None
    """1 for male and 2 for female."""
    age: float | None = Field(None, ge=0, le=150)
    """In years."""
    manner: Manner | None = None
    pregnancy: Pregnancy | None = None


class Certificate(Person):
    part1: list[Text] = Field([], max_length=PART_II - 1)
    """Lines a to e."""
    part2: Text | None = None
    intervals: list[Name] = Field([], max_length=PART_II - 1)
    """The time from onset to death of lines a to e, as it was written."""
    injury: Text = ""
    """How the injury occurred."""

    @model_validator(mode="after")
    def _has_a_line_for_each_interval(self) -> Self:
        if any(self.intervals[len(self.part1) :]):
            raise ValueError("has more intervals than lines in part1")
        return self

    def record(self, key: str) -> records.Certificate:
        numbered = [*enumerate(self.part1, 1), *([] if self.part2 is None else [(PART_II, self.part2)])]
        intervals = dict(enumerate(self.intervals, 1))
        lines = [Line(text, None, key, number, interval=intervals.get(number, "")) for number, text in numbered]
        return records.Certificate(lines, key, self.sex, self.age, self.manner, self.pregnancy, self.injury)


class CodeRequest(Schema):
    lines: list[Text] | None = Field(None, max_length=MOST_LINES, fail_fast=True)
    certificates: list[Certificate] | None = Field(None, max_length=MOST_LINES, fail_fast=True)
    lang: Language | None = None
    practice: Practice = Practice.WHO
    """For certificates."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.lines is None) == (self.certificates is None):
            raise ValueError("give either lines or certificates")
        return self


class CertificateCodes(Person):
    part1: list[list[Name]] = Field([], max_length=PART_II - 1)
    """The codes of lines a to e."""
    part2: list[Name] | None = None

    def record(self) -> records.Certificate:
        numbered = [*enumerate(self.part1, 1), *([(PART_II, self.part2)] if self.part2 else [])]
        lines = [Line("", icd.parse_codes(" ".join(codes)), number=number) for number, codes in numbered]
        return records.Certificate(lines, "", self.sex, self.age, self.manner, self.pregnancy)


class SelectRequest(Schema):
    certificates: list[CertificateCodes] = Field(max_length=MOST_LINES, fail_fast=True)
    practice: Practice = Practice.WHO


type Value = Annotated[str, Field(max_length=MAX_TEXT)] | float | None


class CasesRequest(Schema):
    cases: list[dict[str, Value | list[Value]]] = Field(max_length=MOST_LINES, fail_fast=True)
    """Each case's values by column."""


class PossibleCause(Schema):
    cause: str
    """Dotless; empty if the certificate has no code to select from."""
    title: str
    confidence: float
    """The probability that the cause is exactly right."""


class Cause(PossibleCause):
    reason: str
    """How the cause follows from the certificate, by WHO's steps or in spite of them."""
    alternatives: list[PossibleCause]
    main_injury: str
    """The injury to record beside an external cause."""
    review: str
    """Why a person should look at the certificate; empty when its cause is accepted."""


class Causes(Schema):
    certificates: list[Cause]


class Evidence(Schema):
    code: str
    start: int
    """In Unicode code points, as in a Python slice."""
    end: int
    confidence: float


class Coding(Schema):
    codes: list[str]
    """Dotless."""
    titles: list[str]
    """WHO's English title of each code."""


class Alternative(Coding):
    confidence: float


class Change(Schema):
    was: str
    """Empty if the code was added."""
    code: str
    """Empty if it was removed."""
    rule: str
    reason: str


class Answer(Coding):
    text: str
    evidence: list[Evidence]
    """One for each code."""
    confidence: float
    """The probability that the line's codes are exactly right."""
    alternatives: list[Alternative]
    review: str
    """Why a person should look at the line; empty when it is accepted."""
    explanation: str
    """The same for a coder to read. Its words may change, and may quote the line."""
    changes: list[Change]
    """What the rest of the certificate did to the line's own codes."""
    certificate: str
    """The certificate's key in a file, or its index in a request; empty for a line that stands alone."""
    line: int | None
    """1 to 5 in Part I and 6 in Part II."""


class Answers(Schema):
    lines: list[Answer]
    certificate_confidences: list[float]
    """For each certificate of the request, the probability that all its lines are right."""
    certificates: list[Cause]
    """For each certificate of the request, its underlying cause."""


class FoundCode(Schema):
    code: str
    title: str
    wording: str
    """The doctors' wording that matched; empty if the number or the title did."""
    is_models: bool
    """The model gives this code for the words."""


class FoundCodes(Schema):
    codes: list[FoundCode]


class Titles(Schema):
    titles: dict[str, str]
    """By code. A language model wrote them, and they are not official."""


class Health(Schema):
    status: Literal["ok"]
    version: str
    languages: list[str]
    codes: int
    """How many codes the model can give."""
    formats: list[str]
    largest_upload: int
    """In bytes."""


title = lru_cache(1 << 15)(icd.title)


def titled(codes: Sequence[str]) -> dict[str, Any]:
    return {"codes": codes, "titles": list(map(title, codes))}


def cause_of(selection: Selection) -> Cause:
    others = [PossibleCause(cause=code, title=title(code), confidence=share) for code, share in selection.alternatives]
    own = {name: getattr(selection, name) for name in ("cause", "confidence", "reason", "main_injury", "review")}
    return Cause(**own, title=title(selection.cause), alternatives=others)


def answer_fields(line: Line, answer: CodedLine, lang: str | None = None) -> dict[str, Any]:
    evidence = zip(answer.codes, answer.evidence, answer.confidences, strict=True)
    return {
        **titled(answer.codes),
        "text": answer.text,
        "evidence": [{"code": code, "start": a, "end": b, "confidence": share} for code, (a, b), share in evidence],
        "confidence": answer.confidence,
        "alternatives": [{**titled(codes), "confidence": share} for codes, share in answer.alternatives],
        "review": answer.review,
        "explanation": explanation(answer, line.lang or lang),
        "changes": [change._asdict() for change in answer.changes],
        "certificate": line.certificate,
        "line": line.number,
    }

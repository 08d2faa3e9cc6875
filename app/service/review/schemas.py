"""The JSON of stored batches."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from icdseq.corpora.records import Manner, Pregnancy
from icdseq.mortality.practice import Practice
from icdseq.service.schemas import MOST_LINES, Answer, Cause, Change, Coding, Language, Name, Schema

State = Literal["uploaded", "waiting", "coding", "ready", "failed"]
View = Literal["pending", "decided", "all"]
CertificateState = Literal["pending", "query", "decided", "accepted"]
Action = Literal["accept", "query", "review"]
"""Accept a certificate, set it aside to ask the certifier, or send it back to review."""
Position = Annotated[int, Field(ge=0, lt=1 << 63)]
CoderName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00-\x1f]*$")]


class FileOptions(Schema):
    lang: Language | None = None
    format: Name | None = None
    columns: dict[Name, Name] = Field({})
    """A column's name for each role that the header leaves unclear."""
    encoding: Name | None = None
    """Such as cp850, for a file that is neither Unicode nor in its language's code page."""
    practice: Practice | None = None
    """By default `us` for IJE and FHIR, and otherwise `who`."""


class Preview(Schema):
    header: list[str]
    roles: list[str]
    """Each column's role; empty for one that is only carried along."""
    rows: list[list[str]]
    """The first ones."""
    has_columns: bool
    """False for plain lines, IJE and FHIR, whose roles cannot be changed."""
    has_certificates: bool
    notes: list[str]
    error: str
    """Why the file cannot be coded with these options, as far as its first rows tell."""


class Counts(Schema):
    all: int = 0
    pending: int = 0
    query: int = 0
    """Set aside to ask the certifier."""
    decided: int = 0
    accepted: int = 0


class Batch(Schema):
    id: int
    name: str
    added_at: str
    state: State
    options: FileOptions
    error: str
    notes: list[str]
    """What the reader had to say about the file."""
    expected: int | None
    """About how many lines there will be, while it is being coded."""
    lines: int
    accepted: int
    decided: int
    pending: int
    certificates: Counts
    """A line that stands alone counts as one."""
    practice: str | None
    """That of its causes. Empty if it has no certificates, and null if release 0.1.0 coded it without causes."""
    copy_of: int | None
    """The batch whose file and decisions it took over."""


class Batches(Schema):
    batches: list[Batch]


class Decision(Coding):
    id: int
    made_at: str


class BatchLine(Answer):
    """The model's answer, which never changes, and the decision that overrides it."""

    position: int
    row: int
    sex: int | None
    age: float | None
    interval: str
    is_given: bool
    """The codes were in an Iris, IJE or FHIR file already, and stay as they are."""
    decision: Decision | None
    coder: str
    """Who made the decision."""
    revision: int


class Page(Schema):
    batch: Batch
    lines: list[BatchLine]


class LineInContext(Schema):
    line: BatchLine
    certificate: list[BatchLine]
    equal_lines: int
    """How many other lines a decision on this one can apply to."""


class LineEdit(Schema):
    position: Position
    codes: list[Name] = Field(max_length=MOST_LINES)
    equal_lines: bool = False
    """Decide for the equal lines too. Only such a decision can be a rule for the wording in the corrections."""
    accepted_lines: bool | None = None
    """Whether that covers lines which the model accepted. By default, only if it accepted this one."""


class DecisionRequest(LineEdit):
    revision: int
    """The line's revision when the coder saw it. If it has moved on, the answer is 409."""
    coder: CoderName = ""


class Outcome(Schema):
    id: int
    """The decision's."""
    lines: int
    left_out: int = 0
    """Equal lines for whose sex or age a code is impossible. After an undo, lines that were decided again since."""
    warnings: list[str] = Field(default=[])


class EqualWording(Schema):
    text: str
    codes: list[str]
    """Those that its lines have now."""
    is_accepted: bool
    lines: int


class EqualWordings(Schema):
    wordings: list[EqualWording]
    left_out: int
    """Equal lines for whose sex or age a code is impossible."""


class CertificateSummary(Schema):
    number: int
    key: str
    """The file's id for it; empty for a line that stands alone."""
    row: int
    state: CertificateState
    text: str
    """The start of its lines."""
    codes: list[str]
    """Its underlying cause or, in a batch with none, its lines' codes."""
    is_cause_in_doubt: bool


class CertificatePage(Schema):
    batch: Batch
    total: int
    certificates: list[CertificateSummary]


class CertificateDecision(Schema):
    id: int
    action: Action
    cause: str
    title: str
    note: str
    coder: str
    made_at: str


class LineCodes(Coding):
    position: int
    changes: list[Change]


class Reading(Schema):
    """What follows from a certificate's lines as a coder has them."""

    selection: Cause | None
    lines: list[LineCodes]
    """The lines that nobody has decided and that context now gives other codes."""
    warnings: list[str]
    """Codes that are impossible for the person, and a cause that may not be one."""


class BatchCertificate(CertificateSummary):
    sex: int | None
    age: float | None
    manner: Manner | None
    pregnancy: Pregnancy | None
    injury: str
    underlying: str
    """The cause that the file came with."""
    unread: str
    """Holds "manner" or "pregnancy" where the file's value was not understood."""
    lang: str | None
    lines: list[BatchLine]
    shared_by: dict[int, int]
    """For each decision on its lines, how many lines of the batch it holds for."""
    decision: CertificateDecision | None
    chosen_cause: str
    """A coder's cause that stands in place of the selected one."""
    reading: Reading
    revision: int


class Edits(Schema):
    lines: list[LineEdit] = Field(default=[], max_length=MOST_LINES)
    cause: Name = ""
    """The coder's cause; by default the selected one."""


class CertificateRequest(Edits):
    revision: int
    """The certificate's revision when the coder saw it. If it has moved on, the answer is 409."""
    action: Action = "accept"
    coder: CoderName = Field(min_length=1)
    note: str = Field("", max_length=1000)
    """Such as the question for the certifier."""
    despite_warnings: bool = False


class CauseCount(Schema):
    cause: str
    title: str
    depth: int
    """0 for the total, 1 for the causes within it, and so on."""
    deaths: int
    in_review: int


class CauseTable(Schema):
    lists: dict[str, str]
    """The title of each list that can be asked for."""
    rows: list[CauseCount]

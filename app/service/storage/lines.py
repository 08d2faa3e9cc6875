"""A batch's coded lines in the database."""

import json
from collections.abc import Sequence
from sqlite3 import Connection, Row

from icdseq.corpora.doubts import parse_review
from icdseq.corpora.records import Alternative, Change, CodedLine, Line
from icdseq.preprocessing.normalise import wording
from icdseq.service.errors import Refusal
from icdseq.service.schemas import BatchLine, Decision, View, answer_fields, titled
from icdseq.service.storage import batches

_WITH_DECISION = """
    SELECT lines.*, decisions.codes AS decided, made_at FROM lines LEFT JOIN decisions ON decisions.id = decision
    WHERE lines.batch = ?
"""
_VIEWS = {
    "pending": f"{batches.PENDING} ORDER BY confidence, position",
    "decided": f"{batches.DECIDED} ORDER BY decision DESC, position",
    "all": "TRUE ORDER BY position",
}
_NEIGHBOURS = 25  # on either side; a longer "certificate" is a report cut into sentences


class Appender:
    """Numbers a batch's lines as they are coded, and links each to its certificate and to its equals."""

    def __init__(self, batch: int) -> None:
        self._batch, self.count = batch, 0
        self._certificate, self._first_of_certificate = "", 0
        self._first_equal: dict[tuple[object, ...], int] = {}

    def row(self, line: Line, answer: CodedLine) -> tuple[object, ...]:
        position, self.count = self.count, self.count + 1
        if not line.certificate or line.certificate != self._certificate:
            self._certificate, self._first_of_certificate = line.certificate, position
        # The same words are another diagnosis where context changed their codes.
        first_equal = self._first_equal.setdefault((line.lang, wording(line.text), answer.changes), position)
        if given := line.codes:  # Only formats whose codes are never replaced bring any.
            answer = CodedLine(line.text, given, ((0, 0),) * len(given), (1.0,) * len(given), 1.0, ())
        alternatives = [*iter(answer.alternatives)]
        details = json.dumps([answer.codes, answer.evidence, answer.confidences, alternatives, *answer.changes])
        return (
            *(self._batch, position, self._first_of_certificate, first_equal),
            *(line.certificate, line.number, line.lang, line.sex, line.age, line.row, line.text),
            *(details, answer.confidence, answer.review, bool(given)),
        )

    def store(self, db: Connection, rows: Sequence[tuple[object, ...]]) -> None:
        batches.require(db, self._batch)
        db.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)", rows)
        db.execute("UPDATE batches SET lines = ? WHERE id = ?", [self.count, self._batch])


def get(db: Connection, batch: int, position: int) -> Row:
    batches.require(db, batch)
    for row in between(db, batch, position, position):
        return row
    raise Refusal(404, "the batch has no such line")


def between(db: Connection, batch: int, first: int, last: int) -> list[Row]:
    query = f"{_WITH_DECISION} AND lines.position BETWEEN ? AND ? ORDER BY lines.position"
    return db.execute(query, [batch, first, last]).fetchall()


def page(db: Connection, batch: int, view: View, offset: int, limit: int) -> list[Row]:
    """The offset is counted off in an index alone, so that a late page costs little more than the first."""
    query = f"SELECT position FROM lines WHERE batch = ? AND {_VIEWS[view]} LIMIT ? OFFSET ?"
    return [between(db, batch, at, at)[0] for (at,) in db.execute(query, [batch, limit, offset]).fetchall()]


def certificate(db: Connection, line: Row) -> list[Row]:
    near = between(db, line["batch"], line["position"] - _NEIGHBOURS, line["position"] + _NEIGHBOURS)
    return [row for row in near if row["first_of_certificate"] == line["first_of_certificate"]]


def model_answer(row: Row) -> CodedLine:
    codes, evidence, confidences, others, *changes = json.loads(row["answer"])
    alternatives = tuple(Alternative(tuple(other), confidence) for other, confidence in others)
    spans = tuple((start, end) for start, end in evidence)
    return CodedLine(
        row["text"],
        tuple(codes),
        spans,
        tuple(confidences),
        row["confidence"],
        alternatives,
        parse_review(row["review"]),
        tuple(map(Change._make, changes)),
    )


def final_answer(row: Row) -> CodedLine:
    """A decided line is accepted and certain. A code that the coder added rests on the whole line."""
    answer = model_answer(row)
    if row["decision"] is None:
        return answer
    codes, spans = tuple(row["decided"].split()), dict(zip(answer.codes, answer.evidence, strict=True))
    evidence = tuple(spans.get(code, (0, len(answer.text))) for code in codes)
    return CodedLine(answer.text, codes, evidence, (1.0,) * len(codes), 1.0, ())


def described(row: Row) -> BatchLine:
    line = Line(row["text"], certificate=row["certificate"], number=row["number"])
    decision = row["decision"] and Decision(
        id=row["decision"], made_at=row["made_at"], **titled(row["decided"].split())
    )
    own = {name: row[name] for name in ("position", "row", "sex", "age", "is_given", "revision")}
    return BatchLine(**answer_fields(line, model_answer(row)), **own, decision=decision)

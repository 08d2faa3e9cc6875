"""A batch's coded lines in the database."""

import json
from collections.abc import Iterable, Mapping
from sqlite3 import Connection, Row
from typing import Any

from icdseq.corpora.doubts import parse_review
from icdseq.corpora.records import Alternative, Change, CodedLine, Line
from icdseq.service.errors import Refusal
from icdseq.service.review.schemas import BatchLine, Decision, View
from icdseq.service.schemas import answer_fields, titled
from icdseq.service.storage import batches

type Stored = Row | Mapping[str, Any]
"""A row, or one that is about to be stored."""

_WITH_DECISION = """
    SELECT lines.*, decisions.codes AS decided, made_at, coder, for_equal_lines, decisions.position AS decided_on
    FROM lines {} LEFT JOIN decisions ON decisions.id = decision WHERE lines.batch = ?
"""
_VIEWS = {
    "pending": f"{batches.PENDING} ORDER BY confidence, position",
    "decided": f"{batches.DECIDED} ORDER BY decision DESC, position",
    "all": "TRUE ORDER BY position",
}


def get(db: Connection, batch: int, position: int) -> Row:
    batches.require(db, batch)
    for row in between(db, batch, position, position):
        return row
    raise Refusal(404, "the batch has no such line")


def between(db: Connection, batch: int, first: int, last: int) -> list[Row]:
    query = f"{_WITH_DECISION.format('')} AND lines.position BETWEEN ? AND ? ORDER BY lines.position"
    return db.execute(query, [batch, first, last]).fetchall()


def page(db: Connection, batch: int, view: View, offset: int, limit: int) -> list[Row]:
    """The offset is counted off in an index alone, so that a late page costs little more than the first."""
    query = f"SELECT position FROM lines WHERE batch = ? AND {_VIEWS[view]} LIMIT ? OFFSET ?"
    return [between(db, batch, at, at)[0] for (at,) in db.execute(query, [batch, limit, offset]).fetchall()]


def every(db: Connection, batch: int) -> Iterable[Row]:
    return db.execute(f"{_WITH_DECISION.format('')} ORDER BY lines.position", [batch])


def of_certificate(db: Connection, batch: int, number: int) -> list[Row]:
    query = (
        f"{_WITH_DECISION.format('INDEXED BY certificate_lines')} AND certificate_number = ? ORDER BY lines.position"
    )
    return db.execute(query, [batch, number]).fetchall()


def stored_answer(answer: CodedLine) -> str:
    return json.dumps(
        [answer.codes, answer.evidence, answer.confidences, [*iter(answer.alternatives)], *answer.changes]
    )


def is_pending(row: Stored) -> bool:
    return bool(row["review"]) and row["decision"] is None


def final_codes(row: Stored) -> tuple[str, ...]:
    return tuple(json.loads(row["answer"])[0] if row["decision"] is None else row["decided"].split())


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
    return model_answer(row) if row["decision"] is None else decided_answer(row, final_codes(row))


def decided_answer(row: Row, codes: tuple[str, ...]) -> CodedLine:
    """A decided line is accepted and certain. A code that the coder added rests on the whole line."""
    answer = model_answer(row)
    spans = dict(zip(answer.codes, answer.evidence, strict=True))
    evidence = tuple(spans.get(code, (0, len(answer.text))) for code in codes)
    return CodedLine(answer.text, codes, evidence, (1.0,) * len(codes), 1.0, ())


def described(row: Row) -> BatchLine:
    line = Line(row["text"], certificate=row["certificate"], number=row["number"], lang=row["lang"])
    decision = row["decision"] and Decision(
        id=row["decision"], made_at=row["made_at"], **titled(row["decided"].split())
    )
    own = {name: row[name] for name in ("position", "row", "sex", "age", "interval", "is_given", "revision")}
    return BatchLine(**answer_fields(line, model_answer(row)), **own, decision=decision, coder=row["coder"] or "")

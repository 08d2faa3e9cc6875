"""Decisions on lines: a log that is only added to, with each line pointing at the one in force."""

from collections.abc import Sequence
from sqlite3 import Connection, Row
from typing import NamedTuple

from icdseq.corpora.doubts import is_impossible
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.icd import parse_code
from icdseq.corpora.plausibility import objection
from icdseq.service.review.schemas import LineEdit
from icdseq.service.storage import batches, lines
from icdseq.service.storage.database import inserted, now
from icdseq.service.storage.wordings import fits_a_dictionary

# A line that was decided apart from this one, or whose certificate a coder accepted, is never swept along.
_EQUAL = """
    SELECT position, lines.certificate_number, lines.decision, sex, age, text, review, answer
    FROM lines INDEXED BY equal_lines
        JOIN certificates ON certificates.batch = lines.batch AND certificates.number = lines.certificate_number
    WHERE lines.batch = :batch AND first_equal = :first_equal AND NOT is_given AND position != :position
        AND (lines.decision IS NULL OR lines.decision = :decision)
        AND NOT (state = 'decided' AND certificates.decision IS NOT NULL)
"""


class Changed(NamedTuple):
    """The lines that a decision, or undoing one, has changed."""

    certificates: list[int]
    """The number of each line's certificate."""
    left_out: int


def codes_of(edit: LineEdit, line: Row) -> tuple[str, ...]:
    if line["is_given"]:
        raise IcdseqError("the file came with codes for this line, and they are never replaced")
    return tuple(dict.fromkeys(map(parse_code, edit.codes)))


def equal_lines(db: Connection, line: Row) -> list[Row]:
    return [] if line["is_given"] else db.execute(_EQUAL, dict(line)).fetchall()


def is_accepted(line: Row) -> bool:
    """By the model, with no coder's word on it."""
    return not line["review"] and line["decision"] is None


def fitting(equal: Sequence[Row], line: Row, codes: Sequence[str]) -> list[Row]:
    """Those that a decision on `line` can cover. The coder has seen the sex and age of that one only."""
    # A code that was dropped as impossible for this person stays for those who can have it.
    dropped = [code for code in lines.model_answer(line).codes if code not in codes]
    impossible = [code for code in dropped if objection(code, line["sex"], line["age"])]
    return [
        row
        for row in equal
        if not any(objection(code, row["sex"], row["age"]) for code in codes)
        and all(objection(code, row["sex"], row["age"]) for code in impossible)
    ]


def decide(db: Connection, line: Row, edit: LineEdit, coder: str, part_of: int | None = None) -> tuple[int, Changed]:
    """The new decision's id. As part of a certificate's decision, it spares that certificate's other lines."""
    codes, equal = codes_of(edit, line), equal_lines(db, line) if edit.equal_lines else []
    if not (not line["review"] if edit.accepted_lines is None else edit.accepted_lines):
        equal = [row for row in equal if not is_accepted(row)]
    if part_of:
        equal = [row for row in equal if row["certificate_number"] != line["certificate_number"]]
    covered = [line, *fitting(equal, line, codes)]
    # To confirm a line does not take back the rule that was made on it.
    stays_a_rule = (
        line["decided_on"] == line["position"] and line["for_equal_lines"] and codes == lines.final_codes(line)
    )
    values = [" ".join(codes), now(), bool(edit.equal_lines or stays_a_rule), coder, part_of]
    decision = record(db, line["batch"], covered, values)
    return decision, Changed([row["certificate_number"] for row in covered], 1 + len(equal) - len(covered))


def record(db: Connection, batch: int, covered: Sequence[Row], values: Sequence[object]) -> int:
    """Put a decision in force, made on the first of the lines. `values` are its columns from `codes` on."""
    statement = """
        INSERT INTO decisions (batch, position, codes, made_at, for_equal_lines, coder, part_of)
        VALUES (?, ?, ?, ?, ?, ?, ?)
    """
    decision = inserted(db, statement, [batch, covered[0]["position"], *values])
    changes = [(decision, row["position"], row["decision"]) for row in covered]
    db.executemany("INSERT INTO changes VALUES (?, ?, ?)", changes)
    _point(db, batch, [(row["position"], decision) for row in covered])
    return decision


def undo(db: Connection, batch: int, decision: int) -> Changed:
    """Put back the lines that it still holds for. Those that were decided again since keep their later decision."""
    query = """
        SELECT changes.position, previous, certificate_number, lines.decision IS changes.decision AS is_in_force
        FROM changes CROSS JOIN lines ON lines.batch = ? AND lines.position = changes.position
        WHERE changes.decision = ?
    """
    changes = db.execute(query, [batch, decision]).fetchall()
    held = [row for row in changes if row["is_in_force"]]
    _point(db, batch, [(row["position"], row["previous"]) for row in held])
    # Undoing a later decision must not bring this one back.
    db.execute(
        """UPDATE changes SET previous =
            (SELECT previous FROM changes AS own WHERE own.decision = :id AND own.position = changes.position)
        WHERE previous = :id""",
        {"id": decision},
    )
    db.execute("UPDATE decisions SET undone_at = ? WHERE id = ? AND undone_at IS NULL", [now(), decision])
    return Changed([row["certificate_number"] for row in held], len(changes) - len(held))


def count_lines(db: Connection, batch: int, decision: int) -> int:
    query = "SELECT count(*) FROM lines INDEXED BY decided_lines WHERE batch = ? AND decision = ?"
    return int(db.execute(query, [batch, decision]).fetchone()[0])


def in_force(db: Connection, batch: int) -> list[Row]:
    """One line for each decision that still holds for any, oldest decision first: if it can, the one that was open."""
    query = f"""
        SELECT coalesce(max(CASE WHEN lines.position = decisions.position THEN lines.position END), min(lines.position))
        FROM lines JOIN decisions ON decisions.id = decision
        WHERE lines.batch = ? AND {batches.DECIDED} GROUP BY decision ORDER BY decision
    """
    return [lines.between(db, batch, at, at)[0] for (at,) in db.execute(query, [batch]).fetchall()]


def scope(db: Connection, line: Row) -> str:
    """Whether a line's decision is a rule for its `wording`, or is about its `certificate` alone."""
    query = """
        SELECT for_equal_lines, codes, lines.* FROM decisions JOIN lines USING (batch, position) WHERE id = ?
    """
    decided = db.execute(query, [line["decision"]]).fetchone()
    answer = lines.model_answer(decided)
    is_general = not answer.changes and not is_impossible(answer.doubts) and fits_a_dictionary(answer.text)
    return "wording" if decided["for_equal_lines"] and decided["codes"] and is_general else "certificate"


def _point(db: Connection, batch: int, changes: list[tuple[int, int | None]]) -> None:
    query = "UPDATE lines SET decision = ?, revision = revision + 1 WHERE batch = ? AND position = ?"
    db.executemany(query, [(decision, batch, position) for position, decision in changes])

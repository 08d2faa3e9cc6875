"""Coders' decisions: a log that is only added to, with each line pointing at the one in force."""

from sqlite3 import Connection, Row

from icdseq.corpora.doubts import is_impossible
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.icd import parse_code
from icdseq.corpora.plausibility import objection
from icdseq.service.errors import Refusal
from icdseq.service.schemas import DecisionRequest, Outcome
from icdseq.service.storage import batches, lines
from icdseq.service.storage.database import inserted, now

# A line that was decided apart from this one is never swept along.
_EQUAL = """
    FROM lines INDEXED BY equal_lines
    WHERE batch = :batch AND first_equal = :first_equal AND NOT is_given AND position != :position
        AND (decision IS NULL OR decision = :decision)
"""


def count_equal(db: Connection, line: Row) -> int:
    return 0 if line["is_given"] else int(db.execute(f"SELECT count(*) {_EQUAL}", dict(line)).fetchone()[0])


def decide(db: Connection, batch: int, request: DecisionRequest) -> Outcome:
    batches.require(db, batch, "ready")
    codes = tuple(dict.fromkeys(map(parse_code, request.codes)))
    line = lines.get(db, batch, request.position)
    if line["is_given"]:
        raise IcdseqError("the file came with codes for this line, and they are never replaced")
    if line["revision"] != request.revision:
        raise Refusal(409, "the line was changed elsewhere in the meantime")
    equal = (
        db.execute(f"SELECT position, decision, sex, age {_EQUAL}", dict(line)).fetchall()
        if request.equal_lines
        else []
    )
    # The coder has seen the sex and age of one line only.
    fitting = [row for row in equal if not any(objection(code, row["sex"], row["age"]) for code in codes)]
    # A code that was dropped as impossible for this person stays for those who can have it.
    impossible = [
        code
        for code in lines.model_answer(line).codes
        if code not in codes and objection(code, line["sex"], line["age"])
    ]
    fitting = [row for row in fitting if all(objection(code, row["sex"], row["age"]) for code in impossible)]
    values = [batch, request.position, " ".join(codes), now(), request.equal_lines]
    statement = "INSERT INTO decisions (batch, position, codes, made_at, for_equal_lines) VALUES (?, ?, ?, ?, ?)"
    decision = inserted(db, statement, values)
    changes = [(decision, row["position"], row["decision"]) for row in [line, *fitting]]
    db.executemany("INSERT INTO changes VALUES (?, ?, ?)", changes)
    _point(db, batch, [(position, decision) for _, position, _ in changes])
    return Outcome(id=decision, lines=len(changes), left_out=len(equal) - len(fitting))


def undo(db: Connection, batch: int, decision: int) -> Outcome:
    batches.require(db, batch, "ready")
    if not db.execute("SELECT 1 FROM decisions WHERE id = ? AND batch = ?", [decision, batch]).fetchone():
        raise Refusal(404, "the batch has no such decision")
    changes = db.execute("SELECT position, previous FROM changes WHERE decision = ?", [decision]).fetchall()
    (in_force,) = db.execute(
        "SELECT count(*) FROM lines WHERE batch = ? AND decision = ?", [batch, decision]
    ).fetchone()
    if in_force != len(changes):
        raise Refusal(409, "the decision was changed elsewhere in the meantime")
    _point(db, batch, [tuple(change) for change in changes])
    db.execute("UPDATE decisions SET undone_at = ? WHERE id = ?", [now(), decision])
    return Outcome(id=decision, lines=len(changes))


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
    is_general = not answer.changes and not is_impossible(answer.doubts)
    return "wording" if decided["for_equal_lines"] and decided["codes"] and is_general else "certificate"


def _point(db: Connection, batch: int, changes: list[tuple[int, int | None]]) -> None:
    query = "UPDATE lines SET decision = ?, revision = revision + 1 WHERE batch = ? AND position = ?"
    db.executemany(query, [(decision, batch, position) for position, decision in changes])

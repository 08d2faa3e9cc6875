"""Carry coders' work over to the copy of a batch that was coded again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from sqlite3 import Connection, Row

from icdseq.corpora.plausibility import objection
from icdseq.service.storage import certificates, decisions, lines
from icdseq.service.storage.certificates import StoredCertificate
from icdseq.service.storage.database import inserted


def carry_line_decisions(db: Connection, old: int, new: int) -> tuple[set[int], int, int]:
    """A decision follows its line if that has the same row and text, and its codes have not become impossible.

    Gives the certificates that were changed, how many lines were carried over, and how many had a decision.
    """
    was = {place: row for place, row in _placed(db, old) if row["decision"] is not None}
    covered: dict[int, list[Row]] = defaultdict(list)
    for place, row in _placed(db, new):
        if (earlier := was.get(place)) and not row["is_given"] and _still_fits(earlier, row):
            own = covered[earlier["decision"]]
            own.insert(0 if earlier["decided_on"] == earlier["position"] else len(own), row)
    for decision in sorted(covered):
        query = "SELECT codes, made_at, for_equal_lines, coder, NULL FROM decisions WHERE id = ?"
        decisions.record(db, new, covered[decision], tuple(db.execute(query, [decision]).fetchone()))
    carried = [row["certificate_number"] for own in covered.values() for row in own]
    return set(carried), len(carried), len(was)


def carry_certificate_decisions(db: Connection, old: int, new: int) -> tuple[int, int]:
    """A decision follows its certificate's key. Gives how many were carried over, and how many there were.

    Where the codes or the facts are not those that the coder saw, it no longer holds, and the certificate is in review.
    """
    numbers = db.execute("SELECT number FROM certificates WHERE batch = ? AND decision IS NOT NULL", [old]).fetchall()
    query = "SELECT row, certificate_number FROM lines WHERE batch = ? AND certificate = ''"
    lone, carried = dict(db.execute(query, [new])), 0
    for (number,) in numbers:
        earlier = certificates.get(db, old, number)
        found = certificates.by_key(db, new, earlier.row["key"])
        if not earlier.row["key"] and earlier.lines[0]["row"] in lone:
            found = certificates.get(db, new, lone[earlier.lines[0]["row"]])
        if not found:
            continue
        statement = """
            INSERT INTO certificate_decisions (batch, certificate_number, action, cause, seen, note, coder, made_at)
            SELECT ?, ?, action, cause, CASE WHEN ? THEN seen ELSE '?' END, note, coder, made_at
            FROM certificate_decisions WHERE id = ?
        """
        values = [new, found.row["number"], _as_shown(earlier) == _as_shown(found), earlier.row["decision"]]
        certificates.point(db, new, found.row["number"], inserted(db, statement, values))
        certificates.update(db, certificates.get(db, new, found.row["number"]))
        carried += 1
    return carried, len(numbers)


def _placed(db: Connection, batch: int) -> Iterator[tuple[tuple[object, ...], Row]]:
    """Each line with what identifies it. A row of a table may hold the same text twice."""
    repeats = Counter[tuple[int, str]]()
    for row in lines.every(db, batch):
        place = row["row"], row["text"]
        repeats[place] += 1
        yield (*place, repeats[place]), row


def _still_fits(earlier: Row, row: Row) -> bool:
    return all(
        objection(code, earlier["sex"], earlier["age"]) or not objection(code, row["sex"], row["age"])
        for code in lines.final_codes(earlier)
    )


def _as_shown(certificate: StoredCertificate) -> object:
    form = [(row["text"], row["number"], row["interval"]) for row in certificate.lines]
    return certificate.facts(), form, certificate.selection is None

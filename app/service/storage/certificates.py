"""A batch's certificates in the database. Each one's state and cause follow from its lines and its decision."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from sqlite3 import Connection, Row
from typing import Any, NamedTuple

from icdseq.corpora.doubts import Doubt, ReviewReason, parse_review
from icdseq.corpora.records import (
    NO_PLACE,
    AlternativeCause,
    Certificate,
    CodedCertificate,
    Line,
    Manner,
    Pregnancy,
    Selection,
)
from icdseq.mortality.injuries import main_injury
from icdseq.seq2seq.underlying.inference import conditions_of
from icdseq.service.errors import Refusal
from icdseq.service.storage import lines
from icdseq.service.storage.lines import Stored
from icdseq.service.storage.wordings import equal_form

FACTS = ("sex", "age", "manner", "pregnancy", "injury", "underlying", "unread")
_REASONS = {"accept": ReviewReason.CHANGED_SINCE, "query": ReviewReason.ASK_CERTIFIER, "review": ReviewReason.SENT_BACK}

NO_SELECTION = Selection("", 0.0, "", doubts=(Doubt(ReviewReason.NO_CODES),))

type Codes = tuple[str, ...]


class StoredCertificate(NamedTuple):
    row: Stored
    lines: list[Row]
    decision: Row | None

    @property
    def selection(self) -> Selection | None:
        """What the selector makes of its lines as they stand. None in a batch with no causes."""
        if not (stored := self.row["selection"] or self.row["model_selection"]):
            return None
        cause, confidence, reason, others, injury, review = json.loads(stored)
        return Selection(
            cause, confidence, reason, tuple(map(AlternativeCause._make, others)), injury, parse_review(review)
        )

    @property
    def coders_cause(self) -> str:
        return _coders_cause(self.lines, self.decision)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Why a coder's decision keeps it in review."""
        if not self.decision or _is_accepted(self.lines, self.decision):
            return ()
        return (Doubt(_REASONS[self.decision["action"]]),)

    def with_selection(self, selection: Selection | None) -> StoredCertificate:
        """None brings back the model's own."""
        return self._replace(row={**self.row, "selection": stored_selection(selection)})

    def facts(self) -> Certificate:
        """Without its lines."""
        facts = {name: self.lines[0][name] for name in ("sex", "age") if self.lines} | json.loads(self.row["facts"])
        for name, kind in ("manner", Manner), ("pregnancy", Pregnancy):
            facts[name] = kind(facts[name]) if name in facts else None
        return Certificate(key=self.row["key"], **facts)

    def coded(self, edits: Mapping[int, Codes]) -> CodedCertificate:
        """With new codes for some lines, by position. Only lines that are edited, decided or given have `codes`."""
        facts, records, answers = self.facts(), [], []
        for row in self.lines:
            codes = edits.get(row["position"])
            answers.append(lines.final_answer(row) if codes is None else lines.decided_answer(row, codes))
            if row["is_given"] or row["decision"] is not None:
                codes = answers[-1].codes
            number = row["number"] if self.row["is_placed"] else NO_PLACE
            person = row["lang"], facts.sex, facts.age
            records.append(Line(row["text"], codes, facts.key, number, *person, interval=row["interval"]))
        return CodedCertificate(facts._replace(lines=records), answers, self.selection)

    def final_selection(self) -> Selection | None:
        """The selection with the coder's decision in it, as a download has it."""
        if not (selection := self.selection) or not self.decision:
            return selection
        cause, coder = self.coders_cause, self.decision["coder"]
        if cause and cause != selection.cause:
            reason = f"chosen by {coder}; the selector gave {selection.cause or 'none'}"
            records = [Line("", lines.final_codes(row), number=row["number"]) for row in self.lines]
            injury = main_injury(conditions_of(Certificate(records)), cause)
            return Selection(cause, 1.0, reason, (), injury, self.doubts)
        if self.doubts:
            return selection._replace(doubts=(*self.doubts, *selection.doubts))
        return Selection(cause, 1.0, f"{selection.reason}; confirmed by {coder}", (), selection.main_injury)


def get(db: Connection, batch: int, number: int) -> StoredCertificate:
    row = db.execute("SELECT * FROM certificates WHERE batch = ? AND number = ?", [batch, number]).fetchone()
    if row is None:
        raise Refusal(404, "the batch has no such certificate")
    decision = db.execute("SELECT * FROM certificate_decisions WHERE id = ?", [row["decision"]]).fetchone()
    return StoredCertificate(row, lines.of_certificate(db, batch, number), decision)


def by_key(db: Connection, batch: int, key: str) -> StoredCertificate | None:
    query = "SELECT number FROM certificates INDEXED BY keys WHERE batch = ? AND key = ?"
    found = db.execute(query, [batch, key]).fetchone() if key else None
    return get(db, batch, found[0]) if found else None


def between(db: Connection, batch: int, first: int, end: int) -> Iterator[StoredCertificate]:
    query = "SELECT number FROM certificates WHERE batch = ? AND number >= ? AND number < ? ORDER BY number"
    return (get(db, batch, number) for (number,) in db.execute(query, [batch, first, end]).fetchall())


def stored_selection(selection: Selection | None) -> str | None:
    return json.dumps([*selection[:5], selection.review]) if selection else None


def seen(own: Sequence[Stored]) -> str:
    """The lines' codes, as a certificate's decision records them."""
    return "/".join(" ".join(lines.final_codes(row)) for row in own)


def summary(key: str, own: Sequence[Stored], selection: Selection | None, decision: Row | None) -> dict[str, Any]:
    """The columns by which a certificate is listed, counted and found."""
    action, cause = decision and decision["action"], _coders_cause(own, decision) or (selection or NO_SELECTION).cause
    unsure = [row["confidence"] for row in own if lines.is_pending(row)]
    times = [row["made_at"] for row in own if row["decision"] is not None] + ([decision["made_at"]] if decision else [])
    latest_first = -datetime.fromisoformat(max(times)).timestamp() if times else 0
    if action == "query":
        state, rank = "query", -latest_first
    elif _is_accepted(own, decision):
        state, rank = "decided", latest_first
    elif selection and selection.doubts:
        state, rank = "pending", selection.confidence
    elif unsure or decision:
        state, rank = "pending", 2 + min(unsure, default=0)  # After every cause that is in doubt.
    else:
        state, rank = "decided" if times else "accepted", latest_first
    codes = [cause, *(code for row in own for code in lines.final_codes(row))]
    names = [equal_form(key or str(own[0]["row"])), *(equal_form(row["text"]) for row in own), *map(str.lower, codes)]
    return {"words": f" {' '.join(names)}", "state": state, "rank": rank, "cause": cause}


def update(db: Connection, certificate: StoredCertificate) -> None:
    row = certificate.row
    db.execute(
        """UPDATE certificates SET words = :words, state = :state, rank = :rank, cause = :cause,
            selection = :selection, revision = revision + 1
        WHERE batch = :batch AND number = :number""",
        {**row} | summary(row["key"], certificate.lines, certificate.selection, certificate.decision),
    )


def point(db: Connection, batch: int, number: int, decision: int | None) -> None:
    db.execute("UPDATE certificates SET decision = ? WHERE batch = ? AND number = ?", [decision, batch, number])


def complete_upgrade(db: Connection) -> None:
    """Fill in the certificates that an upgrade of the schema has made."""
    for batch, number in db.execute("SELECT batch, number FROM certificates WHERE state = ''").fetchall():
        update(db, get(db, batch, number))


def cause_counts(db: Connection, batch: int) -> list[Row]:
    """Each cause, its deaths, and how many of those have their cause in doubt or are set aside."""
    query = """
        SELECT cause, count(*), sum(state = 'query' OR (state = 'pending' AND (rank < 2 OR decision IS NOT NULL)))
        FROM certificates WHERE batch = ? GROUP BY cause
    """
    return db.execute(query, [batch]).fetchall()


def _coders_cause(own: Sequence[Stored], decision: Row | None) -> str:
    """A coder's cause holds only for the codes that they saw."""
    return decision["cause"] if decision and decision["seen"] == seen(own) else ""


def _is_accepted(own: Sequence[Stored], decision: Row | None) -> bool:
    is_as_seen = decision is not None and decision["action"] == "accept" and decision["seen"] == seen(own)
    return is_as_seen and not any(map(lines.is_pending, own))

"""What coders do to a batch. Whatever changes a line selects its certificate's cause again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import batched
from sqlite3 import Connection
from typing import TYPE_CHECKING

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.icd import parse_code
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import CodedCertificate, CodedLine
from icdseq.mortality.practice import Practice, in_edition, is_valid_underlying
from icdseq.service.errors import Refusal
from icdseq.service.review.schemas import (
    CertificateRequest,
    DecisionRequest,
    Edits,
    LineCodes,
    LineEdit,
    Outcome,
    Reading,
)
from icdseq.service.schemas import Change, cause_of, titled
from icdseq.service.storage import certificates, copies, decisions, lines
from icdseq.service.storage.certificates import Codes, StoredCertificate
from icdseq.service.storage.database import inserted, now
from icdseq.service.storage.decisions import Changed

if TYPE_CHECKING:
    from icdseq.coder import Coder

_AT_ONCE = 2_000  # certificates


@dataclass(frozen=True)
class Review:
    """A batch, within one transaction."""

    db: Connection
    coder: Coder
    batch: int

    @property
    def _practice(self) -> Practice:
        (name,) = self.db.execute("SELECT practice FROM batches WHERE id = ?", [self.batch]).fetchone()
        return Practice(name or Practice.WHO)

    def _chosen(self, edits: Edits) -> str:
        """The coder's cause, if any, in the edition that the batch's other causes are in."""
        return edits.cause and in_edition(parse_code(edits.cause), self._practice)

    def read(self, certificate: StoredCertificate, edits: Edits) -> Reading:
        """What would follow from the edits. Nothing is stored."""
        edited = _edited_codes(certificate, edits)
        coded = certificate.coded(edited)
        # What a coder accepted stays as it was, even if the service has another model by now.
        is_accepted = certificate.decision and not certificate.doubts
        if coded.selection and (edited or (_has_decided_line(certificate) and not is_accepted)):
            (coded,) = self.coder.revise([coded], self._practice)
        facts, selection = coded.certificate, coded.selection
        answers = zip(certificate.lines, coded.lines, strict=True)
        codes = [code for row, answer in answers if not row["is_given"] for code in answer.codes]
        cause = self._chosen(edits) or (selection.cause if selection else "")
        doubts = [objection(code, facts.sex, facts.age) for code in dict.fromkeys([*codes, cause]) if code]
        if cause and not is_valid_underlying(cause, self._practice):
            doubts.append(Doubt(ReviewReason.INVALID_CAUSE, cause))
        return Reading(
            selection=cause_of(selection) if selection else None,
            lines=[
                LineCodes(position=at, **titled(it.codes), changes=[Change(**each._asdict()) for each in it.changes])
                for at, it in _changed_by_context(certificate, coded).items()
            ],
            warnings=[str(doubt) for doubt in doubts if doubt],
        )

    def decide(self, number: int, request: CertificateRequest) -> Outcome:
        """Save the edits. To accept also confirms the lines that are in review, and the cause."""
        certificate = certificates.get(self.db, self.batch, number)
        if certificate.row["revision"] != request.revision:
            raise Refusal(409, "the certificate was changed elsewhere in the meantime")
        reading = self.read(certificate, request)
        edits, cause = {each.position: each for each in request.lines}, self._chosen(request)
        if cause and not reading.selection:
            raise IcdseqError("the batch has no underlying causes")
        if request.action == "accept":
            edits = _confirmed_lines(certificate, reading) | edits
            if reading.selection and not (cause := cause or reading.selection.cause):
                raise IcdseqError("the certificate has no cause; choose one, such as R99, or ask the certifier")
            if reading.warnings and not request.despite_warnings:
                raise IcdseqError(f"{'; '.join(reading.warnings)}; send despite_warnings to accept that")
        statement = """
            INSERT INTO certificate_decisions
                (batch, certificate_number, action, cause, seen, note, coder, made_at, previous)
            VALUES (?, ?, ?, ?, '', ?, ?, ?, ?)
        """
        values = [request.action, cause, request.note, request.coder, now(), certificate.row["decision"]]
        decision = inserted(self.db, statement, [self.batch, number, *values])
        changes = [
            decisions.decide(self.db, row, edits[row["position"]], request.coder, decision)[1]
            for row in certificate.lines
            if row["position"] in edits
        ]
        seen = certificates.seen(lines.of_certificate(self.db, self.batch, number))
        self.db.execute("UPDATE certificate_decisions SET seen = ? WHERE id = ?", [seen, decision])
        certificates.point(self.db, self.batch, number, decision)
        return self._outcome(decision, changes, number)

    def undo(self, decision: int) -> Outcome:
        """Take back as much of a certificate's decision as nobody has decided again since."""
        query = "SELECT * FROM certificate_decisions WHERE id = ? AND batch = ?"
        if not (made := self.db.execute(query, [decision, self.batch]).fetchone()):
            raise Refusal(404, "the batch has no such decision")
        number, previous = made["certificate_number"], made["previous"]
        parts = self.db.execute("SELECT id FROM decisions WHERE part_of = ?", [decision]).fetchall()
        changes = [decisions.undo(self.db, self.batch, part) for (part,) in parts]
        if certificates.get(self.db, self.batch, number).row["decision"] == decision:
            certificates.point(self.db, self.batch, number, previous)
        elif not any(each.certificates for each in changes):
            raise Refusal(409, "the decision was changed elsewhere in the meantime")
        self.db.execute(
            "UPDATE certificate_decisions SET previous = ? WHERE batch = ? AND certificate_number = ? AND previous = ?",
            [previous, self.batch, number, decision],
        )
        self.db.execute("UPDATE certificate_decisions SET undone_at = ? WHERE id = ?", [now(), decision])
        return self._outcome(decision, changes, number)

    def decide_line(self, request: DecisionRequest) -> Outcome:
        line = lines.get(self.db, self.batch, request.position)
        objections = [objection(code, line["sex"], line["age"]) for code in decisions.codes_of(request, line)]
        if line["revision"] != request.revision:
            raise Refusal(409, "the line was changed elsewhere in the meantime")
        decision, changed = decisions.decide(self.db, line, request, request.coder)
        outcome = self._outcome(decision, [changed])
        outcome.warnings = [str(doubt) for doubt in objections if doubt]
        return outcome

    def undo_line(self, decision: int) -> Outcome:
        if not self.db.execute("SELECT 1 FROM decisions WHERE id = ? AND batch = ?", [decision, self.batch]).fetchone():
            raise Refusal(404, "the batch has no such decision")
        if not (changed := decisions.undo(self.db, self.batch, decision)).certificates:
            raise Refusal(409, "the decision was changed elsewhere in the meantime")
        return self._outcome(decision, [changed])

    def take_over(self, old: int) -> str:
        """Copy the decisions of the batch that this one is a copy of. Gives a note on how many were."""
        changed, carried_lines, decided_lines = copies.carry_line_decisions(self.db, old, self.batch)
        self._select_again(changed)
        carried, decided = copies.carry_certificate_decisions(self.db, old, self.batch)
        return (
            f"This is a copy, which took over the decisions on {carried_lines:,} of {decided_lines:,} line(s) and on "
            f"{carried:,} of {decided:,} certificate(s). The earlier batch is kept as it was."
        )

    def _outcome(self, decision: int, changes: list[Changed], *also: int) -> Outcome:
        changed = [number for each in changes for number in each.certificates]
        self._select_again({*changed, *also})
        return Outcome(id=decision, lines=len(changed), left_out=sum(each.left_out for each in changes))

    def _select_again(self, numbers: Iterable[int]) -> None:
        for some in batched(sorted(numbers), _AT_ONCE, strict=False):
            own = [certificates.get(self.db, self.batch, number) for number in some]
            decided = [each for each in own if each.row["model_selection"] and _has_decided_line(each)]
            revised = self.coder.revise([each.coded({}) for each in decided], self._practice) if decided else []
            selections = {}
            for each, coded in zip(decided, revised, strict=True):
                # A cause that rests on codes which the download will not have needs a coder's look.
                if (selection := coded.selection) and _changed_by_context(each, coded):
                    selection = selection._replace(doubts=(Doubt(ReviewReason.LINE_IN_REVIEW), *selection.doubts))
                selections[each.row["number"]] = selection
            for each in own:
                certificates.update(self.db, each.with_selection(selections.get(each.row["number"])))


def _has_decided_line(certificate: StoredCertificate) -> bool:
    return any(row["decision"] is not None for row in certificate.lines)


def _edited_codes(certificate: StoredCertificate, edits: Edits) -> dict[int, Codes]:
    own = {row["position"]: row for row in certificate.lines}
    if any(edit.position not in own for edit in edits.lines):
        raise Refusal(404, "the certificate has no such line")
    return {edit.position: decisions.codes_of(edit, own[edit.position]) for edit in edits.lines}


def _changed_by_context(certificate: StoredCertificate, coded: CodedCertificate) -> Mapping[int, CodedLine]:
    """By position, the undecided lines whose codes are no longer the stored ones."""
    own = zip(certificate.lines, coded.certificate.lines, coded.lines, strict=True)
    return {row["position"]: it for row, line, it in own if line.codes is None and it.codes != lines.final_codes(row)}


def _confirmed_lines(certificate: StoredCertificate, reading: Reading) -> dict[int, LineEdit]:
    """A decided line is confirmed too, so that it stays when a decision for its equals is undone."""
    codes = {
        row["position"]: list(lines.final_codes(row))
        for row in certificate.lines
        if not row["is_given"] and (len(certificate.lines) == 1 or not decisions.is_accepted(row))
    }
    codes |= {line.position: line.codes for line in reading.lines}
    return {position: LineEdit(position=position, codes=own) for position, own in codes.items()}

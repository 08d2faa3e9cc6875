"""Stored certificates and lines as the page shows them."""

from collections import Counter
from sqlite3 import Connection, Row

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions
from icdseq.service.review.reviewing import Review
from icdseq.service.review.schemas import (
    BatchCertificate,
    CauseCount,
    CauseTable,
    CertificateDecision,
    CertificateSummary,
    Edits,
    EqualWording,
    EqualWordings,
    LineEdit,
)
from icdseq.service.schemas import title
from icdseq.service.storage import certificates, decisions, lines
from icdseq.service.storage.certificates import StoredCertificate

_START = 200  # characters


def summary(certificate: StoredCertificate) -> CertificateSummary:
    row, own, selection = certificate.row, certificate.lines, certificate.final_selection()
    codes = [selection.cause] if selection else [code for line in own for code in lines.final_codes(line)]
    return CertificateSummary(
        **{name: row[name] for name in ("number", "key", "state")},
        row=own[0]["row"] if own else 0,
        text=" / ".join(line["text"][:_START] for line in own if line["text"].strip())[:_START],
        codes=list(filter(None, codes)),
        is_cause_in_doubt=bool(selection and selection.doubts),
    )


def whole(review: Review, number: int) -> BatchCertificate:
    certificate = certificates.get(review.db, review.batch, number)
    facts, made, selection, own = certificate.facts(), certificate.decision, certificate.selection, certificate.lines
    chosen = certificate.coders_cause if selection and certificate.coders_cause != selection.cause else ""
    in_force = {row["decision"] for row in own} - {None}
    return BatchCertificate(
        **dict(summary(certificate)),
        **{name: getattr(facts, name) for name in certificates.FACTS},
        lang=own[0]["lang"] if own else None,
        lines=[lines.described(row) for row in sorted(own, key=lambda row: row["number"] or 0)],
        shared_by={decision: decisions.count_lines(review.db, review.batch, decision) for decision in in_force},
        decision=_decision(made) if made else None,
        chosen_cause=chosen,
        reading=review.read(certificate, Edits(cause=chosen)),
        revision=certificate.row["revision"],
    )


def equal_wordings(db: Connection, batch: int, edit: LineEdit) -> EqualWordings:
    line = lines.get(db, batch, edit.position)
    equal = [row for row in decisions.equal_lines(db, line) if row["certificate_number"] != line["certificate_number"]]
    fitting = decisions.fitting(equal, line, decisions.codes_of(edit, line))
    # An equal line that is decided has the decision of this one.
    counts = Counter(
        (row["text"], lines.final_codes(row if row["decision"] is None else line), decisions.is_accepted(row))
        for row in fitting
    )
    wordings = [
        EqualWording(text=text, codes=list(codes), is_accepted=is_accepted, lines=count)
        for (text, codes, is_accepted), count in counts.most_common()
    ]
    return EqualWordings(wordings=wordings, left_out=len(equal) - len(fitting))


def cause_table(db: Connection, batch: int, name: str) -> CauseTable:
    """The rows of `icdseq tabulate` that have deaths."""
    from icdseq.mortality.statistics.lists import LISTS, load_list

    if name not in LISTS:  # It must not name a file here.
        raise IcdseqError(f"the list is one of {', '.join(LISTS)}")
    causes, deaths, in_review = load_list(name, ReadOptions()), Counter[int](), Counter[int]()
    for code, count, doubtful in certificates.cause_counts(db, batch):
        for place in causes.places(code):
            deaths[place] += count
            in_review[place] += doubtful
    rows = [
        CauseCount(cause=cause.id, title=cause.title, depth=cause.depth, deaths=deaths[at], in_review=in_review[at])
        for at, cause in enumerate(causes.causes)
        if deaths[at]
    ]
    return CauseTable(lists=LISTS, rows=rows)


def _decision(row: Row) -> CertificateDecision:
    own = {name: row[name] for name in ("id", "action", "cause", "note", "coder", "made_at")}
    return CertificateDecision(**own, title=title(row["cause"]))

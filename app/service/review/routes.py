"""The calls that review a batch, by certificate or by line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Query

from icdseq.service.batch_routes import Number
from icdseq.service.review import views
from icdseq.service.review.reviewing import Review
from icdseq.service.review.schemas import (
    BatchCertificate,
    CauseTable,
    CertificatePage,
    CertificateRequest,
    CertificateState,
    DecisionRequest,
    Edits,
    EqualWordings,
    LineEdit,
    LineInContext,
    Outcome,
    Page,
    Reading,
    View,
)
from icdseq.service.schemas import Name
from icdseq.service.storage import batches, certificates, decisions, lines, queue
from icdseq.service.storage.database import Database

if TYPE_CHECKING:
    from icdseq.coder import Coder

Offset = Annotated[int, Query(ge=0, lt=1 << 62)]
Limit = Annotated[int, Query(ge=1, le=1000)]
_NEIGHBOURS = 25  # on either side; a longer "certificate" is a report cut into sentences


def review_routes(database: Database, coder: Coder) -> APIRouter:
    router = APIRouter(prefix="/batches/{batch}", tags=["review"])

    @contextmanager
    def reviewing(batch: int) -> Iterator[Review]:
        with database.transaction() as db:
            batches.require(db, batch, "ready")
            yield Review(db, coder, batch)

    @router.get("/certificates")
    def list_certificates(
        batch: Number,
        view: CertificateState | Literal["all"] = "pending",
        q: Name = "",
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> CertificatePage:
        """Pending certificates come with doubtful causes first. `q` finds text, codes and ids, whatever the view."""
        with database.transaction() as db:
            counted = batches.get(db, batch)
            if q.strip():
                found = queue.found(db, batch, q)
                total, numbers = len(found), found[offset : offset + limit]
            else:
                total, numbers = getattr(counted.certificates, view), queue.listed(db, batch, view, offset, limit)
            page = [certificates.get(db, batch, number) for number in numbers]
        return CertificatePage(batch=counted, total=total, certificates=list(map(views.summary, page)))

    @router.get("/certificates/{number}")
    def get_certificate(batch: Number, number: Number) -> BatchCertificate:
        with reviewing(batch) as review:
            return views.whole(review, number)

    @router.post("/certificates/{number}/reading")
    def read_certificate(batch: Number, number: Number, edits: Edits) -> Reading:
        """Select the cause that the certificate would have with these edits. Nothing is stored."""
        with reviewing(batch) as review:
            return review.read(certificates.get(review.db, batch, number), edits)

    @router.post("/certificates/{number}/decisions", status_code=201)
    def decide_certificate(batch: Number, number: Number, request: CertificateRequest) -> Outcome:
        """Save the edits, and accept the certificate, set it aside or send it back to review."""
        with reviewing(batch) as review:
            return review.decide(number, request)

    @router.delete("/certificate-decisions/{decision}")
    def undo_certificate(batch: Number, decision: Number) -> Outcome:
        """Take back as much of the decision as nobody has decided again since. The answer is 409 if that is nothing."""
        with reviewing(batch) as review:
            return review.undo(decision)

    @router.post("/equal-lines")
    def list_equal_wordings(batch: Number, edit: LineEdit) -> EqualWordings:
        """The lines of other certificates that these codes could be given to. Nothing is stored."""
        with reviewing(batch) as review:
            return views.equal_wordings(review.db, batch, edit)

    @router.get("/table")
    def table_by_cause(batch: Number, name: Annotated[Name, Query(alias="list")] = "eurostat") -> CauseTable:
        """Deaths by cause, with the coders' decisions in it."""
        with reviewing(batch) as review:
            batches.require_causes(review.db, batch)
            return views.cause_table(review.db, batch, name)

    @router.get("/lines")
    def list_lines(batch: Number, view: View = "pending", offset: Offset = 0, limit: Limit = 50) -> Page:
        """Pending lines come least sure first, decided ones latest first, and all lines in the file's order."""
        with database.transaction() as db:
            counted, rows = batches.get(db, batch), lines.page(db, batch, view, offset, limit)
        return Page(batch=counted, lines=list(map(lines.described, rows)))

    @router.get("/lines/{position}")
    def get_line(batch: Number, position: Number) -> LineInContext:
        with database.transaction() as db:
            line = lines.get(db, batch, position)
            own = lines.of_certificate(db, batch, line["certificate_number"])
            equal_lines = len(decisions.equal_lines(db, line))
        at = [row["position"] for row in own].index(position)
        certificate = list(map(lines.described, own[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]))
        return LineInContext(line=lines.described(line), certificate=certificate, equal_lines=equal_lines)

    @router.post("/decisions", status_code=201)
    def decide_line(batch: Number, request: DecisionRequest) -> Outcome:
        with reviewing(batch) as review:
            return review.decide_line(request)

    @router.delete("/decisions/{decision}")
    def undo_line(batch: Number, decision: Number) -> Outcome:
        """Put back the decision's lines, but for those decided again since. The answer is 409 if all were."""
        with reviewing(batch) as review:
            return review.undo_line(decision)

    return router

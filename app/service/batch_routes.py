"""The part of the API behind the review page."""

import json
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from icdseq.service import downloads
from icdseq.service.schemas import Batch, Batches, DecisionRequest, FileOptions, LineInContext, Outcome, Page, View
from icdseq.service.storage import batches, decisions, lines
from icdseq.service.storage.database import Database
from icdseq.service.worker import Worker

_BYTES: dict[str, Any] = {"content": {"application/octet-stream": {}}}
_UPLOAD: dict[str, Any] = {"status_code": 201, "openapi_extra": {"requestBody": _BYTES}}
_DOWNLOAD: dict[str, Any] = {"response_class": Response, "responses": {200: _BYTES}}
_MOST_NOTES = 2_000  # characters; clients and proxies refuse long headers


async def _body(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_body)]
Number = Annotated[int, Path(ge=0, lt=1 << 63)]


def batch_routes(database: Database, worker: Worker) -> APIRouter:
    router = APIRouter(prefix="/batches", tags=["batches"])

    @router.get("")
    def list_batches() -> Batches:
        with database.transaction() as db:
            return Batches(batches=batches.newest_first(db))

    @router.post("", **_UPLOAD)
    def upload(name: str, content: Content) -> Batch:
        """Store the request's body as a file of that name. It is coded once it is started."""
        with database.transaction() as db:
            return batches.get(db, batches.create(db, name, content))

    @router.post("/{batch}/files", **_UPLOAD)
    def add_ident_file(batch: Number, name: str, content: Content) -> Batch:
        with database.transaction() as db:
            batches.add_file(db, batch, name, content)
            return batches.get(db, batch)

    @router.post("/{batch}/start", status_code=202)
    def start(batch: Number, options: FileOptions) -> Batch:
        """Start coding, or try a failed batch again with other options."""
        with database.transaction() as db:
            batches.enqueue(db, batch, options)
            worker.submit(batch)
            return batches.get(db, batch)

    @router.get("/{batch}")
    def get_batch(batch: Number) -> Batch:
        with database.transaction() as db:
            return batches.get(db, batch)

    @router.delete("/{batch}", status_code=204)
    def delete_batch(batch: Number) -> None:
        """Erase the files, the lines and the decisions."""
        batches.delete(database, batch)

    @router.get("/{batch}/file", **_DOWNLOAD)
    def download_coded_file(batch: Number) -> Response:
        """The file in its own format, with the decisions. The Icdseq-Notes header is a JSON list of remarks."""
        return attachment(downloads.coded_file(database, batch))

    @router.get("/{batch}/corrections", **_DOWNLOAD)
    def download_corrections(batch: Number) -> Response:
        """The decisions, as a table for `train --data` and `code --dictionary`."""
        return attachment(downloads.corrections(database, batch))

    return router


def review_routes(database: Database) -> APIRouter:
    router = APIRouter(prefix="/batches/{batch}", tags=["review"])

    @router.get("/lines")
    def list_lines(
        batch: Number,
        view: View = "pending",
        offset: Annotated[int, Query(ge=0, lt=1 << 63)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    ) -> Page:
        """Pending lines come least sure first, decided ones latest first, and all lines in the file's order."""
        with database.transaction() as db:
            counted, rows = batches.get(db, batch), lines.page(db, batch, view, offset, limit)
        return Page(batch=counted, lines=list(map(lines.described, rows)))

    @router.get("/lines/{position}")
    def get_line(batch: Number, position: Number) -> LineInContext:
        with database.transaction() as db:
            line = lines.get(db, batch, position)
            certificate = list(map(lines.described, lines.certificate(db, line)))
            equal_lines = decisions.count_equal(db, line)
        return LineInContext(line=lines.described(line), certificate=certificate, equal_lines=equal_lines)

    @router.post("/decisions", status_code=201)
    def decide(batch: Number, request: DecisionRequest) -> Outcome:
        with database.transaction() as db:
            return decisions.decide(db, batch, request)

    @router.delete("/decisions/{decision}")
    def undo(batch: Number, decision: Number) -> Outcome:
        """Put the decision's lines back as they were. The answer is 409 if any has been changed since."""
        with database.transaction() as db:
            return decisions.undo(db, batch, decision)

    return router


def attachment(download: downloads.Download) -> Response:
    notes = download.notes
    shown = [note for count, note in enumerate(notes, 1) if len(json.dumps(notes[:count])) <= _MOST_NOTES]
    if len(shown) < len(notes):
        shown.append(f"There are {len(notes) - len(shown):,} more notes, which icdseq code prints in full.")
    disposition = f"attachment; filename*=UTF-8''{quote(download.name, safe='')}"
    headers = {"Content-Disposition": disposition, "Icdseq-Notes": json.dumps(shown)}
    return Response(download.content, media_type="application/octet-stream", headers=headers)

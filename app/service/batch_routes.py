"""The calls that store, code, download and erase batches."""

import json
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Request, Response

from icdseq.service import downloads
from icdseq.service.review.preview import preview
from icdseq.service.review.schemas import Batch, Batches, FileOptions, Preview
from icdseq.service.storage import batches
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

    @router.post("/{batch}/preview")
    def preview_file(batch: Number, options: FileOptions) -> Preview:
        """The file's first rows as these options read them. Nothing is stored."""
        with database.transaction() as db:
            found = batches.get(db, batch)
        with batches.unpacked(database, found) as path:
            return preview(path, batches.read_options(options))

    @router.post("/{batch}/start", status_code=202)
    def start(batch: Number, options: FileOptions) -> Batch:
        """Start coding, or try a failed batch again with other options."""
        with database.transaction() as db:
            batches.enqueue(db, batch, options)
            worker.submit(batch)
            return batches.get(db, batch)

    @router.post("/{batch}/recode", status_code=202)
    def recode(batch: Number, options: FileOptions) -> Batch:
        """Code a ready batch again, as a new one that takes over its decisions. One with none is deleted."""
        with database.transaction() as db:
            queued = batches.enqueue_again(db, batch, options)
            worker.submit(queued)
            return batches.get(db, queued)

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

    @router.get("/{batch}/causes", **_DOWNLOAD)
    def download_causes(batch: Number) -> Response:
        """A row for each certificate, with its underlying cause, its coder and any question for the certifier."""
        return attachment(downloads.causes(database, batch))

    @router.get("/{batch}/corrections", **_DOWNLOAD)
    def download_corrections(batch: Number) -> Response:
        """The decisions, as a table for `train --data` and `code --dictionary`."""
        return attachment(downloads.corrections(database, batch))

    return router


def attachment(download: downloads.Download) -> Response:
    notes = download.notes
    shown = [note for count, note in enumerate(notes, 1) if len(json.dumps(notes[:count])) <= _MOST_NOTES]
    if len(shown) < len(notes):
        shown.append(f"There are {len(notes) - len(shown):,} more notes, which icdseq code prints in full.")
    disposition = f"attachment; filename*=UTF-8''{quote(download.name, safe='')}"
    headers = {"Content-Disposition": disposition, "Icdseq-Notes": json.dumps(shown)}
    return Response(download.content, media_type="application/octet-stream", headers=headers)

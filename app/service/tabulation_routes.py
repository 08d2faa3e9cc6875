"""Deaths by cause over HTTP. The files of a request are erased once it is answered."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import Field
from pydantic_core import to_json

from icdseq.commands.options import read_options
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import SUFFIXES, unzipped
from icdseq.service.batch_routes import attachment
from icdseq.service.downloads import Download
from icdseq.service.schemas import Language, Name, Schema
from icdseq.service.storage.batches import without_folder
from icdseq.service.storage.database import Database
from icdseq.tabulation import table_rows, tabulate


class TabulateRequest(Schema):
    input: UploadFile
    """Deaths with their underlying causes, in any format that icdseq reads."""
    causes: UploadFile | Name = Field("eurostat", alias="list")
    """eurostat, nchs113, nchs130, who1, leading, chapters, or a file of ranges."""
    by: list[Name] = Field([])
    """Columns to group by, repeated or separated by commas."""
    population: UploadFile | None = None
    standard: Name = "esp2013"
    mentions: bool = False
    hide_below: int | None = None
    column: list[Name] = Field([])
    """ROLE=NAME, repeated for each unusual column."""
    encoding: Name | None = None
    lang: Language | None = None
    format: Literal["json", "csv", "tsv", "xlsx", "parquet", "jsonl"] = "json"
    report: bool = False
    """Answer with the HTML report in place of the table."""


class Tabulated(Schema):
    rows: list[dict[str, str | int | float | bool | None]]
    """As `icdseq tabulate` writes them. A hidden figure is null."""
    notes: list[str]


def tabulation_routes(database: Database) -> APIRouter:
    router = APIRouter(tags=["statistics"])

    @router.post("/tabulate", response_model=Tabulated)
    def tabulate_deaths(request: Annotated[TabulateRequest, Form(media_type="multipart/form-data")]) -> Response:
        """Count deaths by cause. With a `format` or `report` the answer is a file, with an Icdseq-Notes header."""
        from icdseq.mortality.statistics.lists import LISTS

        if isinstance(request.causes, str) and request.causes.lower() not in LISTS:  # It must not name a file here.
            raise IcdseqError(f"the list is one of {', '.join(LISTS)}, or an uploaded file")
        with database.scratch() as folder:
            result = folder / ("deaths.html" if request.report else f"deaths.{request.format}")
            try:
                frame = tabulate(
                    _saved(request.input, folder / "input"),
                    request.causes if isinstance(request.causes, str) else _saved(request.causes, folder / "list"),
                    ",".join(request.by),
                    population=_saved(request.population, folder / "population") if request.population else None,
                    standard=request.standard,
                    mentions=request.mentions,
                    hide_below=request.hide_below,
                    output=None if request.report or request.format == "json" else result,
                    report=result if request.report else None,
                    options=read_options(request.lang, request.column, encoding=request.encoding),
                )
            except IcdseqError as error:
                raise IcdseqError(without_folder(str(error), folder)) from None
            notes = [without_folder(note, folder) for note in frame.attrs["notes"]]
            if result.exists():
                return attachment(Download(result.name, result.read_bytes(), notes))
        rows = [dict(zip(frame, row, strict=True)) for row in table_rows(frame)]
        return Response(to_json({"rows": rows, "notes": notes}), media_type="application/json")

    return router


def _saved(upload: UploadFile, path: Path) -> Path:
    """Of the sender's name for the file, only a suffix that tells its format is kept."""
    suffix = unzipped(Path("_" + (upload.filename or "")[-20:].replace("/", ""))).suffix.lower()
    path = path.with_suffix(suffix if suffix in SUFFIXES else "")
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path

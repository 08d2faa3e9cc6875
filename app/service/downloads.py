"""What leaves a batch: the file with the decisions in it, and the decisions as a table."""

import io
import zipfile
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora import formats
from icdseq.corpora.records import CodedLine, Line
from icdseq.service import batches, decisions, lines
from icdseq.service.database import Database
from icdseq.service.errors import Refusal
from icdseq.service.schemas import Batch

_CORRECTIONS = ("text", "codes", "lang", "model_codes", "decided_at")
_READ_DIFFERENTLY = "this release reads the file differently from the one that coded it; download the corrections"


class Download(NamedTuple):
    name: str
    content: bytes
    notes: list[str]


def coded_file(database: Database, number: int) -> Download:
    """The upload is read again, and each line is answered from the database. A review table makes it a zip."""
    batch, done, pending = _ready(database, number), 0, 0

    def recall(asked: list[Line]) -> list[CodedLine]:
        nonlocal done, pending
        with database.transaction() as db:
            batches.require(db, number)
            rows = lines.between(db, number, done, done + len(asked) - 1)
        if [row["text"] for row in rows] != [line.text for line in asked]:
            raise Refusal(409, _READ_DIFFERENTLY)
        answers = list(map(lines.final_answer, rows))
        done += len(rows)
        pending += sum(bool(answer.review) for answer in answers)
        return answers

    with batches.unpacked(database, batch) as source, database.scratch() as folder:
        written = formats.code_file(source, batches.output_path(source, folder), recall, batches.read_options(batch))
        if done != batch.lines:
            raise Refusal(409, _READ_DIFFERENTLY)
        suffix = ".xlsx" if source.suffix.lower() == ".xlsm" else source.suffix
        output, *tables = (file.read_bytes() for file in written.files)
        files = {f"{source.stem}-coded{suffix}": output}
        files |= {f"{source.stem}-review.csv": table for table in tables if table.count(b"\n") > 1}
        notes = [batches.without_folder(note, source.parent) for note in written.notes]
    notes = [note for note in notes if note not in batch.notes]
    if pending:
        notes.insert(0, f"The download is not final: {pending:,} of its {done:,} lines await review.")
    if len(files) > 1:
        return Download(f"{source.stem}-coded.zip", _zipped(files), notes)
    return Download(*files.popitem(), notes)


def corrections(database: Database, number: int) -> Download:
    """A confirmed answer is listed too: in a dictionary, it keeps its wording out of the next review."""
    batch = _ready(database, number)
    with database.transaction() as db:
        rows = decisions.in_force(db, number)
    if not rows:
        raise Refusal(409, "no line has been decided yet, so there are no corrections")
    table = [
        (row["text"], row["decided"], row["lang"] or "", " ".join(lines.model_answer(row).codes), row["made_at"])
        for row in rows
    ]
    with database.scratch() as folder:
        formats.write_table(folder / "corrections.tsv", _CORRECTIONS, table)
        return Download(f"{Path(batch.name).stem}-corrections.tsv", (folder / "corrections.tsv").read_bytes(), [])


def _ready(database: Database, number: int) -> Batch:
    with database.transaction() as db:
        batches.require(db, number, "ready")
        return batches.get(db, number)


def _zipped(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()

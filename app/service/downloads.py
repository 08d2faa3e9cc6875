"""What leaves a batch: the file with the decisions in it, and the decisions as a table."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from icdseq.corpora import formats
from icdseq.corpora.formats.options import unzipped
from icdseq.corpora.records import CodedCertificate, lines_of, with_answers
from icdseq.service.errors import Refusal
from icdseq.service.schemas import Batch
from icdseq.service.storage import batches, decisions, lines
from icdseq.service.storage.database import Database

_CORRECTIONS = ("text", "codes", "lang", "model_codes", "decided_at", "sex", "age", "line", "scope")
_READ_DIFFERENTLY = "this release reads the file differently from the one that coded it; download the corrections"


class Download(NamedTuple):
    name: str
    content: bytes
    notes: list[str]


def coded_file(database: Database, number: int) -> Download:
    """The upload is read again, and each line is answered from the database. A review table makes it a zip."""
    batch, done, pending = _ready(database, number), 0, 0

    def recalled(source: formats.Source) -> Iterator[CodedCertificate]:
        nonlocal done, pending
        for certificates in source.batches():
            texts = [line.text.strip() for line in lines_of(certificates)]
            with database.transaction() as db:
                batches.require(db, number)
                rows = lines.between(db, number, done, done + len(texts) - 1)
            if [row["text"].strip() for row in rows] != texts:
                raise Refusal(409, _READ_DIFFERENTLY)
            answers = list(map(lines.final_answer, rows))
            done += len(rows)
            pending += sum(bool(answer.doubts) for answer in answers)
            yield from with_answers(certificates, answers)

    with batches.unpacked(database, batch) as path, database.scratch() as folder:
        name = unzipped(path)
        # With no suffix to go by, the writer keeps the input's format. Only JSON by the line has to be asked for.
        output = folder / ("coded.ndjson" if name.suffix.lower() in (".jsonl", ".ndjson") else "coded")
        with formats.open_input(path, batches.read_options(batch)) as source:
            written = formats.write_coded(source, recalled(source), output)
        if done != batch.lines:
            raise Refusal(409, _READ_DIFFERENTLY)
        suffix = ".xlsx" if source.table and source.table.format == "xlsx" else name.suffix
        content, *tables = (file.read_bytes() for file in written.files)
        files = {f"{name.stem}-coded{suffix}": content}
        files |= {f"{name.stem}-review.csv": table for table in tables if table.count(b"\n") > 1}
        notes = [batches.without_folder(note, path.parent) for note in written.notes]
    notes = [note for note in notes if note not in batch.notes]
    if pending:
        notes.insert(0, f"The download is not final: {pending:,} of its {done:,} lines await review.")
    if len(files) > 1:
        return Download(f"{name.stem}-coded.zip", _zipped(files), notes)
    return Download(*files.popitem(), notes)


def corrections(database: Database, number: int) -> Download:
    """A confirmed answer is listed too: as a rule for its wording, it keeps that out of the next review."""
    batch = _ready(database, number)
    with database.transaction() as db:
        table = [_correction(row, decisions.scope(db, row)) for row in decisions.in_force(db, number)]
    if not table:
        raise Refusal(409, "no line has been decided yet, so there are no corrections")
    with database.scratch() as folder:
        formats.write_table(folder / "corrections.tsv", _CORRECTIONS, table)
        content = (folder / "corrections.tsv").read_bytes()
    rules = sum(row[-1] == "wording" for row in table)
    note = (
        f"As a dictionary, {rules:,} of the {len(table):,} corrections count: those accepted for a wording "
        "(Shift+Enter), with codes, on a line that context did not change and with no code impossible for its sex "
        "or age. In training, all count."
    )
    return Download(f"{unzipped(Path(batch.name)).stem}-corrections.tsv", content, [note])


def _correction(row: Row, scope: str) -> tuple[object, ...]:
    decision = (row["text"], row["decided"], row["lang"], " ".join(lines.model_answer(row).codes), row["made_at"])
    return *decision, row["sex"], row["age"] and round(row["age"], 4), row["number"], scope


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

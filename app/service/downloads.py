"""What leaves a batch: the file with the decisions in it, its causes, and the decisions as a table."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from sqlite3 import Connection, Row
from typing import NamedTuple

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import unzipped
from icdseq.corpora.formats.tables.results import CAUSE_RESULT, LINE_HEADER, RESULT, Rows
from icdseq.corpora.records import Certificate, CodedCertificate, lines_of
from icdseq.service.errors import Refusal
from icdseq.service.review.schemas import Batch
from icdseq.service.schemas import title
from icdseq.service.storage import batches, certificates, decisions, lines
from icdseq.service.storage.database import Database

_CORRECTIONS = ("text", "codes", "lang", "model_codes", "decided_at", "sex", "age", "line", "scope", "coder")
_CAUSES = ("certificate", "sex", "age", *CAUSE_RESULT, "title", "main_injury", "state", "coder", "decided_at", "note")
_STEP = 2_000  # lines or certificates read at once, so that nobody waits long for the database
_READ_DIFFERENTLY = "this release reads the file differently from the one that coded it"


class Download(NamedTuple):
    name: str
    content: bytes
    notes: list[str]


def coded_file(database: Database, number: int) -> Download:
    """In the upload's own form or, if this release does not read that as it was coded, as a table of its lines."""
    batch = _ready(database, number)
    try:
        return _as_uploaded(database, batch)
    except Refusal:
        raise
    except IcdseqError as error:
        note = f"This is a table of the stored lines, because the file cannot be written back: {error}."
        return _table(database, batch, "coded", (*LINE_HEADER, "row", *RESULT), _stored_lines(database, batch), [note])


def _stored_lines(database: Database, batch: Batch) -> Iterator[list[object]]:
    for first in range(0, batch.lines, _STEP):
        with database.transaction() as db:
            batches.require(db, batch.id, "ready")
            rows = lines.between(db, batch.id, first, first + _STEP - 1)
        for row, answer in zip(rows, map(lines.final_answer, rows), strict=True):
            own = [row[name] for name in ("certificate", "number", "sex", "age", "text", "row")]
            yield [*own, " ".join(answer.codes), f"{answer.confidence:.3f}", answer.review]


def _as_uploaded(database: Database, batch: Batch) -> Download:
    """The upload is read again, and each line is answered from the database. A review table makes it a zip."""
    number, done, pending = batch.id, 0, 0

    def recalled(source: formats.Source) -> Iterator[CodedCertificate]:
        nonlocal done, pending
        for step in source.batches(_STEP):
            texts = [line.text.strip() for line in lines_of(step)]
            with database.transaction() as db:
                batches.require(db, number, "ready")
                rows = lines.between(db, number, done, done + len(texts) - 1)
                if [row["text"].strip() for row in rows] != texts:
                    raise IcdseqError(_READ_DIFFERENTLY)
                remaining = iter(rows)
                coded = [_recalled(db, batch, each, list(islice(remaining, len(each.lines)))) for each in step]
            done += len(rows)
            pending += sum(bool(answer.doubts) for each in coded for answer in each.lines)
            yield from coded

    with batches.unpacked(database, batch) as path, database.scratch() as folder:
        name = unzipped(path)
        # With no suffix to go by, the writer keeps the input's format. Only JSON by the line has to be asked for.
        output = folder / ("coded.ndjson" if name.suffix.lower() in (".jsonl", ".ndjson") else "coded")
        with formats.open_input(path, batches.read_options(batch.options)) as source:
            written = formats.write_coded(source, recalled(source), output)
        if done != batch.lines:
            raise IcdseqError(_READ_DIFFERENTLY)
        suffix = ".xlsx" if source.table and source.table.format == "xlsx" else name.suffix
        content, *tables = (file.read_bytes() for file in written.files)
        files = {f"{name.stem}-coded{suffix}": content}
        files |= {f"{name.stem}-review.csv": table for table in tables if table.count(b"\n") > 1}
        notes = [batches.without_folder(note, path.parent) for note in written.notes]
    notes = [note for note in notes if note not in batch.notes]
    if batch.practice and source.layout in ("iris", "raw", "aligned"):
        notes.append("This format has no place for the underlying causes; download them as a table of their own.")
    notes[:0] = _unfinished(batch)
    if pending:
        notes.insert(0, f"The download is not final: {pending:,} of its {done:,} lines await review.")
    if len(files) > 1:
        return Download(f"{name.stem}-coded.zip", _zipped(files), notes)
    return Download(*files.popitem(), notes)


def _recalled(db: Connection, batch: Batch, piece: Certificate, rows: list[Row]) -> CodedCertificate:
    """`piece` is a certificate as the reader gives it, and `rows` are its lines."""
    stored = certificates.get(db, batch.id, rows[0]["certificate_number"]) if rows else None
    if not (stored := stored or certificates.by_key(db, batch.id, piece.key)):
        return CodedCertificate(piece, [], certificates.NO_SELECTION if batch.practice else None)
    # A certificate that a coder holds back must not pass as final where the output has only its lines.
    answers = [lines.final_answer(row) for row in rows]
    if doubts := stored.doubts:
        answers = [answer._replace(doubts=(*doubts, *answer.doubts)) for answer in answers]
    return CodedCertificate(piece, answers, stored.final_selection())


def _unfinished(batch: Batch) -> list[str]:
    counts = batch.certificates
    note = f"Of {counts.all:,} certificates, {counts.pending:,} await review and {counts.query:,} are set aside to ask."
    return [note] if batch.practice and (counts.pending or counts.query) else []


def causes(database: Database, number: int) -> Download:
    batch = _ready(database, number)

    def rows() -> Iterator[list[object]]:
        for first in range(0, batch.certificates.all, _STEP):
            with database.transaction() as db:
                batches.require_causes(db, number)
                step = list(certificates.between(db, number, first, first + _STEP))
            yield from map(_cause, step)

    return _table(database, batch, "causes", _CAUSES, rows(), _unfinished(batch))


def _cause(stored: certificates.StoredCertificate) -> list[object]:
    facts, found = stored.facts(), stored.final_selection() or certificates.NO_SELECTION
    decision = [stored.decision[name] if stored.decision else "" for name in ("coder", "made_at", "note")]
    return [
        *(facts.key, facts.sex, facts.age and round(facts.age, 4)),
        *(found.cause, f"{found.confidence:.3f}", found.review, found.reason, title(found.cause), found.main_injury),
        *(stored.row["state"], *decision),
    ]


def corrections(database: Database, number: int) -> Download:
    """A confirmed answer is listed too: as a rule for its wording, it keeps that out of the next review."""
    batch = _ready(database, number)
    with database.transaction() as db:
        table = [_correction(row, decisions.scope(db, row)) for row in decisions.in_force(db, number)]
    if not table:
        raise Refusal(409, "no line has been decided yet, so there are no corrections")
    rules = sum(row[_CORRECTIONS.index("scope")] == "wording" for row in table)
    note = (
        f"As a dictionary, {rules:,} of the {len(table):,} corrections count: those accepted for a wording "
        "(Shift+Enter), with codes, on a line that context did not change and with no code impossible for its sex "
        "or age. In training, all count."
    )
    return _table(database, batch, "corrections", _CORRECTIONS, table, [note])


def _table(
    database: Database, batch: Batch, kind: str, header: Sequence[str], rows: Rows, notes: list[str]
) -> Download:
    with database.scratch() as folder:
        formats.write_table(folder / "table.tsv", header, rows)
        return Download(f"{unzipped(Path(batch.name)).stem}-{kind}.tsv", (folder / "table.tsv").read_bytes(), notes)


def _correction(row: Row, scope: str) -> tuple[object, ...]:
    decision = (row["text"], row["decided"], row["lang"], " ".join(lines.model_answer(row).codes), row["made_at"])
    return *decision, row["sex"], row["age"] and round(row["age"], 4), row["number"], scope, row["coder"]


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

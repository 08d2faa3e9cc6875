"""Batches and their uploaded files in the database."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection, Row

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions
from icdseq.service.errors import Refusal
from icdseq.service.schemas import Batch, FileOptions, State
from icdseq.service.storage.database import Database, inserted, now

PENDING = "review != '' AND decision IS NULL"
DECIDED = "decision IS NOT NULL"
_COUNTED = f"""
    SELECT *,
        (SELECT count(*) FROM lines INDEXED BY pending_lines WHERE batch = batches.id AND {PENDING}) AS pending,
        (SELECT count(*) FROM lines INDEXED BY decided_lines WHERE batch = batches.id AND {DECIDED}) AS decided
    FROM batches
"""
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f/\\:]")


def create(db: Connection, name: str, content: bytes) -> int:
    batch = inserted(db, "INSERT INTO batches (name, added_at) VALUES (?, ?)", [name, now()])
    add_file(db, batch, name, content)
    return batch


def add_file(db: Connection, batch: int, name: str, content: bytes) -> None:
    require(db, batch, "uploaded", "failed")
    if _NOT_IN_A_NAME.search(name) or not name.strip(". ") or len(name.encode()) > 200:
        raise IcdseqError("a file's name has at most 200 bytes, and no slash, colon or control character")
    if not db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", [batch, name, content]).rowcount:
        raise Refusal(409, "the batch has a file of that name already")


def require(db: Connection, batch: int, *states: State) -> None:
    """The batch exists and, if any states are named, is in one of them."""
    row = db.execute("SELECT state FROM batches WHERE id = ?", [batch]).fetchone()
    if row is None:
        raise Refusal(404, "there is no such batch; it may have been deleted")
    if states and row["state"] not in states:
        raise Refusal(409, f"the batch's state is {row['state']}, and this needs {' or '.join(states)}")


def get(db: Connection, batch: int) -> Batch:
    require(db, batch)
    return _batch(db.execute(f"{_COUNTED} WHERE id = ?", [batch]).fetchone())


def newest_first(db: Connection) -> list[Batch]:
    return [_batch(row) for row in db.execute(f"{_COUNTED} ORDER BY id DESC")]


def enqueue(db: Connection, batch: int, options: FileOptions) -> None:
    require(db, batch, "uploaded", "failed")
    db.execute("UPDATE batches SET options = ? WHERE id = ?", [options.model_dump_json(), batch])
    reset(db, batch, "waiting")


def reset(db: Connection, batch: int, state: State, error: str = "") -> None:
    """Forget the lines of a batch that is not ready, and so has no decisions."""
    db.execute("DELETE FROM lines WHERE batch = ?", [batch])
    db.execute("UPDATE batches SET state = ?, error = ?, lines = 0 WHERE id = ?", [state, error, batch])


def delete(database: Database, batch: int) -> None:
    with database.transaction() as db:
        require(db, batch)
        db.execute("DELETE FROM batches WHERE id = ?", [batch])
    database.erase_remains()


def read_options(batch: Batch) -> ReadOptions:
    return ReadOptions(batch.options.lang, batch.options.format, batch.options.columns, encoding=batch.options.encoding)


@contextmanager
def unpacked(database: Database, batch: Batch) -> Iterator[Path]:
    """The batch's input as a file, with its companions beside it. Errors name them as the user knows them."""
    with database.scratch() as folder:
        with database.transaction() as db:
            require(db, batch.id)
            for name, content in db.execute("SELECT name, content FROM files WHERE batch = ?", [batch.id]):
                (folder / name).write_bytes(content)
        try:
            yield folder / batch.name
        except IcdseqError as error:
            error.args = (without_folder(str(error), folder),)
            raise


def without_folder(message: str, folder: Path) -> str:
    return message.replace(str(folder / "_").removesuffix("_"), "")


def _batch(row: Row) -> Batch:
    parsed = {name: json.loads(row[name]) for name in ("options", "notes")}
    return Batch(**dict(row) | parsed, accepted=row["lines"] - row["pending"] - row["decided"])

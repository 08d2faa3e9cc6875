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
from icdseq.service.review.schemas import Batch, Counts, FileOptions, State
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


def require_causes(db: Connection, batch: int) -> None:
    require(db, batch, "ready")
    if not db.execute("SELECT practice FROM batches WHERE id = ?", [batch]).fetchone()[0]:
        raise Refusal(409, "the batch has no underlying causes")


def get(db: Connection, batch: int) -> Batch:
    require(db, batch)
    return _batch(db, db.execute(f"{_COUNTED} WHERE id = ?", [batch]).fetchone())


def newest_first(db: Connection) -> list[Batch]:
    return [_batch(db, row) for row in db.execute(f"{_COUNTED} ORDER BY id DESC")]


def enqueue(db: Connection, batch: int, options: FileOptions) -> None:
    require(db, batch, "uploaded", "failed")
    db.execute("UPDATE batches SET options = ? WHERE id = ?", [options.model_dump_json(), batch])
    reset(db, batch, "waiting")


def enqueue_again(db: Connection, batch: int, options: FileOptions) -> int:
    """A new batch of the same files, so that no tab can take its lines for the old ones.

    The old batch is kept only if coders have worked on it.
    """
    require(db, batch, "ready")
    query = "SELECT 1 FROM decisions WHERE batch = :id UNION ALL SELECT 1 FROM certificate_decisions WHERE batch = :id"
    is_kept = db.execute(query, {"id": batch}).fetchone()
    statement = "INSERT INTO batches (name, added_at, copy_of) SELECT name, ?, ? FROM batches WHERE id = ?"
    copy = inserted(db, statement, [now(), batch if is_kept else None, batch])
    db.execute("INSERT INTO files SELECT ?, name, content FROM files WHERE batch = ?", [copy, batch])
    if not is_kept:
        db.execute("DELETE FROM batches WHERE id = ?", [batch])
    enqueue(db, copy, options)
    return copy


def reset(db: Connection, batch: int, state: State, error: str = "") -> None:
    """Forget the lines of a batch that is not ready, and so has no decisions."""
    db.execute("DELETE FROM lines WHERE batch = ?", [batch])
    db.execute("DELETE FROM certificates WHERE batch = ?", [batch])
    db.execute("UPDATE batches SET state = ?, error = ?, lines = 0 WHERE id = ?", [state, error, batch])


def delete(database: Database, batch: int) -> None:
    with database.transaction() as db:
        require(db, batch)
        if db.execute("SELECT 1 FROM batches WHERE copy_of = ? AND state IN ('waiting', 'coding')", [batch]).fetchone():
            raise Refusal(409, "a copy that is being coded has yet to take over this batch's decisions")
        db.execute("DELETE FROM batches WHERE id = ?", [batch])
    database.erase_remains()


def read_options(options: FileOptions) -> ReadOptions:
    return ReadOptions(options.lang, options.format, options.columns, encoding=options.encoding)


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


def _batch(db: Connection, row: Row) -> Batch:
    states = dict(db.execute("SELECT state, count(*) FROM certificates WHERE batch = ? GROUP BY state", [row["id"]]))
    parsed = {name: json.loads(row[name]) for name in ("options", "notes")}
    counts = Counts(**states, all=sum(states.values()))
    return Batch(**dict(row) | parsed, accepted=row["lines"] - row["pending"] - row["decided"], certificates=counts)

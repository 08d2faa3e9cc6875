"""The SQLite file: its schema and version, and the private folder beside it for files in passing."""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.errors import IcdseqError

APPLICATION_ID = int.from_bytes(b"icds")
# Step n takes a database from version n to n + 1. A released step never changes: add another.
STEPS = [
    """
    CREATE TABLE batches (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        added_at TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'uploaded',
        options TEXT NOT NULL DEFAULT '{}',  -- JSON: lang, format, columns
        error TEXT NOT NULL DEFAULT '',
        notes TEXT NOT NULL DEFAULT '[]',  -- JSON
        expected INTEGER,  -- how many lines there will be
        lines INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE files (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        name TEXT NOT NULL COLLATE NOCASE,
        content BLOB NOT NULL,
        PRIMARY KEY (batch, name)
    );
    CREATE TABLE lines (
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        position INTEGER NOT NULL,  -- from 0, in the order of coding
        first_of_certificate INTEGER NOT NULL,  -- a position
        first_equal INTEGER NOT NULL,  -- the position of the first line of this wording and language
        certificate TEXT NOT NULL,
        number INTEGER,
        lang TEXT,
        sex INTEGER,
        age REAL,
        row INTEGER NOT NULL,
        text TEXT NOT NULL,
        answer TEXT NOT NULL,  -- JSON: the model's [codes, evidence, confidences, alternatives]; never changed
        confidence REAL NOT NULL,
        review TEXT NOT NULL,
        is_given INTEGER NOT NULL,  -- the answer holds the codes that the file came with
        decision INTEGER,  -- the one in force
        revision INTEGER NOT NULL DEFAULT 0,  -- counts the changes of decision
        PRIMARY KEY (batch, position)
    );
    CREATE INDEX pending_lines ON lines (batch, confidence, position) WHERE review != '' AND decision IS NULL;
    CREATE INDEX decided_lines ON lines (batch, decision DESC, position) WHERE decision IS NOT NULL;
    CREATE INDEX equal_lines ON lines (batch, first_equal, decision) WHERE NOT is_given;
    CREATE TABLE decisions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
        position INTEGER NOT NULL,  -- the line that the coder had open
        codes TEXT NOT NULL,  -- separated by spaces
        made_at TEXT NOT NULL,
        undone_at TEXT
    );
    CREATE INDEX batch_decisions ON decisions (batch);
    CREATE TABLE changes (
        decision INTEGER NOT NULL REFERENCES decisions ON DELETE CASCADE,
        position INTEGER NOT NULL,
        previous INTEGER,  -- the decision that undoing this one brings back
        PRIMARY KEY (decision, position)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE decisions ADD COLUMN for_equal_lines INTEGER NOT NULL DEFAULT 0;
    UPDATE decisions SET for_equal_lines = (SELECT count(*) > 1 FROM changes WHERE decision = decisions.id);
    -- The end of such a message quoted the file's first row.
    UPDATE batches SET error = substr(error, 1, instr(error, ' Columns found: ') - 1)
        WHERE instr(error, ' Columns found: ');
    """,
]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def inserted(db: sqlite3.Connection, statement: str, values: Sequence[object]) -> int:
    """The new row's id. RETURNING would need a newer SQLite than long-term Linux releases have."""
    return cast(int, db.execute(statement, values).lastrowid)


class Database:
    """One connection, which threads take in turn. With a rollback journal, no second file keeps deleted text."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self._scratch = self.path.with_name(f"{self.path.name}-scratch")
        self._turn = threading.Lock()
        try:
            with ExitStack() as opened:
                self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
                self._connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
                opened.enter_context(closing(self._connection))
                version = self._version()  # First, so that a file that is not ours stays as it is.
                self.path.chmod(0o600)
                self._claim_scratch(opened)
                self._prepare(version)
                self._opened = opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise IcdseqError(f"{self.path}: cannot open the database: {cause}") from None

    def close(self) -> None:
        with self._turn:
            self._opened.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """On disk when the block ends, or undone if it raises."""
        with self._turn, self._connection:
            self._connection.execute("BEGIN")
            yield self._connection

    def erase_remains(self) -> None:
        """Rebuild the file, since even secure_delete can leave old copies of rows in pages that are still in use."""
        with self._turn:
            self._connection.execute("VACUUM")

    @contextmanager
    def private_file(self, name: str, content: str) -> Iterator[Path]:
        """A file that only the owner can read, for as long as the block lasts."""
        path = self._scratch / name
        with atomic_path(path) as draft:
            draft.touch(0o600)
            draft.write_text(content, "utf-8")
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    def _version(self) -> int:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        owner, version, tables = self._connection.execute(query).fetchone()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise IcdseqError(f"{self.path}: this is another program's database")
        if version > len(STEPS):
            raise IcdseqError(
                f"{self.path}: the database has schema version {version}, and this release reads up to {len(STEPS)}; "
                "upgrade icdseq"
            )
        return int(version)

    def _claim_scratch(self, opened: ExitStack) -> None:
        """Keep a second service away, and clear what a killed one left. SQLite's lock works on every system."""
        self._scratch.mkdir(0o700, exist_ok=True)
        self._scratch.chmod(0o700)
        os.close(os.open(self._scratch / "lock", os.O_RDWR | os.O_CREAT, 0o600))
        lock = opened.enter_context(
            closing(sqlite3.connect(self._scratch / "lock", timeout=0, check_same_thread=False))
        )
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise IcdseqError(f"{self.path}: another service is using the database; stop it or name another") from None
        for leftover in self._scratch.glob("tmp*"):
            shutil.rmtree(leftover)

    def _prepare(self, version: int) -> None:
        self._connection.row_factory = sqlite3.Row
        self._connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA"
        )
        for number, step in enumerate(STEPS[version:], version + 1):
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            self._connection.executescript(f"BEGIN; {step} {stamp}; COMMIT")

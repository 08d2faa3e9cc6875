"""The SQLite file: its version, and the private folder beside it for files in passing."""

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
from icdseq.service.storage.schema import STEPS
from icdseq.service.storage.wordings import equal_form

APPLICATION_ID = int.from_bytes(b"icds")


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
        self._connection.create_function("equal_form", 1, equal_form, deterministic=True)
        for number, step in enumerate(STEPS[version:], version + 1):
            stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            self._connection.executescript(f"BEGIN; {step} {stamp}; COMMIT")

"""Codes the waiting batches, one at a time, beside the requests."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import lines_of
from icdseq.selector import usual_practice
from icdseq.service.errors import INTERNAL, log_fault, storage_problem
from icdseq.service.review.reviewing import Review
from icdseq.service.storage import batches, certificates
from icdseq.service.storage.appending import Appender
from icdseq.service.storage.database import Database

if TYPE_CHECKING:
    from icdseq.coder import Coder

MOST_BATCH_LINES = 1_000_000
_STEP = 2_000  # lines stored at once: progress is seen, and nobody waits long for the database


class _Stopping(Exception):
    pass


class Worker:
    def __init__(self, coder: Coder, database: Database) -> None:
        self._coder, self._database = coder, database
        self._thread = ThreadPoolExecutor(1, "icdseq-batches")
        self._is_stopping = threading.Event()

    def resume(self) -> None:
        """Code again, from the start, whatever an earlier run left unfinished."""
        with self._database.transaction() as db:
            certificates.complete_upgrade(db)
            for (batch,) in db.execute("SELECT id FROM batches WHERE state IN ('waiting', 'coding')").fetchall():
                batches.reset(db, batch, "waiting")
                self.submit(batch)

    def submit(self, batch: int) -> None:
        self._thread.submit(self._run, batch)

    def stop(self) -> None:
        self._is_stopping.set()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, batch: int) -> None:
        try:
            return self._code(batch)
        except _Stopping:
            return
        except IcdseqError as error:
            message = str(error)
        except (OSError, sqlite3.OperationalError) as error:
            message = storage_problem(error)
        except Exception as fault:
            log_fault(fault)
            message = INTERNAL
        with self._database.transaction() as db:
            batches.reset(db, batch, "failed", message)

    def _code(self, number: int) -> None:
        with self._database.transaction() as db:
            batch = batches.get(db, number)
        options = replace(batches.read_options(batch.options), diagnosis_scores=self._coder.diagnosis_scores)
        appender = Appender(self._database, number)
        with batches.unpacked(self._database, batch) as path, formats.open_input(path, options) as source:
            # Sex and age would be missing unnoticed if the reader passed over a companion.
            for unused in set(path.parent.iterdir()) - set(source.files):
                raise IcdseqError(f"{unused}: is not the Ident file of {path}; upload the input alone, or with its own")
            practice, selects = batch.options.practice or usual_practice(source.layout), source.has_certificates
            # A row of a table by certificate holds several lines.
            expected = None if source.layout == "certificates" else formats.count_lines(path, options)
            with self._database.transaction() as db:
                statement = "UPDATE batches SET state = 'coding', expected = ?, practice = ? WHERE id = ?"
                db.execute(statement, [expected, practice if selects else "", number])
            for step in source.batches(_STEP):
                self._check_step(appender.count + len(lines_of(step)))
                appender.store(self._coder.code_batch(step, practice, selects))
            notes = [batches.without_folder(note, path.parent) for note in source.notes]
        if not appender.count:
            raise IcdseqError(f"{batch.name}: holds no lines to code")
        with self._database.transaction() as db:
            if batch.copy_of is not None:
                notes.insert(0, Review(db, self._coder, number).take_over(batch.copy_of))
            db.execute("UPDATE batches SET state = 'ready', notes = ? WHERE id = ?", [json.dumps(notes), number])

    def _check_step(self, lines: int) -> None:
        if self._is_stopping.is_set():
            raise _Stopping
        if lines > MOST_BATCH_LINES:
            raise IcdseqError(f"a batch has at most {MOST_BATCH_LINES:,} lines; split the file, or use icdseq code")

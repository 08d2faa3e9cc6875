"""Refusals with an HTTP status of their own, and a log of faults that leaves their messages out."""

import logging
import sqlite3
import traceback

from icdseq.corpora.errors import IcdseqError

INTERNAL = "an internal error occurred; the service's log says where"


class Refusal(IcdseqError):
    """Any other IcdseqError is answered with 422."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def log_fault(error: BaseException) -> None:
    """An exception's message may quote a certificate, so only its type and its place are logged."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("icdseq.service").error("Internal error, %s, at:\n%s", type(error).__name__, frames)


def storage_problem(error: OSError | sqlite3.OperationalError) -> str:
    """Such as a full disk. The messages of the system and of SQLite quote no values."""
    return f"the service cannot use its storage: {error.strerror if isinstance(error, OSError) else error}"

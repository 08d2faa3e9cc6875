"""Open a path, or "-" for a standard stream, with errors that the user can act on."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.errors import IcdseqError


def is_standard(path: Path | None) -> bool:
    return path is None or str(path) == "-"


def refuse_input(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and output.is_file() and any(path and path.is_file() and output.samefile(path) for path in inputs):
        raise IcdseqError(f"{output}: the output would replace an input file; choose another name")


def input_name(path: Path) -> str:
    return "standard input" if is_standard(path) else str(path)


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    if is_standard(path):
        yield sys.stdin.buffer
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise IcdseqError(f"{path}: cannot be read: {error.strerror}") from None
    with file:
        yield file


@contextmanager
def rewound(file: BinaryIO, start: bytes) -> Iterator[BinaryIO]:
    """The whole file, of which `start` has been read. A pipe is copied to a temporary file that has no name."""
    if file.seekable():
        file.seek(0)
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        copy.write(start)
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


@contextmanager
def writing(output: Path | None) -> Iterator[BinaryIO]:
    """A file that appears only if the block succeeds."""
    try:
        if output is None or is_standard(output):
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif output.exists() and not output.is_file():
            with output.open("wb") as file:  # A device or a named pipe must not be renamed over.
                yield file
        else:
            with atomic_path(output) as draft, draft.open("wb") as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if is_standard(output) else output
        raise IcdseqError(f"{name}: cannot be written: {error.strerror or error}") from None

"""Open a path, or "-" for a standard stream, with errors that the user can act on."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from icdseq.corpora.atomic import STANDARD, atomic_file
from icdseq.corpora.errors import IcdseqError


class _Pipe(io.RawIOBase):
    """Copies what is read, so that a pipe can be read again."""

    def __init__(self, file: BinaryIO, copy: BinaryIO) -> None:
        self.file, self.copy = file, copy

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        if not self.copy.closed:
            self.copy.write(data)
        return len(data)


class Stream:
    """An input's bytes, unzipped. `start` has been read from `file`, and is enough to tell a format by."""

    def __init__(self, path: Path, name: str, file: BinaryIO, opened: ExitStack) -> None:
        self._pipe = None
        if not file.seekable():  # Past its first megabytes, the copy is a temporary file that has no name.
            copy = opened.enter_context(tempfile.SpooledTemporaryFile(1 << 23))  # noqa: SIM115
            self._pipe = _Pipe(file, cast(BinaryIO, copy))
            file = io.BufferedReader(self._pipe)
        self.path, self.name, self.file, self.start = path, name, file, file.read(256)

    def rewound(self) -> BinaryIO:
        """The whole file, as often as it is asked for."""
        if self._pipe:
            shutil.copyfileobj(self._pipe.file, self._pipe.copy)
            self.file, self._pipe = self._pipe.copy, None
        self.file.seek(0)
        return self.file

    def restarted(self) -> Stream:
        self.start = self.rewound().read(len(self.start))
        return self

    def will_not_restart(self) -> None:
        """Stop copying a pipe, which may be endless."""
        if self._pipe:
            self._pipe.copy.close()


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    name = "standard input" if path == STANDARD else str(path)
    with ExitStack() as opened:
        try:
            file = sys.stdin.buffer if path == STANDARD else opened.enter_context(path.open("rb"))
        except OSError as error:
            raise IcdseqError(f"{name}: cannot be read: {error.strerror}") from None
        try:
            stream = Stream(path, name, file, opened)
            if stream.start.startswith(b"\x1f\x8b"):
                stream = Stream(path, name, cast(BinaryIO, gzip.open(stream.rewound())), opened)  # noqa: SIM115
            yield stream
        except gzip.BadGzipFile, zlib.error, EOFError:
            raise IcdseqError(f"{name}: a gzip file that is damaged or cut short") from None


@contextmanager
def open_output(output: Path, inputs: Sequence[Path]) -> Iterator[BinaryIO]:
    """A file that appears only if the block succeeds, and is no more readable than the inputs."""
    try:
        if output == STANDARD:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            is_special = output.exists() and not output.is_file()  # A device or a named pipe is not renamed over.
            with output.open("wb") if is_special else atomic_file(output, inputs) as file:
                yield file
    except BrokenPipeError, gzip.BadGzipFile:
        raise
    except OSError as error:
        name = "standard output" if output == STANDARD else output
        raise IcdseqError(f"{name}: cannot be written: {error.strerror or error}") from None

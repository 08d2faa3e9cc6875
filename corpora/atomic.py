"""Write outputs safely: whole or not at all, over nothing of value, and for no reader that the inputs do not have."""

import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO

from icdseq.corpora.errors import IcdseqError

STANDARD = Path("-")
"""Standard input among inputs, and standard output as an output."""
REVIEW_SUFFIX = ".review.csv"
_PREFIX, _LOCK, _FILES = ".icdseq-", "lock", "files"
_GROUP, _OTHERS = stat.S_IRWXG, stat.S_IRWXO
_SECOND = 10**9


@contextmanager
def atomic_path(target: Path, inputs: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path, to be made a file or a folder, which takes the target's place if the block succeeds.

    `inputs` are the files or folders that it is made from. It is no more readable than they are, and replaces none.
    """
    check_output(target, inputs)
    resolved = target.resolve()
    resolved.parent.mkdir(parents=True, exist_ok=True)
    with private_folder(resolved.parent) as scratch:
        draft = scratch / resolved.name
        yield draft
        check_output(target, inputs)
        _finish(draft, resolved, inputs)
        if draft.is_dir() and resolved.is_dir():
            _replace_folder(draft, resolved)
        else:
            draft.replace(resolved)


@contextmanager
def atomic_file(target: Path, inputs: Sequence[Path] = ()) -> Iterator[BinaryIO]:
    """Like `atomic_path`, for a file that takes long to write. Until it is whole, it has no name to outlive a kill."""
    folder = target.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as unnamed:
        yield unnamed
        unnamed.seek(0)
        with atomic_path(target, inputs) as draft, draft.open("wb") as file:
            shutil.copyfileobj(unnamed, file)


def check_output(target: Path | None, protected: Iterable[Path] = ()) -> None:
    """Refuse to replace a read-only file, an edited review table, or a protected file or folder's content."""
    if target is None or not (status := _status(target, sys.stdout)) or not stat.S_ISREG(status.st_mode):
        if target and target.is_dir():
            for file in target.iterdir():
                check_output(file, protected)
        return
    others = (_status(file, sys.stdin) for path in protected for file in _with_content(path))
    if any(other and os.path.samestat(status, other) for other in others):
        raise IcdseqError(f"{target}: the output would replace an input or a model's file; choose another name")
    if target == STANDARD:
        return
    if not status.st_mode & stat.S_IWUSR or not os.access(target, os.W_OK):
        raise IcdseqError(f"{target}: is read-only, so it is not replaced; choose another name")
    if target.name.endswith(REVIEW_SUFFIX) and status.st_mtime_ns % _SECOND != _seal(target):
        raise IcdseqError(f"{target}: may have been edited, so it is not replaced; move it or choose another output")


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """A temporary folder for its owner alone. If the process is killed, the next one to make one there removes it."""
    clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with (folder / _LOCK).open("wb", buffering=0) as lock:
            with suppress(OSError):  # Where nothing can be locked, nothing is taken for abandoned either.
                _hold(lock, wait=True)
            lock.write(b"held")
            (folder / _FILES).mkdir()
            yield folder / _FILES
    finally:
        _remove(folder)


def clear_abandoned(parent: Path | None = None) -> None:
    """Remove the private folders of killed runs, by default from the system's temporary folder."""
    with suppress(OSError):
        for folder in Path(parent or tempfile.gettempdir()).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if not folder.is_symlink() and _is_abandoned(folder / _LOCK):
                    _remove(folder)


def _hold(lock: IO[bytes], wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def _is_abandoned(path: Path) -> bool:
    """Raises OSError while its run is alive. An empty lock belongs to a run that is about to take it."""
    if not path.stat().st_size:
        return False
    with path.open("rb+") as lock:
        _hold(lock, wait=False)
    path.rename(path)  # Windows refuses this while the file is open.
    return True


def _remove(folder: Path) -> None:
    for path in folder / _FILES, folder:  # The lock goes last, so that a later run can finish the removal.
        shutil.rmtree(path, ignore_errors=True)


def _replace_folder(draft: Path, target: Path) -> None:
    """A folder cannot be renamed over another. The old one waits where no later run would clear it."""
    aside = Path(tempfile.mkdtemp(prefix=f".{target.name}.replaced-", dir=target.parent))
    try:
        target.rename(aside / target.name)
        draft.rename(target)
    finally:
        if not target.exists():
            (aside / target.name).rename(target)
        shutil.rmtree(aside, ignore_errors=True)


def _finish(draft: Path, target: Path, inputs: Sequence[Path]) -> None:
    """Put the draft on disk, with its permissions."""
    if target.is_file():
        shutil.copymode(target, draft)
        inputs = [*inputs, target]
    limits = [limit for path in inputs for file in _with_content(path) for limit in _limits(file, target)]
    groups = {group for group, allowed in limits if allowed & stat.S_IRGRP and not allowed & stat.S_IROTH}
    for path in _with_content(draft):
        if path.is_file():
            if target.name.endswith(REVIEW_SUFFIX):
                status = path.stat()
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns // _SECOND * _SECOND + _seal(path)))
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if len(groups) == 1 and sys.platform != "win32":
            with suppress(OSError):  # The group that may read the input keeps its access, if we are of that group.
                os.chown(path, -1, *groups)
        status = path.stat()
        mode = stat.S_IMODE(status.st_mode)
        for group, allowed in limits:
            # Another group than the input's gets what everyone gets.
            mode &= ~(_GROUP | _OTHERS) | (allowed if group == status.st_gid else (allowed & _OTHERS) * 0o11)
        if mode != stat.S_IMODE(status.st_mode):
            path.chmod(mode)


def _limits(path: Path, target: Path) -> Iterator[tuple[int, int]]:
    """A group, and the permissions that may go to it and to others: for an input, then for each folder around it."""
    status = _status(path, sys.stdin)
    if status is None or not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        yield -1, 0  # Nothing tells who may read what comes through a pipe.
        return
    if stat.S_ISREG(status.st_mode):
        yield status.st_gid, (status.st_mode & 0o022) | _classes(status, stat.S_IROTH) & 0o055
    real = (Path(f"/dev/fd/{sys.stdin.fileno()}") if path == STANDARD else path).resolve()
    for folder in set(real.parents) - set(target.parents):
        if status := _status(folder, sys.stdin):
            yield status.st_gid, _classes(status, stat.S_IXOTH)


def _classes(status: os.stat_result, permission: int) -> int:
    """All the bits of the group and of others, for each of the two that has a permission."""
    return (_GROUP if status.st_mode & permission << 3 else 0) | (_OTHERS if status.st_mode & permission else 0)


def _with_content(path: Path) -> list[Path]:
    return [path, *path.rglob("*")] if path != STANDARD and path.is_dir() else [path]


def _status(path: Path, standard: IO[str]) -> os.stat_result | None:
    try:
        return os.fstat(standard.fileno()) if path == STANDARD else path.stat()
    except OSError, ValueError:
        return None


def _seal(path: Path) -> int:
    """A checksum that is kept as the fraction of a second in a file's time, so that any saving breaks it."""
    return (zlib.crc32(path.read_bytes()) % 999_999 + 1) * 1000

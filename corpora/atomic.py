"""Write a file or a folder so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a scratch path, to be made a file or a folder, which takes the target's place if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    draft, replaced = scratch / target.name, scratch / f"{target.name}.replaced"
    try:
        yield draft
        for path in draft.iterdir() if draft.is_dir() else [draft]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            target.rename(replaced)  # A folder cannot be renamed over another.
        draft.replace(target)
    finally:
        if replaced.exists() and not target.exists():
            replaced.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)

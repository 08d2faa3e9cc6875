"""A model folder holds a line model, a selector or both: each a sealed JSON manifest and the files that it lists."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.errors import IcdseqError

BUNDLED = Path(__file__).parents[1] / "bundled"


class Part(NamedTuple):
    manifest: str
    others: tuple[str, ...]
    format: int
    """The newest version that this release reads, and the one that it writes."""

    @property
    def files(self) -> tuple[str, ...]:
        return self.manifest, *self.others

    def is_in(self, folder: Path) -> bool:
        return any((folder / name).exists() for name in self.files)

    def among(self, folders: Sequence[Path]) -> list[Path]:
        """The folders that have this part. If none has, the bundled one stands in."""
        for folder in folders:
            check_source(folder)
            if SOURCES.is_in(folder):
                raise IcdseqError(f"{folder} selects from several sources; give it alone to select, evaluate or serve")
        return [folder for folder in folders if self.is_in(folder)] or [BUNDLED]

    def pack(self, settings: Mapping[str, Any], contents: Mapping[str, bytes]) -> dict[str, bytes]:
        """The part's files, with a manifest of the settings and the others' checksums."""
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        manifest = {"format": self.format, **settings, "sha256": checksums}
        return {**contents, self.manifest: json.dumps(manifest | {"seal": _seal(manifest)}, indent=1).encode() + b"\n"}

    def read_manifest(self, folder: Path) -> dict[str, Any]:
        check_source(folder)
        try:
            manifest: dict[str, Any] = json.loads((folder / self.manifest).read_bytes())
            is_newer = manifest["format"] > self.format
        except FileNotFoundError, ValueError, KeyError, TypeError, RecursionError:
            raise _damaged(folder, self.manifest) from None
        if is_newer:
            raise IcdseqError(
                f"{folder} has format {manifest['format']}, from a newer icdseq; upgrade icdseq to use it"
            )
        if manifest.pop("seal", None) != _seal(manifest):
            raise _damaged(folder, self.manifest)
        return manifest


LINE_MODEL = Part("model.json", ("arrays.safetensors", "encoder.onnx", "decoder.onnx", "weights.safetensors"), 1)
SELECTOR = Part("selector.json", ("selector.onnx", "selector.safetensors"), 1)
HABITS = Part("habits.json", (), 1)
"""Beside a line model that learnt an office's lines: the rules of context that those contradict."""
SOURCES = Part("sources.json", ("sources.safetensors",), 1)
"""A selector that reads the columns of several sources. It has its folder to itself."""
FILES = LINE_MODEL.files + SELECTOR.files + HABITS.files + SOURCES.files


def read_file(folder: Path, name: str, manifest: Mapping[str, Any]) -> bytes:
    content = (folder / name).read_bytes() if (folder / name).is_file() else b""
    if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
        raise _damaged(folder, name)
    return content


def check_source(folder: Path) -> None:
    if not any(part.is_in(folder) for part in (LINE_MODEL, SELECTOR, SOURCES)):
        raise IcdseqError(f"{folder} is not a model folder: it has no {LINE_MODEL.manifest} or {SELECTOR.manifest}")


def check_destination(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not folder.is_dir() or any(path.name not in FILES for path in folder.iterdir()):
        raise IcdseqError(f"{folder} holds something that is not a model; choose another --out")
    if not overwrite:
        raise IcdseqError(f"{folder} already holds a model; add --overwrite to replace it")


def write(folder: Path, contents: Mapping[str, bytes], overwrite: bool) -> None:
    with atomic_path(folder) as draft:
        draft.mkdir(mode=0o700)  # A model is as confidential as its data.
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        check_destination(folder, overwrite)


def _seal(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _damaged(folder: Path, name: str) -> IcdseqError:
    return IcdseqError(
        f"{folder} is damaged: {name} is missing or not as it was written; copy or train the model again"
    )

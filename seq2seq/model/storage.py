"""The model folder: settings as JSON, arrays as safetensors, and the network as ONNX. docs/training.md lists them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from icdseq.corpora.arrays import Array
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.errors import IcdseqError
from icdseq.preprocessing import normalise
from icdseq.preprocessing.levels import Level
from icdseq.seq2seq.model.calibration import Calibration
from icdseq.seq2seq.model.line_model import Model, Table, Vocabulary
from icdseq.seq2seq.model.runtime import OnnxRuntime
from icdseq.seq2seq.retrieval.memory import Memory

FORMAT = 1
BUNDLED = Path(__file__).parents[1] / "bundled"
MANIFEST, ARRAYS, ENCODER, DECODER, WEIGHTS = FILES = (
    "model.json",
    "arrays.safetensors",
    "encoder.onnx",
    "decoder.onnx",
    "weights.safetensors",
)


class Trained(NamedTuple):
    """A model, and what it takes to train it further."""

    model: Model
    weights: Mapping[str, Array]
    shape: Mapping[str, int]
    training: Mapping[str, Any]
    """Facts about its training, for people to read."""


def check_destination(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not folder.is_dir() or any(path.name not in FILES for path in folder.iterdir()):
        raise IcdseqError(f"{folder} holds something that is not a model; choose another --out")
    if not overwrite:
        raise IcdseqError(f"{folder} already holds a model; add --overwrite to replace it")


def save(trained: Trained, folder: Path, overwrite: bool) -> None:
    model, vocabulary = trained.model, trained.model.vocabulary
    assert isinstance(model.runtime, OnnxRuntime)
    arrays = {
        "counts": vocabulary.counts.astype(np.int32),
        "features": vocabulary.ngrams,
        "spelling": model.spelling.rows,
        "code_vectors": model.code_vectors.rows,
        "known_words": model.known_words,
        **{f"memory_{name}": array for name, array in vars(model.memory).items()},
    }
    contents = {ARRAYS: safetensors.numpy.save(arrays), WEIGHTS: safetensors.numpy.save(dict(trained.weights))}
    contents[ENCODER], contents[DECODER] = model.runtime.graphs
    manifest = {
        "format": FORMAT,
        "text": normalise.SETTINGS,
        "level": vocabulary.level,
        "languages": vocabulary.languages,
        "context": vocabulary.context,
        "shape": trained.shape,
        "training": trained.training,
        "steps": {"spelling": model.spelling.step, "code_vectors": model.code_vectors.step},
        "calibration": asdict(model.calibration),
        "codes": " ".join(vocabulary.codes),
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
    }
    contents[MANIFEST] = json.dumps(manifest | {"seal": _seal(manifest)}, indent=1).encode() + b"\n"
    with atomic_path(folder) as draft:
        draft.mkdir(mode=0o700)  # A model is as confidential as its data.
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        check_destination(folder, overwrite)


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise IcdseqError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    except ValueError, KeyError, TypeError, RecursionError:
        raise _damaged(folder, MANIFEST) from None
    if is_newer:
        raise IcdseqError(f"{folder} has format {manifest['format']}, from a newer icdseq; upgrade icdseq to use it")
    if manifest.pop("seal", None) != _seal(manifest):
        raise _damaged(folder, MANIFEST)
    if manifest["text"] != normalise.SETTINGS:
        raise IcdseqError(f"{folder} prepares text in a way that this icdseq does not know; upgrade icdseq to use it")
    return manifest


def load(folder: Path) -> Model:
    manifest = read_manifest(folder)
    arrays = safetensors.numpy.load(_read(folder, ARRAYS, manifest))
    vocabulary = Vocabulary(
        Level(manifest["level"]),
        tuple(manifest["languages"]),
        tuple(manifest["context"]),
        tuple(manifest["codes"].split()),
        arrays["counts"],
        arrays["features"],
        tuple(manifest["training"]["languages"]),
    )
    return Model(
        vocabulary,
        Table(arrays["spelling"], manifest["steps"]["spelling"]),
        Table(arrays["code_vectors"], manifest["steps"]["code_vectors"]),
        Memory(arrays["memory_keys"], arrays["memory_code"], arrays["memory_trust"]),
        arrays["known_words"],
        OnnxRuntime(_read(folder, ENCODER, manifest), _read(folder, DECODER, manifest)),
        Calibration(**manifest["calibration"]),
    )


def load_trained(folder: Path) -> Trained:
    manifest = read_manifest(folder)
    weights = safetensors.numpy.load(_read(folder, WEIGHTS, manifest))
    return Trained(load(folder), weights, manifest["shape"], manifest["training"])


def _read(folder: Path, name: str, manifest: Mapping[str, Any]) -> bytes:
    content = (folder / name).read_bytes() if (folder / name).is_file() else b""
    if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
        raise _damaged(folder, name)
    return content


def _seal(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _damaged(folder: Path, name: str) -> IcdseqError:
    return IcdseqError(
        f"{folder} is damaged: {name} is missing or not as it was written; copy or train the model again"
    )

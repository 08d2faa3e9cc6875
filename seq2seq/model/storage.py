"""A line model as files: settings as JSON, arrays as safetensors, and the network as ONNX."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from icdseq.corpora.arrays import Array
from icdseq.corpora.errors import IcdseqError
from icdseq.preprocessing import normalise
from icdseq.preprocessing.levels import Level
from icdseq.seq2seq.model.calibration import Calibration
from icdseq.seq2seq.model.folder import LINE_MODEL, read_file
from icdseq.seq2seq.model.line_model import Fillers, Model, Table, Vocabulary
from icdseq.seq2seq.model.runtime import Graph
from icdseq.seq2seq.retrieval.memory import Memory
from icdseq.seq2seq.retrieval.near import TermIndex
from icdseq.seq2seq.retrieval.spelling import Speller

ARRAYS, ENCODER, DECODER, WEIGHTS = LINE_MODEL.others
_INDEX_ARRAYS = [field.name for field in fields(TermIndex)]
_SPELLER_ARRAYS = [field.name for field in fields(Speller)]


class Trained(NamedTuple):
    """A model, and what it takes to train it further."""

    model: Model
    weights: Mapping[str, Array]
    shape: Mapping[str, int]
    training: Mapping[str, Any]
    """Facts about its training, for people to read."""


def pack(trained: Trained) -> dict[str, bytes]:
    model, vocabulary = trained.model, trained.model.vocabulary
    assert isinstance(model.encoder, Graph) and isinstance(model.decoder, Graph)
    arrays = {
        "counts": vocabulary.counts.astype(np.int32),
        "features": vocabulary.ngrams,
        "spelling": model.spelling.rows,
        "code_vectors": model.code_vectors.rows,
        "known_words": model.known_words,
        **{f"memory_{name}": getattr(model.memory, name) for name in ("keys", "code", "trust")},
        **({"fillers": model.fillers.plain, "negations": model.fillers.negating} if model.fillers else {}),
        **{f"near_{name}": getattr(model.term_index, name) for name in _INDEX_ARRAYS if model.term_index},
        **{f"speller_{name}": getattr(model.speller, name) for name in _SPELLER_ARRAYS if model.speller},
    }
    contents = {ARRAYS: safetensors.numpy.save(arrays), WEIGHTS: safetensors.numpy.save(dict(trained.weights))}
    contents[ENCODER], contents[DECODER] = model.encoder.content, model.decoder.content
    settings = {
        "text": normalise.settings(model.memory.text_version),
        "level": vocabulary.level,
        "languages": vocabulary.languages,
        "context": vocabulary.context,
        "shape": trained.shape,
        "training": trained.training,
        "steps": {"spelling": model.spelling.step, "code_vectors": model.code_vectors.step},
        "calibration": asdict(model.calibration),
        "codes": " ".join(vocabulary.codes),
        "implied": " ".join(sorted(vocabulary.implied)),
    }
    return LINE_MODEL.pack(settings, contents)


def load(folder: Path) -> Model:
    manifest = LINE_MODEL.read_manifest(folder)
    if manifest["text"] not in map(normalise.settings, range(1, normalise.TEXT_VERSION + 1)):
        raise IcdseqError(f"{folder} prepares text in a way that this icdseq does not know; upgrade icdseq to use it")
    arrays = safetensors.numpy.load(read_file(folder, ARRAYS, manifest))
    vocabulary = Vocabulary(
        Level(manifest["level"]),
        tuple(manifest["languages"]),
        tuple(manifest["context"]),
        tuple(manifest["codes"].split()),
        arrays["counts"],
        arrays["features"],
        tuple(manifest["training"]["languages"]),
        frozenset(manifest.get("implied", "").split()),
    )
    return Model(
        vocabulary,
        Table(arrays["spelling"], manifest["steps"]["spelling"]),
        Table(arrays["code_vectors"], manifest["steps"]["code_vectors"]),
        Memory(arrays["memory_keys"], arrays["memory_code"], arrays["memory_trust"], manifest["text"]["tokeniser"]),
        arrays["known_words"],
        Graph(read_file(folder, ENCODER, manifest)),
        Graph(read_file(folder, DECODER, manifest)),
        Calibration(**manifest["calibration"]),
        Fillers(arrays["fillers"], arrays["negations"]) if "fillers" in arrays else None,
        TermIndex(*(arrays[f"near_{name}"] for name in _INDEX_ARRAYS)) if "near_words" in arrays else None,
        Speller(*(arrays[f"speller_{name}"] for name in _SPELLER_ARRAYS)) if "speller_keys" in arrays else None,
    )


def load_trained(folder: Path) -> Trained:
    manifest = LINE_MODEL.read_manifest(folder)
    weights = safetensors.numpy.load(read_file(folder, WEIGHTS, manifest))
    return Trained(load(folder), weights, manifest["shape"], manifest["training"])

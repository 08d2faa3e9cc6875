"""icdseq info"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from icdseq.commands import options
from icdseq.commands.terminal import printable
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.underlying import model as selector
from icdseq.seq2seq.underlying.sources import model as source_model


def info(
    model: Annotated[Path, Option(help="A model folder.", show_default="bundled")] = folder.BUNDLED,
    as_json: options.Json = False,
) -> None:
    """Check a model folder and describe it."""
    folder.check_source(model)
    facts = {
        "icdseq": version("icdseq"),
        "model": str(model),
        "megabytes": round(sum(path.stat().st_size for path in model.iterdir() if path.name in folder.FILES) / 1e6, 1),
        **(_line_model_facts(model) if folder.LINE_MODEL.is_in(model) else {}),
        **(_selector_facts(model) if folder.SELECTOR.is_in(model) else {}),
        **(_source_facts(model) if folder.SOURCES.is_in(model) else {}),
    }
    if as_json:
        print(json.dumps(facts, indent=1))
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        if value not in (None, []):
            shown = ", ".join(value) if isinstance(value, list) else str(value)
            print(name.replace("_", " ").ljust(width), printable(shown))


def _line_model_facts(path: Path) -> dict[str, Any]:
    trained = storage.load_trained(path)
    vocabulary, curve = trained.model.vocabulary, trained.model.calibration.curve
    return {
        "format": folder.LINE_MODEL.read_manifest(path)["format"],
        **trained.training,
        "languages": list(vocabulary.languages),
        "codes": len(vocabulary.codes),
        "context": list(vocabulary.context),
        "highest_accuracy": None if curve is None else round(max((accuracy for _, accuracy in curve), default=0), 3),
    }


def _selector_facts(path: Path) -> dict[str, Any]:
    model = selector.load(path)
    facts = {
        "format": folder.SELECTOR.read_manifest(path)["format"],
        "practices": list(model.calibrations),
        **model.training,
        "highest_confidence": round(model.highest_confidence, 4),
    }
    return {f"selector_{name}": value for name, value in facts.items()}


def _source_facts(path: Path) -> dict[str, Any]:
    model = source_model.load(path)
    columns = {f"source {name}": [f"{each.name} ({each.kind})" for each in own] for name, own in model.sources}
    return {**model.training, "language": model.lang, "causes": len(model.causes), **columns}

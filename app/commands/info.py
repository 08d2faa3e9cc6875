"""icdseq info"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.commands import options
from icdseq.commands.terminal import printable
from icdseq.seq2seq.model import folder, storage


def info(
    model: Annotated[Path, Option(help="A model folder.", show_default="bundled")] = folder.BUNDLED,
    as_json: options.Json = False,
) -> None:
    """Check a model folder and describe it."""
    trained = storage.load_trained(model)
    vocabulary, curve = trained.model.vocabulary, trained.model.calibration.curve
    facts = {
        "icdseq": version("icdseq"),
        "model": str(model),
        "format": folder.LINE_MODEL.read_manifest(model)["format"],
        "megabytes": round(sum((model / name).stat().st_size for name in folder.LINE_MODEL.files) / 1e6, 1),
        **trained.training,
        "languages": list(vocabulary.languages),
        "codes": len(vocabulary.codes),
        "context": list(vocabulary.context),
        "highest_accuracy": None if curve is None else round(max((accuracy for _, accuracy in curve), default=0), 3),
    }
    if as_json:
        print(json.dumps(facts, indent=1))
        return
    for name, value in facts.items():
        if value not in (None, []):
            print(
                f"{name.replace('_', ' '):<17}", printable(", ".join(value) if isinstance(value, list) else str(value))
            )

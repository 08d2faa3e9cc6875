"""Train and run the baseline fairseq transformer, with the programs of a separate environment."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from icdseq.corpora.atomic import atomic_path, private_folder
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.exchange.fairseq import hypotheses
from icdseq.corpora.records import Line
from icdseq.preprocessing.split import hold_out
from icdseq.preprocessing.subwords import MODEL_FILE, Subwords, write_parallel

CHECKPOINT = "checkpoint_last.pt"
LANGUAGES = ["--source-lang", "text", "--target-lang", "codes"]
RECIPE = """
    --arch transformer --encoder-layers 2 --decoder-layers 1 --encoder-embed-dim 256 --decoder-embed-dim 256
    --encoder-ffn-embed-dim 512 --decoder-ffn-embed-dim 512 --encoder-attention-heads 4 --decoder-attention-heads 4
    --encoder-normalize-before --decoder-normalize-before --dropout 0.1 --optimizer adam --adam-betas (0.9,0.98)
    --lr 1e-3 --lr-scheduler inverse_sqrt --warmup-updates 300 --criterion label_smoothed_cross_entropy
    --label-smoothing 0.1 --max-tokens 1500 --skip-invalid-size-inputs-valid-test --no-epoch-checkpoints
    --no-save-optimizer-state --num-workers 0 --log-format simple
"""


def run(programs: Path, name: str, *arguments: object, text: str = "") -> str:
    """Run `fairseq-NAME` from that folder of programs on the given standard input, and return what it prints."""
    program = programs / f"fairseq-{name}"
    if not program.exists():
        raise IcdseqError(f"{program} is missing; `make fairseq` installs it")
    # fairseq's checkpoints are pickles, which only its own process opens.
    environment = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1", "PYTHONUTF8": "1"}
    command = [str(part) for part in (program, *arguments)]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", env=environment, check=False)
    if done.returncode:
        # Only the exception's type: its message may quote a line.
        kinds = re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b", done.stderr)
        raise IcdseqError(f"{program.name} failed with {kinds[-1] if kinds else f'status {done.returncode}'}")
    return done.stdout


def train(
    lines: Sequence[Line],
    dictionary: Sequence[Line],
    out: Path,
    programs: Path,
    minutes: float,
    inputs: Sequence[Path] = (),
) -> None:
    """Write the checkpoints, fairseq's two vocabularies and the sentencepiece model to `out`."""
    parts = hold_out(lines or dictionary)
    training = [*parts.train, *dictionary] if lines else parts.train
    with atomic_path(out, inputs) as folder:
        folder.mkdir()
        text, binary = folder / "text", folder / "binary"
        write_parallel({"train": training, "valid": parts.tune}, text, Subwords.learn(line.text for line in training))
        prefixes = ["--trainpref", text / "train", "--validpref", text / "valid"]
        run(programs, "preprocess", *LANGUAGES, *prefixes, "--destdir", binary)
        run(programs, "train", binary, *RECIPE.split(), "--stop-time-hours", minutes / 60, "--save-dir", folder)
        for kept in [text / MODEL_FILE, *binary.glob("dict.*.txt")]:
            kept.rename(folder / kept.name)
        shutil.rmtree(text)
        shutil.rmtree(binary)


def code(
    texts: Sequence[str], model: Path, programs: Path, beam: int = 5, checkpoint: str = CHECKPOINT
) -> list[tuple[str, ...]]:
    with private_folder() as private:
        binary = binarise(texts, model, programs, private)
        return generate(binary, model / checkpoint, programs, beam)


def binarise(texts: Sequence[str], model: Path, programs: Path, folder: Path) -> Path:
    """Prepare texts in `folder` as fairseq-generate takes them."""
    write_parallel({"input": [Line(text) for text in texts]}, folder / "text", Subwords.load(model))
    vocabularies = ["--srcdict", model / "dict.text.txt", "--tgtdict", model / "dict.codes.txt"]
    run(
        programs,
        "preprocess",
        *LANGUAGES,
        *vocabularies,
        "--testpref",
        folder / "text/input",
        "--destdir",
        folder / "binary",
    )
    return folder / "binary"


def generate(binary: Path, checkpoint: Path, programs: Path, beam: int) -> list[tuple[str, ...]]:
    search = ["--beam", beam, "--max-len-b", 40, "--min-len", 0, "--max-tokens", 8000, "--num-workers", 0]
    return hypotheses(run(programs, "generate", binary, "--path", checkpoint, *search), "fairseq-generate")

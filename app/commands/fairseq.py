"""icdseq fairseq"""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from icdseq.commands import options
from icdseq.commands.prepare import prepared
from icdseq.commands.terminal import say
from icdseq.corpora import formats
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.parallel import read_hypotheses
from icdseq.corpora.records import CodedLine, Line
from icdseq.datasets import read_dataset
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.reference import reference_entries

app = Typer(help="Exchange data with fairseq, or run it as a baseline.", no_args_is_help=True)
Programs = Annotated[Path, Option(help="The folder that holds fairseq-train and its siblings.")]
Out = Annotated[Path, Option(help="A new folder to write.")]
PROGRAMS = Path(".fairseq/bin")


@app.command()
def export(
    out: Out,
    data: options.Data,
    source: Annotated[Path | None, Option("--input", help="A file to be coded, which becomes input.text.")] = None,
    lang: options.Lang = None,
    dictionaries: options.Dictionaries = None,
    level: options.Level = Level.LINE,
    seed: options.Seed = 0,
    columns: options.Columns = None,
) -> None:
    """Write one level as parallel text (train, valid and test), with its sentencepiece model."""
    from icdseq.preprocessing.subwords import Subwords, write_parallel

    _refuse_used(out)
    reading = options.read_options(lang, columns)
    dataset = read_dataset(data or (), dictionaries or (), [lang] if lang else [], reading, say)
    parts = dict(zip(("train", "valid", "test"), prepared(dataset, level, seed), strict=True))
    if source:
        parts["input"] = [line for batch in formats.batches_to_code(source, reading) for line in batch]
    with atomic_path(out) as folder:
        write_parallel(parts, folder, Subwords.learn(line.text for line in parts["train"]))
    say(f"wrote {out}")


@app.command()
def train(
    out: Out,
    lang: options.Lang = None,
    data: options.Data = None,
    dictionaries: options.Dictionaries = None,
    level: options.Level = Level.LINE,
    minutes: Annotated[float, Option(min=0.01, help="Train for this long.")] = 10,
    programs: Programs = PROGRAMS,
    columns: options.Columns = None,
) -> None:
    """Train the baseline transformer with fairseq."""
    from icdseq.preprocessing.align import align
    from icdseq.preprocessing.levels import at_level
    from icdseq.seq2seq.baselines import fairseq

    _refuse_used(out)
    lines, dictionary = read_dataset(
        data or (), dictionaries or (), [lang] if lang else [], options.read_options(lang, columns), say
    )
    if not data and not dictionaries:
        dictionary = [line for line, _ in reference_entries(lang or "", with_titles=True)]
    if not lines and not dictionary:
        raise IcdseqError("there is nothing to learn from; give examples with --data")
    if level != Level.LINE:
        lines = [example.line for example in at_level(align(lines, dictionary), level)]
    fairseq.train(lines, dictionary, out, programs, minutes)
    say(f"wrote {out}")


@app.command()
def code(
    source: Annotated[Path, Option("--input", help="The file to be coded.")],
    generated: Annotated[Path | None, Option(help="What fairseq-generate printed for input.text.")] = None,
    model: Annotated[Path | None, Option(help="A folder from `icdseq fairseq train`, to be run now.")] = None,
    output: options.Output = None,
    format: options.Format = None,
    lang: options.Lang = None,
    programs: Programs = PROGRAMS,
    columns: options.Columns = None,
) -> None:
    """Turn fairseq's codes for a file into a submission or a table."""
    from icdseq.seq2seq.baselines import fairseq

    reading = options.read_options(lang, columns)
    texts = [line.text for batch in formats.batches_to_code(source, reading) for line in batch]
    if generated and not model:
        codings = read_hypotheses(generated)
    elif model and not generated:
        codings = fairseq.code(texts, model, programs)
    else:
        raise IcdseqError("give either --generated or --model")
    if len(codings) != len(texts):
        raise IcdseqError(f"{generated}: has {len(codings):,} lines, but {source} has {len(texts):,}")
    remaining = iter(codings)

    def answer(lines: list[Line]) -> list[CodedLine]:
        pairs = zip(lines, islice(remaining, len(lines)), strict=True)
        return [
            CodedLine(line.text, codes, (), (), 0.0, (), (Doubt(ReviewReason.NO_CONFIDENCE, "fairseq"),))
            for line, codes in pairs
        ]

    for note in formats.code_file(source, output, answer, reading, format).notes:
        say(note)


def _refuse_used(out: Path) -> None:
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise IcdseqError(f"{out} exists; remove it or choose another --out")

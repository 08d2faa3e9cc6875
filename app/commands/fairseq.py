"""icdseq fairseq"""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from icdseq.commands import options
from icdseq.commands.prepare import prepared
from icdseq.commands.terminal import say, say_written
from icdseq.corpora import formats
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.exchange.fairseq import read_hypotheses
from icdseq.corpora.records import CodedLine, lines_of, with_answers
from icdseq.datasets import read_dataset
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.reference import reference_entries

app = Typer(help="Exchange data with fairseq, or run it as a baseline.", no_args_is_help=True, rich_markup_mode=None)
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
    encoding: options.Encoding = None,
) -> None:
    """Write one level as parallel text (train, valid and test), with its sentencepiece model."""
    from icdseq.preprocessing.subwords import Subwords, write_parallel

    _refuse_used(out)
    reading = options.read_options(lang, columns, encoding=encoding)
    dataset = read_dataset(data or (), dictionaries or (), [lang] if lang else [], reading, say)
    parts = dict(zip(("train", "valid", "test"), prepared(dataset, level, seed), strict=True))
    inputs = dataset.files
    if source:
        with formats.open_input(source, reading) as opened:
            parts["input"], inputs = lines_of(opened.certificates), inputs + opened.files
    with atomic_path(out, inputs) as folder:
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
    encoding: options.Encoding = None,
) -> None:
    """Train the baseline transformer with fairseq."""
    from icdseq.preprocessing.align import align
    from icdseq.preprocessing.levels import at_level
    from icdseq.seq2seq.baselines import fairseq

    _refuse_used(out)
    lines, dictionary, files, _ = read_dataset(
        data or (),
        dictionaries or (),
        [lang] if lang else [],
        options.read_options(lang, columns, encoding=encoding),
        say,
    )
    if not data and not dictionaries:
        dictionary = [line for line, _ in reference_entries(lang or "", with_titles=True)]
    if not lines and not dictionary:
        raise IcdseqError("there is nothing to learn from; give examples with --data")
    if level != Level.LINE:
        lines = [example.line for example in at_level(align(lines, dictionary), level)]
    fairseq.train(lines, dictionary, out, programs, minutes, files)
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
    encoding: options.Encoding = None,
) -> None:
    """Turn fairseq's codes for a file into a submission or a table."""
    from icdseq.seq2seq.baselines import fairseq

    origin = generated or model
    if origin is None or (generated and model):
        raise IcdseqError("give either --generated or --model")
    with formats.open_input(source, options.read_options(lang, columns, encoding=encoding)) as opened:
        certificates = list(opened.certificates)
        texts = [line.text for line in lines_of(certificates)]
        codings = read_hypotheses(origin) if generated else fairseq.code(texts, origin, programs)
        if len(codings) != len(texts):
            raise IcdseqError(f"{origin}: has {len(codings):,} lines, but {source} has {len(texts):,}")
        doubts = (Doubt(ReviewReason.NO_CONFIDENCE, "fairseq"),)
        answers = [CodedLine(*pair, (), (), 0.0, (), doubts) for pair in zip(texts, codings, strict=True)]
        say_written(formats.write_coded(opened, with_answers(certificates, answers), output, format, [origin]))


def _refuse_used(out: Path) -> None:
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise IcdseqError(f"{out} exists; remove it or choose another --out")

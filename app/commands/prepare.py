"""icdseq prepare"""

from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.commands import options
from icdseq.commands.terminal import say
from icdseq.corpora import formats
from icdseq.corpora.atomic import check_output
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Line
from icdseq.datasets import Dataset, read_dataset
from icdseq.preprocessing.align import align
from icdseq.preprocessing.levels import Level, at_level
from icdseq.preprocessing.normalise import tokenised
from icdseq.preprocessing.split import Parts, split

_HEADER = ("certificate", "line", "lang", "sex", "age", "text", "codes", "spans", "tokens")


def prepare(
    out: Annotated[Path, Option(help="The folder for train.tsv, tune.tsv and test.tsv.")],
    data: options.Data,
    langs: options.Langs = None,
    dictionaries: options.Dictionaries = None,
    level: options.Level = Level.LINE,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Repair and align a corpus, and write one level's examples, split 8:1:1 by certificate."""
    paths = [out / f"{name}.tsv" for name in Parts._fields]
    if not overwrite and any(path.exists() for path in paths):
        raise IcdseqError(f"{out} already holds prepared files; add --overwrite to replace them")
    reading = options.read_options(None, columns, encoding=encoding)
    dataset = read_dataset(data or (), dictionaries or (), langs or (), reading, say)
    for path in paths:
        check_output(path, dataset.files)
    for path, lines in zip(paths, prepared(dataset, level, seed), strict=True):
        formats.write_table(path, _HEADER, (_row(line, level) for line in lines), inputs=dataset.files)
        say(f"wrote {len(lines):,} examples to {path}")


def prepared(dataset: Dataset, level: Level, seed: int) -> Parts:
    """Each part as lines of that level, with their spans. The dictionary goes to the training part."""
    parts = split(dataset.lines, tune=0.1, test=0.1, seed=seed)
    examples = align([line for part in parts for line in part], dataset.dictionary)
    codes = sum(len(set(example.line.codes or ())) for example in examples)
    unaligned = sum(example.unaligned for example in examples)
    say(f"{unaligned:,} of {codes:,} codes could not be aligned with words of their own")
    remaining = iter(examples)
    train, tune, test = (
        [
            line._replace(spans=tuple((code, term.start, term.end) for term in terms for code in term.codes))
            for line, terms, _ in at_level([next(remaining) for _ in part], level)
        ]
        for part in parts
    )
    return Parts([*train, *dataset.dictionary], tune, test)


def _row(line: Line, level: Level) -> tuple[object, ...]:
    spans = " ".join(f"{code}:{start}-{end}" for code, start, end in line.spans)
    number = line.number if level == Level.LINE else None  # A line's terms would share its number, which is a key.
    return (
        line.certificate,
        number,
        line.lang,
        line.sex,
        line.age,
        line.text,
        " ".join(line.codes or ()),
        spans,
        tokenised(line.text),
    )

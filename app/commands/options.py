"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.coder import DEFAULT_ACCURACY, Coder
from icdseq.commands.terminal import say
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import FORMATS, ReadOptions
from icdseq.mortality import practice
from icdseq.preprocessing import levels
from icdseq.selector import DEFAULT_ACCURACY as CAUSE_ACCURACY


class Unit(StrEnum):
    LINE = "line"
    CERTIFICATE = "certificate"


Lang = Annotated[str | None, Option(help="The text's language, such as fr.", show_default=False)]
Langs = Annotated[
    list[str] | None,
    Option("--lang", metavar="<str>", help="The language. Repeat it for several, in the order of --data."),
]
Models = Annotated[
    list[Path] | None,
    Option("--model", metavar="<path>", help="A model folder; several make an ensemble.", show_default="bundled"),
]
Data = Annotated[
    list[Path] | None, Option("--data", metavar="<path>", help="A coded file or folder. Repeat it for several.")
]
Dictionaries = Annotated[
    list[Path] | None, Option("--dictionary", metavar="<path>", help="Terms with their codes. Repeat it for several.")
]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="ROLE=NAME", help="Name a column, such as text=cause.")
]
InputFormat = Annotated[str | None, Option(help="The input's format, where its name does not tell.")]
Encoding = Annotated[
    str | None, Option(help="The input's encoding, such as cp850.", show_default="Unicode or the language's code page")
]
Format = Annotated[str | None, Option(help=f"The output's format, where its name does not tell: {', '.join(FORMATS)}.")]
Output = Annotated[Path | None, Option(help="The file to write.", show_default="standard output")]
Accuracy = Annotated[float, Option(help="The share of accepted lines that should be right; the rest go to review.")]
BothAccuracies = Annotated[
    float | None, Option(help="As for code and select.", show_default="0.95 for lines, 0.97 for causes from codes")
]
Tune = Annotated[Path | None, Option(help="Coded lines, new to the models, on which to fit the confidence afresh.")]
Threads = Annotated[int | None, Option(min=1, show_default="the cores, up to 4", help="How many threads code.")]
Level = Annotated[levels.Level, Option(help="What an example is: a line, a whole certificate, or one term.")]
Practice = Annotated[
    practice.Practice | None,
    Option(help="Whose rules and edition the underlying causes follow.", show_default="us for IJE and FHIR, else who"),
]
Seed = Annotated[int, Option(min=0, help="Fixes everything that is random.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier run wrote to --out.")]
ScoreUnit = Annotated[
    Unit | None,
    Option("--unit", help="What to match codes within.", show_default="certificate for raw CLEF files, else line"),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def read_options(
    lang: str | None,
    columns: list[str] | None,
    format: str | None = None,
    code_separator: str = " ",
    encoding: str | None = None,
) -> ReadOptions:
    pairs = [column.partition("=") for column in columns or ()]
    if not all(equals for _, equals, _ in pairs):
        raise IcdseqError("--column takes ROLE=NAME, such as text=cause")
    return ReadOptions(lang, format, {role.strip().lower(): name for role, _, name in pairs}, code_separator, encoding)


def accuracies(given: float | None) -> tuple[float, float]:
    """The aim for lines, and that for underlying causes."""
    return (DEFAULT_ACCURACY, CAUSE_ACCURACY) if given is None else (given, given)


def load_coder(
    reading: ReadOptions,
    models: Models,
    dictionaries: Dictionaries,
    tune: Tune = None,
    accuracy: Accuracy = DEFAULT_ACCURACY,
    threads: Threads = None,
    beam: int = 1,
) -> Coder:
    """The coder that a command's options describe."""
    return Coder.load(
        models,
        threads,
        dictionary=dictionaries or (),
        tune=tune or (),
        options=reading,
        say=say,
        accuracy=accuracy,
        beam=beam,
    )

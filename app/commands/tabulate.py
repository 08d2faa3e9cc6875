"""icdseq tabulate"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from icdseq import tabulation
from icdseq.commands import options
from icdseq.commands.terminal import printable, say
from icdseq.corpora.atomic import STANDARD
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import TABLE_FORMATS

if TYPE_CHECKING:
    import pandas

_HEADINGS = {"deaths": "Deaths", "in_review": "In review", "rate": "Rate", "standardised_rate": "Standardised"}
_HIDDEN = "*"


def tabulate(
    source: Annotated[Path, Option("--input", help="Deaths with their underlying causes; - is standard input.")],
    causes: Annotated[
        str, Option("--list", help="eurostat, nchs113, nchs130, who1, leading, chapters, or a file of ranges.")
    ] = "eurostat",
    by: Annotated[list[str] | None, Option(metavar="COLUMN,…", help="Group by sex, age, year or any column.")] = None,
    population: Annotated[Path | None, Option(help="A table of age and population, for rates.")] = None,
    standard: Annotated[str, Option(help="The standard population: esp2013, who2000 or us2000.")] = "esp2013",
    mentions: Annotated[bool, Option("--mentions", help="Count every cause on a certificate, once a death.")] = False,
    hide_below: Annotated[
        int | None, Option(metavar="N", help="Hide counts under N, and others that would give them away.")
    ] = None,
    output: options.Output = None,
    format: Annotated[
        str | None, Option(help=f"{', '.join(TABLE_FORMATS)}, or text to read.", show_default="text on a terminal")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page with plots.")] = None,
    columns: options.Columns = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = None,
    lang: Annotated[str | None, Option(help="Only for the code page of files that are not Unicode.")] = None,
) -> None:
    """Count deaths by cause, with rates and a report."""
    if format == "text" and output:
        raise IcdseqError("text is for the terminal; give --output a table's name, such as deaths.csv")
    is_text = format == "text" or not (output or format or report or not sys.stdout.isatty())
    # With a report alone, nothing is printed.
    target = None if is_text or (report and not output and not format) else output or STANDARD
    frame = tabulation.tabulate(
        source,
        causes,
        ",".join(by or ()),
        population=population,
        standard=standard,
        mentions=mentions,
        hide_below=hide_below,
        output=target,
        format=format,
        report=report,
        options=options.read_options(lang, columns, input_format, encoding=encoding),
    )
    if is_text:
        _print(frame)
    for note in [*frame.attrs["notes"], *(f"wrote {file}" for file in (output, report) if file and file != STANDARD)]:
        say(note)


def _print(frame: pandas.DataFrame) -> None:
    """A table for each group, without the causes that have no deaths."""
    import pandas
    from rich import box
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    def cell(row: dict[Any, Any], name: str) -> str:
        if pandas.isna(row[name]):
            return _HIDDEN if pandas.isna(row["deaths"]) or "rate" not in name else "–"
        if "rate" not in name:
            return f"{row[name]:,}"
        return f"{row[name]:,.1f} ({row[f'{name}_low']:,.1f}–{row[f'{name}_high']:,.1f})"

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
    by = list(frame.columns[2 : list(frame).index("deaths")])
    figures = [name for name in _HEADINGS if name in frame and (name != "in_review" or frame[name].fillna(1).any())]
    for _, part in frame.groupby(frame["cause"].eq("total").cumsum()):
        title = printable(", ".join(f"{name} {part[name].iloc[0]}" for name in by))
        table = Table(title=Text(title, "bold") if by else None, title_justify="left", box=box.SIMPLE_HEAD)
        table.add_column("Cause", overflow="fold")
        table.add_column("", overflow="fold")
        for name in figures:
            table.add_column(_HEADINGS[name], justify="right", no_wrap="rate" not in name, overflow="fold")
        depths = {"": -1}
        for row in part.to_dict("records"):
            depths[row["cause"]] = depth = depths[row["parent"]] + 1
            if not depth or cell(row, "deaths") != "0":
                name_cell = Padding(Text(printable(row["title"])), (0, 0, 0, max(depth - 1, 0)))
                cells = (cell(row, name) for name in figures)
                table.add_row(Text(printable(row["cause"])), name_cell, *cells, style="" if row["leaf"] else "bold")
        console.print(table)
    legend = ["Rates are per 100,000, with 95% intervals."] * ("rate" in frame)
    legend += [f"{_HIDDEN} is hidden."] * bool(frame[["deaths", "in_review"]].isna().any(axis=None))
    console.print(" ".join([*legend, "Causes with no deaths are not listed."]))

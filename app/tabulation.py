"""Deaths by cause, as a table and as a report."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from icdseq.corpora import formats
from icdseq.corpora.atomic import check_output
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.streams import open_output

if TYPE_CHECKING:
    import pandas

    from icdseq.mortality.statistics.tabulation import Tabulation

type File = str | os.PathLike[str]

_DECIMALS = 6
_ROWS_AT_ONCE = 20_000


def tabulate(
    input: pandas.DataFrame | File,
    list: pandas.DataFrame | File = "eurostat",
    by: str | Sequence[str] | None = None,
    *,
    population: pandas.DataFrame | File | None = None,
    standard: str = "esp2013",
    mentions: bool = False,
    hide_below: int | None = None,
    output: File | None = None,
    format: str | None = None,
    report: File | None = None,
    options: formats.ReadOptions | None = None,
    **columns: str,
) -> pandas.DataFrame:
    """Count deaths by cause: a row for each cause of the `list` in each group of the columns `by`.

    A `population` adds rates, standardised to `standard`. `mentions` counts every cause on a certificate, once a death.
    `hide_below` hides smaller counts, and others that would give them away. The table is also written to `output`, and
    an HTML page to `report`. Name unusual columns like `underlying="ucod"`. `attrs["notes"]` has the remarks to read.
    """
    from icdseq.mortality.statistics.ages import STANDARDS
    from icdseq.mortality.statistics.counting import Tally
    from icdseq.mortality.statistics.deaths import read_deaths
    from icdseq.mortality.statistics.lists import load_list
    from icdseq.mortality.statistics.population import read_population
    from icdseq.mortality.statistics.rates import fitted_standard
    from icdseq.mortality.statistics.tabulation import Tabulation

    if (standard := standard.lower()) not in STANDARDS:
        raise IcdseqError(f"the standard is one of {', '.join(STANDARDS)}")
    if hide_below is not None and hide_below < 2:
        raise IcdseqError("counts are hidden below a number of at least 2, such as 5 or 10")
    if output and report and Path(output).resolve() == Path(report).resolve():
        raise IcdseqError("the table and the report need different names")
    options = options or formats.ReadOptions()
    options = replace(options, columns={**options.columns, **columns})
    names = (
        [name.strip() for name in by.split(",") if name.strip()]
        if isinstance(by, str)
        else [*map(str, () if by is None else by)]
    )
    causes = load_list(list if isinstance(list, str) else _source(list), options.for_neighbour(), mentions)
    deaths = read_deaths(_source(input), options, names, mentions=mentions, with_codes=mentions or bool(report))
    tally = Tally(deaths, causes, mentions)
    if population is not None:
        tally.population = people = read_population(_source(population), options.for_neighbour(), deaths)
        try:
            tally.standard = fitted_standard(standard, people.bounds, people.end) if people.bounds[1:] else None
        except IcdseqError as error:
            if "age" not in deaths.by.values():
                raise IcdseqError(f"{people.name}: {error}") from None
    tabulation = Tabulation(tally, standard, hide_below)
    frame = tabulation.frame()
    frame.attrs["notes"] = [*deaths.notes, *tabulation.notes()]
    _write(tabulation, frame, Path(output) if output else None, format, Path(report) if report else None)
    return frame


def _source(given: pandas.DataFrame | File) -> pandas.DataFrame | Path:
    import pandas

    if not isinstance(given, pandas.DataFrame | str | os.PathLike):
        raise IcdseqError("deaths, a population and a list are each a DataFrame or a file's path")
    return given if isinstance(given, pandas.DataFrame) else Path(given)


def _write(
    tabulation: Tabulation, frame: pandas.DataFrame, output: Path | None, format: str | None, report: Path | None
) -> None:
    """Neither file is written if the other is refused."""
    tally, page = tabulation.tally, ""
    inputs = [*tally.deaths.files, *tally.causes.files, *(tally.population.files if tally.population else ())]
    for target in output, report:
        check_output(target, inputs)
    if report:
        from icdseq.mortality.statistics.report import render

        page = render(tabulation)
    if output:
        formats.write_table(output, [*frame], table_rows(frame), format, inputs, _types(frame))
    if report:
        with open_output(report, inputs) as file:
            file.write(page.encode())


def _types(frame: pandas.DataFrame) -> dict[int, str]:
    """For Parquet."""
    kinds = {"i": "int64", "f": "double", "b": "bool"}
    return {at: kinds[kind.kind] for at, kind in enumerate(frame.dtypes) if kind.kind in kinds}


def table_rows(frame: pandas.DataFrame) -> Iterator[list[object]]:
    """The cells as plain values, with None for a hidden one."""
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE].round(_DECIMALS)
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()

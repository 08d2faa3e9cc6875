"""Whether the table of our selected causes is the official one, and what tabulating costs."""

import resource
import sys
from pathlib import Path

import pandas

import icdseq
from benchmarks.running import ICDSEQ, WORK, Table, run

_LARGE = 100
_SIZES = (10_000, 650_000, 3_000_000)


def statistics_agreement(data: Path) -> Table:
    deaths = pandas.read_csv(data / "underlying/us.dev.tsv.gz", sep="\t")
    official = icdseq.tabulate(deaths)
    ours = icdseq.tabulate(icdseq.Selector.load().select_frame(deaths, "us"))
    table: Table = [["Cause", "Official", "Selected", "Difference", "In review"]]
    for row in official[(official["deaths"] > _LARGE) & (official["cause"] != "total")].itertuples():
        selected, in_review = map(int, ours.loc[row.Index, ["deaths", "in_review"]])
        table.append([f"{row.cause} {row.title}", row.deaths, selected, f"{selected / row.deaths - 1:+.1%}", in_review])
    return table


def statistics_speed(data: Path) -> Table:
    WORK.mkdir(parents=True, exist_ok=True)
    path, population, output = (WORK / name for name in ("deaths.tsv", "population.csv", "table.csv"))
    real = pandas.read_csv(data / "underlying/brazil.train.tsv.gz", sep="\t", dtype=str)
    grid = pandas.MultiIndex.from_product(
        [real["year"].unique(), [1, 2], range(0, 95, 5)], names=["year", "sex", "age"]
    )
    grid.to_frame().assign(population=1_000_000).to_csv(population, index=False)
    tabulate = [ICDSEQ, "tabulate", "--input", path, "--output", output, "--by", "sex,year"]
    with_rates = [*tabulate, "--population", population, "--hide-below", 5]
    commands = {
        "`pandas.read_csv` alone, as text": [
            *(sys.executable, "-c"),
            f"import pandas; pandas.read_csv({str(path)!r}, sep='\\t', dtype=str)",
        ],
        "`icdseq tabulate --by sex,year`": tabulate,
        "… with rates and hidden counts": with_rates,
        "… and with mentions and the report": [*with_rates, "--mentions", "--report", WORK / "deaths.html"],
    }
    rows: dict[str, list[str]] = {name: [] for name in commands}
    for size in _SIZES:
        sample = real.sample(size, replace=True, random_state=0)
        sample.assign(certificate=range(size)).to_csv(path, sep="\t", index=False)
        for name, command in commands.items():
            start = _processor_seconds()
            megabytes = run(*command).megabytes
            rows[name].append(f"{_processor_seconds() - start:.1f} s, {megabytes:.0f} MB")
    path.unlink()
    return [["Deaths", *_SIZES], *([name, *costs] for name, costs in rows.items())]


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

"""The time of every feature on small and large inputs, of a very large file, and of the service."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks import inputs, sets
from benchmarks.running import ICDSEQ, Table, run, seconds
from benchmarks.service import measure, time_requests
from icdseq import Coder


def features(data: Path) -> Table:
    peru = sets.load(data)["peru"]
    model = peru.model()[0]
    coder, times = Coder.load(model), defaultdict(list)
    sizes = [list(inputs.repeated(some, copies)) for some, copies in ((peru.dev[:1], 1), (peru.dev, 1), (peru.dev, 10))]
    for lines in sizes:
        times["Python"].append(seconds(partial(coder.code, lines), 3))
        times["HTTP"].append(time_requests(model, [line.text for line in lines]))
        with tempfile.TemporaryDirectory() as name:
            for feature, command in _commands(inputs.write_all(lines, Path(name)), Path(name), model).items():
                times[feature].append(run(ICDSEQ, *command).seconds)
    rows = [
        [feature, *(f"{each:.2f} s" if each > 0.05 else f"{each * 1000:.1f} ms" for each in row)]
        for feature, row in times.items()
    ]
    return [["", "One line", *(f"{len(lines):,} lines" for lines in sizes[1:])], *rows]


def _commands(paths: dict[str, Path], folder: Path, model: Path) -> dict[str, list[object]]:
    table = paths["tsv"]
    coding = {
        f"`code`, {format}": [
            "code",
            "--model",
            model,
            "--input",
            path,
            "--format",
            format,
            "--output",
            folder / f"out-{format}{path.suffix}",
        ]
        for format, path in paths.items()
    }
    return coding | {
        "`prepare`": ["prepare", "--data", table, "--out", folder / "prepared"],
        "`train`, one epoch": ["train", "--data", table, "--from-scratch", "--epochs", 1, "--out", folder / "model"],
        "`score`": ["score", table, folder / "out-tsv.tsv"],
        "`audit`": ["audit", "--model", model, "--input", table, "--output", folder / "audit.tsv"],
        "`evaluate --report`": ["evaluate", "--model", model, "--data", table, "--report", folder / "report.html"],
    }


def scale(data: Path) -> Table:
    peru = sets.load(data)["peru"]
    lines = sets.read(peru.train)
    table: Table = [["Lines of CSV", "Time", "Lines a second", "Peak memory"]]
    for copies in 6, 56:
        with tempfile.TemporaryDirectory() as folder:
            path = inputs.write_lines(Path(folder, "lines.csv"), inputs.repeated(lines, copies))
            cost = run(ICDSEQ, "code", "--model", peru.model()[0], "--input", path, "--output", Path(folder, "out.csv"))
        table.append(
            [
                copies * len(lines),
                f"{cost.seconds:.1f} s",
                round(copies * len(lines) / cost.seconds),
                f"{cost.megabytes:.0f} MB",
            ]
        )
    return table


def service(data: Path) -> Table:
    found = measure(None, list(dict.fromkeys(line.text for line in sets.read(data / "peru/train"))))
    rows = {
        "One line": "{line_median_ms:.1f} ms at the median, {line_p95_ms:.1f} ms at the 95th percentile",
        "16 clients for a minute": "{load_requests:,.0f} requests, {load_errors:.0f} errors, "
        "memory from {memory_start_mb:.0f} to {memory_end_mb:.0f} MB",
        "A batch": "{batch_lines:,.0f} lines coded and stored in {batch_coding_s:.0f} s",
        "Typing meanwhile": "{typing_median_ms:.0f} ms at the median, {typing_p95_ms:.0f} ms at the 95th percentile",
        "A page of that batch": "{page_median_ms:.0f} ms at the median, {page_p95_ms:.0f} ms at the 95th percentile",
    }
    return [["Work", "Result"], *([work, result.format(**found)] for work, result in rows.items())]

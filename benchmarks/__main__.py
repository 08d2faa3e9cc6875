"""python -m benchmarks DATA [SECTION...]: measure, and write each table into the docs between its markers."""

import sys
from pathlib import Path

from benchmarks import (
    ablation,
    accuracy,
    bundled,
    certificates,
    confidence,
    features,
    review,
    selection,
    sources,
    speed,
    statistics,
)
from benchmarks.running import Table

SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        *(accuracy.accuracy, accuracy.levels, ablation.ablation, confidence.confidence, confidence.ensemble),
        *(bundled.real_lines, bundled.bundled, bundled.fine_tuning, speed.speed, speed.training_speed),
        *(selection.selection, selection.selection_ablation, selection.selection_speed),
        *(certificates.certificates, certificates.certificates_speed),
        sources.sources,
        *(statistics.statistics_agreement, statistics.statistics_speed),
        *(features.features, features.scale, features.service, review.review),
    )
}


def markdown(table: Table) -> str:
    def cell(value: object) -> str:
        return f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)

    header, *rows = ("| " + " | ".join(map(cell, row)) + " |\n" for row in table)
    return "".join([header, "|---" * len(table[0]) + "|\n", *rows])


def main(data: str, *names: str) -> None:
    if unknown := set(names) - SECTIONS.keys():
        sys.exit(f"no section {', '.join(unknown)}; they are {', '.join(SECTIONS)}")
    for name in names or SECTIONS:
        table = markdown(SECTIONS[name](Path(data)))
        print(f"{name}\n{table}", flush=True)
        for page in Path("docs").glob("*.md"):
            before, marker, rest = page.read_text("utf-8").partition(f"<!-- {name} -->\n")
            if marker:
                page.write_text(before + marker + table + rest[rest.index("<!-- end -->") :], "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])

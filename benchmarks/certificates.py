"""Whole certificates, from text to the underlying cause: how often it is right, and what that adds to coding."""

import csv
import random
import resource
import sys
from collections import defaultdict
from itertools import compress, starmap
from pathlib import Path
from statistics import fmean

from benchmarks import sets
from benchmarks.running import WORK, Table, run
from icdseq import Coder
from icdseq.corpora.formats import write_table

_FRESH = Path(__file__).parent / "fresh/certificates.tsv"
# The product has no switch for context and selection, so the baseline patches them out.
_CODE = """import sys
from icdseq import certificates, cli
from icdseq.corpora.records import lines_of, with_answers
if sys.argv.pop(1) == "lines":
    certificates.Stages.code = lambda self, batch, _, threshold, __: list(
        with_answers(batch, self.lines.code(lines_of(batch), threshold))
    )
cli.main()"""


def _outcomes(coder: Coder, source: Path) -> dict[str, list[tuple[bool, bool, bool]]]:
    """By language: whether each cause is right, whether that of WHO's steps is, and whether it was accepted."""
    WORK.mkdir(parents=True, exist_ok=True)
    coder.code_file(source, WORK / "causes.tsv")
    found = defaultdict(list)
    with (WORK / "causes.tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            allowed = [code[:4] for code in (row["allowed"] or row["underlying"]).replace("|", " ").split()]
            cause = row["predicted_underlying"]
            by_steps = row["underlying_reason"].partition("which give ")[2].partition(":")[0] or cause
            found[row["lang"]].append((cause[:4] in allowed, by_steps[:4] in allowed, not row["underlying_review"]))
    return found


def _row(name: str, outcomes: list[tuple[bool, bool, bool]]) -> list[object]:
    right, by_steps, accepted = zip(*outcomes, strict=True)
    shares = right, accepted, list(compress(right, accepted)), by_steps
    return [name, len(right), *(f"{fmean(each):.1%}" for each in shares)]


def certificates(data: Path) -> Table:
    coder = Coder.load()
    real, invented = _outcomes(coder, data / "real/certificates.dev.tsv"), _outcomes(coder, _FRESH)
    groups = {"English": real["en"], "Spanish": real["es"], "**Both**": real["en"] + real["es"]}
    groups |= {"French": invented["fr"], "Italian": invented["it"], "Hungarian": invented["hu"]}
    header = ["", "Certificates", "Right", "Accepted", "Right among those", "Right by WHO's steps alone"]
    return [header, *starmap(_row, groups.items())]


def _cost(stages: str, source: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    costs = []
    for _ in range(2):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        options = ["--lang", "es", "--threads", 1, "--input", source, "--output", WORK / "coded.tsv"]
        megabytes = run(sys.executable, "-c", _CODE, stages, "code", *options).megabytes
        costs.append((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes))
    return min(costs)


def certificates_speed(data: Path) -> Table:
    """Typing errors make more of the lines distinct, and a longer file shows whether memory grows."""
    lines, rng = sets.read(data / "peru/train"), random.Random(0)
    WORK.mkdir(parents=True, exist_ok=True)

    def mistyped(text: str) -> str:
        at = rng.randrange(len(text) or 1)
        return text[:at] + text[at : at + 1] + text[at:] if rng.random() < 0.4 else text

    sources = {"`peru/train`": (data / "peru/train", [line.text for line in lines])}
    for name, copies, change in ("… with typing errors", 1, mistyped), ("… three times over", 3, str):
        path = WORK / f"certificates-{copies}.tsv"
        rows = [
            (f"{copy}-{line.certificate}", line.number, line.sex, line.age, change(line.text))
            for copy in range(copies)
            for line in lines
        ]
        write_table(path, ["certificate", "line", "sex", "age", "text"], rows)
        sources[name] = path, [row[-1] for row in rows]
    table: Table = [["", "Lines", "Distinct", "Baseline", "With context and selection", "Added", "Peak memory, MB"]]
    for name, (path, texts) in sources.items():
        (alone, _), (whole, megabytes) = _cost("lines", path), _cost("whole", path)
        figures = f"{alone:.1f}", f"{whole:.1f}", f"{whole / alone - 1:.0%}", round(megabytes)
        table.append([name, len(texts), f"{len(set(texts)) / len(texts):.0%}", *figures])
    return table

"""The bundled model on sets that it has never seen, and as a starting point."""

from pathlib import Path

from benchmarks import sets
from benchmarks.running import Table, trained
from icdseq import Coder, Line
from icdseq.corpora.formats import read_lines
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.split import certificate_ranks

_LANGUAGES = {"fr": "French", "it": "Italian", "hu": "Hungarian", "en": "English"}
_TITLES = [("Hungarian", "hu-bno10", "hu"), ("Latin", "la-titles", "hu"), ("Italian", "it-icd9cm-mapped", "it")]


def bundled(data: Path) -> Table:
    coder = Coder.load()

    def right(lines: list[Line], lang: str | None, length: int | None = None) -> float:
        pairs = zip(lines, coder.code([line.text for line in lines], lang), strict=True)
        return sum(
            {code[:length] for code in line.codes} == {code[:length] for code in answer.codes} for line, answer in pairs
        ) / len(lines)

    peru = sets.read(data / "peru/dev")
    own = sets.scores(peru, (answer.codes for answer in coder.code(peru)))
    table: Table = [
        ["Test", "Lines", "Measure", "Result", "Beside it"],
        [
            "Real Spanish certificates (`peru/dev`)",
            len(peru),
            "F1 by category",
            own.levels["category"].f1,
            f"{own.f1:.3f} on full codes",
        ],
    ]
    for lang, name in _LANGUAGES.items():
        lines = list(read_lines(Path(__file__).parent / f"fresh/{lang}.tsv"))
        table.append(
            [
                f"Fresh {name} lines, model-labelled",
                len(lines),
                "exactly right",
                right(lines, lang),
                f"{right(lines, None):.3f} without `--lang`",
            ]
        )
    common = {row["code"] for row in lexicon.read_table("codes") if int(row["band"]) <= 800}
    for name, file, lang in _TITLES:
        odd = [
            line
            for line in read_lines(data / f"terms/{file}.tsv")
            if line.codes[0][2] in "13579" and len(line.codes) == 1
        ]
        listed = {wording(line.text) for line in [*lexicon.terms(lang), *lexicon.pattern_wordings(lang)]}
        lines = [line for line in odd if line.codes[0] in common]
        new = [line for line in lines if wording(line.text) not in listed]
        rare = [line for line in odd if line.codes[0] not in common]
        beside = f"{right(new, lang, 3):.3f} on the {len(new)} that the lexicon lacks"
        table.append(
            [f"{name} titles of the common codes", len(lines), "right category", right(lines, lang, 3), beside]
        )
        table.append([f"{name} titles of all other codes", len(rare), "right category", right(rare, lang, 3), ""])
    return table


def fine_tuning(data: Path) -> Table:
    lines, dev = sets.read(data / "peru/train"), sets.read(data / "peru/dev")
    ranks = certificate_ranks(lines, seed=0)
    table: Table = [["Certificates", "From scratch", "From the bundled model"]]
    for count in 100, 1000, 10_000:
        path = sets.write(f"peru-{count}", (line for line, rank in zip(lines, ranks, strict=True) if rank < count))
        starts = {"scratch": ["--from-scratch"], "tuned": []}
        models = (
            trained(f"peru-{count}-{name}", "--data", path, "--minutes", 0.75, *start)[0]
            for name, start in starts.items()
        )
        table.append(
            [
                count,
                *(sets.scores(dev, (answer.codes for answer in Coder.load(model).code(dev))).f1 for model in models),
            ]
        )
    return table

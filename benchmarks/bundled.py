"""The bundled model on sets that it has never seen, and as a starting point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import sets
from benchmarks.running import Table, trained
from icdseq import Coder, Line
from icdseq.corpora.formats import read_lines
from icdseq.corpora.icd import Codes, terminal_codes
from icdseq.corpora.terminologies import lexicon
from icdseq.corpora.terminologies.open_sets import ORPHANET_LANGUAGES, Labelled, is_kept_out, orphanet, read_labelled
from icdseq.eval.calibration import calibration_error
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.reference import reference_entries
from icdseq.preprocessing.split import certificate_ranks
from icdseq.seq2seq.inference.implied import completed

_LANGUAGES = {"fr": "French", "it": "Italian", "hu": "Hungarian"}
_POISONINGS = Codes("T36-T65")
_TITLES = [("Hungarian", "hu-bno10", "hu"), ("Latin", "la-titles", "hu"), ("Italian", "it-icd9cm-mapped", "it")]


def lines_row(coder: Coder, name: str, labelled: Sequence[Labelled]) -> Sequence[object]:
    answers = coder.code([each.line for each in labelled])
    right = np.array([each.allows(answer.codes) for each, answer in zip(labelled, answers, strict=True)])
    accepted = np.array([not answer.doubts for answer in answers])
    error = calibration_error(np.array([answer.confidence for answer in answers]), right)
    return [name, len(labelled), float(right.mean()), float(accepted.mean()), float(right[accepted].mean()), error]


def real_lines(data: Path) -> Table:
    coder = Coder.load()
    english, spanish = (read_labelled(data / f"real/{lang}.dev.tsv", lang) for lang in ("en", "es"))
    poisonings = [each for each in english if any(code in _POISONINGS for code in each.line.codes)]
    tests = {
        "Real English lines": english,
        "… poisonings": poisonings,
        "… all others": [each for each in english if each not in poisonings],
        "Real Spanish lines": spanish,
    }
    for lang, name in _LANGUAGES.items():
        tests[f"Hard {name} lines"] = read_labelled(Path(__file__).parent / f"fresh/{lang}.tsv", lang)
    header = ["Test", "Lines", "Right", "Accepted", "Right among those", "Calibration error"]
    return [header, *(lines_row(coder, name, labelled) for name, labelled in tests.items())]


def bundled(data: Path) -> Table:
    coder = Coder.load()

    def right(lines: list[Line], lang: str | None, length: int | None = None) -> float:
        pairs = zip(lines, coder.code([line._replace(lang=lang) for line in lines]), strict=True)
        return sum(
            {code[:length] for code in completed(line.codes, terminal_codes())}
            == {code[:length] for code in answer.codes}
            for line, answer in pairs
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
    for lang in ORPHANET_LANGUAGES:
        kept_out = [line for line in orphanet(data, lang) if is_kept_out(line)]
        listed = {wording(line.text) for line, _ in reference_entries(lang, with_titles=True)}
        new = [line for line in kept_out if wording(line.text) not in listed]
        beside = f"{right(new, lang, 3):.3f} on the {len(new):,} that the lexicon and titles lack"
        name = f"Orphanet's tenth kept out, `{lang}`"
        table.append([name, len(kept_out), "right category", right(kept_out, lang, 3), beside])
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

"""The bundled selector on certificates that it has never seen, what each of its parts adds, and its speed."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from benchmarks import sets
from benchmarks.running import Table, seconds
from icdseq import Certificate, Coder, Selector
from icdseq.corpora.formats import read_causes
from icdseq.eval.calibration import cause_trust
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.practice import Practice, in_2019
from icdseq.mortality.selection import Derivation, select
from icdseq.seq2seq.underlying import bundled, training
from icdseq.seq2seq.underlying.inference import Pipeline, conditions_of, in_practice
from icdseq.seq2seq.underlying.invent import invent

_ABLATION_EPOCHS = 3
_UNDERLYING = "icdseq.seq2seq.underlying"


def _read(data: Path, name: str) -> list[Certificate]:
    return read_causes(data / f"underlying/{name}.tsv.gz").certificates


def _dev_sets(data: Path) -> dict[Practice, list[Certificate]]:
    brazil = [each for each in _read(data, "brazil.dev") if bundled.year(each) >= 2019 and "maternal" not in each.key]
    with_covid = [
        each._replace(underlying=bundled.in_2019_terms(each)) if each.underlying == "B342" else each for each in brazil
    ]
    return {Practice.US: _read(data, "us.dev"), Practice.WHO: with_covid}


def _right(certificates: Sequence[Certificate], causes: Sequence[str], form=str) -> str:
    hits = [form(each.underlying) == form(cause) for each, cause in zip(certificates, causes, strict=True)]
    return f"{sum(hits) / len(hits):.2%}"


def _lowest_line(conditions: Conditions, _: object = None) -> Derivation:
    """The first code of the lowest line of Part I, in place of the rules."""
    lines = conditions.lines
    lowest = max((number for number in range(5) if lines[number]), default=5)
    place = sum(map(len, lines[:lowest]))
    return Derivation(lines[lowest][0] if lines[lowest] else "", place, place, ())


def selection(data: Path) -> Table:
    selector, columns = Selector.load(), []
    seen = {conditions_of(each).lines for name in ("us.train", "brazil.train") for each in _read(data, name)}
    for practice, dev in _dev_sets(data).items():
        conditions = [in_practice(conditions_of(each), practice) for each in dev]
        found = selector.select(dev, practice)
        causes, trust = [each.cause for each in found], cause_trust([each.underlying for each in dev], found)
        rules = [select(each, practice).cause for each in conditions]
        new = [place for place, each in enumerate(dev) if conditions_of(each).lines not in seen]
        unseen = [dev[place] for place in new]
        columns.append(
            {
                "Certificates": len(dev),
                "First code of the lowest line": _right(dev, [_lowest_line(each).cause for each in conditions]),
                "The rules alone": _right(dev, rules),
                "**The selector**": f"**{_right(dev, causes)}**",
                "… if editions count alike (X95 and X959)": _right(dev, causes, in_2019),
                "… by category": _right(dev, causes, lambda code: code[:3]),
                "Accepted by default": f"{trust.accepted_share:.1%}",
                "Right among those": f"{trust.accepted_accuracy:.2%}",
                "Calibration error": trust.calibration_error,
                "Certificates whose pattern training did not have": len(new),
                "… the rules alone": _right(unseen, [rules[place] for place in new]),
                "… the selector": _right(unseen, [causes[place] for place in new]),
            }
        )
    return [["", "United States", "Brazil"], *([name, *(each[name] for each in columns)] for name in columns[0])]


def selection_ablation(data: Path) -> Table:
    """The product has no switches for its parts, so they are patched out."""
    sources, dev = bundled.sources(data), _dev_sets(data)
    invented = list(invent(sources[0].certificates[:20_000], 5000, Practice.US, random.Random(1)))
    by_rules = [select(each, Practice.US).cause for each in invented]
    no_invented = {"dataset._INVENTED_SHARE": 0}
    no_rules = {f"{module}.select": _lowest_line for module in ("dataset", "training", "inference")}
    no_rules |= {"features._towards": lambda *_: 0, "features._code_facts": lambda *_: (False,) * 3}
    variants = {
        "The whole selector": (sources, {}),
        "Without invented certificates": (sources, no_invented),
        "Without those or the rules' findings": (sources, no_invented | no_rules),
        "Without Brazil's earlier years": (sources[:2], {}),
    }
    table: Table = [["", "United States", "Brazil", "Invented"]]
    for name, (used, changes) in variants.items():
        with ExitStack() as patches:
            for target, value in changes.items():
                patches.enter_context(patch(f"{_UNDERLYING}.{target}", value))
            pipeline = Pipeline([training.train(used, epochs=_ABLATION_EPOCHS)], 1)
            found = {key: Selector(pipeline).select(some, key) for key, some in dev.items()}
            agreed = [
                each.cause == cause
                for each, cause in zip(pipeline.select(invented, Practice.US, 1), by_rules, strict=True)
            ]
        scores = (_right(dev[key], [each.cause for each in found[key]]) for key in dev)
        table.append([name, *scores, f"{sum(agreed) / len(agreed):.1%}"])
    return table


def selection_speed(data: Path) -> Table:
    certificates = list({conditions_of(each).lines: each for each in _read(data, "us.train")}.values())
    lines = list({line.text: line for line in sets.read(data / "peru/train")}.values())
    table: Table = [["Threads", "Certificates a second", "Lines a second", "Ratio"]]
    for threads in 1, 2:
        selector, coder = Selector.load(threads=threads), Coder.load(threads=threads)
        ours = len(certificates) / seconds(lambda selector=selector: selector.select(certificates, "us"), 3)
        theirs = len(lines) / seconds(lambda coder=coder: coder.code(lines), 3)
        table.append([threads, round(ours), round(theirs), f"{ours / theirs:.2f}"])
    return table

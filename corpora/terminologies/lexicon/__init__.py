"""Our own model-written, model-labelled wordings. docs/lexicon.md describes the tables."""

import csv
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora.records import Line

FOLDERS = {"en": ("en",), "es": ("es",), "fr": ("fr",), "hu": ("hu", "la"), "it": ("it",)}
"""The folders that each language reads."""
_AND = {"en": "and", "es": "y", "fr": "et", "hu": "és", "it": "e", "la": "et"}
_USUAL_METASTASES = {"adrenal", "bone", "brain", "liver", "lung", "lymph_nodes", "peritoneum", "pleura"}
_SLOT = re.compile(r"{(\w+)}")


class Phrases(NamedTuple):
    """The words around terms, with `{}` where a term goes."""

    connective: tuple[str, ...] = ()
    qualifier: tuple[str, ...] = ()
    duration: tuple[str, ...] = ()
    negation: tuple[str, ...] = ()
    no_diagnosis: tuple[str, ...] = ()


def read_table(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def magnitudes() -> dict[str, int]:
    """The power of ten of each common code's mentions on certificates."""
    return {row["code"]: int(row["magnitude"]) for row in read_table("codes")}


def terms(lang: str) -> list[Line]:
    rows = (row for folder in FOLDERS[lang] for row in read_table(f"{folder}/terms"))
    return [Line(row["text"], tuple(row["codes"].split()), lang=lang) for row in rows]


def phrases(lang: str) -> Phrases:
    rows = [row for folder in FOLDERS[lang] for row in read_table(f"{folder}/phrases")]
    return Phrases(*(tuple(row["text"] for row in rows if row["kind"] == kind) for kind in Phrases._fields))


def pattern_wordings(lang: str) -> Iterator[Line]:
    """Every wording that the language's patterns give."""
    for pattern in _patterns(lang):
        for filling in product(*pattern.slots):
            codes = pattern.codes_at(next((slot["site"] for slot in filling if slot["site"]), ""))
            if all(codes):
                yield Line(pattern.template.format(*(slot["text"] for slot in filling)), codes, lang=lang)


def metastasis_lists(lang: str, count: int, rng: random.Random) -> Iterator[Line]:
    """Random wordings such as "liver, lung and bone metastases", in which each site is a term."""
    patterns = [pattern for pattern in _patterns(lang) if pattern.codes == ["secondary"]]
    for pattern in rng.choices(patterns, k=count):
        sited = next(slot for slot in pattern.slots if slot[0]["site"])
        weights = [20 if row["site"] in _USUAL_METASTASES else bool(pattern.codes_at(row["site"])[0]) for row in sited]
        sites = {
            pattern.codes_at(row["site"])[0]: row["text"]
            for row in rng.choices(sited, weights, k=rng.choice((2, 3, 4)))
        }
        filling = ("{}" if slot is sited else rng.choice(slot)["text"] for slot in pattern.slots)
        text, tail = pattern.template.format(*filling).split("{}")
        spans, start = [], 0
        for number, (code, site) in enumerate(sites.items(), 1):
            text += site + tail * (number == len(sites))
            spans.append((code, start, len(text)))
            if number < len(sites):
                text += (
                    f" {pattern.conjunction} "
                    if number == len(sites) - 1 and rng.random() < 0.8
                    else rng.choice((", ", ", ", " "))
                )
                start = len(text)
        if len(sites) > 1:
            yield Line(text, tuple(sites), lang=lang, spans=tuple(spans))


class _Pattern(NamedTuple):
    template: str
    slots: list[list[dict[str, str]]]
    codes: list[str]
    conjunction: str

    def codes_at(self, site: str) -> tuple[str, ...]:
        """With an empty code for a family that the site lacks."""
        families = _sites().get(site, {})
        return tuple(dict.fromkeys(families.get(code, code) for code in self.codes))


@cache
def _sites() -> dict[str, dict[str, str]]:
    return {row.pop("site"): row for row in read_table("sites")}


def _patterns(lang: str) -> Iterator[_Pattern]:
    for folder in FOLDERS[lang]:
        slots = defaultdict(list)
        for row in read_table(f"{folder}/slots"):
            slots[row["slot"]].append(row)
        for row in read_table(f"{folder}/patterns"):
            filled = [slots[name] for name in _SLOT.findall(row["pattern"])]
            yield _Pattern(_SLOT.sub("{}", row["pattern"]), filled, row["codes"].split(), _AND[folder])

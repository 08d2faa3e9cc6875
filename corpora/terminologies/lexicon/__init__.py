"""Our own model-written, model-labelled wordings. docs/lexicon.md describes the tables."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora.records import Line
from icdseq.corpora.terminologies.open_sets import Labelled, read_labelled

FOLDERS = {"en": ("en",), "es": ("es",), "fr": ("fr",), "hu": ("hu", "la"), "it": ("it",)}
"""The folders that each language reads."""
OLD_EVENTS = {"I21": "I252", "I60": "I690", "I61": "I691", "I63": "I693", "I64": "I694"}
"""The categories that take another code when the text puts them in the past."""
_SLOT = re.compile(r"{(\w+)}")


class Phrases(NamedTuple):
    """The words around terms, with `{}` where a term goes."""

    connective: tuple[str, ...] = ()
    qualifier: tuple[str, ...] = ()
    duration: tuple[str, ...] = ()
    negation: tuple[str, ...] = ()
    no_diagnosis: tuple[str, ...] = ()
    history: tuple[str, ...] = ()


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


def tuning_lines(lang: str) -> list[Labelled]:
    """Whole lines that are never learnt, for a language that has few real ones or none."""
    path = Path(__file__).parent / lang / "tuning.tsv"
    return read_labelled(path, lang) if path.exists() else []


def negations() -> list[str]:
    """The words, of all languages, that negate a term near them."""
    return [row["word"] for row in read_table("negations")]


def pattern_wordings(lang: str) -> Iterator[Line]:
    """Every wording that the language's patterns give."""
    for folder in FOLDERS[lang]:
        rows = slots(folder)
        for pattern in read_table(f"{folder}/patterns"):
            template, families = _SLOT.sub("{}", pattern["pattern"]), pattern["codes"].split()
            for filling in product(*(rows[name] for name in _SLOT.findall(pattern["pattern"]))):
                codes = site_codes(families, next((slot["site"] for slot in filling if slot["site"]), ""))
                if all(codes):
                    yield Line(template.format(*(slot["text"] for slot in filling)), codes, lang=lang)


def site_codes(families: Sequence[str], site: str) -> tuple[str, ...]:
    """Each family's code at the site, which is empty if the site lacks it. A plain code stands for itself."""
    codes = _sites().get(site, {})
    return tuple(dict.fromkeys(codes.get(family, family) for family in families))


def slots(folder: str) -> dict[str, list[dict[str, str]]]:
    rows = defaultdict(list)
    for row in read_table(f"{folder}/slots"):
        rows[row["slot"]].append(row)
    return dict(rows)


@cache
def _sites() -> dict[str, dict[str, str]]:
    return {row.pop("site"): row for row in read_table("sites")}

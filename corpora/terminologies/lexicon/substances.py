"""Drugs and poisons by name."""

import re
from collections.abc import Iterator
from functools import cache

from icdseq.corpora.icd import Codes
from icdseq.corpora.terminologies import lexicon

# How each language spells an international name.
_LATIN = {"ph": "f", "th": "t", "y": "i", "chl": "cl", "chr": "cr", r"ine?\b": "ina"}
_SPELLINGS = {
    "en": {},
    "es": _LATIN | {r"one\b": "ona", r"ide\b": "ida", r"ate\b": "ato", r"ene\b": "eno"},
    "fr": {r"in\b": "ine"},
    "hu": {"ph": "f", "th": "t", "y": "i", "qu": "kv", "ch?(?=[aoulr])": "k", r"e\b": ""},
    "it": _LATIN | {r"\bh": "", r"ol\b": "olo", r"ate\b": "ato", r"(?<=[aeiou])x": "ss"},
}
_DISORDERS = {
    "F10": Codes("T510 T519"),
    "F11": Codes("T400-T404 T406"),
    "F12": Codes("T407"),
    "F13": Codes("T423-T424"),
    "F14": Codes("T405"),
    "F15": Codes("T436"),
    "F16": Codes("T408-T409"),
}
_STATES = {"abuse": "1", "dependence": "2", "use": "9"}
_PRESCRIBED = Codes("T36 T39 T402 T421 T424 T426 T430-T435 T44 T46")  # Other treatments have codes of their own.


def substances(lang: str) -> Iterator[tuple[str, str, int]]:
    """Each name that the language's doctors use, with its poisoning code and its weight."""
    for row in lexicon.read_table("substances"):
        if row["lang"] in {"", lang}:
            yield row["text"], row["code"], int(row["weight"])
        if not row["lang"] and row["text"].islower():
            name = row["text"]
            for international, own in _SPELLINGS[lang].items():
                name = re.sub(international, own, name)
            yield name, row["code"], int(row["weight"])


@cache
def substance_slots(lang: str) -> dict[str, list[dict[str, str]]]:
    """The slots `substance` and `medicine`, with as many rows for a name as its weight."""
    rows = [{"text": name, "site": code} for name, code, weight in substances(lang) for _ in range(weight)]
    return {"substance": rows, "medicine": [row for row in rows if row["site"] in _PRESCRIBED]}


def use_code(poisoning: str, state: str) -> str:
    """The code for the use of, abuse of or dependence on a substance; empty if it has none of its own."""
    return next((category + _STATES[state] for category, codes in _DISORDERS.items() if poisoning in codes), "")

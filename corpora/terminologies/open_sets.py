"""The open data that the bundled model learns from and is measured on. docs/model-card.md gives the sources."""

import csv
import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Line
from icdseq.corpora.text import plain

ORPHANET_LANGUAGES = ("en", "es", "fr", "it")


class Labelled(NamedTuple):
    line: Line
    allowed: str
    """A slot for each condition, such as "T404 X42|X44 T509?": `|` gives a choice, and `?` marks an optional slot."""

    def allows(self, codes: Sequence[str]) -> bool:
        """Whether every code fits a slot and every required slot is filled, on four characters."""
        given = {code[:4] for code in codes}
        slots = {slot: given.intersection(slot.rstrip("?").split("|")) for slot in self.allowed.split()}
        return given == set().union(*slots.values()) and all(fit or slot[-1] == "?" for slot, fit in slots.items())

    def choose(self, *preferences: Sequence[str]) -> tuple[str, ...]:
        """For each slot, the codes that fit it from the first of `preferences` that has any."""
        chosen: list[str] = []
        for slot in self.allowed.split():
            fitting = ([code for code in codes if code[:4] in slot.rstrip("?").split("|")] for codes in preferences)
            chosen += next(filter(None, fitting), [])
        return tuple(dict.fromkeys(chosen))


def read_labelled(path: Path, lang: str) -> list[Labelled]:
    """A table of `text`, `codes` and perhaps `allowed`."""
    if not path.is_file():
        raise IcdseqError(f"{path} is missing; docs/model-card.md lists the files of the data folder")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return [
            Labelled(Line(row["text"], tuple(row["codes"].split()), lang=lang), row.get("allowed", row["codes"]))
            for row in csv.DictReader(file, delimiter="\t")
        ]


def terminology(data: Path, name: str) -> list[Line]:
    """The wordings of a file in terms/, whose name starts with its language."""
    return [each.line for each in read_labelled(data / "terms" / name, name[:2])]


def orphanet(data: Path, lang: str) -> list[Line]:
    return terminology(data, f"{lang}-orphanet.tsv.gz")


def is_kept_out(line: Line) -> bool:
    """A tenth of all wordings, the same in every language and terminology, is never learnt."""
    return zlib.crc32(plain(line.text).encode()) % 10 == 0

"""What a heading says: the roles that it may name, and the line of the certificate that it may stand for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from icdseq.corpora.formats.tables.columns.words import MARKS, meaning, words_of
from icdseq.corpora.records import PART_II
from icdseq.corpora.text import plain

OWN, PLAIN, LOOSE = 0, 1, 10
"""Ranks, the lower the surer: a role's own name, a heading of known words only, and one with other words too."""
STAGES = ("immediate", "intermediate", "originating")
UNITS = ("years", "months", "weeks", "days", "hours", "minutes")
_CAUSE_WORDS = "cause text condition state wording line part immediate intermediate originating contributing other"
_LONGEST = 400
_LETTERS = tuple("abcde")


class _Role(NamedTuple):
    own: str = ""
    """Its names in icdseq and in the exchange formats."""
    needs: tuple[str, ...] = ()
    """The meanings that its heading must have, in order of preference."""
    allows: str = ""
    is_loose: bool = False
    """Whether other words may stand beside those, because the values will show a wrong guess."""


ROLES = {
    "text": _Role("text rawtext textline diagnosistext"),
    "codes": _Role("codes icd10 codeline icd1", ("icd", "code"), "icd code cause condition"),
    "line": _Role("line lineid linenb", ("line",), "number id certificate"),
    "part": _Role("", ("part",), "number certificate"),
    "certificate": _Role("certificate docid certificatekey", ("certificate", "id", "number"), "id number"),
    "year": _Role("year yearcoded", ("year",)),
    "sex": _Role("sex gender", ("sex",), "code", True),
    "interval_unit": _Role("inttype", ("interval unit",)),
    "age_unit": _Role("", ("age unit", "unit"), "", True),
    "age": _Role("age", ("age", "years"), f"year {' '.join(UNITS)}", True),
    "birth_date": _Role("", ("birth date", "birth"), "", True),
    "death_date": _Role("", ("death date", "death"), "", True),
    "lang": _Role("lang", ("lang",), "code text certificate"),
    "spans": _Role("spans"),
    "underlying": _Role("underlying primcausecode uccode", ("originating",), "cause code icd"),
    "manner": _Role("manner mannerofdeath", ("manner", "circumstances", "unit death"), "", True),
    "pregnancy": _Role("pregnancy", ("pregnancy",), "", True),
    "injury": _Role("injury", ("how injury", "wording injury", "circumstances"), "injury wording", True),
    "interval": _Role("interval intervalline intervaltext intvalue", ("interval",), "text"),
}


class Heading(NamedTuple):
    name: str = ""
    """Without case, accents, spaces and punctuation."""
    meanings: frozenset[str] = frozenset()
    """Those of its words, apart from an explanation in brackets."""
    has_other_words: bool = True
    line: int | None = None
    """From a label such as `Ia`, `(b)` or `Part II`."""
    stage: str = ""
    """One of STAGES, or `contributing` for Part II."""
    number: int | None = None
    """As in `Cause 2`."""
    unit: str = ""
    """As in `Age (days)`."""

    def rank(self, role: str) -> int | None:
        """How surely it names a role other than a line's; None if it does not."""
        own, needs, allows, is_loose = ROLES[role]
        if self.name in own.split():
            return OWN
        if role == "text":
            return self.cause_rank
        for rank, needed in enumerate(map(str.split, needs), PLAIN):
            if self.meanings.issuperset(needed) and "relative" not in self.meanings:
                others = self.meanings.difference(needed, allows.split(), ["death"])
                if not (others or self.has_other_words or self.line or self.number):
                    return rank
                return rank + LOOSE if is_loose and rank == PLAIN else None
        return None

    @property
    def cause_rank(self) -> int | None:
        """How surely it stands over causes of death in words."""
        meanings = self.meanings - {"death", "certificate"}
        if meanings & {"interval", "code", "icd", "date", "birth", "manner", "relative", "sex", "age"}:
            return None
        is_plain = not self.has_other_words and meanings.issubset(_CAUSE_WORDS.split())
        is_named = meanings & {"cause", "text", "contributing"} or (self.stage and meanings & {"condition", "state"})
        if self.line or (self.stage in STAGES and (is_plain or is_named)) or (self.stage and is_named):
            return PLAIN if is_plain else LOOSE
        if is_named:
            return (PLAIN if "text" in meanings or "death" in self.meanings else PLAIN + 1) + LOOSE * (not is_plain)
        is_vague = meanings & {"condition", "wording"} or ("line" in meanings and self.number)
        return PLAIN + 2 if is_vague and is_plain else None


@lru_cache(maxsize=1 << 12)
def read_heading(cell: str, has_line_id: bool = False) -> Heading:
    """`has_line_id` says that "Id" is line d here, and no identifier."""
    if len(cell) > _LONGEST:
        return Heading()
    words = [part for word in words_of(cell) for part in (("i", "d") if word == "id" and has_line_id else (word,))]
    text = re.sub(r"\b(icd|cim|bno|cie|cid) (?:- )?10\b", r"\1", " ".join(words))
    # Short brackets may hold a label, and longer ones explain.
    labelled = re.sub(r"[(\[](?: [^\s)\]]+){4,}(?: [)\]]|$)", "", text).split()
    main = [word for word in (re.sub(r"(?<=.)[(\[][^)\]]*", "", text)).split() if word not in MARKS]
    everything = list(map(meaning, words))
    stages = ["contributing" if each == "other" else each for each in everything]
    stage = next((each for each in stages if each in (*STAGES, "contributing")), "")
    line, number = _label(labelled)
    meanings = set(map(meaning, main)) - {"", "filler"}
    has_other_words = any(not meaning(word) and not (word.isdecimal() and len(word) < 3) for word in main)
    if "part" in meanings and not line and (number == 1 or "i" in labelled):  # Part I
        numbers = [int(word) for word in labelled if word.isdecimal() and len(word) < 3]
        meanings, number = meanings | {"cause"}, next(iter(numbers["i" not in labelled :]), None)
    elif line and has_other_words and not (meanings.intersection(_CAUSE_WORDS.split()) or _label(labelled[:2])[0]):
        line = None  # as in "Type II diabetes"
    unit = next((each for each in everything if each in UNITS), "")
    return Heading(plain(cell), frozenset(meanings), has_other_words, line, stage, number, unit)


def _label(words: list[str]) -> tuple[int | None, int | None]:
    """The line that the first label names, or else the first number."""
    unmarked = [word for word in words if word not in MARKS]
    if unmarked == ["i"]:
        return 1, None
    place = 0
    for word, after in zip(words, [*words[1:], "."], strict=False):
        if word in MARKS:
            continue
        before, following = unmarked[place - 1] if place else "", "".join(unmarked[place + 1 : place + 2])
        place += 1
        if meaning(word) in ("contributing", "other") and "ii" not in words:
            break
        is_part = "part" in (meaning(before), meaning(following)) and before not in ("i", "1")
        if word == "ii" or (word == "2" and (is_part or following in _LETTERS)):
            return PART_II, None
        if word in _LETTERS and _is_letter_of_line(before, word, after):
            return _LETTERS.index(word) + 1, None
    return None, next((int(word) for word in words if word.isdecimal() and len(word) < 3), None)


def _is_letter_of_line(before: str, letter: str, after: str) -> bool:
    """These letters are words too, as in "debido a" and "a halál oka", and they start ICD codes."""
    if before in ("i", "1") or meaning(before) in ("line", "part"):
        return True
    if after.isdecimal() or (before and not meaning(before)) or (letter == "a" and meaning(before) == "intermediate"):
        return False
    return after in MARKS or letter in "bcd" or (meaning(before) == "cause" and meaning(after) in STAGES)


def read_headings(header: Sequence[str]) -> list[Heading]:
    """Each heading as it reads beside the others."""
    headings = list(map(read_heading, header))
    lines = {heading.line for heading in headings}
    has_line_a = any(heading.line == 1 and len(heading.name) > 1 for heading in headings)
    has_text = any(not each.line and each.rank("text") in range(LOOSE) for each in headings)
    bare = [each for each in headings if each.stage in STAGES and each.meanings == {each.stage} and not each.line]
    for at, heading in enumerate(headings):
        if 3 in lines and "id" in heading.meanings and _is_line_d(header, headings, at):
            headings[at] = read_heading(header[at], True)
        elif heading.number == 2 and has_line_a and heading.stage not in STAGES and "part" not in heading.meanings:
            headings[at] = heading._replace(line=PART_II, number=None)
        elif heading.name in ("linea", "texta") and 2 in lines and 1 not in lines:
            headings[at] = heading._replace(line=1)
        elif re.match("[12]a.", heading.name) and any(each.name == f"3{heading.name[1:]}" for each in headings):
            headings[at] = heading._replace(line=None, number=int(heading.name[0]))  # 1a, 2a and 3a causa
        elif heading in bare and not _is_stage(heading, bare, headings):
            headings[at] = heading._replace(stage="")
        elif len(heading.name) == 1 and heading.line and has_text:
            headings[at] = Heading(heading.name)
    return headings


def _is_stage(heading: Heading, bare: list[Heading], headings: list[Heading]) -> bool:
    """Whether a stage with no noun is a cause's. "Origin" and "Initials" are not, and "Antécédents" are a history."""
    if heading.stage != "intermediate":
        return len({each.stage for each in bare}) > 1
    has_causes = any(each.cause_rank for each in headings if each not in bare) or len(bare) > 1
    return has_causes and heading.name not in ("antecedents", "antecedentes", "antecedenti")


def _is_line_d(header: Sequence[str], headings: list[Heading], at: int) -> bool:
    """Whether an "Id" is line d: it follows line c, has a stage, or is spelt like line c and is not the first."""
    spelt = (re.sub("(?<=[iI])c", "d", cell).replace("IC", "ID").strip() for cell in header)
    is_alike = any(each.line == 3 and cell == header[at].strip() for cell, each in zip(spelt, headings, strict=True))
    return bool(headings[at].stage) or (at > 0 and (is_alike or headings[at - 1].line == 3))

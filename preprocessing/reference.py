"""The lexicon and the official titles as a dictionary, weighted by how often each code is on certificates."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from icdseq.corpora import icd
from icdseq.corpora.records import Line
from icdseq.corpora.terminologies import lexicon, official
from icdseq.corpora.terminologies.lexicon.lists import list_wordings
from icdseq.preprocessing.normalise import wording

_FREQUENCY_POWER = 0.3
_RARE_MAGNITUDE = 1.5
_MOST_FROM_PATTERNS = 60  # for each coding
_TITLE_WEIGHT = 0.6
_LISTS = 2500
_LIST_SHARE = 0.4  # of the weight of all other entries
_UNSPECIFIED = re.compile(
    r""",?\s*\b(?: (?:(?:organism|site|part|cause)\ )?unspecified | NOS | not\ elsewhere\ classified
    | sans\ (?:autre\ )?précision | SAI | NCA | non\ (?:précisé|classé)e?s?(?:\ ailleurs)?
    | (?:parte\ )?no\ especificad[oa]s? | sin\ otra\ especificación | no\ clasificad[oa]s?\ en\ otra\ parte
    | non\ specificat[aeio] | nicht\ näher\ bezeichnet | não\ especificad[oa]s? )\s*$""",
    re.IGNORECASE | re.VERBOSE,
)
_ASIDE = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\])")


def reference_entries(lang: str, with_titles: bool, lists: int = _LISTS) -> list[tuple[Line, float]]:
    """Each wording once. The lexicon's reading stands before a pattern's, and a pattern's before a title's."""
    sources: list[tuple[Iterable[Line], float]] = []
    if lang in lexicon.FOLDERS:
        sources += [(lexicon.terms(lang), 1.0), (_sample(lexicon.pattern_wordings(lang)), 0.6)]
    if with_titles:
        titles = sorted(under_terminal_codes(official.titles(lang)), key=_prior, reverse=True)
        sources.append(([*titles, *_as_doctors_write(titles)], _TITLE_WEIGHT))
    taken: set[str] = set()
    entries = []
    for lines, weight in sources:
        groups = defaultdict(list)
        for line in lines:
            if (key := wording(line.text)) not in taken:
                taken.add(key)
                groups[line.codes].append(line)
        # A code's share grows with its frequency, and only slowly with its number of wordings.
        entries += [
            (line, weight * _prior(line) * _brevity(line) / len(group) ** 0.5)
            for group in groups.values()
            for line in group
        ]
    if with_titles and lang == "en":  # A code whose title reads as another code is told apart by its category.
        missing = sorted(icd.terminal_codes() - {code for line, _ in entries for code in line.codes or ()})
        entries += [(Line(f"{icd.title(code[:3])}: {icd.title(code)}", (code,), lang=lang), 1.0) for code in missing]
    if lang in lexicon.FOLDERS:
        weight = _LIST_SHARE * sum(weight for _, weight in entries) / lists
        entries += [(line, weight) for line in list_wordings(lang, lists, random.Random(0))]
    return entries


def _prior(line: Line) -> float:
    magnitude = min(lexicon.magnitudes().get(code, _RARE_MAGNITUDE) for code in line.codes or ())
    return float(10 ** (magnitude * _FREQUENCY_POWER))


def _brevity(line: Line) -> float:
    """Doctors write a code's short wordings far more often than its long ones."""
    return float(max(1.0, 20 / max(len(line.text), 8)))


def _sample(lines: Iterable[Line]) -> list[Line]:
    groups = defaultdict(list)
    for line in lines:
        groups[line.codes].append(line)
    rng = random.Random(0)
    size = {codes: min(len(group), int(_MOST_FROM_PATTERNS * _prior(group[0]) / 16)) for codes, group in groups.items()}
    return [line for codes, group in groups.items() for line in rng.sample(group, size[codes])]


def under_terminal_codes(titles: Iterable[Line]) -> Iterator[Line]:
    """Titles under terminal WHO codes; a category's title goes to its .9, if that is the unspecified one."""
    terminal = icd.terminal_codes()
    for title in titles:
        (code,) = title.codes or ()
        if code in terminal:
            yield title
        elif (
            f"{code}9" in terminal
            and "unspecified" in icd.title(f"{code}9")
            and not icd.title(code).startswith("Other")
        ):
            yield title._replace(codes=(f"{code}9",))


def _as_doctors_write(titles: Iterable[Line]) -> Iterator[Line]:
    """Titles without their asides and without "unspecified"."""
    for title in titles:
        for text in _ASIDE.sub("", title.text), re.sub(r"[()]", "", title.text):
            if text := _UNSPECIFIED.sub("", text).strip():
                yield title._replace(text=text)

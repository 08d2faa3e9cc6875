"""Where a run goes wrong: by chapter, by how well the model knew a code, by confusion and in each code's total."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from icdseq.corpora import icd
from icdseq.corpora.records import CodedLine, Line
from icdseq.eval.counting import Counts, total
from icdseq.eval.pairing import Codes

COMMON = 10
"""A code is common from this many training lines."""


class Confusion(NamedTuple):
    """One of the two codes is empty where a code was only missed, or only added."""

    reference: str
    run: str
    lines: int
    texts: tuple[str, ...]
    """Its commonest texts."""


def by_chapter(codes: Mapping[str, Counts]) -> dict[str, Counts]:
    """The counts of full codes, summed by chapter, in the order of the classification."""
    # The U codes are the last chapter.
    return _summed(codes, sorted(codes, key=lambda code: (icd.chapter(code) == "XXII", code)), icd.chapter)


def by_frequency(codes: Mapping[str, Counts], code_counts: Mapping[str, int]) -> dict[str, Counts]:
    """The counts of codes that were unseen, rare and common in training."""

    def band(code: str) -> str:
        seen = code_counts.get(code, 0)
        return "common" if seen >= COMMON else "rare" if seen else "unseen"

    return dict.fromkeys(("unseen", "rare", "common"), Counts()) | _summed(codes, codes, band)


def miscounted(codes: Mapping[str, Counts], most: int) -> tuple[dict[str, Counts], dict[str, Counts]]:
    """The codes whose totals the run most overstates, and most understates. Errors that cancel do not show."""
    worst = sorted(codes.items(), key=lambda item: (-abs(item[1].run - item[1].reference), item[0]))
    over = [(code, counts) for code, counts in worst if counts.run > counts.reference]
    under = [(code, counts) for code, counts in worst if counts.run < counts.reference]
    return dict(over[:most]), dict(under[:most])


def confusions(pairs: Iterable[tuple[Line, CodedLine]], most: int) -> list[Confusion]:
    """The codes that most often stand in for one another within a line."""
    texts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for line, answer in pairs:
        if line.codes != answer.codes:
            for swap in _swaps(line.codes or (), answer.codes):
                texts[swap][line.text] += 1
    commonest = sorted(texts, key=lambda swap: (-texts[swap].total(), swap))[:most]
    return [
        Confusion(*swap, texts[swap].total(), tuple(text for text, _ in texts[swap].most_common(3)))
        for swap in commonest
    ]


def _swaps(reference: Codes, run: Codes) -> Iterator[tuple[str, str]]:
    """Match missed with false codes: those of one category first, then the rest in text order."""
    false = [code for code in dict.fromkeys(run) if code not in reference]
    unmatched = []
    for missed in (code for code in dict.fromkeys(reference) if code not in run):
        if sibling := next((code for code in false if icd.category(code) == icd.category(missed)), None):
            false.remove(sibling)
            yield missed, sibling
        else:
            unmatched.append(missed)
    yield from zip_longest(unmatched, false, fillvalue="")


def _summed(codes: Mapping[str, Counts], order: Iterable[str], group: Callable[[str], str]) -> dict[str, Counts]:
    groups: dict[str, list[Counts]] = defaultdict(list)
    for code in order:
        groups[group(code)].append(codes[code])
    return {name: total(counts) for name, counts in groups.items()}

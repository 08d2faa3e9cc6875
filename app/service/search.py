"""Find a code by its number, by its title, or by the words that doctors use."""

import csv
import re
from bisect import bisect_left
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from icdseq.corpora import icd
from icdseq.corpora.doubts import ReviewReason
from icdseq.corpora.records import language
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.normalise import wording, words

if TYPE_CHECKING:
    from icdseq.coder import Coder

_START_OF_CODE = re.compile(r"[A-Z]\d[\dA-Z]{0,5}")
_LIKELY = 0.5


class Match(NamedTuple):
    code: str
    wording: str
    """The doctors' wording that matched; empty if the number or the title did."""
    is_models: bool = False


class CodeSearch:
    def __init__(self, coder: Coder) -> None:
        self._coder, self._codes = coder, sorted(icd.terminal_codes().union(coder.codes))

    @cached_property
    def _titles(self) -> list[tuple[str, Match]]:
        return [(f" {wording(icd.title(code))} ", Match(code, "")) for code in self._codes]

    def find(self, query: str, lang: str | None, limit: int) -> list[Match]:
        found: dict[str, Match] = {}
        start = query.strip().upper().replace(".", "")
        # The model would find some diagnosis even in a mistyped number.
        is_number = _START_OF_CODE.fullmatch(start)
        likely, unlikely = (self._by_number(start, limit), []) if is_number else self._by_model(query, lang)
        # Words too, because "T4" is a hormone as well as the start of a code.
        for match in [*likely, *self._by_words(words(query), lang), *unlikely]:
            found.setdefault(match.code, match)
        return list(found.values())[:limit]

    def _by_number(self, start: str, limit: int) -> list[Match]:
        first = bisect_left(self._codes, start)
        codes = [code for code in self._codes[first : first + limit] if code.startswith(start)]
        # A category stands for its unspecified code. U07 has none: its codes are spare ones for emergencies.
        if len(start) == 3 and start != "U07" and f"{start}9" in icd.terminal_codes():
            codes.insert(0, f"{start}9")
        return [Match(code, "") for code in codes]

    def _by_model(self, query: str, lang: str | None) -> tuple[list[Match], list[Match]]:
        """The model's likely codes for the words, and its guesses. Half a word gets only guesses."""
        if not words(query):
            return [], []
        (answer,) = self._coder.code([query], lang)
        if any(doubt.reason == ReviewReason.UNKNOWN_WORDS for doubt in answer.doubts):
            return [], []
        matches = [Match(code, "", is_models=True) for code in answer.codes]
        return (matches, []) if answer.confidence >= _LIKELY else ([], matches)

    def _by_words(self, asked: list[str], lang: str | None) -> list[Match]:
        """Each word asked for starts a word of the entry. Whole words come first, then common codes and short texts."""
        if not asked:
            return []
        spoken = language(lang)
        languages = [spoken] if spoken in lexicon.FOLDERS else list(lexicon.FOLDERS)
        entries = self._titles + [entry for each in languages for entry in _terms(each)]
        for start in {f" {word}" for word in asked}:
            entries = [entry for entry in entries if start in entry[0]]
        wholes, magnitudes = [f" {word} " for word in asked], lexicon.magnitudes()

        def rank(entry: tuple[str, Match]) -> tuple[int, ...]:
            text, match = entry
            spare_words = max(text.count(" ") - 1 - len(asked), 0)
            parts = sum(whole not in text for whole in wholes)
            return bool(spare_words or parts), 2 * (spare_words + parts) - magnitudes.get(match.code, 0), len(text)

        return [match for _, match in sorted(entries, key=rank)]


def local_titles(lang: str | None) -> dict[str, str]:
    """Model-written titles of the common codes; none for English, which has WHO's."""
    with Path(__file__).with_name("titles.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["code"]: row[lang] for row in rows if lang in row and lang != "code"}


@cache
def _terms(lang: str) -> list[tuple[str, Match]]:
    titles = [(f" {wording(title)} ", Match(code, "")) for code, title in local_titles(lang).items()]
    terms = lexicon.terms(lang)
    return titles + [(f" {wording(term.text)} ", Match(code, term.text)) for term in terms for code in term.codes or ()]

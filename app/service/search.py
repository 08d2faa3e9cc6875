"""Find a code by its number, by WHO's title, or by the words that doctors use."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from icdseq.corpora import icd
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.normalise import wording, words

_START_OF_CODE = re.compile(r"[A-Z]\d[\dA-Z]{0,5}")


class Match(NamedTuple):
    code: str
    wording: str
    """The doctors' wording that matched; empty if the number or the title did."""


class CodeSearch:
    def __init__(self, model_codes: Iterable[str]) -> None:
        self._codes = sorted(icd.terminal_codes().union(model_codes))

    @cached_property
    def _titles(self) -> list[tuple[str, Match]]:
        return [(f" {wording(icd.title(code))} ", Match(code, "")) for code in self._codes]

    def find(self, query: str, lang: str | None, limit: int) -> list[Match]:
        found: dict[str, Match] = {}
        # Both, because "B12" is a vitamin as well as a category.
        for match in [*self._by_number(query, limit), *self._by_words(words(query), lang)]:
            found.setdefault(match.code, match)
        return list(found.values())[:limit]

    def _by_number(self, query: str, limit: int) -> list[Match]:
        start = query.strip().upper().replace(".", "")
        if not _START_OF_CODE.fullmatch(start):
            return []
        first = bisect_left(self._codes, start)
        return [Match(code, "") for code in self._codes[first : first + limit] if code.startswith(start)]

    def _by_words(self, asked: list[str], lang: str | None) -> list[Match]:
        """Each word asked for starts a word of the entry. Whole words come first, then common codes and short texts."""
        if not asked:
            return []
        spoken = (lang or "").lower().partition("-")[0]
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


@cache
def _terms(lang: str) -> list[tuple[str, Match]]:
    terms = lexicon.terms(lang)
    return [(f" {wording(term.text)} ", Match(code, term.text)) for term in terms for code in term.codes or ()]

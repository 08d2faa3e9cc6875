"""The editions of ICD-10: which codes exist, how NCHS writes them, and which may be an underlying cause."""

from enum import StrEnum
from functools import cache, lru_cache

from icdseq.mortality.ranges import code_table, first_row, group, read_table

CACHED_CODES = 1 << 15
"""More than any edition has, yet a limit on what a stream of invented codes can take."""


class Practice(StrEnum):
    """Whose edition of the codes and reading of the rules to follow."""

    WHO = "who"
    US = "us"


@lru_cache(maxsize=CACHED_CODES)
def in_edition(code: str, practice: Practice) -> str:
    """The code as the practice writes it. WHO's practice changes none, and neither changes an unknown code."""
    if practice == Practice.WHO or not is_known(code):
        return code
    code = _ancestor(code)
    column, rows = code_table("nchs-edition")
    found = column.rows(code)
    replacement = rows[first_row(found)][1] if found else "same"
    return code if replacement == "same" else replacement


@lru_cache(maxsize=CACHED_CODES)
def is_valid_underlying(code: str, practice: Practice) -> bool:
    """Whether the code may be published as an underlying cause."""
    code = _ancestor(code)
    if code not in _terminal_codes() and code not in _other_editions():
        return False
    return code not in group("never-underlying") and code not in group(f"never-underlying-{practice}")


@lru_cache(maxsize=CACHED_CODES)
def is_known(code: str) -> bool:
    """Whether any edition has the code, or the WHO code that it subdivides."""
    code = _ancestor(code)
    return code in _terminal_codes() or code in _other_editions() or code in _subdivisions()


def known_codes() -> frozenset[str]:
    """The undivided codes of every edition."""
    return _terminal_codes().union(_other_editions())


@lru_cache(maxsize=CACHED_CODES)
def in_2019(code: str) -> str:
    """The nearest terminal code of WHO's 2019 edition, in which the tables are written: I489 for I48, W19 for W199."""
    code = _ancestor(code)
    if code in _other_editions():
        return _other_editions()[code]
    # The last subdivision of a category is nearly always its "unspecified".
    return code + _subdivisions()[code][-1] if _subdivisions().get(code) else code


def _ancestor(code: str) -> str:
    """The code without a national or place-of-occurrence digit."""
    for length in range(min(len(code), 5), 2, -1):
        if code[:length] in _terminal_codes():
            return code[:length]
        # K85 is a whole code of an older edition, but that does not make K857 one.
        if code[:length] in _other_editions() and (length > 3 or code[3:] in ("", "X") or "W" < code < "Y35"):
            return code[:length]
    return code


@cache
def _subdivisions() -> dict[str, list[str]]:
    """WHO's categories of 2019. The table spares selection the half second that parsing the classification takes."""
    return {
        category: endings.split() for endings, categories in read_table("categories") for category in categories.split()
    }


@cache
def _terminal_codes() -> frozenset[str]:
    return frozenset(category + ending for category, endings in _subdivisions().items() for ending in endings or [""])


@cache
def _other_editions() -> dict[str, str]:
    return {code: nearest or code for codes, nearest, _ in read_table("other-editions") for code in codes.split()}

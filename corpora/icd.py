"""ICD-10 codes: how they are written, and where they stand in WHO's 2019 edition."""

import re
from bisect import bisect_right
from functools import cache, lru_cache
from itertools import accumulate

from icdseq.corpora.errors import IcdseqError

_CODE = re.compile(r"[A-Z][0-9][0-9A-Z]\.?[0-9A-Z]{0,4}")
_FILLER = re.compile(r"(?<=^[A-Z][0-9]{2})\.?[X-]$")  # I10X and I10.- have no fourth character.


@lru_cache(maxsize=1 << 16)
def parse_code(written: str) -> str:
    """The dotless upper-case form of a WHO or national code, without its dagger, asterisk or filler."""
    code = _FILLER.sub("", written.strip().upper().strip("†*+"))
    if not _CODE.fullmatch(code):
        # The value is left out: in a shifted row it is certificate text.
        raise IcdseqError("malformed ICD-10 code; write codes like I219 or I21.9")
    return code.replace(".", "")


def parse_codes(written: str) -> tuple[str, ...]:
    """The codes in a cell, separated by spaces, commas, semicolons or, as in Brazil, asterisks."""
    return tuple(map(parse_code, written.replace(",", " ").replace(";", " ").replace("*", " ").split()))


class Codes:
    """Codes given as ranges, such as "A00-B99 I21 K700-K703". A range holds the subdivisions of both its ends."""

    def __init__(self, ranges: str) -> None:
        pairs = sorted((each.partition("-")[0], f"{each.rpartition('-')[2]}~") for each in ranges.split())
        self._lows = [low for low, _ in pairs]
        self._highs = list(accumulate((high for _, high in pairs), max))

    def __contains__(self, code: str) -> bool:
        place = bisect_right(self._lows, code)
        return place > 0 and code < self._highs[place - 1]


def dotted(code: str) -> str:
    return f"{code[:3]}.{code[3:]}" if len(code) > 3 else code


def category(code: str) -> str:
    return code[:3]


def block(code: str) -> str:
    """The narrowest WHO block, such as I20-I25. A category that WHO lacks joins the one before it."""
    return _place(code[:3])[0]


def chapter(code: str) -> str:
    """The chapter's Roman numeral."""
    return _place(code[:3])[1]


def is_external_cause(code: str) -> bool:
    return "V01" <= code[:3] <= "Y98"


def title(code: str) -> str:
    """WHO's English title of a code, block or chapter. A national code gets its nearest ancestor's."""
    import simple_icd_10 as who

    for length in range(len(code), 2, -1) if len(code) > 3 else [len(code)]:
        if who.is_valid_item(code[:length]):
            return str(who.get_description(code[:length]))
    return ""


@cache
def who_codes() -> tuple[str, ...]:
    """Every category and subcategory, sorted."""
    import simple_icd_10 as who  # It parses the whole classification, so it is loaded only when needed.

    return tuple(sorted(code for code in who.get_all_codes(False) if who.is_category_or_subcategory(code)))


@cache
def terminal_codes() -> frozenset[str]:
    """The WHO codes that have no subdivision."""
    codes = who_codes()
    return frozenset(code for code, after in zip(codes, (*codes[1:], ""), strict=True) if not after.startswith(code))


@cache
def _place(category: str) -> tuple[str, str]:
    import simple_icd_10 as who

    codes = who_codes()
    nearest = codes[max(bisect_right(codes, category) - 1, 0)][:3]
    ancestors = who.get_ancestors(nearest)
    return ancestors[0], ancestors[-1]

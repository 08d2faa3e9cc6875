"""Dates of birth and death, which give the age."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

from icdseq.corpora.formats.tables.cells import normalised
from icdseq.corpora.records import language
from icdseq.corpora.text import plain

ORDERS = ("day first", "month first")
_MONTHS = "jan|gen|ene fe[bv] mar a[pvb]r ma[yigj] jun|juin|giu jul|juil|lug au|aou|ago s[ez] o[ckt]t nov d[ei]c"
_SPREADSHEET_EPOCH = date(1899, 12, 30)


@lru_cache(maxsize=1 << 16)
def read_date(cell: str, order: str) -> date | None:
    """A date whose year has four digits. `order` decides 01/02/1950 and no other form."""
    cell = re.sub(r"[T ]\d\d?:\d\d.*", "", normalised(cell)[:60])
    if re.fullmatch(r"\d{4,5}(\.\d+)?", cell) and not 1850 < float(cell) < 2150:  # A date that lost its format.
        return _SPREADSHEET_EPOCH + timedelta(int(float(cell)))
    if re.fullmatch(r"\d{8}", cell):
        is_iso = 1850 < int(cell[:4]) < 2150 and int(cell[4:6]) <= 12
        cell = f"{cell[:4]} {cell[4:6]} {cell[6:]}" if is_iso else f"{cell[:2]} {cell[2:4]} {cell[4:]}"
    numbers = re.findall(r"\d+", cell)
    years, rest = [n for n in numbers if len(n) == 4], [int(n) for n in numbers if len(n) < 3]
    words = map(plain, re.findall(r"[^\W\d_]{3,}", cell))
    months = [n for word in words for n, names in enumerate(_MONTHS.split(), 1) if re.match(names, word)]
    if len(years) != 1 or len(months + rest) != 2:
        return None
    month, day = months + rest if months or numbers[0] == years[0] or order == "month first" else rest[::-1]
    with suppress(ValueError):
        return date(int(years[0]), month, day)
    return None


def date_orders(cells: Collection[str], lang: str | None) -> tuple[str, ...]:
    """The orders in which most of the dates make sense. If both do, only English may have the month first."""
    counts = {order: sum(read_date(cell, order) is not None for cell in cells) for order in ORDERS}
    orders = tuple(order for order in ORDERS if counts[order] == max(counts.values()))
    return orders if language(lang) in (None, "en") else orders[:1]


def years_between(birth: str, death: str, orders: Collection[str]) -> float | None:
    """None if the order matters: it does for an infant, whose codes depend on days."""
    pairs = [(read_date(birth, order), read_date(death, order)) for order in orders]
    ages = sorted((died - born).days / 365.25 for born, died in pairs if born and died and born <= died)
    if not ages or ages[-1] > 130 or (ages[0] < 1 and ages[0] != ages[-1]):
        return None
    return ages[0] if ages[0] < 1 else round(ages[0], 2)

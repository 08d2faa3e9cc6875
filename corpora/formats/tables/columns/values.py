"""Whether a column's values bear out what its heading suggests."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.tables import cells, dates
from icdseq.corpora.text import plain

_WORD = re.compile(r"[^\W\d_]{2}")
_YES_OR_NO = {"yes", "no", "oui", "non", "si", "igen", "nem", "true", "false", "vrai", "faux"}
_READERS: dict[str, Callable[[str], object]] = {
    "codes": lambda cell: cells.read_codes(cell) or None,
    "underlying": lambda cell: cells.read_codes(cell) or None,
    "part": lambda cell: cells.read_line_number(cell, True),
    "sex": lambda cell: cells.read_sex(cell) or cells.read_sex(cell, seen=frozenset("nd"), lang="hu"),
    "age": cells.read_age,
    "age_unit": lambda cell: cells.age_in_years(1, plain(cell)),
    "birth_date": lambda cell: any(dates.read_date(cell, order) for order in dates.ORDERS) or None,
    "manner": cells.read_manner,
    "pregnancy": cells.read_pregnancy,
}
_READERS["death_date"] = _READERS["birth_date"]


def fits(role: str, values: Collection[str]) -> bool:
    """Whether at least half of the distinct values make sense in the role. None at all fit any role."""
    if role not in _READERS:
        return True
    known = [value for value in values if not cells.is_unknown(value) or _reads(role, value)]
    return 2 * sum(_reads(role, value) for value in known) >= len(known)


def _reads(role: str, value: str) -> bool:
    with suppress(IcdseqError):
        return _READERS[role](value) is not None
    return False


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def words_among(values: Collection[str]) -> list[str]:
    """The values that could be diagnoses, as numbers, codes and answers to a question cannot."""
    wordy = (value for value in values if has_words(value) and plain(value) not in _YES_OR_NO)
    return [value for value in wordy if not (_reads("codes", value) or _reads("birth_date", value))]


def are_codes(values: Collection[str]) -> bool:
    return bool(values) and all(_reads("codes", value) for value in values)


def are_text(values: Collection[str]) -> bool:
    return 3 * len(words_among(values)) >= len(values) and not evident_role(values)


def evident_role(values: Collection[str]) -> str:
    """`sex` or `manner`, if the values can be nothing else."""
    known = [value for value in values if not cells.is_unknown(value)]
    if len(known) > 12 or not all(plain(value).isalpha() for value in known):
        return ""
    sexes, is_spelt = set(map(cells.read_sex, known)), any(len(value) > 3 for value in known)
    if known and None not in sexes and (is_spelt or (len(sexes) == 2 and "f" in map(plain, known))):
        return "sex"
    is_natural = any("natur" in plain(value) or "termeszetes" in plain(value) for value in known)
    return "manner" if is_natural and all(_reads("manner", value) for value in known) else ""

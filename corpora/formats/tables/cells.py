"""The values in a table's cells."""

import json
import re
import unicodedata
from datetime import date, datetime, time
from functools import lru_cache

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import MAX_TEXT
from icdseq.corpora.icd import parse_code, parse_codes
from icdseq.corpora.records import FEMALE, MALE, PART_II, Manner, Pregnancy
from icdseq.corpora.text import plain

MISSING = frozenset({"NULL", "null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "\\N"})
"""What databases and statistics packages write for no value. In a text column these are text."""

_MALE = "1 m h male man masculin homme maschio maschile uomo ferfi masculino hombre varon homem mannlich"
_FEMALE = "2 f w female woman feminin femme femmina femminile donna no femenino feminino mujer mulher weiblich"
_SEXES = dict.fromkeys(_MALE.split(), MALE) | dict.fromkeys(_FEMALE.split(), FEMALE)
# F is férfi (man) in Hungarian. In Spanish, M is as often mujer as masculino.
_HUNGARIAN: dict[str, int | None] = {"f": MALE, "n": FEMALE}
_SEXES_UNDER: dict[str, dict[str, int | None]] = {"nem": _HUNGARIAN, "neme": _HUNGARIAN, "sexo": {"m": None}}
# Patterns of plain words, then what they mean. The initials are IJE's.
_UNKNOWN = (
    "|[09pu]|unknown|notstated|pending.*|notapplicable|inconnue?|ignot[ao]|sconosciut[ao]|ismeretlen|desconocid[ao]"
)
_MANNERS = {
    "n|(morte?|muerte|caus[ae])?natur.*|disease|maladie|malattia|enfermedad|termeszetes.*": Manner.NATURAL,
    "a|(morte?|muerte)?accident.*|incidente|infortunio|baleset.*": Manner.ACCIDENT,
    "s|suicid.*|(intentional)?selfharm|ongyilkos.*": Manner.SUICIDE,
    "h|h?omicid.*|assault|meurtre|emberoles|gyilkossag": Manner.HOMICIDE,
    "c|(intention)?[ui]ndetermin.*|couldnotbedetermined|nondeterminat[ao]|meghatarozatlan": Manner.UNDETERMINED,
    "other|autre|altr[ao]|otr[ao]|egyeb": Manner.OTHER,
    _UNKNOWN: None,
}
_PREGNANCIES = {
    "no|n|non|nem|false|notpregnant": Pregnancy.NO,
    "yes|y|oui|si|igen|true|pregnant": Pregnancy.YES,
    "pastyear": Pregnancy.PAST_YEAR,
    _UNKNOWN: None,
}
US_PREGNANCIES = {"1": Pregnancy.NO, "2": Pregnancy.YES, "3": Pregnancy.YES, "4": Pregnancy.PAST_YEAR}
_UNITS_IN_A_YEAR = {
    "|a|y|yrs?|years?|ans?|annees?|ann[oi]|anos?|ev|eves|jahre?": 1.0,
    "mo|months?|mois|mes|mes[ei]|meses|honap|honapos|monate?": 12.0,
    "wk|weeks?|semaines?|settiman[ae]|semanas?|het|hetes|wochen?": 52.18,
    "d|days?|jours?|giorn[oi]|dias?|nap|napos|tage?": 365.25,
    "h|hours?|heures?|or[ae]|horas?|oras|stunden?": 8766.0,
    "min|minutes?|minut[oi]|minutos|perc|perces|minuten": 525960.0,
}
_OLDEST = 130
_LINE_WORD = "(?:causes?|causa|line|ligne|riga|linea|sor|zeile|part|partie|parte|resz|teil|text|texte|testo|cod|ok)"
_PART_I = re.compile(rf"{_LINE_WORD}*[i1]?{_LINE_WORD}*([a-e]){_LINE_WORD}*")
_PART_II = re.compile(rf"{_LINE_WORD}*(?:ii|(?:part|partie|parte|teil)2|2resz){_LINE_WORD}*")


def as_text(cell: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else str(cell)
    if isinstance(cell, datetime) and cell.time() == time() and cell.tzinfo is None:
        return cell.date().isoformat()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, list | tuple) and all(isinstance(item, str) for item in cell):
        return " ".join(cell)
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=as_text)
    return str(cell)


def normalised(cell: str) -> str:
    """A number or a key with full-width digits and marks made ordinary. Never for text, whose spans must hold."""
    return unicodedata.normalize("NFKC", cell).strip()


def read_text(cell: str) -> str:
    if len(cell) > MAX_TEXT:
        raise IcdseqError(f"the text is longer than the limit of {MAX_TEXT:,} characters")
    return cell


def read_optional(cell: str) -> str:
    return "" if cell in MISSING else cell.strip()


@lru_cache(maxsize=1 << 8)
def certificate_key(identifier: str, year: str) -> str:
    """One key for a certificate in every format. Offices start their numbers again each year."""
    identifier, year = normalised(identifier), read_year(year)
    if identifier.endswith(".0") and identifier[:-2].isdecimal():  # pandas writes 12 so in a column with a gap.
        identifier = identifier[:-2]
    return f"{year}-{identifier}" if identifier and year else identifier


@lru_cache(maxsize=1 << 8)
def read_year(cell: str) -> str:
    """A year without the decimals or the thousands mark that a spreadsheet gave it."""
    cell = normalised(cell)
    if found := re.fullmatch(r"([12])[ ,.']?([0-9]{3})(?:[.,]0+)?", cell):
        return found[1] + found[2]
    if re.fullmatch(r"[12][.,][0-9]+[eE]\+?0?3", cell):
        return as_text(float(cell.replace(",", ".")))
    return "" if cell in MISSING else cell


@lru_cache(maxsize=1 << 14)
def read_codes(cell: str) -> tuple[str, ...] | None:
    return None if cell.strip() in MISSING else parse_codes(cell)


@lru_cache(maxsize=1 << 12)
def read_cause(cell: str) -> str:
    return parse_code(cell) if read_optional(cell) else ""


def read_manner(cell: str, numbered: dict[str, str]) -> Manner | None:
    """Each system numbers the manners in its own way, so `numbered` gives the words for its numbers."""
    return _meaning(numbered.get(normalised(cell).removesuffix(".0"), cell), _MANNERS, "manner", ", ".join(Manner))


def read_pregnancy(cell: str) -> Pregnancy | None:
    return _meaning(cell, _PREGNANCIES, "pregnancy", ", ".join(Pregnancy))


def _meaning[T](cell: str, meanings: dict[str, T], role: str, usual: str) -> T:
    word = plain(read_optional(normalised(cell)).removesuffix(".0"))
    for pattern, meaning in meanings.items():
        if re.fullmatch(pattern, word):
            return meaning
    raise IcdseqError(f"the {role} is not one of {usual}; write it so, or do without it by --column {role}=")


def labelled_line(label: str) -> int | None:
    """The number of a line called `Ia`, `b`, `Part II` or the like."""
    label = plain(label)
    if found := _PART_I.fullmatch(label):
        return "abcde".index(found[1]) + 1
    return PART_II if _PART_II.fullmatch(label) else None


@lru_cache(maxsize=1 << 10)
def read_line_number(cell: str) -> int | None:
    cell = normalised(cell)
    if not cell or cell in MISSING:
        return None
    if found := re.fullmatch(r"(\d{1,15})(?:[.,]0+)?(?:[eE]\+?0+)?", cell):
        return int(found[1])
    if len(cell) < 40 and (number := labelled_line(cell)):
        return number
    raise IcdseqError("the line is not a number, a to e, or II; if that column is something else, give --column line=")


@lru_cache(maxsize=1 << 10)
def read_sex(cell: str, column: str = "") -> int | None:
    """`column` is the plain name of the cell's column, which tells the language of an initial."""
    value = plain(re.sub(r"[.,]0+$", "", normalised(cell)))
    return _SEXES_UNDER.get(column, {}).get(value, _SEXES.get(value))


@lru_cache(maxsize=1 << 12)
def read_age(cell: str) -> float | None:
    """Years, from `79`, `0,5`, `3 months` or the lower end of a band such as `70-74` or `85+`."""
    found = re.fullmatch(r"(\d{1,4}(?:[.,]\d+)?(?:[eE][-+]?\d+)?)(?:\s?[-–]\s?\d+)?(\D*)", normalised(cell))
    return age_in_years(float(found[1].replace(",", ".")), plain(found[2])) if found else None


def read_sim_age(cell: str) -> float | None:
    """In Brazil's SIM, the first of three digits is the unit, and 5 counts the years over 100."""
    found = re.fullmatch(r"([0-5])([0-9]{2})", normalised(cell).removesuffix(".0").zfill(3))
    if not found or found[0] == "000":
        return None
    unit = int(found[1])
    return age_in_years(int(found[2]) + 100 * (unit == 5), ("min", "h", "d", "mo", "y", "y")[unit])


def age_in_years(amount: float, unit: str) -> float | None:
    for names, in_a_year in _UNITS_IN_A_YEAR.items():
        if re.fullmatch(names, unit):
            return amount / in_a_year if 0 <= amount <= _OLDEST * in_a_year else None
    return None


def read_spans(cell: str, text: str) -> tuple[tuple[str, int, int], ...]:
    spans = []
    for written in () if cell in MISSING else cell.split():
        found = re.fullmatch(r"([^:]+):(\d{1,9})-(\d{1,9})", written)
        if not found or not int(found[2]) <= int(found[3]) <= len(text):
            raise IcdseqError("a span is malformed or runs past the text; write spans like I219:0-9")
        spans.append((parse_code(found[1]), int(found[2]), int(found[3])))
    return tuple(spans)

"""The values in a table's cells."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from functools import lru_cache

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import MAX_TEXT
from icdseq.corpora.icd import parse_code, parse_codes
from icdseq.corpora.records import FEMALE, MALE, PART_II, Manner, Pregnancy, language
from icdseq.corpora.text import plain

MISSING = frozenset({"NULL", "null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "\\N"})
"""What databases and statistics packages write for no value. In a text column these are text."""

_MALE = "1 m h male man masculin homme maschio maschile uomo ferfi masculino hombre varon homem mannlich"
_FEMALE = "2 f w female woman feminin femme femmina femminile donna no femenino feminino mujer mulher weiblich"
_SEXES = dict.fromkeys(_MALE.split(), MALE) | dict.fromkeys(_FEMALE.split(), FEMALE)
# Patterns of plain words, then what they mean. The initials are IJE's.
_UNKNOWN = (
    "|[089pu]|99+|n[sdrc]|unk|unknown.*|not(stated|known|applicable|specified)|pending.*|inconnue?|nonprecisee?"
    "|ignot[ao]|sconosciut[ao]|nonnot[ao]|ismeretlen|desconocid[ao]|ignorad[ao]"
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
    "no|n|non|nem|false|notpregnant(withinpastyear)?": Pregnancy.NO,
    "yes|y|oui|si|igen|true|enceinte|pregnant(attimeofdeath)?|.*pregnantwithin42days.*": Pregnancy.YES,
    "pastyear|.*pregnant43daysto.*": Pregnancy.PAST_YEAR,
    _UNKNOWN: None,
}
US_PREGNANCIES = {"1": Pregnancy.NO, "2": Pregnancy.YES, "3": Pregnancy.YES, "4": Pregnancy.PAST_YEAR}
_UNITS_IN_A_YEAR = {
    "|a|y|yrs?|years?|ans?|annees?|ann[oi]|anos?|ev|eves|jahre?": 1.0,
    "m|mo|mos|months?|mois|mes|mes[ei]|meses|honap|honapos|monate?": 12.0,
    "w|wks?|sem|weeks?|semaines?|settiman[ae]|semanas?|het|hetes|wochen?": 52.18,
    "d|j|g|gg|days?|jours?|giorn[oi]|dias?|nap|napos|tage?": 365.25,
    "h|hrs?|hours?|heures?|or[ae]|horas?|oras|stunden?": 8766.0,
    "mn|mins?|minutes?|minut[oi]|minutos|perc|perces|minuten": 525960.0,
}
_OLDEST = 130
_LINE_LABEL = re.compile(r"(ii|2)[a-e]?|ii[1-9]|[i1]?([a-e])|i([1-5])?")
_LINE_WORDS = re.compile(r"causes?|causa|linea?(?=..)|line|ligne|riga|sor|zeile|partie|parte|part|resz|teil")
_LANGUAGES = {
    "en": "eng english anglais angol inglese ingles",
    "fr": "f fra fre french francais francia francese frances",
    "hu": "h hun hungarian hongrois magyar ungherese hungaro",
    "it": "i ita italian italien olasz italiano",
    "es": "spa esp spanish espagnol spanyol spagnolo espanol castellano",
}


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


def explained(cell: str, legend: Mapping[str, str]) -> str:
    """A number as the word that it stands for."""
    return legend.get(normalised(cell).removesuffix(".0"), cell) if legend else cell


def is_unknown(cell: str) -> bool:
    """Whether a cell itself says that its value is not known."""
    return re.fullmatch(_UNKNOWN, _word(cell)) is not None


def _word(cell: str) -> str:
    return plain(re.sub(r"[.,]0+$", "", read_optional(normalised(cell))))


def read_language(cell: str) -> str:
    """A tag, also for a language's name."""
    return next((tag for tag, names in _LANGUAGES.items() if plain(cell) in names.split()), read_optional(cell).lower())


def read_manner(cell: str) -> Manner | None:
    return _meaning(cell, _MANNERS, "manner", ", ".join(Manner))


@lru_cache(maxsize=1 << 6)
def read_sim_pregnancy(pregnant: str, puerperal: str) -> Pregnancy | None:
    """SIM asks whether she was pregnant (1 or 2), and had been within 42 days, a year, or neither (1, 2 or 3)."""
    pregnant, puerperal = (normalised(cell).removesuffix(".0") for cell in (pregnant, puerperal))
    if "1" in (pregnant, puerperal):
        return Pregnancy.YES
    return Pregnancy.PAST_YEAR if puerperal == "2" else Pregnancy.NO if (pregnant, puerperal) == ("2", "3") else None


def read_pregnancy(cell: str) -> Pregnancy | None:
    return _meaning(cell, _PREGNANCIES, "pregnancy", ", ".join(Pregnancy))


def _meaning[T](cell: str, meanings: dict[str, T], role: str, usual: str) -> T:
    word = _word(cell)
    for pattern, meaning in meanings.items():
        if re.fullmatch(pattern, word):
            return meaning
    raise IcdseqError(f"the {role} is not one of {usual}; write it so, or do without it by --column {role}=")


@lru_cache(maxsize=1 << 10)
def read_line_number(cell: str, is_lettered: bool = False) -> int | None:
    """A number, or a label such as `Ia`, `b` or `Part II`. Where other lines have letters, 2 is Part II."""
    cell = normalised(cell)
    if not cell or cell in MISSING:
        return None
    if found := re.fullmatch(r"(\d{1,15})(?:[.,]0+)?(?:[eE]\+?0+)?", cell):
        return PART_II if is_lettered and int(found[1]) == 2 else int(found[1])
    label = _LINE_WORDS.sub("", plain(cell[:40]))
    if label.isdecimal() and label != plain(cell):
        return read_line_number(label, is_lettered or bool(re.search("part|resz|teil", plain(cell))))
    if found := _LINE_LABEL.fullmatch(label):
        return (
            PART_II
            if label[:2] == "ii" or found[1]
            else "abcde".index(found[2]) + 1
            if found[2]
            else int(found[3] or 1)
        )
    raise IcdseqError("the line is not a number, a to e, or II; if that column is something else, give --column line=")


def has_letters(lines: Iterable[str]) -> bool:
    return any(re.fullmatch(".*[i1][a-e]|[a-e]", plain(cell)) for cell in lines)


def sex_initials(cells: Iterable[str]) -> frozenset[str]:
    return frozenset(word for word in map(_word, cells) if len(word) == 1)


def is_zero_or_one(cells: Iterable[str]) -> bool:
    """Either may be male."""
    return sex_initials(cells) & set("012") == set("01")


@lru_cache(maxsize=1 << 10)
def read_sex(cell: str, column: str = "", seen: frozenset[str] = frozenset(), lang: str | None = None) -> int | None:
    """The `sex_initials` seen in the column decide what an initial means, and failing them its plain name."""
    meanings: dict[str, int | None] = {}
    is_hungarian = re.search("neme?$", column) or ("n" in seen and language(lang) in (None, "hu"))
    if is_hungarian and seen.isdisjoint("mh"):
        meanings = {"f": MALE, "n": FEMALE}  # férfi, nő
    elif "f" not in seen and not seen.isdisjoint("hv"):
        meanings = {"v": MALE, "m": FEMALE}  # varón or hombre, mujer
    elif "f" not in seen and "sexo" in column:
        meanings = {"m": None}  # masculino or mujer
    if "d" in seen and seen.isdisjoint("mf"):
        meanings = meanings | {"u": MALE, "d": FEMALE}  # uomo, donna
    return meanings.get(_word(cell), _SEXES.get(_word(cell)))


@lru_cache(maxsize=1 << 12)
def read_age(cell: str, unit: str = "") -> float | None:
    """Years, from `79`, `0,5`, `3 months` or the lower end of a band such as `70-74`. `unit` is a bare number's."""
    number = r"(\d{1,5}(?:[.,]\d+)?(?:[eE][-+]?\d+)?)"
    if not (found := re.fullmatch(rf"{number}(?:\s?[-–]\s?\d+)?(\D*)((?<=\D)\d+\s?[^\W\d]+)?", normalised(cell))):
        return None
    age = age_in_years(float(found[1].replace(",", ".")), plain(found[2]) or plain(unit))
    return read_age(found[3]) if age == 0 and found[3] else age  # as in "0 years 3 months"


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

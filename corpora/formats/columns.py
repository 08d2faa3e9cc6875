"""Find a table's header, and the column that plays each role."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cells import labelled_line
from icdseq.corpora.formats.source import Layout
from icdseq.corpora.text import plain

HEADER_ROWS = 50
"""How far down a header is looked for."""

# Plain names, in tiers: a name of an earlier tier wins, and two of the same tier are ambiguous.
_NAMES = {
    "text": (
        "text rawtext textline diagnosistext",
        "texte testo szoveg texto textebrut causetext causeofdeath causesofdeath causeofdeathtext literal literaltext "
        "causededeces causesdedeces causedudeces causesdudeces causadimorte causedimorte causadeldecesso "
        "causadidecesso halalok halaloka halalokszoveg causademuerte causadedefuncion causademorte todesursache",
        "cause causes causa diagnosis diagnostic diagnosi diagnozis diagnostico diagnose libelle description "
        "descrizione descripcion megnevezes leiras condition term terme termine sentence",
    ),
    "codes": (
        "codes icd10 codeline icd1",
        "icd icdcode icdcodes icd10code icd10codes cim cim10 codecim codecim10 codescim codescim10 codiceicd "
        "codiceicd10 codiciicd10 bno bno10 bnokod bnokodok cie cie10 codigocie10 cid cid10",
        "code codice codici kod kodok codigo codigos",
    ),
    "certificate": (
        "certificate docid certificatekey",
        "case certificateid certificatenumber certificateno certid certno certificat idcertificat numerocertificat "
        "numerodecertificat ncertificat certificato idcertificato numerocertificato scheda bizonyitvany certificado",
        "id caseid recordid identifier identifiant identificativo azonosito",
    ),
    "year": ("year yearcoded", "annee anno ev ano jahr"),
    "line": ("line lineid linenb", "linenumber lineno ligne numeroligne numerodeligne riga numeroriga linea sor"),
    "sex": ("sex gender", "sexe sesso nem neme sexo geschlecht"),
    "age": ("age", "ageyears ageatdeath eta kor eletkor edad idade alter"),
    "lang": ("lang", "language langue lingua nyelv idioma sprache"),
    "spans": ("spans",),
}
LINE_ROLES = {"Ia": 1, "Ib": 2, "Ic": 3, "Id": 4, "Ie": 5, "II": 6}
"""The text columns of a table with a row a certificate. `codes_Ia` and the like are their codes."""
_ROLES = (*_NAMES, *LINE_ROLES, *(f"codes_{role}" for role in LINE_ROLES), "predicted", "sheet")
_CODES_WORD = "(?:codes?|codic[ei]|kod|kodok|icd(?:10)?|cim(?:10)?|bno(?:10)?)"
_PART_II_TITLES = (
    "(?:partii|part2)?(?:other(?:significant)?conditions|contribut(?:ing|ory)(?:causes?|conditions?))"
    "|autresetatsmorbides|altristatimorbosi(?:rilevanti)?|kiserobetegsegek"
)
_LONGEST_NAME = 100


class MissingColumn(IcdseqError):
    """The table is not one of certificates, or the user must name a column."""


@cache
def _known_names() -> frozenset[str]:
    return frozenset({"predicted", *(name for tiers in _NAMES.values() for tier in tiers for name in tier.split())})


def known_columns(cells: Iterable[str], named: Mapping[str, str]) -> int:
    """How many of a row's cells are names that mean something here."""
    names = {plain(cell) for cell in cells if len(cell) <= _LONGEST_NAME} - {""}
    known = names & (_known_names() | set(map(plain, named.values())))
    lines = {name: number for name in names if (number := _line_of(name, names))}
    # Without a line a, they are text, as in "hepatitis A, B, C".
    return len(known | lines.keys() if len(lines) > 1 and 1 in lines.values() else known)


def _line_of(name: str, names: Collection[str]) -> int | None:
    """The line that a column holds. "texte" is not text e, and "linea" is line a only beside a line b."""
    if name == "linea":
        return 1 if "lineb" in names else None
    if name in _known_names() or name in ("parte", "partie") or len(name) > _LONGEST_NAME:
        return None
    if len(name) == 1 and any(other in tier.split() for tier in _NAMES["text"] for other in names):
        return None
    return LINE_ROLES["II"] if re.fullmatch(_PART_II_TITLES, name) else labelled_line(_in_roman(name, names))


def _in_roman(name: str, names: Collection[str]) -> str:
    """Beside `cause 1a`, `cause 2` is Part II."""
    is_part_ii = "2" in name and any(name.replace("2", first) in names for first in ("1a", "ia"))
    return name.replace("2", "ii") if is_part_ii else name


def find_header(rows: Sequence[Sequence[str]], named: Mapping[str, str]) -> int | None:
    """The first row with the most known names. With only one, it must be wider than any title above it."""
    best, most, widest = None, 0, 0
    for index, cells in enumerate(rows):
        known, width = known_columns(cells, named), sum(1 for cell in cells if cell.strip())
        if known > most and (known > 1 or width > widest or width == widest == 1):
            best, most = index, known
        elif known == most == widest == 1 < width and _is_below_title(rows, index, named):
            best = index
        widest = max(widest, width)
    return best


def _is_below_title(rows: Sequence[Sequence[str]], index: int, named: Mapping[str, str]) -> bool:
    """A title such as "Causes of death" is a column's name too, but the rows under it are wider."""
    below = [cells for cells in rows[index + 1 :] if any(map(str.strip, cells))]
    if any(plain(cell) == "text" for cells in rows[:index] for cell in cells):
        return False
    return has_text_column(rows[index], named) and 2 * sum(len(cells) > 1 for cells in below) > len(below)


def exchange_layout(header: Sequence[str]) -> Layout | None:
    """The CLEF or Iris file that a header belongs to."""
    names = set(map(plain, header))
    if {"certificatekey", "linenb"} <= names:
        return "iris"
    if not {"docid", "lineid"} <= names:
        return None
    if "rawtext" not in names:
        return "submission" if "icd10" in names and not names & set(" ".join(_NAMES["text"]).split()) else None
    return "aligned" if names & {"icd10", "causerank", "locationofdeath"} else "raw"


def column_named(header: Sequence[str], *names: str) -> int | None:
    return next((index for index, name in enumerate(header) if plain(name) in names), None)


def first_text_column(header: Sequence[str]) -> int:
    """Where the text probably starts; the last column if no name tells."""
    for tier in _NAMES["text"]:
        if (index := column_named(header, *tier.split())) is not None:
            return index
    return next(
        (index for index, name in enumerate(header) if labelled_line(name[:_LONGEST_NAME]) == 1), len(header) - 1
    )


def has_text_column(header: Sequence[str], named: Mapping[str, str]) -> bool:
    try:
        return bool(find_columns("", header, named).keys() & {"text", *LINE_ROLES})
    except IcdseqError as error:
        return not isinstance(error, MissingColumn)


def last_predicted(header: Sequence[str], stem: str = "predicted") -> int | None:
    """The column that was added last, under its own name or as `predicted_2`, `predicted_3` and so on."""
    pattern = re.compile(re.escape(plain(stem)) + r"(\d{0,6})")
    found = [(int(match[1] or 1), i) for i, name in enumerate(header) if (match := pattern.fullmatch(plain(name)))]
    return max(found)[1] if found else None


def unused_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, each numbered where it would repeat an earlier or a taken one."""
    used, result = {name.strip().casefold() for name in taken}, []
    for name in names:
        free, number = name, 1
        while free.strip().casefold() in used:
            number += 1
            free = f"{name}_{number}"
        used.add(free.strip().casefold())
        result.append(free)
    return result


def field_names(header: Sequence[str]) -> list[str]:
    """The header for a format whose columns must have distinct names."""
    names = [name or f"column_{number}" for number, name in enumerate(header, 1)]
    return names if len(set(names)) == len(names) else unused_names(names)


def find_columns(name: str, header: Sequence[str], named: Mapping[str, str], skip: str = "") -> dict[str, int]:
    """The column for each role that has one. `skip` is a role that is not needed."""
    names = [plain(cell) for cell in header]
    columns = _named_columns(name, header, named)
    settled = {_role(role) for role in named} | {skip}
    if "text" not in columns and not set(names) & set(_NAMES["text"][0].split()):
        lines = _line_columns(name, header, names, columns, settled)
        if len(lines.keys() & LINE_ROLES) > 1 or columns.keys() & LINE_ROLES:
            _check_part_ii(name, header, lines, settled)
            columns = lines
            settled |= {"text", "line"}
    for role, tiers in _NAMES.items():
        for tier in () if role in settled else tiers:
            found = [i for i, cell in enumerate(names) if cell in tier.split() and i not in columns.values()]
            if len(found) > 1:
                raise IcdseqError(
                    f"{name}: {' and '.join(repr(header[i]) for i in found)} could each be the {role} column; "
                    f"choose with --column {role}=NAME. {columns_found(header)}"
                )
            if found:
                columns[role] = found[0]
                break
    return columns


def _check_part_ii(file: str, header: Sequence[str], columns: Mapping[str, int], settled: set[str]) -> None:
    for index, cell in enumerate(header) if "II" not in settled else ():
        found = re.fullmatch(r"(.{0,20})(?:ii|2)(?:[a-e]|(?<=ii)[1-9])", plain(cell))
        if found and labelled_line(f"{found[1]}ii") == LINE_ROLES["II"] and index not in columns.values():
            raise IcdseqError(
                f"{file}: {cell!r} looks like a piece of Part II; join its pieces in one column called II, "
                "or choose with --column II=NAME"
            )


def missing_column(name: str, header: Sequence[str], role: str) -> MissingColumn:
    return MissingColumn(f"{name}: no {role} column; name it with --column {role}=NAME. {columns_found(header)}")


def columns_found(header: Sequence[str]) -> str:
    """The header for a message, unless it looks like a row of data, whose text must stay out of messages."""
    cells = [" ".join(cell.split()) for cell in header if cell.strip()]
    has_values = any(re.fullmatch(r"[\d.,/ -]+|[A-Z]\d\d\.?\d*( .*)?", cell) for cell in cells)
    if not known_columns(cells, {}) and (has_values or (len(cells) == 1 and " " in cells[0]) or not cells):
        return "The file seems to have no header row"
    shown = [cell if len(cell) <= 40 and cell.count(" ") < 5 else "(a long name)" for cell in cells[:60]]
    return f"Columns found: {', '.join(shown)}"


def _role(written: str) -> str:
    for role in _ROLES:
        if plain(role) == plain(written):
            return role
    raise IcdseqError(f"--column: {written!r} is not a role; the roles are {', '.join(_ROLES)}")


def _named_columns(name: str, header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    columns = {}
    for written, wanted in named.items():
        role = _role(written)
        if not wanted or role == "sheet":
            continue
        found = [i for i, cell in enumerate(header) if cell.strip() == wanted.strip()]
        found = found or [i for i, cell in enumerate(header) if plain(cell) == plain(wanted)]
        if not found:
            raise MissingColumn(f"{name}: no column is called {wanted!r}. {columns_found(header)}")
        if len(found) > 1:
            raise IcdseqError(f"{name}: several columns are called {wanted!r}; rename one")
        columns[role] = found[0]
    return columns


def _line_columns(
    file: str, header: Sequence[str], names: list[str], named: dict[str, int], settled: set[str]
) -> dict[str, int]:
    """The named columns, with those of each line and its codes."""
    roles = {number: role for role, number in LINE_ROLES.items()}
    columns = dict(named)
    for index, name in enumerate(names):
        if name == "id" or index in named.values() or len(name) > _LONGEST_NAME:
            continue
        codes = re.fullmatch(f"{_CODES_WORD}(.+)|(.+?){_CODES_WORD}", _in_roman(name, names))
        if number := _line_of(name, names):
            role = roles[number]
        elif codes and (number := labelled_line(codes[1] or codes[2])):
            role = f"codes_{roles[number]}"
        else:
            continue
        if role in columns and role not in settled and role in LINE_ROLES:
            raise IcdseqError(f"{file}: two columns could be line {role}; choose with --column {role}=NAME")
        if role not in settled:
            columns.setdefault(role, index)
    if "Ic" in columns and "Id" not in settled | columns.keys():
        # "Id" is line d or an identifier: line d stands by line c, or is spelt like it and is not the first column.
        line_c = columns["Ic"]
        alike = header[line_c].strip().translate(str.maketrans("cC", "dD"))
        ids = [i for i, name in enumerate(names) if name == "id" and i not in columns.values()]
        found = [i for i in ids if i and header[i].strip() == alike] or [i for i in ids if i == line_c + 1]
        if found:
            columns["Id"] = min(found, key=lambda index: abs(index - line_c))
    return columns

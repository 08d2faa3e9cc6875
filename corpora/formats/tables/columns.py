"""Find a table's header, and the column that plays each role."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.source import Layout, MissingColumn
from icdseq.corpora.formats.tables.cells import labelled_line
from icdseq.corpora.records import LINE_NAMES, PART_II
from icdseq.corpora.text import plain

HEADER_ROWS = 50
"""How far down a header is looked for."""
TITLE_NOTE = "row(s) above the header were taken as a title"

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
# These never tell where the header is, because words such as "injury" are diagnoses too.
_DETAILS = {
    "underlying": ("underlying primcausecode uccode", "underlyingcause underlyingcode underlyingcauseofdeath ucod"),
    "manner": ("manner mannerofdeath", "circonstance circonstances circonstancesdudeces modalita halalmodja manera"),
    "pregnancy": ("pregnancy", "pregnant grossesse gravidanza terhesseg embarazo"),
    "injury": ("injury", "howinjuryoccurred injurydescription"),
    "interval": ("interval intervalline intervaltext intvalue", "intervalle intervallo intervalo idotartam"),
}
_KNOWN = frozenset({"predicted", *(name for tiers in _NAMES.values() for tier in tiers for name in tier.split())})
_TEXT_NAMES = frozenset(" ".join(_NAMES["text"]).split())
LINE_ROLES = {name: number for number, name in enumerate(LINE_NAMES, 1)}
"""The text columns of a table with a row a certificate. `codes_Ia`, `interval_Ia` and the like go with them."""
TEXT_ROLES = frozenset({"text", *LINE_NAMES})
_LINE_DETAILS = {
    "codes": "(?:codes?|codic[ei]|kod|kodok|icd(?:10)?|cim(?:10)?|bno(?:10)?)",
    "interval": "(?:interval(?:le|lo|o)?|idotartam)",
}
_SIM = {"codes_Ia": "linhaa", "codes_Ib": "linhab", "codes_Ic": "linhac", "codes_Id": "linhad", "codes_II": "linhaii"}
_SIM |= {"underlying": "causabas", "manner": "circobito"}
_ROLES = (*_NAMES, *_DETAILS, *LINE_NAMES, *(f"{kind}_{line}" for kind in _LINE_DETAILS for line in LINE_NAMES))
_PART_II_TITLES = (
    "(?:partii|part2)?(?:other(?:significant)?conditions|contribut(?:ing|ory)(?:causes?|conditions?))"
    "|autresetatsmorbides|altristatimorbosi(?:rilevanti)?|kiserobetegsegek"
)
_LONGEST_NAME = 100


def known_columns(cells: Iterable[str], named: Mapping[str, str]) -> int:
    """How many of a row's cells are names that mean something here."""
    names = {plain(cell) for cell in cells if len(cell) <= _LONGEST_NAME} - {""}
    known = names & (_KNOWN | set(map(plain, named.values())))
    lines = {name: number for name in names if (number := _line_of(name, names))}
    known |= {name for name in names if name.startswith("codes") and _line_role(name, names)}
    # Without a line a, they are text, as in "hepatitis A, B, C".
    return len(known | lines.keys() if len(lines) > 1 and 1 in lines.values() else known)


def _line_of(name: str, names: Collection[str]) -> int | None:
    """The line that a column holds. "texte" is not text e, and "linea" is line a only beside a line b."""
    if name == "linea":
        return 1 if "lineb" in names else None
    if name in _KNOWN or name in ("parte", "partie") or len(name) > _LONGEST_NAME:
        return None
    if len(name) == 1 and not _TEXT_NAMES.isdisjoint(names):
        return None
    return PART_II if re.fullmatch(_PART_II_TITLES, name) else labelled_line(_in_roman(name, names))


def _in_roman(name: str, names: Collection[str]) -> str:
    """The name with ii for 2, where that means Part II: `cause 2` beside `cause 1a`."""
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
        return "submission" if "icd10" in names and not names & _TEXT_NAMES else None
    return "aligned" if names & {"icd10", "causerank", "locationofdeath"} else "raw"


def column_named(header: Sequence[str], *names: str) -> int | None:
    return next((index for index, name in enumerate(header) if plain(name) in names), None)


def first_text_column(header: Sequence[str]) -> int:
    """Where the text probably starts; the last column if no name tells."""
    named = (column_named(header, *tier.split()) for tier in _NAMES["text"])
    line_a = (index for index, name in enumerate(header) if labelled_line(name[:_LONGEST_NAME]) == 1)
    return next((index for index in chain(named, line_a) if index is not None), len(header) - 1)


def has_text_column(header: Sequence[str], named: Mapping[str, str]) -> bool:
    try:
        return bool(find_columns("", header, named, []).keys() & TEXT_ROLES)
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
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        result.append(next(free for free in numbered if free.strip().casefold() not in used))
        used.add(result[-1].strip().casefold())
    return result


def find_columns(
    file: str, header: Sequence[str], named: Mapping[str, str], notes: list[str] | None = None
) -> dict[str, int]:
    """The column for each role that has one. Given `notes`, a tie over a detail such as `manner` is only noted."""
    names = [plain(cell) for cell in header]
    sim = {role: name for role, name in _SIM.items() if name in names and is_sim(header) and named.get("codes") != ""}
    columns = _named_columns(file, header, sim | dict(named))
    settled = set(map(_role, [*sim, *named]))
    if "text" not in columns and not set(names) & set(_NAMES["text"][0].split()):
        lines = _line_columns(file, header, names, columns, settled)
        by_codes = "codes" not in settled and sum(role.startswith("codes_") for role in lines) > ("codes" in names)
        if len(lines.keys() & LINE_ROLES) > 1 or columns.keys() & LINE_ROLES or by_codes:
            _refuse_split_columns(file, header, lines, settled, has_codes=notes is None)
            columns = lines
            settled |= {"text", "line"}
    for role, tiers in (_NAMES | _DETAILS).items():
        tiered = ([i for i, name in enumerate(names) if name in tier.split()] for tier in tiers if role not in settled)
        found = next(filter(None, ([i for i in tier if i not in columns.values()] for tier in tiered)), [])
        if len(found) == 1:
            columns[role] = found[0]
        elif found:
            tie = f"{file}: {' and '.join(repr(header[i]) for i in found)} could each be the {role} column"
            if notes is None or role in _NAMES:
                raise IcdseqError(f"{tie}; choose with --column {role}=NAME")
            notes.append(f"{tie}, so none is read; choose with --column {role}=NAME")
    return columns


def has_line_codes(roles: Iterable[str]) -> bool:
    return any(role.startswith("codes_") for role in roles)


def is_sim(header: Sequence[str]) -> bool:
    """Whether it is Brazil's public file of deaths."""
    return {"linhaa", "linhab"} <= {name.strip().lower() for name in header}


def _refuse_split_columns(
    file: str, header: Sequence[str], columns: Mapping[str, int], settled: set[str], has_codes: bool
) -> None:
    """Refuse to pass over a column that holds a piece of Part II or, if `has_codes`, of a line's codes."""
    names = list(map(plain, header))
    for index, name in enumerate(names):
        piece = re.fullmatch(r"(.{0,20})(?:ii|2)(?:[a-e]|(?<=ii)[1-9])", name)
        role = _line_role(f"{piece[1]}ii" if piece else name.rstrip("0123456789"), names) or ""
        is_lost = (piece and role == "II") or (has_codes and role.startswith("codes_"))
        if is_lost and role not in settled and index not in columns.values():
            part = "Part II" if role == "II" else role
            advice = f"join its pieces in one column called {role}, or choose with --column {role}=NAME"
            raise IcdseqError(f"{file}: {header[index]!r} looks like a piece of {part}; {advice}")


def missing_column(file: str, header: Sequence[str], role: str) -> MissingColumn:
    return MissingColumn(f"{file}: no {role} column; name it with --column {role}=NAME. {columns_found(header)}")


def columns_found(header: Sequence[str]) -> str:
    """Only names that icdseq knows are quoted, because what it takes for the header may be a row of data."""
    known = ", ".join(" ".join(cell.split()) for cell in header if plain(cell) in _KNOWN)
    return f"Known names among its {len(header)} column(s): {known or 'none, so it may have no header row'}"


def _role(written: str) -> str:
    for role in *_ROLES, "predicted", "sheet":
        if plain(role) == plain(written):
            return role
    raise IcdseqError(f"--column: {written!r} is not a role; the roles are {', '.join(_ROLES)}, predicted, sheet")


def _named_columns(file: str, header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    columns = {}
    for role, wanted in zip(map(_role, named), named.values(), strict=True):
        if wanted and role != "sheet":
            found = [i for i, cell in enumerate(header) if cell.strip() == wanted.strip()]
            found = found or [i for i, cell in enumerate(header) if plain(cell) == plain(wanted)]
            if not found:
                raise MissingColumn(f"{file}: no column is called {wanted!r}. {columns_found(header)}")
            if len(found) > 1:
                raise IcdseqError(f"{file}: several columns are called {wanted!r}; rename one")
            columns[role] = found[0]
    return columns


def _line_role(name: str, names: Collection[str]) -> str | None:
    """The role of a column that holds a line's text, codes or interval."""
    if number := _line_of(name, names):
        return LINE_NAMES[number - 1]
    for kind, word in _LINE_DETAILS.items() if len(name) <= _LONGEST_NAME else ():
        found = re.fullmatch(f"{word}(.+)|(.+?){word}", _in_roman(name, names))
        if found and (number := labelled_line(found[1] or found[2])):
            return f"{kind}_{LINE_NAMES[number - 1]}"
    return None


def _line_columns(
    file: str, header: Sequence[str], names: list[str], named: dict[str, int], settled: set[str]
) -> dict[str, int]:
    """Add the columns of each line (`Ia`, `codes_Ia`, `interval_Ia` and so on) to those that the user named."""
    columns = dict(named)
    for index, name in enumerate(names):
        role = None if name == "id" or index in named.values() else _line_role(name, names)
        if role and role not in settled and columns.setdefault(role, index) != index and role in LINE_ROLES:
            raise IcdseqError(f"{file}: two columns could be line {role}; choose with --column {role}=NAME")
    if "Ic" in columns and "Id" not in settled | columns.keys():
        # "Id" is line d or an identifier: line d stands by line c, or is spelt like it and is not the first column.
        line_c = columns["Ic"]
        alike = header[line_c].strip().translate(str.maketrans("cC", "dD"))
        ids = [i for i, name in enumerate(names) if name == "id" and i not in columns.values()]
        if found := [i for i in ids if i and header[i].strip() == alike] or [i for i in ids if i == line_c + 1]:
            columns["Id"] = min(found, key=lambda index: abs(index - line_c))
    return columns

"""The column that plays each role: the one that the user names, or the one whose heading and values agree."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.source import MissingColumn
from icdseq.corpora.formats.tables import cells
from icdseq.corpora.formats.tables.columns import causes, values
from icdseq.corpora.formats.tables.columns.causes import LINE_ROLES, TEXT_ROLES, as_pieces, with_pieces
from icdseq.corpora.formats.tables.columns.header import is_known, is_sim, is_standard, known_columns, legend
from icdseq.corpora.formats.tables.columns.headings import (
    LOOSE,
    OWN,
    PLAIN,
    ROLES,
    UNITS,
    Heading,
    read_heading,
    read_headings,
)
from icdseq.corpora.records import LINE_NAMES
from icdseq.corpora.text import plain

RESULT_COLUMN = re.compile(
    r"(predicted|confidence|review|evidence|alternatives|changes|main_injury|existing_codes"
    r"|underlying_(confidence|review|reason|alternatives|title))(_\w+)?"
)
_SIM = {"codes_Ia": "linhaa", "codes_Ib": "linhab", "codes_Ic": "linhac", "codes_Id": "linhad", "codes_II": "linhaii"}
_SIM |= {"underlying": "causabas", "manner": "circobito"}
_LINE_DETAILS = [f"{kind}_{line}" for kind in ("codes", "interval") for line in LINE_NAMES]
_ROLES = (*ROLES, *LINE_NAMES, *_LINE_DETAILS, "predicted", "sheet", "ignore")
_NEVER_GUESSED = ("codes", "certificate", "year", "line", "sex", "age", "lang", "spans")
_HOW_TO_WRITE = {
    "sex": "M and F, or 1 for male and 2 for female",
    "age": "a number of years, or like 3 days",
    "age_unit": "years, months, days, hours or minutes",
    "manner": "natural, accident, suicide, homicide, undetermined or other",
}


def find_columns(
    file: str,
    header: Sequence[str],
    named: Mapping[str, str],
    notes: list[str] | None = None,
    sample: Sequence[Sequence[Any]] = (),
) -> dict[str, int]:
    """The column for each role that has one. `sample` is the first rows.

    A detail such as `manner` that cannot be read is an error or, given `notes`, is left out with a note.
    """
    finder = _Finder(file, header, named, notes, sample)
    finder.find_causes()
    for role in ROLES:
        if role not in finder.settled:
            finder.find(role)
    finder.check_the_rest()
    return finder.roles


class _Finder:
    def __init__(
        self,
        file: str,
        header: Sequence[str],
        named: Mapping[str, str],
        notes: list[str] | None,
        sample: Sequence[Sequence[Any]],
    ) -> None:
        self.file, self.header, self.notes, self.sample = file, header, notes, sample
        self.headings = dict(enumerate(read_headings(header)))
        names = set(map(plain, header))
        sim = {role: name for role, name in _SIM.items() if name in names and is_sim(header)}
        sim = sim if named.get("codes") != "" else {}
        self.roles, self.settled = _named_columns(file, header, sim | dict(named)), set(map(_role, [*sim, *named]))
        self.is_standard = is_standard(header)
        # A loose guess needs a header that is surely one, and a standard layout needs none.
        self.worst = LOOSE - 1 if self.is_standard or not (self.roles or known_columns(header, {})) else 2 * LOOSE
        self._values: dict[int, list[str]] = {}

    def values(self, at: int) -> list[str]:
        """The sample's distinct values in a column."""
        if at not in self._values:
            written, meanings = dict.fromkeys(cells.as_text(row[at]) for row in self.sample), legend(self.header, at)
            found = (cells.explained(cells.read_optional(cell), meanings) for cell in written)
            self._values[at] = [value for value in found if value][:100]
        return self._values[at]

    def free(self) -> dict[int, Heading]:
        taken = set(self.roles.values())
        free = (at for at in self.headings if at not in taken and not RESULT_COLUMN.fullmatch(self.header[at]))
        return {at: self.headings[at] for at in free}

    def find_causes(self) -> None:
        """`text` alone, or the columns of each line in a table with a row a certificate."""
        free = self.free()
        own = [at for at, heading in free.items() if heading.rank("text") == OWN]
        if "text" not in self.roles and not own:
            pool = {at: heading for at, heading in free.items() if self._holds_causes(at)}
            unplaced = {at: heading for at, heading in pool.items() if not causes.is_placed(heading)}
            has_line_column = unplaced and any(heading.rank("line") is not None for heading in free.values())
            if (self.roles.keys() & LINE_ROLES or not has_line_column) and self._find_lines(pool):
                self.settled |= {"text", "line", "part"}
            own = causes.best(unplaced if has_line_column else pool)
        if own and "text" not in self.settled:
            if len(own) > 1:
                raise self._tie("text", own)
            self.roles["text"] = own[0]
        self.settled.add("text")

    def _holds_causes(self, at: int) -> bool:
        heading = self.headings[at]
        if heading.cause_rank not in range(self.worst + 1):
            return False
        if heading.line and not heading.has_other_words:
            return not values.are_codes(self.values(at))
        return values.are_text(self.values(at)) if self.values(at) else not heading.name.startswith("underlying")

    def _holds_codes(self, at: int) -> bool:
        heading = self.headings[at]
        if heading.meanings & {"code", "icd"} and not heading.has_other_words:
            return True
        return bool(heading.line) and self.worst > LOOSE and values.are_codes(self.values(at))

    def _find_lines(self, pool: dict[int, Heading]) -> bool:
        """Whether the table has a row a certificate."""
        try:
            found = causes.line_columns(pool, by_label_only=bool(self.roles.keys() & LINE_NAMES[:-1]))
        except causes.Unclear as unclear:
            if "text" in self.settled:
                return False
            if len(pool) == len(unclear.columns) == 2:
                raise self._tie("text", unclear.columns) from None
            raise unclear_place(self.file, self.header, {}, sorted(pool)) from None
        texts = {role: at for role, at in (found | self.roles).items() if role.partition("+")[0] in LINE_ROLES}
        free = {at: heading for at, heading in self.free().items() if at not in found.values()}
        codes = {at: heading for at, heading in free.items() if self._holds_codes(at)}
        intervals = {at: h for at, h in free.items() if "interval" in h.meanings and "unit" not in h.meanings}
        for kind, details in ("codes", codes), ("interval", intervals):
            found |= causes.detail_columns(kind, details, texts, self.headings)
        found = {role: at for role, at in found.items() if role.partition("+")[0] not in self.settled} | self.roles
        coded = sum(role.startswith("codes_") and "+" not in role for role in found)
        by_codes = "codes" not in self.settled and coded > any(each.name == "codes" for each in free.values())
        has_lines = sum(role.partition("+")[0] in LINE_ROLES for role in found) > 1
        if is_wide := bool(has_lines or self.roles.keys() & LINE_ROLES or by_codes):
            self.roles = found
        return is_wide

    def find(self, role: str) -> None:
        ranks = {at: heading.rank(role) for at, heading in self.free().items()}
        ranked = {at: rank for at, rank in ranks.items() if rank is not None and rank <= self.worst}
        fitting = {at: rank for at, rank in ranked.items() if self._fits(role, at, rank)}
        if role == "age" and len({self.headings[at].unit or "years" for at in fitting}) == len(fitting):
            self.roles |= as_pieces(
                role, sorted(fitting, key=lambda at: UNITS.index(self.headings[at].unit or "years"))
            )
        elif len(found := [at for at in fitting if fitting[at] == min(fitting.values())]) == 1:
            self.roles[role] = found[0]
        elif found and role in _NEVER_GUESSED and fitting[found[0]] <= PLAIN + 1:
            raise self._tie(role, found)
        elif found and role != "certificate" and (role in _HOW_TO_WRITE or fitting[found[0]] < LOOSE):
            self._complain(self._tie(role, found))
        unread = [at for at, rank in ranked.items() if rank <= PLAIN and role in _HOW_TO_WRITE and not fitting]
        if role == "sex" and role in self.roles and cells.is_zero_or_one(self.values(self.roles[role])):
            unread = [] if self.is_standard else [self.roles.pop(role)]
        for at in unread[:1]:
            fault = "0 and 1, which is ambiguous" if fitting else "values that cannot be read"
            advice = f"write them as {_HOW_TO_WRITE[role]}, explain numbers in the heading as in (1=…, 2=…)"
            message = f"{self.file}: {shown(self.header, at)!r} holds {fault}; {advice}, or give --column {role}="
            self._complain(IcdseqError(message))
            self.settled.add(role)

    def _fits(self, role: str, at: int, rank: int) -> bool:
        if rank <= PLAIN and (self.is_standard or role == "codes" or (rank == OWN and role not in _HOW_TO_WRITE)):
            return True
        if role == "age_unit" and rank > PLAIN and self.headings[max(at - 1, 0)].rank("age") is None:
            return False  # A bare "unit" is the age's only beside it.
        if role == "certificate" and rank > PLAIN:
            return self._are_keys(at)
        has_evidence = rank <= PLAIN or self.values(at) or (role == "age" and not self.sample)
        return role == "codes" or (bool(has_evidence) and values.fits(role, self.values(at)))

    def _are_keys(self, at: int) -> bool:
        """An `id` may count rows, and go up as the lines go down the form. An `n` may count deaths, and repeat."""
        keys = [cells.as_text(row[at]) for row in self.sample]
        are_distinct, numbers = len(set(keys)) == len(keys), []
        if "line" not in self.roles:
            return are_distinct or "id" in self.headings[at].meanings
        with suppress(IcdseqError):
            numbers = [cells.read_line_number(cells.as_text(row[self.roles["line"]])) for row in self.sample]
        return not are_distinct or list(pairwise(numbers)).count((1, 2)) < 2

    def check_the_rest(self) -> None:
        """Sexes, manners and the units of ages are known by their values, whatever their heading."""
        for at, heading in {} if self.worst < LOOSE else self.free().items():
            if "age" in heading.meanings and self.values(at) and values.fits("age_unit", self.values(at)):
                self.roles |= {} if "age_unit" in self.settled | self.roles.keys() else {"age_unit": at}
            role = "" if "relative" in heading.meanings else values.evident_role(self.values(at))
            if role and role not in self.roles and role not in self.settled:
                advice = f"give {option(self.header, role, [at])}, or --column {role}= to do without"
                self._complain(IcdseqError(f"{self.file}: {shown(self.header, at)!r} looks like the {role}; {advice}"))

    def _tie(self, role: str, found: list[int]) -> IcdseqError:
        names = " and ".join(repr(shown(self.header, at)) for at in found)
        advice = f"choose with --column {role}=NAME"
        if role == "text":
            advice += f", or give each its line, as in {line_options(self.header, {}, found)}"
        return IcdseqError(f"{self.file}: {names} could each be the {role} column; {advice}")

    def _complain(self, error: IcdseqError) -> None:
        if self.notes is None:
            raise error
        self.notes.append(str(error))


def has_text_column(header: Sequence[str], named: Mapping[str, str]) -> bool:
    try:
        return bool(find_columns("", header, named, []).keys() & TEXT_ROLES)
    except IcdseqError as error:
        return not isinstance(error, MissingColumn)


def missing_column(file: str, header: Sequence[str], role: str) -> MissingColumn:
    return MissingColumn(f"{file}: no {role} column; name it with --column {role}=NAME. {columns_found(header)}")


def columns_found(header: Sequence[str]) -> str:
    """Only names that icdseq knows are quoted, because what it takes for the header may be a row of data."""
    known = ", ".join(" ".join(cell.split()) for cell in header if is_known(read_heading(cell)))
    return f"Known names among its {len(header)} column(s): {known or 'none, so it may have no header row'}"


def shown(header: Sequence[str], at: int) -> str:
    """A column's name as --column takes it: its heading, or its number if that is not short and its own."""
    name = " ".join(header[at].split())
    is_own = plain(name) and [" ".join(cell.split()) for cell in header].count(name) == 1
    return name if is_own and len(name) <= 60 and "," not in name else f"#{at + 1}"


def option(header: Sequence[str], role: str, columns: Iterable[int]) -> str:
    return f"--column {role}={shlex.quote(','.join(shown(header, at) for at in columns))}"


def line_options(header: Sequence[str], roles: Mapping[str, int], unplaced: Sequence[int]) -> str:
    """Options that give every column of causes a line: in the table's order, unless that is seen to go backwards."""
    part_ii = with_pieces(roles, "II") + [at for at in unplaced if read_heading(header[at]).stage == "contributing"]
    known = [roles[role] for role in ("text", *LINE_NAMES[:-1]) if role in roles]
    part_i = sorted({*known, *unplaced} - set(part_ii))
    if known != sorted(known) or (part_i and read_heading(header[part_i[0]]).stage == "originating"):
        part_i.reverse()
    lines = [*([at] for at in part_i[:5]), *[[]] * (5 - len(part_i)), sorted(part_i[5:] + part_ii)]
    return " ".join(option(header, *pair) for pair in zip(LINE_NAMES, lines, strict=True) if pair[1])


def unclear_place(file: str, header: Sequence[str], roles: Mapping[str, int], unplaced: Sequence[int]) -> IcdseqError:
    names = " and ".join(repr(shown(header, at)) for at in unplaced)
    if "line" in roles or (not roles.keys() & TEXT_ROLES and len(unplaced) == 1):
        advice = f"code it with {option(header, 'text', unplaced[:1])}"
    else:
        advice = f"give each column of causes its line, as in {line_options(header, roles, unplaced)}"
    ignored = option(header, "ignore", [*with_pieces(roles, "ignore"), *unplaced])
    fault = f"{names} hold{'s' * (len(unplaced) == 1)} diagnoses with no clear place on the certificate"
    return IcdseqError(f"{file}: {fault}; {advice}; or do without by {ignored}")


def _role(written: str) -> str:
    for role in _ROLES:
        if plain(role) == plain(written):
            return role
    raise IcdseqError(f"--column: {written!r} is not a role; the roles are {', '.join(_ROLES)}")


def _named_columns(file: str, header: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    def called(wanted: str) -> list[int]:
        found = [i for i, cell in enumerate(header) if cell.strip() == wanted.strip()]
        found = found or [i for i in range(len(header)) if wanted.strip() == f"#{i + 1}"]
        return found or [i for i, cell in enumerate(header) if plain(cell) == plain(wanted)]

    roles: dict[str, int] = {}
    for role, wanted in zip(map(_role, named), named.values(), strict=True):
        if wanted and role != "sheet":
            has_pieces = role in ("ignore", "age", *LINE_NAMES, *_LINE_DETAILS) and not called(wanted)
            pieces = wanted.split(",") if has_pieces else [wanted]
            for piece in pieces:
                if not called(piece):
                    raise MissingColumn(f"{file}: no column is called {piece!r}. {columns_found(header)}")
                if len(called(piece)) > 1:
                    raise IcdseqError(f"{file}: several columns are called {piece!r}; give one's number, as in #3")
            roles |= as_pieces(role, [called(piece)[0] for piece in pieces])
    return roles

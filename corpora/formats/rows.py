"""A table's rows to lines, whether it has a row a line or a row a certificate."""

from collections.abc import Iterator, Mapping

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import cells as values
from icdseq.corpora.formats.columns import LINE_ROLES, exchange_layout, find_columns, last_predicted, missing_column
from icdseq.corpora.formats.keys import with_unique_keys
from icdseq.corpora.formats.options import MAX_TEXT, ReadOptions
from icdseq.corpora.formats.source import CLEF_LAYOUTS, Layout, Purpose, Record, Source, Table, row_error, too_long
from icdseq.corpora.records import PART_II, Line
from icdseq.corpora.text import plain

People = Mapping[str, tuple[int | None, float | None]]
"""Sex and age by certificate, from an Ident table."""


def table_source(table: Table, options: ReadOptions, purpose: Purpose, people: People | None = None) -> Source:
    exchange = exchange_layout(table.header)
    skip = "codes" if purpose == "coding" and exchange != "iris" else ""
    columns = find_columns(table.name, table.header, _named_here(table, options, purpose), skip)
    layout: Layout = "certificates" if columns.keys() & LINE_ROLES else exchange or "table"
    if purpose == "run":
        _take_predictions(table, columns)
    elif purpose == "coding" and layout != "iris":
        columns = {role: index for role, index in columns.items() if not role.startswith(("codes", "spans"))}
    else:
        columns.pop("predicted", None)
    if layout == "certificates":
        texts = ", ".join(table.header[columns[role]] for role in LINE_ROLES if role in columns)
        table.notes.append(f"{table.name}: read as a row a certificate, with its lines in {texts}")
        if purpose == "reference" and "codes" in columns and not any(role.startswith("codes_") for role in columns):
            table.notes.append(f"{table.name}: codes for a whole certificate are not read; give codes_Ia and so on")
        shared = {role: index for role, index in columns.items() if role not in ("codes", "spans", "text", "line")}
        records = _split_certificates(table, columns, _line_records(table, shared, layout, options.lang, {}))
    elif "text" in columns or layout == "submission" or (purpose == "run" and "codes" in columns):
        records = _line_records(table, columns, layout, options.lang, people or {})
    else:
        raise missing_column(table.name, table.header, "predicted" if purpose == "run" else "text")
    if layout not in ("aligned", "submission"):  # These have a row a code.
        records = with_unique_keys(table.name, records)
    return Source(table.name, layout, records, table.notes, table=table, columns=columns, text=table.text)


def _named_here(table: Table, options: ReadOptions, purpose: Purpose) -> dict[str, str]:
    """One set of names serves a reference and its run. Only the run must have `predicted`, and it needs no other."""
    present = {"", *map(plain, table.header)}
    return {
        role: name
        for role, name in options.columns.items()
        if plain(name) in present or (role == "predicted") == (purpose == "run")
    }


def _take_predictions(table: Table, columns: dict[str, int]) -> None:
    """Read codes from the predicted columns, and never from the ones carried along beside them."""
    predicted = columns.get("predicted", last_predicted(table.header))
    if predicted is None:
        return
    columns.pop("spans", None)
    columns["codes"] = columns["predicted"] = predicted
    for role in columns.keys() & LINE_ROLES:
        columns.pop(f"codes_{role}", None)
        if (index := last_predicted(table.header, f"predicted_{role}")) is not None:
            columns[f"codes_{role}"] = index


def _line_records(
    table: Table, columns: Mapping[str, int], layout: Layout, lang: str | None, people: People
) -> Iterator[Record]:
    """One line for each row. This loop runs for every line of every table, hence the locals."""
    text_at, codes_at, key_at, year_at, number_at, sex_at, age_at, lang_at, spans_at = map(
        columns.get, ("text", "codes", "certificate", "year", "line", "sex", "age", "lang", "spans")
    )
    sex_column = plain(table.header[sex_at]) if sex_at is not None else ""
    typed, clef, iris = not table.delimiter, layout in CLEF_LAYOUTS, layout == "iris"
    empty_is_uncoded = iris and "predicted" not in columns
    new_line, nobody = tuple.__new__, (None, None)
    for row, original in table.rows:
        cells = list(map(values.as_text, original)) if typed else original
        text = "" if text_at is None else cells[text_at]
        if len(text) > MAX_TEXT:
            raise too_long(table.name, row)
        key = "" if key_at is None else values.certificate_key(cells[key_at], "" if year_at is None else cells[year_at])
        try:
            codes = None if codes_at is None else values.read_codes(cells[codes_at])
            number = None if number_at is None else values.read_line_number(cells[number_at])
            spans = () if spans_at is None else values.read_spans(cells[spans_at], text)
        except IcdseqError as error:
            raise row_error(table.name, row, error) from None
        if clef or iris:
            if number is None or not key:
                raise row_error(table.name, row, "the certificate or the line number is missing")
            if text == "NULL":
                text = ""
            if iris:
                number += 1
                if number > PART_II:
                    raise row_error(table.name, row, "LineNb must be 0 to 4 for Part I, or 5 for Part II")
            if codes_at is not None and not codes:
                codes = None if empty_is_uncoded else ()
        sex, age = people.get(key, nobody)
        if sex_at is not None:
            sex = values.read_sex(cells[sex_at], sex_column)
        if age_at is not None:
            age = values.read_age(cells[age_at])
        language = lang if lang_at is None else cells[lang_at].strip().lower() or lang
        yield original, (new_line(Line, (text, codes, key, number, language, sex, age, spans, (), row, "")),)


def _split_certificates(table: Table, columns: Mapping[str, int], records: Iterator[Record]) -> Iterator[Record]:
    """A line for each filled cell. Without a key column, a certificate's key is its place among the rows."""
    parts = [(n, columns[role], columns.get(f"codes_{role}")) for role, n in LINE_ROLES.items() if role in columns]
    for place, (cells, (shared,)) in enumerate(records, 1):
        lines = []
        for number, text_at, codes_at in parts:
            text = values.as_text(cells[text_at])
            if len(text) > MAX_TEXT:
                raise too_long(table.name, shared.row)
            try:
                codes = None if codes_at is None else values.read_codes(values.as_text(cells[codes_at]))
            except IcdseqError as error:
                raise row_error(table.name, shared.row, error) from None
            if text.strip() or codes:
                key = shared.certificate or f"#{place}"
                lines.append(shared._replace(text=text, codes=codes, certificate=key, number=number))
        yield cells, lines

"""Open one file as certificates. Its first bytes and its name tell its format, and its header tells its layout."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats import folders
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.exchange import clef, fhir, ije
from icdseq.corpora.formats.gathering import gathered
from icdseq.corpora.formats.options import MAX_JSON, ReadOptions, named_format
from icdseq.corpora.formats.source import CLEF_LAYOUTS, MissingColumn, Purpose, Source, Table
from icdseq.corpora.formats.streams import Stream, open_stream
from icdseq.corpora.formats.tables import cells, columns, delimited, json_lines, parquet, rows, workbook
from icdseq.corpora.formats.tables.blocks import NO_FACTS
from icdseq.corpora.records import Certificate, Line, language
from icdseq.corpora.text import plain

if TYPE_CHECKING:
    import pandas

_PICTURE = rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP|\0\0\0.ftyp(hei|avi|mif)"


class IdentOnly(MissingColumn):
    """An Ident table was given in place of the table of lines."""


@contextmanager
def open_file(path: Path, options: ReadOptions, purpose: Purpose, stream: Stream | None = None) -> Iterator[Source]:
    """The certificates of a file, with what the Ident table beside it says. `stream` is the file, if it is open."""
    options, files = folders.with_language(path, options), [path]
    with ExitStack() as opened:
        found = read_content(stream or opened.enter_context(open_stream(path)), options)
        if isinstance(found, Table):
            layout = _checked_layout(found, path, options, purpose)
            word = {"iris": folders.MEDCOD, "raw": folders.BRUTES}.get(layout)
            if layout == "submission" and purpose in ("selection", "causes"):
                word = folders.CALCULEES
            if word and not found.ident and (ident := folders.companion(path, word, folders.IDENT)):
                found.ident = opened.enter_context(open_table(ident, options.for_neighbour()))
                files.append(ident)
            found = _table_source(found, options, purpose)
        if options.lang and (named := folders.hinted_language(path)) not in (None, language(options.lang)):
            found.notes.append(f"{found.name}: its name says {named}, but it was read as {options.lang}; check --lang")
        found.files, found.options, found.purpose = files, options, purpose
        yield found


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    with open_stream(path) as stream:
        if not isinstance(table := read_content(stream, options), Table):
            raise IcdseqError(f"{stream.name}: not a table with a header row")
        yield table


def all_certificates(source: Source) -> list[Certificate]:
    """Read a source to its end. A raw CLEF file is joined with the other of its pair, which is added to `files`."""
    found = clef.read_all(source) if source.layout in CLEF_LAYOUTS else source.certificates
    is_text = source.layout == "raw" and "codes" not in source.columns
    words = (folders.BRUTES, folders.CALCULEES) if is_text else (folders.CALCULEES, folders.BRUTES)
    if not (is_text or source.layout == "submission") or not (pair := folders.companion(source.files[0], *words)):
        return [_as_on_form(source, Certificate(*each[:-1])) for each in found]  # Without rows, to save memory.
    with open_file(pair, source.options.for_neighbour(), "reference") as other:
        texts, codes = (found, clef.read_all(other)) if is_text else (clef.read_all(other), found)
        certificates = [_as_on_form(source, each) for each in clef.join_pair(texts, codes)]
    source.files += [file for file in other.files if file not in source.files]
    source.notes += other.notes
    return certificates


def _as_on_form(source: Source, certificate: Certificate) -> Certificate:
    return clef.with_french_part_ii(certificate) if source.layout in CLEF_LAYOUTS else certificate


@contextmanager
def open_whole(path: Path, options: ReadOptions, purpose: Purpose) -> Iterator[Source]:
    """Like open_file, but a certificate whose rows are scattered is known whole."""
    with open_stream(path) as stream, open_file(path, options, purpose, stream) as first:
        if not (first.table and "certificate" in first.columns):
            stream.will_not_restart()
        with gathered(first, lambda: open_file(path, options, purpose, stream.restarted())) as source:
            yield source


def frame_table(frame: pandas.DataFrame) -> Table:
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return Table("DataFrame", "frame", list(map(str, frame)), list(enumerate(values, 1)))


def open_frame(frame: pandas.DataFrame, options: ReadOptions, purpose: Purpose = "coding") -> Source:
    table = frame_table(frame)

    def opened() -> Source:
        return _table_source(replace(table, notes=[]), options, purpose)

    with gathered(opened(), lambda: nullcontext(opened())) as source:
        return source


def open_texts(name: str, texts: Iterable[str], lang: str | None) -> Source:
    """Lines that stand alone."""

    def certificates() -> Iterator[Certificate]:
        for row, text in enumerate(texts, 1):
            try:
                line = tuple.__new__(Line, (cells.read_text(text), None, "", None, lang, None, None, (), (), row, ""))
            except IcdseqError as error:
                raise row_error(name, row, error) from None
            yield tuple.__new__(Certificate, ((line,), "", *NO_FACTS, None, ((text,),)))

    return Source(name, "lines", certificates())


def open_fields(name: str, fields: Mapping[str, str], lang: str | None) -> Source:
    """One certificate, given as the cells of a table's only row."""
    return _table_source(Table(name, "tsv", list(fields), [(1, list(fields.values()))]), ReadOptions(lang), "coding")


def read_content(stream: Stream, options: ReadOptions) -> Table | Source:
    """A table, or the certificates of a format that has no columns."""
    name, start, format = stream.name, stream.start, named_format(stream.path, options.format)
    if not options.format and stream.path.suffix.lower() == ".xls":
        format = None  # Many programs give that name to tab-separated text.
    is_text = format in (None, "txt", "csv", "tsv")
    if re.match(_PICTURE, start):
        raise IcdseqError(f"{name}: a picture, which is not read; have its text typed or recognised first")
    if start.startswith(b"{\\rtf") or (start.startswith(b"\xd0\xcf") and stream.path.suffix.lower() == ".doc"):
        raise IcdseqError(f"{name}: {workbook.WORD_PROCESSOR}")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or (format == "xlsx" and start[:4] != b"PAR1"):
        return workbook.read_workbook(stream.rewound(), name, options.columns)
    if start.startswith(b"PAR1\x15") or format == "parquet":
        return parquet.read_parquet(stream.rewound(), name)
    if format in ("jsonl", "fhir") or (is_text and re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:', start)):
        return _json_content(stream, options, is_fhir=bool(options.format) and format == "fhir")
    if is_text and re.match(rb"(\xef\xbb\xbf)?\s*(<\?xml|<html|<!DOCTYPE|<Bundle|%PDF-)", start):
        raise IcdseqError(f"{name}: XML, HTML and PDF are not read; save a table as CSV, and FHIR as JSON")
    text = Text(stream, replace(options, lang=options.lang or "en") if format == "ije" else options)
    head = list(islice(text.lines, columns.HEADER_ROWS))
    if format == "ije" or (format in (None, "txt") and head and ije.looks_like_ije(head[0])):
        return ije.read_ije(text, chain(head, text.lines), options.lang)
    header = delimited.find_header(head, options.columns)
    if format in (None, "txt") and not any(options.columns.values()) and not _is_surely_header(header, head):
        return open_texts(name, (line.rstrip("\r\n") for line in chain(head, text.lines)), options.lang)
    if format not in ("csv", "tsv"):
        format = "tsv" if header.delimiter in ("\t", delimited.ONE_COLUMN) else "csv"
    return delimited.read_delimited(text, head, header, format)


def _json_content(stream: Stream, options: ReadOptions, is_fhir: bool) -> Table | Source:
    def values() -> json_lines.Values:
        return json_lines.read_values(Text(stream.restarted(), options, MAX_JSON))

    if re.match(re.escape(fhir.COLLECTION_START) + rb'\r?\n\{"fullUrl": "urn:uuid:', stream.start):
        entries = json_lines.read_entries(Text(stream, options, MAX_JSON))
        return fhir.read_fhir(stream.name, entries, None, options.lang)
    first = list(islice(rest := values(), 1))
    if is_fhir or any(isinstance(value, dict) and "resourceType" in value for _, value in first):
        has_messages = any('"eventUri"' in line for line in Text(stream.restarted(), options, MAX_JSON).lines)
        return fhir.read_fhir(stream.name, values(), values if has_messages else None, options.lang)
    return json_lines.json_table(stream.name, chain(first, rest), values)


def _is_surely_header(header: delimited.Header, head: list[str]) -> bool:
    """Whether a .txt file or a pipe is a table. A cause such as "hepatitis, a, b" must not be lost as a header."""
    if not header.known or (header.known == 1 and any(map(str.strip, head[: header.place]))):
        return False
    if len(header.cells) == 1:
        return columns.has_text_column(header.cells, {}) or plain(header.cells[0]) in ("codes", "predicted")
    like_prose = f"{header.delimiter} " in head[header.place] and header.delimiter != "\t"
    return not like_prose or "text" in map(plain, header.cells) or header.known == len(header.cells)


def _checked_layout(table: Table, path: Path, options: ReadOptions, purpose: Purpose) -> str:
    """Refuse a table that is not what its name or --input-format says."""
    layout, names = columns.exchange_layout(table.header), set(map(plain, table.header))
    format, found = named_format(path, options.format), columns.columns_found(table.header)
    has_lines = names & {"text", "textline", "rawtext", "ia", "codes", "codesia"}
    if not layout and names & {"primcausecode", "uccode"} and not has_lines:
        raise IdentOnly(f"{table.name}: an Ident table holds no text; give the CausesBrutes or MedCod file beside it")
    if format == "iris" and layout != "iris":
        raise IcdseqError(f"{table.name}: a MedCod table needs CertificateKey and LineNb. {found}")
    is_called_clef = folders.name_has(path, folders.BRUTES, folders.CALCULEES, folders.ALIGNED) and "text" not in names
    if layout not in CLEF_LAYOUTS and (format == "clef" or is_called_clef):
        raise IcdseqError(f"{table.name}: a CLEF file needs DocID, LineID, and RawText or ICD10. {found}")
    if layout == "submission" and purpose == "coding":
        raise MissingColumn(f"{table.name}: holds codes but no text; give the CausesBrutes file")
    return layout or ""


def _table_source(table: Table, options: ReadOptions, purpose: Purpose) -> Source:
    source = rows.table_source(table, options, purpose)
    if source.layout == "aligned" and purpose == "coding":
        source.certificates = clef.merge_code_rows(source, source.certificates, in_order=False)
    return source

"""A file's first rows and the role of each column, for the coder to check before it is coded."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.reading import open_table
from icdseq.corpora.formats.tables.results import LINE_HEADER, line_cells
from icdseq.corpora.records import lines_of
from icdseq.service.review.schemas import Preview
from icdseq.service.storage.batches import without_folder

_ROWS, _CELL = 8, 200  # and characters


def preview(path: Path, options: formats.ReadOptions) -> Preview:
    """A table's rows are shown even if it cannot be coded, since that is when its columns have to be named."""
    header: list[str] = []
    rows: list[list[object]] = []
    with suppress(IcdseqError), open_table(path, options) as table:  # Opening it as an input says what is wrong.
        header = table.header
        rows.extend(cells for _, cells in islice(table.rows, _ROWS))
    has_columns, has_certificates, roles, notes, error = bool(header), False, dict[int, str](), [], ""
    try:
        with formats.open_input(path, options) as source:
            has_certificates = source.has_certificates
            roles = {at: role.partition("+")[0] for role, at in source.columns.items()}
            first = lines_of(islice(source.certificates, _ROWS))[:_ROWS]
            notes = source.notes
        if not has_columns:
            start = 0 if has_certificates else -1
            header, rows = list(LINE_HEADER[start:]), [line_cells(line)[start:] for line in first]
            roles = dict(enumerate(header))
    except IcdseqError as fault:
        error = str(fault)
    return Preview(
        header=header,
        roles=[roles.get(at, "") for at in range(len(header))],
        rows=[["" if cell is None else str(cell)[:_CELL] for cell in row] for row in rows],
        has_columns=has_columns,
        has_certificates=has_certificates,
        notes=[without_folder(note, path.parent) for note in notes],
        error=without_folder(error, path.parent),
    )

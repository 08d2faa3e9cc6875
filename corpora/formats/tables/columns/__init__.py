"""What a table's columns hold.

`headings` reads a heading by its `words`, and `header` finds the row of them. `roles` gives each column its role by
heading and `values`, with `causes` for the lines of a certificate. `checks` refuses a table that would lose diagnoses.
"""

from icdseq.corpora.formats.tables.columns.causes import LINE_ROLES, TEXT_ROLES, has_line_codes, with_pieces
from icdseq.corpora.formats.tables.columns.header import (
    HEADER_ROWS,
    TITLE_NOTE,
    column_named,
    exchange_layout,
    find_header,
    first_text_column,
    is_sim,
    is_standard,
    known_columns,
    last_predicted,
    legend,
    unused_names,
)
from icdseq.corpora.formats.tables.columns.roles import columns_found, find_columns, has_text_column, missing_column

__all__ = [
    "HEADER_ROWS",
    "LINE_ROLES",
    "TEXT_ROLES",
    "TITLE_NOTE",
    "column_named",
    "columns_found",
    "exchange_layout",
    "find_columns",
    "find_header",
    "first_text_column",
    "has_line_codes",
    "has_text_column",
    "is_sim",
    "is_standard",
    "known_columns",
    "last_predicted",
    "legend",
    "missing_column",
    "unused_names",
    "with_pieces",
]

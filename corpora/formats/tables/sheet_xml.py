"""What openpyxl cannot do with an xlsx sheet: find merged cells while streaming, and save formulas' results."""

import io
import re
import zipfile
from collections.abc import Mapping
from typing import BinaryIO
from xml.sax.saxutils import escape

_FILLED_CELL = re.compile(rb'[<:]c r="([A-Z]{1,3})\d+"[^>]*(?<!/)>(?!</)')
_MERGED = re.compile(rb'[<:]mergeCell ref="([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)"')
_ROW = re.compile(r"<(\w+:)?row\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?row>)", re.DOTALL)
_CELL = re.compile(r"<(?:\w+:)?c\b([^>]*?)(?:/>|>.*?</(?:\w+:)?c>)", re.DOTALL)


def outline(file: BinaryIO, path: str) -> tuple[int, list[tuple[tuple[int, int], tuple[int, int]]]]:
    """A sheet's width up to its last value, and the corners of its merged ranges, counted from 0."""
    from openpyxl.utils import column_index_from_string

    def index(letters: bytes) -> int:
        return column_index_from_string(letters.decode()) - 1

    filled, merged, end = set(), set(), b""
    with zipfile.ZipFile(file) as archive, archive.open(path) as sheet:
        while block := sheet.read(1 << 20):
            filled.update(_FILLED_CELL.findall(end + block))
            merged.update(_MERGED.findall(end + block))
            end = block[-200:]
    corners = [((int(top) - 1, index(left)), (int(low) - 1, index(right))) for left, top, right, low in merged]
    return max(map(index, filled), default=-1) + 1, corners


def rewrite(output: BinaryIO, file: BinaryIO, path: str, changes: Mapping[int, Mapping[int, object]]) -> None:
    """Copy a workbook with new values in one sheet, by row from 1 and column from 0. All else stays as it is."""
    number = 0

    def changed(row: re.Match[str]) -> str:
        nonlocal number
        stated = re.search(r"\br=.(\d+)", row[2])
        number = int(stated[1]) if stated else number + 1
        if not changes.get(number):
            return row[0]
        prefix, attributes = row[1] or "", re.sub(r" spans=.[^'\"]*.", "", row[2])
        return f"<{prefix}row{attributes}>{_cells(row[3] or '', prefix, number, changes[number])}</{prefix}row>"

    packed = io.BytesIO()  # A ZipFile whose disk fills up prints a traceback when it is collected.
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = old.read(name)
            if name == path:  # Its stated size is optional, and a new column would make it wrong.
                content = _ROW.sub(changed, re.sub(r"<(\w+:)?dimension [^>]*/>", "", content.decode())).encode()
            new.writestr(name, content)
    output.write(packed.getbuffer())


def _cells(written: str, prefix: str, row: int, values: Mapping[int, object]) -> str:
    from openpyxl.utils import column_index_from_string, get_column_letter

    cells, at = {}, -1
    for cell in _CELL.finditer(written):
        stated = re.search(r"\br=.([A-Z]+)", cell[1])
        at = column_index_from_string(stated[1]) - 1 if stated else at + 1
        cells[at] = cell[0]
    for at, value in values.items():
        style = re.match(r"[^>]*?( s=.\d+.)", cells.get(at, ""))
        start = f'<{prefix}c r="{get_column_letter(at + 1)}{row}"{style[1] if style else ""}'
        if isinstance(value, int):
            cells[at] = f"{start}><{prefix}v>{value}</{prefix}v></{prefix}c>"
        else:
            text = f"<{prefix}is><{prefix}t>{escape(str(value))}</{prefix}t></{prefix}is>"
            cells[at] = f'{start} t="inlineStr">{text}</{prefix}c>'
    return "".join(cells[at] for at in sorted(cells))

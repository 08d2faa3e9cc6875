"""JSON documents and JSON Lines."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import MAX_JSON, MAX_NESTING
from icdseq.corpora.formats.source import Table
from icdseq.corpora.formats.tables.cells import as_text

Values = Iterator[tuple[int, Any]]
"""JSON values, each with the row that it starts on."""

_MAX_KEYS = 16_384
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_values(text: Text) -> Values:
    """One value a line if the first line is whole, else one document. An array at the top gives its items."""
    numbered = ((row, line) for row, line in enumerate(text.lines, 1) if line.strip())
    for place, (row, line) in enumerate(numbered):
        if place == 0 and not _is_whole(line):
            line = _rest_of_document(text, line)
        value = _parsed(text.name, row, line)
        yield from enumerate(value, 1) if isinstance(value, list) and place == 0 else [(row, value)]


def read_entries(text: Text) -> Values:
    """The resources of a FHIR bundle that has its start on the first line, its end on the last and an entry on each."""
    for row, line in enumerate(islice(text.lines, 1, None), 2):
        if line.strip() == "]}":
            if any(map(str.strip, text.lines)):
                raise row_error(text.name, row + 1, "not valid JSON (more follows the bundle's end)")
            return
        entry = _parsed(text.name, row, line.rstrip().removesuffix(",")) if line.strip() else None
        if entry is not None:
            yield row, entry.get("resource") if isinstance(entry, dict) else None
    raise IcdseqError(f"{text.name}: not valid JSON, or cut short (the bundle has no end)")


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except json.JSONDecodeError as error:
        return error.pos < len(line.rstrip())  # It is faulty, not unfinished.
    except ValueError, RecursionError:
        pass
    return True


def _rest_of_document(text: Text, first: str) -> str:
    document = bytearray(first.encode())  # A list of many short lines would take far more memory.
    for line in text.lines:
        document += line.encode()
        if len(document) > MAX_JSON:
            raise IcdseqError(f"{text.name}: longer than the limit of {MAX_JSON:,} characters; write a value a line")
    return document.decode()


def _parsed(name: str, row: int, written: str) -> Any:
    too_deep = f"nested deeper than the limit of {MAX_NESTING} levels"
    try:
        value = json.loads(written)
        if _SURROGATE.search(written):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        row += min(error.lineno - 1, written.rstrip().count("\n"))
        raise row_error(name, row, f"not valid JSON, or cut short ({error.msg.removesuffix(' at')})") from None
    except ValueError:
        raise row_error(name, row, "holds half a Unicode character or a number of thousands of digits") from None
    except RecursionError:
        raise row_error(name, row, too_deep) from None
    if written.count("{") + written.count("[") > MAX_NESTING and _is_too_deep(value):
        raise row_error(name, row, too_deep)
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        inside = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in inside if isinstance(item, dict | list)]
    return bool(level)


def json_table(name: str, values: Values, again: Callable[[], Values]) -> Table:
    """Objects as rows. Any of them may bring a new column, so the file is read twice."""
    keys: dict[str, Any] = {}
    for row, value in values:
        if not isinstance(value, dict):
            raise row_error(name, row, 'not a JSON object; write rows like {"text": "…"}')
        keys.update(value)
        if len(keys) > _MAX_KEYS:
            raise row_error(name, row, f"more than the limit of {_MAX_KEYS:,} different keys")
    header = list(keys) or ["text", "codes"]
    return Table(name, "jsonl", header, ((row, list(map(value.get, header))) for row, value in again()))


def write_json_lines(file: BinaryIO, keys: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=as_text).encode
    for cells in rows:
        finite = (None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells)
        file.write(f"{encode(dict(zip(keys, finite, strict=True)))}\n".encode())

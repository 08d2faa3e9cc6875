"""Bytes to lines of text, a block at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.options import MAX_ROW, ReadOptions
from icdseq.corpora.formats.streams import Stream
from icdseq.corpora.records import language

_BLOCK = 1 << 20
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NOT_ASCII = bytes(range(128, 256))
_NUL = "a NUL byte; the file is damaged, binary, or UTF-16 with no byte-order mark; save it as UTF-8 text or xlsx"
_CODE_PAGES = {
    "cp1252": "af br ca cy da de en es eu fi fo fr ga gl id is it la lb ms nb nl nn no pt sv sw tl",
    "cp1250": "bs cs hr hu pl ro sk sl sq",
    "cp1251": "be bg kk ky mk mn ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "gb18030": "zh",
    "cp950": "zh-tw zh-hk zh-hant",
}


def code_page(lang: str | None) -> str | None:
    """The Windows code page of a language."""
    pages = {tag: page for page, tags in _CODE_PAGES.items() for tag in tags.split()} | {"sr-latn": "cp1250"}
    return pages.get((lang or "").lower().replace("_", "-")) or pages.get(language(lang) or "")


class Text:
    """A file's lines with their line ends. The encoding is settled at the first block that is not ASCII."""

    def __init__(self, stream: Stream, options: ReadOptions, limit: int = MAX_ROW) -> None:
        self.name, self.byte_order_mark = stream.name, ""
        self.encoding = _UTF_16.get(stream.start[:2]) or _codec(options.encoding or "ascii")
        self._page = None if options.encoding else code_page(options.lang)
        self.lines: Iterator[str] = chain.from_iterable(self._blocks(stream.file, stream.start, limit))

    def _blocks(self, file: BinaryIO, start: bytes, limit: int) -> Iterator[list[str]]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        rest, row = "", 1
        while block := start + file.read(_BLOCK) + file.readline(_BLOCK):
            if self.encoding == "ascii" and not block.isascii():
                self.encoding = _detected(block, self._page)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            text, start = rest + self._decoded(decoder, block, row), b""
            if row == 1 and text.startswith("\ufeff"):
                self.byte_order_mark, text = "\ufeff", text.lstrip("\ufeff")
            if "\0" in text:
                raise row_error(self.name, row + text.count("\n", 0, text.index("\0")), _NUL)
            lines = io.StringIO(text, newline="").readlines()
            if lines and len(lines[0]) > limit:
                raise row_error(self.name, row, f"longer than the limit of {limit:,} characters")
            rest = lines.pop() if lines and not lines[-1].endswith("\n") else ""
            row += len(lines)
            yield lines
        self._decoded(decoder, b"", row)
        yield [rest] if rest else []

    def _decoded(self, decoder: codecs.IncrementalDecoder, block: bytes, row: int) -> str:
        try:
            if self.encoding == self._page and (found := _utf_8_letters(block, self.encoding)):
                block.decode()  # This fails at the stray byte, unless that was in an earlier block.
                raise UnicodeDecodeError(self.encoding, block, block.index(found), 0, "")
            return decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            advice = "give --lang or --encoding if it is not Unicode; otherwise it is damaged or mixes encodings"
            cause = _NUL if b"\0" in block else f"not valid {error.encoding}; {advice}"
            raise row_error(self.name, row + error.object.count(b"\n", 0, error.start), cause) from None


def _codec(name: str) -> str:
    """The encoding in a form that writes no byte-order mark of its own."""
    try:
        "".encode(name)
    except LookupError, ValueError:
        raise IcdseqError(f"unknown encoding {name!r}; give one such as utf-8, cp1252 or cp850") from None
    name = codecs.lookup(name).name
    return {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(name, name)


def _detected(block: bytes, page: str | None) -> str:
    from charset_normalizer import from_bytes

    sample = block if len(block) < 2 * _BLOCK else block.rstrip(_NOT_ASCII)  # A long line may be cut in a character.
    allowed = ["utf_8", page] if page else ["utf_8"]
    matches = from_bytes(sample, cp_isolation=allowed, threshold=float("inf"), preemptive_behaviour=False)
    return next((each for each in allowed if any(each in match.could_be_from_charset for match in matches)), "utf_8")


def _utf_8_letters(block: bytes, page: str) -> bytes | None:
    """Letters of a code page that are written in UTF-8. The page would accept them too, and make "Ã¨" of "è"."""
    letters = set(_NOT_ASCII.decode(page, "ignore"))
    runs = dict.fromkeys(re.findall(rb"[\x80-\xff][\x80-\xff]+", block))
    return next((run for run in runs if letters.issuperset(run.decode(errors="replace"))), None)

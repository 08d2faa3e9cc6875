"""Bytes to lines of text, a block at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.options import MAX_ROW
from icdseq.corpora.records import language

_BLOCK = 1 << 20
_UTF_16 = {codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}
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
    """A file's lines with their line ends. The encoding is settled at the first line that is not ASCII."""

    def __init__(self, file: BinaryIO, name: str, lang: str | None, start: bytes = b"", limit: int = MAX_ROW) -> None:
        """`start` is what has already been read from the file."""
        self.name = name
        self.encoding = "ascii"
        self.byte_order_mark = ""
        self._lang = lang
        self.lines: Iterator[str] = chain.from_iterable(self._blocks(file, start, limit))

    def _blocks(self, file: BinaryIO, start: bytes, limit: int) -> Iterator[list[str]]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        rest, rows = "", 0
        while True:
            block, start = start + file.read(_BLOCK) + file.readline(_BLOCK), b""
            if self.encoding == "ascii" and not block.isascii():
                self.encoding = self._encoding_of(block, rows)
                decoder = codecs.getincrementaldecoder(self.encoding)()
            try:
                text = rest + decoder.decode(block, final=not block)
            except UnicodeDecodeError as error:
                row = rows + error.object.count(b"\n", 0, error.start) + 1
                raise IcdseqError(
                    f"{self.name}, row {row}: not valid {codecs.lookup(self.encoding).name}; "
                    "the file is cut short, damaged or mixes encodings"
                ) from None
            if not rows and text.startswith("\ufeff"):
                self.byte_order_mark, text = "\ufeff", text.lstrip("\ufeff")
            if "\0" in text:
                raise self._not_text(rows + text.count("\n", 0, text.index("\0")) + 1)
            lines = io.StringIO(text, newline="").readlines()
            if lines and len(lines[0]) > limit:
                raise IcdseqError(f"{self.name}, row {rows + 1}: longer than the limit of {limit:,} characters")
            rest = lines.pop() if block and lines and not lines[-1].endswith("\n") else ""
            rows += len(lines)
            yield lines
            if not block:
                return

    def _encoding_of(self, block: bytes, rows: int) -> str:
        from charset_normalizer import from_bytes

        if block[:2] in _UTF_16:
            return _UTF_16[block[:2]]
        if b"\0" in block:
            raise self._not_text(rows + block.count(b"\n", 0, block.index(0)) + 1)
        # One line decides, so that a stray byte later in a UTF-8 file is reported and does not garble the rest.
        sample = next(re.finditer(rb"[\x80-\xff][^\r\n]*", block))[0]
        if len(sample) > _BLOCK // 2:
            sample = sample[: sample.rfind(b" ")]
        page = code_page(self._lang)
        allowed = ["utf_8", page] if page else ["utf_8"]
        matches = from_bytes(sample, cp_isolation=allowed, threshold=float("inf"), preemptive_behaviour=False)
        for encoding in allowed:
            if any(encoding in match.could_be_from_charset for match in matches):
                return encoding
        if self._lang:
            raise IcdseqError(f"{self.name}: neither Unicode nor in a code page of {self._lang!r}; save it as UTF-8")
        raise IcdseqError(f"{self.name}: not Unicode; give its language with --lang, or save it as UTF-8")

    def _not_text(self, row: int) -> IcdseqError:
        return IcdseqError(
            f"{self.name}, row {row}: a NUL byte; the file is damaged, binary, compressed, "
            "or UTF-16 with no byte-order mark; save it as UTF-8 text or xlsx"
        )

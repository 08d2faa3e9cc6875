"""fairseq's files: parallel text as a corpus, and what fairseq-generate prints as a run."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from icdseq.corpora.errors import IcdseqError, row_error
from icdseq.corpora.formats.decoding import Text
from icdseq.corpora.formats.options import DEFAULT_OPTIONS
from icdseq.corpora.formats.streams import open_stream
from icdseq.corpora.icd import parse_code, parse_codes
from icdseq.corpora.records import Line

_PAIRS = {".text": ".codes", ".src": ".tgt", ".source": ".target"}
_HYPOTHESIS = re.compile(r"^H-(\d+)\t[^\t\n]*\t?(.*)$", re.MULTILINE)


def parallel_pair(path: Path) -> tuple[Path, Path] | None:
    """The text and the codes, given either."""
    for suffixes in _PAIRS.items():
        if path.suffix in suffixes:
            text, codes = map(path.with_suffix, suffixes)
            return (text, codes) if text.is_file() and codes.is_file() else None
    return None


def read_parallel(text: Path, codes: Path, lang: str | None) -> Iterator[Line]:
    texts, codings = (_read(path).removesuffix("\n").split("\n") for path in (text, codes))
    if len(texts) != len(codings):
        raise IcdseqError(f"{codes}: has {len(codings):,} lines, but {text.name} has {len(texts):,}")
    for row, (pieces, tokens) in enumerate(zip(texts, codings, strict=True), 1):
        try:
            found = parse_codes(_detokenised(tokens).replace(" .", "."))
            yield Line(_detokenised(pieces), found, lang=lang, row=row)
        except IcdseqError as error:
            raise row_error(str(codes), row, error) from None


def is_generated(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_stream(path) as stream:
        return re.search(rb"(?m)^S-\d+\t.*\n(?:[TW]-.*\n)*H-\d+\t", stream.rewound().read(1 << 20)) is not None


def read_hypotheses(path: Path) -> list[tuple[str, ...]]:
    return hypotheses(_read(path), str(path))


def hypotheses(printed: str, name: str) -> list[tuple[str, ...]]:
    """Each line's best codes, in the input's order, which is not the order that fairseq prints in."""
    best: dict[int, str] = {}
    for number, tokens in _HYPOTHESIS.findall(printed):
        best.setdefault(int(number), tokens)
    if missing := [number for number in range(len(best) or 1) if number not in best]:
        raise IcdseqError(f"{name}: has no hypothesis H-{missing[0]}; is it the whole output of fairseq-generate?")
    return [generated_codes(_detokenised(best[number]).split()) for number in range(len(best))]


def generated_codes(tokens: Iterable[str]) -> tuple[str, ...]:
    """`I21 .9 I10` as codes. A model can emit tokens that make no code, and those are no answer."""
    codes = []
    for written in " ".join(tokens).replace(" .", ".").split():
        with suppress(IcdseqError):
            codes.append(parse_code(".".join(written.split(".")[:2])))
    return tuple(dict.fromkeys(codes))


def _detokenised(pieces: str) -> str:
    """Undo sentencepiece or byte-pair encoding."""
    return (pieces.replace(" ", "").replace("▁", " ") if "▁" in pieces else pieces.replace("@@ ", "")).strip()


def _read(path: Path) -> str:
    with open_stream(path) as stream:
        return "".join(Text(stream, DEFAULT_OPTIONS).lines).replace("\r\n", "\n")

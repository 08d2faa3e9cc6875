"""Give each certificate of a table whole and numbered as WHO's form is, wherever its rows stand in the file."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, groupby

from icdseq.corpora.formats.source import CLEF_LAYOUTS, Source, merged, repeated_hashes
from icdseq.corpora.formats.tables.blocks import blocks
from icdseq.corpora.records import NO_PLACE, PART_II, Certificate, language

FRENCH_PART_II = 5
_MOST_LINES = 50
"""A key with more scattered lines is no certificate's, and to repeat them for each would take quadratic time."""

Reopen = Callable[[], AbstractContextManager[Source]]


@contextmanager
def gathered(source: Source, reopen: Reopen) -> Iterator[Source]:
    """The same certificates in the file's order, with `whole` set where a certificate's rows are scattered.

    `source` is read for its keys. Only if some are scattered are their certificates read and held in memory.
    """
    scattered = {}
    if source.table and "certificate" in source.columns:
        keys = chain.from_iterable(block.keys() for block in blocks(source.table, source.columns))
        runs = keys if source.layout == "certificates" else (key for key, _ in groupby(keys))
        if repeated := repeated_hashes(array("q", map(hash, filter(None, runs)))):
            with reopen() as again:
                pieces = (piece for piece in again.certificates if hash(piece.key) in repeated)
                scattered = {each.key: each for each in merged(pieces)}
        with reopen() as source:
            source.certificates = _with_wholes(source, source.certificates, scattered)
            yield source
    else:
        yield source


def _with_wholes(
    source: Source, pieces: Iterator[Certificate], scattered: dict[str, Certificate]
) -> Iterator[Certificate]:
    is_clef = source.layout in CLEF_LAYOUTS and source.purpose == "coding"
    has_numbers = "line" in source.columns or source.layout == "certificates"
    for piece in pieces:
        whole = scattered.get(piece.key)
        if is_clef:
            piece, whole = clef_numbered(piece), whole and clef_numbered(whole)
        lines = (whole or piece).lines
        if source.purpose != "coding":  # Selection refuses what coding has to take.
            pass
        elif whole and len(lines) > _MOST_LINES:
            whole = _without_places(piece)
        elif has_numbers:
            is_unknown = is_clef and not lines[0].lang and any(line.number == FRENCH_PART_II for line in lines)
            if is_unknown or not piece.key or (len(lines) > 1 and None in [line.number for line in lines]):
                whole = _without_places(whole or piece)
        elif len(lines) >= PART_II:  # Rows with no numbers are Ia, Ib and so on, as far as Part I goes.
            whole = _without_places(whole or piece)
        yield piece._replace(whole=whole) if whole else piece


def _without_places(certificate: Certificate) -> Certificate:
    return certificate._replace(lines=[line._replace(number=NO_PLACE) for line in certificate.lines])


def clef_numbered(certificate: Certificate) -> Certificate:
    lines = certificate.lines
    if FRENCH_PART_II not in [line.number for line in lines] or language(lines[0].lang) != "fr":
        return certificate
    lines = [line._replace(number=PART_II) if line.number == FRENCH_PART_II else line for line in lines]
    return certificate._replace(lines=lines)

"""Aligned lines as examples of a level: a line, a whole certificate, or a single term."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from icdseq.corpora.records import Line, Span, certificates
from icdseq.preprocessing.align import Example, Term, whole
from icdseq.preprocessing.tokens import LINE_BREAK, WHOLE_TEXT, tokenise


class Level(StrEnum):
    LINE = "line"
    DOCUMENT = "document"
    CODE = "code"


def at_level(examples: Sequence[Example], level: Level) -> list[Example]:
    if level == Level.DOCUMENT:
        remaining = iter(examples)
        groups = certificates(example.line for example in examples)
        return [_document([next(remaining) for _ in group]) for group in groups]
    if level == Level.CODE:
        return [whole(line) for line in term_lines(examples)]
    return list(examples)


def term_lines(examples: Iterable[Example]) -> Iterator[Line]:
    """Each term as a line of its own."""
    for line, terms, _ in examples:
        for start, end, codes in terms:
            yield line._replace(text=line.text[start:end], codes=codes, spans=(), standard=())


def sentences(texts: Sequence[str]) -> list[list[Span]]:
    """The stretches of each text that the network reads at once."""
    tokens = tokenise(texts)
    first, last = tokens.bounds[:-1], tokens.bounds[1:] - 1
    spans: list[list[Span]] = [[] for _ in texts]
    for text, start, end in zip(
        *(a.tolist() for a in (tokens.text[first], tokens.start[first], tokens.end[last])), strict=True
    ):
        spans[text].append((start, end))
    return spans


def in_sentences(examples: Sequence[Example]) -> list[Example]:
    """The examples, with each long one cut into its sentences."""
    long = list({example.line.text for example in examples if len(example.line.text) > WHOLE_TEXT})
    spans = dict(zip(long, sentences(long), strict=True))
    cut = []
    for example in examples:
        line, terms, _ = example
        if len(spans.get(line.text, ())) < 2:
            cut.append(example)
            continue
        done = 0
        for start, end in spans[line.text]:
            own = tuple(Term(max(a - start, 0), min(b, end) - start, codes) for a, b, codes in terms if done <= a < end)
            codes = tuple(code for term in own for code in term.codes)
            cut.append(Example(line._replace(text=line.text[start:end], codes=codes, spans=(), standard=()), own))
            done = end
    return cut


def as_document(lines: Sequence[Line]) -> Line:
    """The lines of a certificate as one text."""
    return lines[0]._replace(text=LINE_BREAK.join(line.text for line in lines), number=None, spans=(), standard=())


def _document(examples: Sequence[Example]) -> Example:
    terms: list[Term] = []
    offset = 0
    for example in examples:
        terms += [Term(offset + start, offset + end, codes) for start, end, codes in example.terms]
        offset += len(example.line.text) + len(LINE_BREAK)
    lines = [example.line for example in examples]
    codes = tuple(code for line in lines for code in line.codes or ())
    return Example(as_document(lines)._replace(codes=codes), tuple(terms), sum(each.unaligned for each in examples))

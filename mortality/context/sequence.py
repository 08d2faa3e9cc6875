"""The causal order of a certificate's terms: by its lines, by "due to" within a line, and by its intervals."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from icdseq.corpora.records import LINE_NAMES, PART_II, Certificate, CodedLine, Span
from icdseq.mortality.context.intervals import Interval, parse_interval
from icdseq.mortality.context.terms import IN_PART_II, Term, is_in
from icdseq.mortality.context.words import pattern, says, words_of

MOST_LINES = 20
"""More make a report cut into sentences, and not a certificate."""
_LONGEST_GAP = 80  # characters; a connective further from both terms is about something else
_MOST_QUALIFIERS = 2
_STOP = re.compile(r"[,;\n]|\.(?!\d)")
_ARROWS = {"->": -1, "=>": -1, "→": -1, "<-": 1, "←": 1}


def line_numbers(certificate: Certificate) -> list[int]:
    """Lines with no numbers are Ia, Ib and so on in order. Any number past Ie is Part II."""
    return [
        min(place, PART_II - 1) if line.number is None else min(max(line.number, 1), PART_II)
        for place, line in enumerate(certificate.lines, 1)
    ]


def is_placed(certificate: Certificate) -> bool:
    """Whether every line has a place on the form."""
    return len(certificate.lines) <= MOST_LINES and all(
        place < PART_II if line.number is None else 1 <= line.number <= PART_II
        for place, line in enumerate(certificate.lines, 1)
    )


def depths(answer: CodedLine, lang: str | None) -> list[int] | None:
    """For each code, how many steps of "due to" lie between it and the line's last effect. None if there are none."""
    spans = sorted(set(answer.evidence))
    gaps = [answer.text[left[1] : right[0]][:_LONGEST_GAP] for left, right in pairwise(spans)]
    steps = [_step(gap, lang) for gap in gaps]
    # Hungarian puts its word after the cause, which may come last: "A, B miatt".
    if steps and not steps[-1] and _follows_cause(answer.text[spans[-1][1] :][:_LONGEST_GAP], lang):
        steps[-1] = 1
    if not any(steps):
        return _covid_depths(answer.codes)
    depth = {span: sum(steps[:place]) for place, span in enumerate(spans)}
    top = min(depth.values())
    return [depth[span] - top for span in answer.evidence]


@lru_cache(maxsize=1 << 12)
def _covid_depths(codes: tuple[str, ...]) -> list[int] | None:
    """COVID-19 pneumonia has two codes and no connective, yet the pneumonia is due to nothing else."""
    is_covid = [int(is_in(code, "covid")) for code in codes]
    return is_covid if any(is_covid) and any(is_in(code, "J12-J18 J22") for code in codes) else None


@lru_cache(maxsize=1 << 12)
def _step(gap: str, lang: str | None) -> int:
    """1 if what follows the gap caused what precedes it, -1 for the reverse, and otherwise 0."""
    if arrow := next((step for sign, step in _ARROWS.items() if sign in gap), 0):
        return arrow
    words = words_of(gap)
    found = [(pattern(kind, lang).search(words), step) for kind, step in (("due to", 1), ("leading to", -1))]
    if ends := [(match.end(), step, match.start()) for match, step in found if match]:
        _, step, start = max(ends)  # The one that ends last: "with secondary" is not "with, secondary to".
        return 0 if pattern("not").fullmatch(words[:start].rstrip().rpartition(" ")[2]) else step
    if _follows_cause(gap, lang):
        return -1
    # A preposition counts only where it joins the two terms directly, unlike in "from 2019, ...".
    if (match := pattern("due to alone", lang).match(words)) and not _STOP.search(gap.lstrip(", ")):
        rest = words[match.end() :].split()
        return int(len(rest) <= _MOST_QUALIFIERS and all(map(str.isalpha, rest)))
    return 0


def _follows_cause(gap: str, lang: str | None) -> bool:
    return bool(gap) and bool(pattern("after the cause", lang).search(words_of(gap)))


def continues(upper: CodedLine, lower: CodedLine, lang: str | None) -> bool:
    """Whether "and" ends the upper line or opens the lower, which makes one line of them."""
    if not upper.codes or not lower.codes:
        return False
    ends = upper.text[upper.evidence[-1][1] :], lower.text[: lower.evidence[0][0]]
    return any(end and len(end) < _LONGEST_GAP and _is_and(end, lang) for end in ends)


@lru_cache(maxsize=1 << 12)
def _is_and(text: str, lang: str | None) -> bool:
    return text.strip() in ("+", "&") or bool(pattern("and", lang).fullmatch(words_of(text)))


def terms_of(certificate: Certificate, answers: Sequence[CodedLine], numbers: Sequence[int]) -> list[Term]:
    """In the order of the form. A line that states a sequence takes several ranks, and moves those below it down."""
    terms: list[Term] = []
    rank, upper = -1, None
    for index in sorted(range(len(numbers)), key=numbers.__getitem__):
        line, answer = certificate.lines[index], answers[index]
        if numbers[index] == PART_II:
            rank = max(rank + 1, IN_PART_II)
        elif upper is None or not (numbers[upper] == numbers[index] or continues(answers[upper], answer, line.lang)):
            rank += numbers[index] - (0 if upper is None else numbers[upper])
        own = (len(answer.codes) > 1 and depths(answer, line.lang)) or [0] * len(answer.codes)
        new = [
            Term(code, index, place, rank + depth, answer.text, span, _clause(span, answer))
            for place, (code, span, depth) in enumerate(zip(answer.codes, answer.evidence, own, strict=True))
        ]
        _set_intervals(new, line.interval, line.lang)
        terms += new
        rank, upper = rank + max(own, default=0), index
    return terms


def tells_time(answer: CodedLine, lang: str | None) -> bool:
    """Whether a time is written after any of the line's terms."""
    length = len(answer.text)
    return any(
        span[1] < length and _time_after(answer.text, span, _clause(span, answer), lang) for span in answer.evidence
    )


def _time_after(text: str, span: Span, clause: Span, lang: str | None) -> Interval | None:
    after = text[span[1] : clause[1]]
    return _time_in(after, lang, is_last=clause[1] == len(text)) if after else None


def _clause(span: Span, answer: CodedLine) -> Span:
    if len(answer.codes) == 1:
        return max(0, span[0] - _LONGEST_GAP), min(len(answer.text), span[1] + _LONGEST_GAP)
    left = max((end for _, end in answer.evidence if end <= span[0]), default=0)
    right = min((start for start, _ in answer.evidence if start >= span[1]), default=len(answer.text))
    return max(left, span[0] - _LONGEST_GAP), min(right, span[1] + _LONGEST_GAP)


def _set_intervals(terms: list[Term], written: str, lang: str | None) -> None:
    """A time after a term is that term's. The line's own is that of its last cause, and of an injury on it."""
    of_line = parse_interval(written, lang) if written else None
    last = max(((term.rank, term.span) for term in terms), default=None)
    for term in terms:
        term.interval = _time_after(term.text, term.span, term.clause, lang)
        if not term.interval and ((term.rank, term.span) == last or is_in(term.code, "injuries external-causes")):
            term.interval = of_line


@lru_cache(maxsize=1 << 12)
def _time_in(text: str, lang: str | None, is_last: bool) -> Interval | None:
    """In "stroke, 10 years of diabetes" the time is the next term's, so something must close the clause."""
    clause, *rest = _STOP.split(text.lstrip(", "))
    if not (is_last or rest or ")" in clause):
        clause, *rest = pattern("and", lang).split(words_of(clause))
    if not (is_last or rest or ")" in clause) or says("age", clause) or says("instant", clause):
        return None
    return parse_interval(clause, lang)


def first_too_recent(terms: Sequence[Term]) -> Term | None:
    """An effect is not older than its cause. If the lowest line breaks that, the term at which the sequence ends."""
    timed = [(term, term.interval) for term in terms if term.interval and term.code and term.in_part_i]
    lowest = max((term.rank for term in terms if term.code and term.in_part_i), default=0)
    breaks = [
        cause
        for cause, own in timed
        if any(effect.rank < cause.rank and other.least > own.most for effect, other in timed)
    ]
    return min(breaks, key=lambda term: term.rank) if any(term.rank == lowest for term in breaks) else None


def as_lines(
    terms: Sequence[Term], numbers: Sequence[int], end: int
) -> tuple[tuple[tuple[str, ...], ...], tuple[str, ...]]:
    """The six lines that selection sees, and each one's name on the certificate. Ranks from `end` on are Part II."""
    # An asterisk code only adds detail to the disease that stands beside it.
    explained = {term.line for term in terms if term.code and not is_in(term.code, "asterisk")}
    terms = [term for term in terms if term.code and not (is_in(term.code, "asterisk") and term.line in explained)]
    ranks = sorted({term.rank for term in terms if term.rank < end})
    # The form has five lines. Empty ones give way first, and then the top ones are joined, which decide least.
    extra = len(ranks) - (PART_II - 1)
    fits = not ranks or ranks[-1] < PART_II - 1
    slots = {rank: rank if fits else max(place - max(extra, 0), 0) for place, rank in enumerate(ranks)}
    lines: list[list[str]] = [[] for _ in LINE_NAMES]
    sources: dict[int, int] = {}
    # Part II has no sequence, so a cause goes before its effect there.
    for term in sorted(terms, key=lambda term: (term.rank,) if term.in_part_i else (IN_PART_II, term.line, -term.rank)):
        slot = slots.get(term.rank, PART_II - 1)
        if term.code not in lines[slot]:
            lines[slot].append(term.code)
        sources.setdefault(slot, numbers[term.line] if term.rank < end else PART_II)
    names = list(LINE_NAMES)
    for slot, number in sources.items():
        parts = [other for other, own in sources.items() if own == number]
        names[slot] = LINE_NAMES[number - 1] + (f".{parts.index(slot) + 1}" if len(parts) > 1 else "")
    return tuple(map(tuple, lines)), tuple(names)

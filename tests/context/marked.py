"""Certificates whose codes are marked in their text, so that no model is needed: "[I620 bleed] due to [W19 fall]"."""

import re

from icdseq.corpora.records import Alternative, Certificate, CodedLine, Line

DAYS = 1 / 365.25
_TERM = re.compile(r"\[((?:[A-Z]\d\d+ ?)+)([^]]*)]")


def coded(marked, confidence=1.0, alternatives=(), doubts=()):
    """A bare code stands for a term with that code."""
    marked = marked if "[" in marked else re.sub(r"[A-Z]\d\d+", r"[\g<0> term]", marked)
    text, terms, end = "", [], 0
    for match in _TERM.finditer(marked):
        text, end = text + marked[end : match.start()], match.end()
        terms += [(code, (len(text), len(text) + len(match[2]))) for code in match[1].split()]
        text += match[2]
    codes, spans = zip(*terms, strict=True) if terms else ((), ())
    others = tuple(Alternative(tuple(each.split()), share) for each, share in dict(alternatives).items())
    return CodedLine(text + marked[end:], codes, spans, (confidence,) * len(codes), confidence, others, doubts)


def certificate(written, lang="en", **facts):
    """From "Ia / Ib // II", with an interval after "@". Gives the certificate and its lines' answers."""
    part_i, _, part_ii = written.partition("//")
    numbered = [*enumerate(part_i.split(" / ") if part_i else (), 1), *([(6, part_ii)] if part_ii else [])]
    lines, answers = [], []
    for number, line in numbered:
        marked, _, interval = line.partition("@")
        answers.append(coded(marked.strip()))
        lines.append(Line(answers[-1].text, None, "1", number, lang, interval=interval.strip()))
    return Certificate(lines, "1", **facts), answers


def shown(lines):
    return " / ".join(" ".join(line) or "-" for line in lines)

"""A coder whose answers the tests know. As a program, it serves the database that it is given."""

import re
import sys
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from icdseq.coder import Coder
from icdseq.corpora.doubts import parse_review
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.service.server import serve

TERMS = {
    "infarto": ("I219", 0.99),
    "diabete": ("E149", 0.97),
    "prostata": ("C61", 0.8),
    "polmonite": ("J189", 0.6),
    "ictus": ("I64", 0.4),
    "ematoma subdurale": ("I620", 0.99),
    "caduta": ("W19", 0.99),
}
ALTERNATIVES = {"J189": ["J180", "J690"], "I64": ["I639"]}

bundled = cache(Coder.load)

CERTIFICATES = """certificate\tline\tsex\tage\ttext
007\t1\t1\t81\tPolmonite
007\t2\t1\t81\tIctus, diabete
007\t6\t1\t81\tInfarto
008\t1\t2\t90\tPOLMONITE.
008\t6\t2\t90\tsconosciuta
009\t1\t2\t64\tpolmonite
"""


class FakeCoder(Coder):
    """Context and the selector are the real ones."""

    codes = (*(code for code, _ in TERMS.values()), "I4891")
    languages = ("it", "fr")

    def __init__(self):
        lines = FakeLines()
        super().__init__(lines, accuracy=0.5)
        self.gate = lines.gate


class FakeLines:
    threads, ensemble = 1, SimpleNamespace(threshold=lambda accuracy: 0.9)

    def __init__(self):
        self.gate = threading.Event()
        """While it is cleared, the text "wait" holds up the call that it is in."""
        self.gate.set()

    def code(self, lines, threshold):
        """French goes to the bundled model."""
        return [
            bundled().code(Line(line.text, lang="fr"))[0] if line.lang == "fr" else self._code(line) for line in lines
        ]

    def _code(self, line):
        if line.text == "wait":
            assert self.gate.wait(60)
        if "crash" in line.text:
            raise KeyError(line.text)
        found = {TERMS[term[0].lower()]: term.span() for term in re.finditer("|".join(TERMS), line.text, re.I)}
        codes, confidences = tuple(code for code, _ in found), tuple(share for _, share in found)
        confidence = min(confidences, default=0.1 if line.text else 1.0)
        alternatives = tuple(
            Alternative(tuple(other if each == code else each for each in codes), 0.2)
            for code in codes
            for other in ALTERNATIVES.get(code, ())
        )
        objections = "".join(str(objection(code, line.sex, line.age) or "") for code in codes)
        review = objections or ("" if confidence > 0.9 else "low confidence" if codes else "text with no code")
        return CodedLine(
            line.text, codes, tuple(found.values()), confidences, confidence, alternatives, parse_review(review)
        )


if __name__ == "__main__":
    coder = FakeCoder()
    if "--hold" in sys.argv:
        coder.gate.clear()
    serve(coder, port=0, database=Path(sys.argv[1]))

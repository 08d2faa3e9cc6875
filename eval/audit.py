"""Find the lines of a coded file whose codes are likely to be wrong."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple

from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.eval.calibration import judgeable
from icdseq.eval.counting import ratio
from icdseq.eval.pairing import Codes, check_lengths

MODEL_VOTES = 2
"""The model's opinion weighs as much as this many other lines with an equal text."""
MOST_FILE_VOTES = 8
"""The most that those lines weigh together, so that an error made every time is not wholly hidden."""

_Coding = frozenset[str]


class Finding(NamedTuple):
    """A line whose codes the model or the rest of the file disputes."""

    line: Line
    position: int
    """The line's index in the lines that were audited."""
    suspicion: float
    """From 0 to 1: the belief in the suggestion times the disbelief in the given codes. It is a rank, not a risk."""
    suggestion: Codes
    evidence: str


class Variant(NamedTuple):
    """One way in which a text was coded."""

    codes: Codes
    lines: int
    row: int
    """The first row that has it."""


class Conflict(NamedTuple):
    """A text that was coded in several ways, the commonest first."""

    text: str
    variants: tuple[Variant, ...]


@dataclass(frozen=True)
class Audit:
    header: ClassVar[tuple[str, ...]] = (
        *("row", "certificate", "line", "text", "codes"),
        *("suggestion", "suspicion", "evidence"),
    )
    conflict_header: ClassVar[tuple[str, ...]] = ("text", "codes", "lines", "of", "first_row")

    findings: list[Finding]
    """The most suspect first. A line that nothing disputes is not among them."""
    conflicts: list[Conflict]
    """Those with the most lines against their commonest coding first."""
    checked: int
    skipped: int
    """Lines that are not coded, or whose text and codes are not together."""

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (
                *(str(line.row), line.certificate, "" if line.number is None else str(line.number), line.text),
                *(" ".join(line.codes or ()), " ".join(suggestion), f"{suspicion:.3f}", evidence),
            )
            for line, _, suspicion, suggestion, evidence in self.findings
        ]

    def conflict_rows(self) -> list[tuple[str, ...]]:
        return [
            (text, " ".join(codes), str(lines), str(sum(variant.lines for variant in variants)), str(row))
            for text, variants in self.conflicts
            for codes, lines, row in variants
        ]

    @property
    def summary(self) -> str:
        said = f"Lines checked: {self.checked:,}. Disputed: {len(self.findings):,}."
        said += f" Texts coded in several ways: {len(self.conflicts):,}."
        return f"{said} Lines left out for lack of text or codes: {self.skipped:,}." if self.skipped else said


def audit(lines: Sequence[Line], coded: Sequence[CodedLine], key: Callable[[str], str]) -> Audit:
    """Rank lines by how likely their codes are wrong. Texts of one language with the same `key` are equal."""
    check_lengths(lines, coded)
    checked = judgeable(lines)
    wording = cache(key)
    texts: dict[tuple[str | None, str], dict[_Coding, list[int]]] = defaultdict(dict)
    for position in checked:
        line = lines[position]
        # A key may keep nothing of a text, as of "?" and "†", which does not make them equal.
        equal = texts[line.lang, wording(line.text) or line.text]
        equal.setdefault(frozenset(line.codes or ()), []).append(position)

    findings: list[Finding] = []
    conflicts: list[Conflict] = []
    for equal in texts.values():
        commonest = sorted(equal.items(), key=lambda item: -len(item[1]))
        variants = {coding: Variant(lines[at[0]].codes or (), len(at), lines[at[0]].row) for coding, at in commonest}
        if len(variants) > 1:
            conflicts.append(Conflict(lines[commonest[0][1][0]].text, tuple(variants.values())))
        others = sum(variant.lines for variant in variants.values()) - 1
        for positions in equal.values():
            judged = (_judge(lines[position], position, coded[position], variants, others) for position in positions)
            findings += filter(None, judged)
    findings.sort(key=lambda finding: (-finding.suspicion, finding.position))
    conflicts.sort(key=lambda conflict: -sum(variant.lines for variant in conflict.variants[1:]))
    return Audit(findings, conflicts, len(checked), len(lines) - len(checked))


def _judge(
    line: Line, position: int, answer: CodedLine, variants: dict[_Coding, Variant], others: int
) -> Finding | None:
    """Weigh the model's probabilities with the votes of the `others` lines that have an equal text."""
    given, answered = frozenset(line.codes or ()), frozenset(answer.codes)
    rival = next((coding for coding in variants if coding != given), None)

    def votes(coding: _Coding) -> int:
        return variants[coding].lines - (coding == given) if coding in variants else 0

    if given == answered and (rival is None or votes(rival) <= votes(given)):
        return None  # Most lines end here, before their alternatives are computed.

    model = {answered: Alternative(answer.codes, answer.confidence)}
    for alternative in answer.alternatives:
        model.setdefault(frozenset(alternative.codes), alternative)
    trust = MODEL_VOTES / (MODEL_VOTES + min(others, MOST_FILE_VOTES))

    def probability(coding: _Coding) -> float:
        return model[coding].confidence if coding in model else 0.0

    def belief(coding: _Coding) -> float:
        return trust * probability(coding) + (1 - trust) * ratio(votes(coding), others)

    best = max((coding for coding in [*model, rival] if coding is not None and coding != given), key=belief)
    if given == answered and belief(best) <= belief(given):
        return None
    suggestion = model[best].codes if best in model else variants[best].codes
    evidence = [
        f'{code} from "{answer.text[start:end]}"'
        for code, (start, end) in zip(answer.codes, answer.evidence, strict=False)
        if code in best and start < end
    ]
    evidence.append(f"model {probability(best):.2f} for the suggestion, {probability(given):.2f} for the given codes")
    if others:
        evidence.append(f"equal texts {votes(best)} for the suggestion, {votes(given)} for the given codes")
    return Finding(line, position, belief(best) * (1 - belief(given)), suggestion, "; ".join(evidence))

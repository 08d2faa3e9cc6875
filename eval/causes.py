"""Score underlying causes against the official ones, and find official ones that look wrong."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import LINE_NAMES, Certificate, Selection
from icdseq.eval.counting import Counts, ratio
from icdseq.eval.metrics import LEVELS
from icdseq.eval.mistakes import miscounted

_MISCOUNTED = 5


@dataclass(frozen=True)
class CauseScores:
    header: ClassVar[tuple[str, ...]] = ("underlying cause", "right")

    accuracy: dict[str, float]
    """By code, category, block and chapter."""
    causes: dict[str, Counts]
    """For each cause, the certificates that have it on both sides, in the reference and in the run."""
    certificates: int
    missing: int
    """Certificates to which the run gives no cause. They count as wrong."""

    @property
    def count_error(self) -> float:
        """The share of deaths that would have to change cause for every cause's count to be right."""
        return ratio(sum(max(each.reference - each.run, 0) for each in self.causes.values()), self.certificates)

    def as_json(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "count_error": self.count_error,
            "certificates": self.certificates,
            "missing": self.missing,
            "causes": {cause: each._asdict() for cause, each in sorted(self.causes.items())},
        }

    def rows(self) -> list[tuple[str, str]]:
        return [(f"by {level}", f"{share:.4f}") for level, share in self.accuracy.items()]

    @property
    def notes(self) -> list[str]:
        notes = [f"Certificates with an official cause: {self.certificates:,}. Count error: {self.count_error:.4f}."]
        for name, worst in zip(("Over", "Under"), miscounted(self.causes, _MISCOUNTED), strict=True):
            listed = ", ".join(f"{cause} {each.run:,} for {each.reference:,}" for cause, each in worst.items())
            notes += [f"{name}-counted: {listed}."] * bool(worst)
        return notes + [f"Certificates with no cause in the run, which count as wrong: {self.missing:,}."] * bool(
            self.missing
        )


def cause_scores(pairs: Sequence[tuple[str, str]]) -> CauseScores:
    """Each pair is an official cause and the run's, which may be empty."""
    counted = Counter(pairs)
    levels: dict[str, Callable[[str], str]] = {"code": str, **LEVELS}
    accuracy = {
        name: ratio(
            sum(count for (own, other), count in counted.items() if other and level(own) == level(other)), len(pairs)
        )
        for name, level in levels.items()
    }
    official, given = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    causes = {
        cause: Counts(counted[cause, cause], official[cause], given[cause]) for cause in official | given if cause
    }
    return CauseScores(accuracy, causes, len(pairs), given[""])


class SuspectCause(NamedTuple):
    """A row of the audit's table."""

    row: int
    certificate: str
    codes: str
    underlying: str
    suggestion: str
    suspicion: float
    reason: str


def audit_causes(
    certificates: Sequence[Certificate],
    selections: Sequence[Selection],
    is_valid: Callable[[str], bool] = bool,
    edition: Callable[[str], str] = str,
) -> list[SuspectCause]:
    """The official causes that cannot be right or that the selector disputes, the most suspect first.

    `edition` gives the spellings of one cause, such as I48 and I489, a common form.
    """
    suspects = []
    for certificate, selection in zip(certificates, selections, strict=True):
        official = certificate.underlying
        impossible = objection(official, certificate.sex, certificate.age)
        impossible = impossible or (None if is_valid(official) else Doubt(ReviewReason.INVALID_CAUSE, official))
        if impossible:
            suspicion, reason = 1.0, str(impossible)
        elif selection.cause and edition(official) != edition(selection.cause):
            suspicion, reason = (
                selection.confidence * (1 - dict(selection.alternatives).get(official, 0)),
                selection.reason,
            )
        else:
            continue
        names = dict(enumerate(LINE_NAMES, 1))
        lines = certificate.lines
        codes = "; ".join(
            " ".join([names.get(line.number or 0, ""), *line.codes]).strip() for line in lines if line.codes
        )
        suggestion = selection.cause * (selection.cause != official)
        row = lines[0].row if lines else 0
        suspects.append(SuspectCause(row, certificate.key, codes, official, suggestion, round(suspicion, 3), reason))
    return sorted(suspects, key=lambda suspect: -suspect.suspicion)

"""Score a run against its reference."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from math import fsum
from typing import Any, ClassVar, NamedTuple

import numpy as np

from icdseq.corpora import icd
from icdseq.corpora.arrays import numbered
from icdseq.eval.counting import UNITS, Counts, mentions, ratio, total, units_of
from icdseq.eval.pairing import Codes, Pairing

LEVELS = {"category": icd.category, "block": icd.block, "chapter": icd.chapter}


class Macro(NamedTuple):
    """Each code's own score, averaged over the codes of the reference and of the run."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    """Every figure is for `unit`, except in `units` and `languages`, which have both units."""

    header: ClassVar[tuple[str, ...]] = ("", "precision", "recall", "F1")

    unit: str
    units: dict[str, Counts]
    languages: dict[str, dict[str, Counts]]
    """By language, then by unit."""
    codes: dict[str, Counts]
    levels: dict[str, Counts]
    external: Counts
    macro: Macro
    exact_match: float
    sequence_error_rate: float
    lines: int
    certificates: int
    uncoded: int
    missing: int
    unknown: int
    warnings: tuple[str, ...]
    signature: str

    @property
    def precision(self) -> float:
        return self.units[self.unit].precision

    @property
    def recall(self) -> float:
        return self.units[self.unit].recall

    @property
    def f1(self) -> float:
        return self.units[self.unit].f1

    def as_json(self) -> dict[str, Any]:
        return {
            **self.units[self.unit].as_json(),
            "unit": self.unit,
            "units": _as_json(self.units),
            "languages": {lang: _as_json(units) for lang, units in self.languages.items()},
            "levels": _as_json(self.levels),
            "external": self.external.as_json(),
            "macro": self.macro._asdict(),
            "exact_match": self.exact_match,
            "sequence_error_rate": self.sequence_error_rate,
            "lines": self.lines,
            "certificates": self.certificates,
            "uncoded_lines": self.uncoded,
            "missing_certificates": self.missing,
            "unknown_certificates": self.unknown,
            "warnings": list(self.warnings),
            "signature": self.signature,
        }

    def rows(self) -> list[tuple[str, str, str, str]]:
        """A table for people, under `header`. The first row is the main score."""
        table: list[tuple[str, Counts | Macro]] = [(f"by {self.unit}", self.units[self.unit])]
        if len(self.languages) > 1:
            table += [(f"  {lang}", units[self.unit]) for lang, units in self.languages.items()]
        table += [(f"  {level}", counts) for level, counts in self.levels.items()]
        if any(self.external):
            table.append(("  external causes", self.external))
        table.append(("  macro", self.macro))
        if self.lines != self.certificates:
            table += [(f"by {unit}", counts) for unit, counts in self.units.items() if unit != self.unit]
        return [(name, f"{row.precision:.4f}", f"{row.recall:.4f}", f"{row.f1:.4f}") for name, row in table]

    @property
    def notes(self) -> list[str]:
        """The lines to print under the table."""
        size = f"Lines: {self.lines:,}. Certificates: {self.certificates:,}."
        rates = f"Exact match: {self.exact_match:.4f}. Sequence error rate: {self.sequence_error_rate:.4f}."
        return [f"{size} {rates}", *self.warnings, self.signature]


def score(pairing: Pairing, unit: str = "line") -> Scores:
    """Score on full codes. A code that is repeated in a line, or in a certificate by that unit, counts once."""
    size = int(units_of(pairing, unit).max(initial=-1)) + 1
    found = {each: mentions(pairing, each) for each in UNITS}
    langs, lang = numbered(pairing.lang)
    by_language = {each: found[each].by_name(langs, lang[found[each].line]) for each in UNITS}
    codes = found[unit].by_code()
    hits, reference, run = found[unit].tally(found[unit].unit, size).T
    return Scores(
        unit=unit,
        units={each: total(by_language[each].values()) for each in UNITS},
        languages={name: {each: by_language[each][name] for each in UNITS} for name in sorted(langs)},
        codes=codes,
        levels={name: total(found[unit].widened(level).by_code().values()) for name, level in LEVELS.items()},
        external=total(counts for code, counts in codes.items() if icd.is_external_cause(code)),
        macro=Macro(*(ratio(fsum(getattr(c, rate) for c in codes.values()), len(codes)) for rate in Macro._fields)),
        exact_match=ratio(int(np.sum((hits == reference) & (hits == run))), size),
        # With no reference codes the rate is the number of insertions, as in jiwer.
        sequence_error_rate=_edits(Counter(_sequences(pairing, unit))) / max(int(reference.sum()), 1),
        lines=len(pairing.run),
        certificates=len(pairing.names),
        uncoded=pairing.uncoded,
        missing=pairing.missing,
        unknown=pairing.unknown,
        warnings=tuple(pairing.warnings()),
        signature=_signature(pairing, unit),
    )


def _as_json(table: dict[str, Counts]) -> dict[str, dict[str, float]]:
    return {name: counts.as_json() for name, counts in table.items()}


def _signature(pairing: Pairing, unit: str) -> str:
    from importlib.metadata import version

    return f"unit:{unit}|match:{pairing.matched_by}|codes:full|repeats:once|icd:who-2019|version:{version('icdseq')}"


def _sequences(pairing: Pairing, unit: str) -> Iterator[tuple[Codes, Codes]]:
    """The reference's and the run's codes for each unit, in order."""
    if unit == "line":
        return zip(pairing.reference, pairing.run, strict=True)
    starts = np.searchsorted(pairing.certificate, np.arange(len(pairing.names) + 1)).tolist()
    return (
        (tuple(chain(*pairing.reference[start:end])), tuple(chain(*pairing.run[start:end])))
        for start, end in pairwise(starts)
    )


def _edits(sequences: Counter[tuple[Codes, Codes]]) -> int:
    """The substitutions, insertions and deletions that turn the reference into the run."""
    import jiwer

    # Only the places of the run's codes in the reference matter, which leaves few distinct pairs to align.
    shapes: Counter[tuple[int, tuple[int, ...]]] = Counter()
    for (reference, run), count in sequences.items():
        if reference != run:
            places = {code: place for place, code in enumerate(dict.fromkeys(reference))}
            shapes[len(places), tuple([places.get(code, -1) for code in dict.fromkeys(run)])] += count
    batches: dict[int, list[list[str]]] = defaultdict(list)
    for (length, run_places), count in shapes.items():
        # Both sides start with the same word, because older releases of jiwer refuse an empty reference.
        batches[count].append([" ".join(["start", *map(str, side)]) for side in (range(length), run_places)])
    edits = 0
    for count, batch in batches.items():
        found = jiwer.process_words([reference for reference, _ in batch], [run for _, run in batch])
        edits += count * (found.substitutions + found.insertions + found.deletions)
    return edits

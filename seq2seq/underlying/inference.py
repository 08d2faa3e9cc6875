"""Certificates in, selections out: equal certificates once, by the rules and then by the network."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain, filterfalse

from icdseq.corpora.arrays import numbered
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.icd import parse_code
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import (
    FEMALE,
    LINE_NAMES,
    MALE,
    PART_II,
    AlternativeCause,
    Certificate,
    Manner,
    Pregnancy,
    Selection,
)
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.injuries import fits_manner
from icdseq.mortality.practice import Practice, in_2019, in_edition, is_known, is_valid_underlying
from icdseq.mortality.selection import Derivation, main_injury, select
from icdseq.seq2seq.underlying.model import SelectorModel
from icdseq.seq2seq.underlying.ranking import CAUSES, rank

MOST_CODES = 200
"""Time grows with the square of a certificate's codes."""
_FAMILIAR_CODES = 20  # IJE holds no more, and no confidence was fitted on longer certificates
_LEAST_ALTERNATIVE = 0.001
_CHUNK = 5_000  # certificates

_MANNERS, _PREGNANCIES = {None, *Manner}, {None, *Pregnancy}

type Causes = list[tuple[str, float]]


def conditions_of(certificate: Certificate) -> Conditions:
    """Lines with no numbers are Ia, Ib and so on in order. Any number past Ie is Part II."""
    lines: list[tuple[str, ...]] = [()] * PART_II
    for place, line in enumerate(certificate.lines, 1):
        if line.codes:
            number = min(place, PART_II - 1) if line.number is None else min(max(line.number, 1), PART_II)
            lines[number - 1] += tuple(map(parse_code, line.codes))
    _, _, sex, age, manner, pregnancy, *_ = certificate
    for line in certificate.lines if sex is None or age is None else ():
        sex, age = line.sex if sex is None else sex, line.age if age is None else age
    if isinstance(sex, str) or isinstance(age, str) or manner not in _MANNERS or pregnancy not in _PREGNANCIES:
        raise IcdseqError(
            f"sex is 1 or 2, age is in years, manner is {', '.join(Manner)}, and pregnancy is {', '.join(Pregnancy)}"
        )
    # 9 and NaN are what tables have for unknown.
    return Conditions(
        tuple(lines), sex if sex in (MALE, FEMALE) else None, age if age == age else None, manner, pregnancy
    )


def in_practice(conditions: Conditions, practice: Practice) -> Conditions:
    if practice == Practice.WHO:
        return conditions
    lines = tuple([line and tuple([in_edition(code, practice) for code in line]) for line in conditions.lines])
    return Conditions(lines, *conditions[1:])


def is_selectable(conditions: Conditions) -> bool:
    return 0 < sum(map(len, conditions.lines)) <= MOST_CODES


@dataclass(frozen=True)
class Pipeline:
    models: Sequence[SelectorModel]
    threads: int

    def select(self, certificates: Sequence[Conditions], practice: Practice, threshold: float) -> list[Selection]:
        distinct, index = numbered(certificates)
        chunks = list(batched(distinct, _CHUNK, strict=False))
        select_chunk = partial(self._select_chunk, practice=practice, threshold=threshold)
        with ThreadPoolExecutor(self.threads) as pool:
            parts = (pool.map if self.threads > 1 and len(chunks) > 1 else map)(select_chunk, chunks)
            selections = [*chain.from_iterable(parts)]
        return list(map(selections.__getitem__, index.tolist()))

    def _select_chunk(self, given: Sequence[Conditions], practice: Practice, threshold: float) -> list[Selection]:
        certificates = [in_practice(each, practice) for each in given if is_selectable(each)]
        derivations = [select(each, practice) for each in certificates]
        votes = [_causes(model, certificates, derivations, practice) for model in self.models if certificates]
        causes = votes[0] if len(votes) == 1 else list(map(_average, zip(*votes, strict=True)))
        found = map(partial(_selection, practice, threshold), certificates, derivations, causes, strict=True)
        return [next(found) if is_selectable(each) else _no_selection(each) for each in given]


def _causes(
    model: SelectorModel, certificates: Sequence[Conditions], derivations: Sequence[Derivation], practice: Practice
) -> list[Causes]:
    """An office's selector knows one way to select. Under another practice, only the edition of its answers changes."""
    own = practice if practice in model.calibrations else next(iter(model.calibrations))
    if own != practice:
        certificates = [in_practice(each, own) for each in certificates]
        derivations = [select(each, own) for each in certificates]
    ranking = rank(model, certificates, derivations, own)
    counts = (ranking.confidences[:, 1:] >= _LEAST_ALTERNATIVE).sum(1) + 1
    return [
        [(in_edition(codes[place], practice), confidences[place]) for place in range(count)]
        for codes, confidences, count in zip(
            ranking.causes.tolist(), ranking.confidences.tolist(), counts.tolist(), strict=True
        )
    ]


def _average(votes: Sequence[Causes]) -> Causes:
    spellings: dict[str, str] = {}
    mean: dict[str, float] = Counter()  # type: ignore[assignment]
    for cause, confidence in chain.from_iterable(votes):
        mean[spellings.setdefault(in_2019(cause), cause)] += confidence / len(votes)
    return sorted(mean.items(), key=lambda item: -item[1])[:CAUSES]


def _selection(
    practice: Practice, threshold: float, conditions: Conditions, derivation: Derivation, causes: Causes
) -> Selection:
    (cause, confidence), *others = causes
    codes = [*chain.from_iterable(conditions.lines)]
    doubts = [Doubt(ReviewReason.UNKNOWN_CODE, code) for code in dict.fromkeys(filterfalse(is_known, codes))]
    if is_known(cause) and not is_valid_underlying(cause, practice):
        doubts.append(Doubt(ReviewReason.INVALID_CAUSE, cause))
    if impossible := objection(cause, conditions.sex, conditions.age):
        doubts.append(impossible)
    if conditions.manner and not fits_manner(cause, conditions.manner):
        doubts.append(Doubt(ReviewReason.AGAINST_MANNER, cause))
    if len(codes) > _FAMILIAR_CODES:
        doubts.append(Doubt(ReviewReason.MANY_CODES, str(_FAMILIAR_CODES)))
    if confidence < threshold:
        doubts.append(Doubt(ReviewReason.LOW_CONFIDENCE))
    alternatives = tuple([AlternativeCause(*other) for other in others if other[0] != cause])
    reason = _reason(cause, conditions, derivation)
    return Selection(cause, confidence, reason, alternatives, main_injury(conditions, cause), tuple(doubts))


def _reason(cause: str, conditions: Conditions, derivation: Derivation) -> str:
    if cause == derivation.cause:
        return derivation.reason()
    if in_2019(cause) == in_2019(derivation.cause):
        return f"{cause}, written for {derivation.reason()}"
    lines = [name for name, line in zip(LINE_NAMES, conditions.lines, strict=True) if cause in line]
    source = f"on {lines[0]}" if lines else "not on the certificate"
    return f"{cause} ({source}): the network overrules WHO's steps, which give {derivation.reason()}"


def _no_selection(conditions: Conditions) -> Selection:
    doubt = Doubt(ReviewReason.MANY_CODES, str(MOST_CODES)) if any(conditions.lines) else Doubt(ReviewReason.NO_CODES)
    return Selection("", 0.0, f"no cause was selected: {doubt}", doubts=(doubt,))

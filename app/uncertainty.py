"""Select each certificate's cause, and ask whether the doubt about its lines could change it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import mul
from typing import NamedTuple

from icdseq.corpora.doubts import Doubt, ReviewReason, is_impossible
from icdseq.corpora.records import LINE_NAMES, PART_II, Alternative, AlternativeCause, CodedLine, Selection
from icdseq.draft import Draft
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.context.flags import flags
from icdseq.mortality.context.sequence import MOST_LINES, is_placed, line_numbers
from icdseq.mortality.context.terms import is_in
from icdseq.mortality.context.words import pattern, words_of
from icdseq.mortality.entries import is_ill_defined
from icdseq.mortality.practice import Practice, in_2019
from icdseq.mortality.selection import select
from icdseq.seq2seq.underlying.inference import Pipeline, in_practice, is_selectable

_DOUBTFUL = 0.9
"""The alternatives of a line are tried if its confidence is lower."""
_LEAST_ALTERNATIVE = 0.04
_FORESEEN = 0.6
"""The share of a wrong line's right codings that its alternatives hold."""
# How often a wrong line changes the cause, by where it is. Counted on certificates made of real training lines.
_ON_CAUSE, _BELOW_CAUSE, _ABOVE_CAUSE, _IN_PART_II = 0.6, 0.25, 0.1, 0.03
_STAND_INS = ("I219", "G309", "C189", "E119", "I10", "J449", "N185", "I509", "I639", "W19", "K703", "J189", "B24")
"""What an uncoded term is tried as: common conditions that explain others or link with them."""
_UNSPECIFIED_MEANS = "X58-X59 X83-X84 Y08-Y09 Y33-Y34"
_MOST_ALTERNATIVES = 3
_LINE_NAME = re.compile(r"\bI[a-e]\b")
_OVERRULED = re.compile(r"which give (\w+):")
_LOW = Doubt(ReviewReason.LOW_CONFIDENCE)


class _Trial(NamedTuple):
    """The certificate with one thing changed."""

    line: int | None
    """The line that has an alternative's codes; None where it is the context that differs."""
    probability: float
    conditions: Conditions
    why: str = ""


type _Results = list[tuple[_Trial, Selection]]


def judged_causes(drafts: Sequence[Draft], selector: Pipeline, practice: Practice, accuracy: float) -> list[Selection]:
    alternatives: dict[int, list[Alternative]] = {}
    trials = [list(_trials(draft, alternatives)) for draft in drafts]
    wanted = [draft.reading.conditions for draft in drafts] + [trial.conditions for own in trials for trial in own]
    selections = selector.select(wanted, practice, 0.0)
    # Only the bundled selector knows several practices. Under WHO's, it departs from the steps as Brazil does.
    if practice == Practice.WHO and all(len(model.calibrations) > 1 for model in selector.models):
        selections[: len(drafts)] = map(_held_if_overruled, selections[: len(drafts)])
    tried = iter(selections[len(drafts) :])
    return [
        _judged(draft, selection, [(trial, next(tried)) for trial in own], practice, accuracy)
        for draft, selection, own in zip(drafts, selections, trials, strict=False)
    ]


def _held_if_overruled(selection: Selection) -> Selection:
    if not (steps := _OVERRULED.search(selection.reason)):
        return selection
    return selection._replace(doubts=(*selection.doubts, Doubt(ReviewReason.OVERRULED, steps[1])))


def _trials(draft: Draft, alternatives: dict[int, list[Alternative]]) -> Iterator[_Trial]:
    """`alternatives` keeps those of each answer by its identity, because equal lines share one."""
    if len(draft.answers) > MOST_LINES or not is_selectable(draft.reading.conditions):
        return
    for index, answer in enumerate(draft.answers):
        if answer.confidence < _DOUBTFUL:
            if id(answer) not in alternatives:
                alternatives[id(answer)] = [each for each in answer.alternatives if each[1] >= _LEAST_ALTERNATIVE]
            for codes, probability in alternatives[id(answer)]:
                yield _Trial(index, probability * _FORESEEN, draft.with_line(index, codes).conditions)
    for reading, why in draft.other_readings():
        yield _Trial(None, 0.0, reading.conditions, why)


def _judged(draft: Draft, selection: Selection, trials: _Results, practice: Practice, accuracy: float) -> Selection:
    cause, numbers = selection.cause, line_numbers(draft.certificate)
    doubts = [*flags(draft.certificate, draft.reading.conditions, cause), *selection.doubts]
    if not is_placed(draft.certificate):
        doubts.append(Doubt(ReviewReason.LINE_NOT_PLACED))
    if not cause:
        return selection._replace(doubts=tuple(doubts))
    changing = [(trial, found) for trial, found in trials if in_2019(found.cause) != in_2019(cause)]
    for trial, found in changing:
        if trial.line is None:
            doubts.append(Doubt(ReviewReason.UNKNOWN_CONTEXT, f"{found.cause}, {trial.why}"))
    weights = _weights(draft, numbers, cause)
    confidence = selection.confidence * _chance_to_stand(draft, weights, trials, changing)
    if draft.description and is_in(cause, "external-causes"):
        if any(change.rule == "described" for answer in draft.reading.lines for change in answer.changes):
            confidence *= draft.description_confidence
        elif is_in(cause, _UNSPECIFIED_MEANS) and not _is_blank(draft.description):
            doubts.append(Doubt(ReviewReason.UNCODED_TERM, "how the injury occurred"))

    for index, answer in enumerate(draft.reading.lines):
        if not _has_uncoded_term(answer):
            continue
        is_decisive = weights[index] >= _BELOW_CAUSE or (not answer.codes and numbers[index] < PART_II)
        # Trying it takes time, which is spared where the certificate goes to review anyway.
        if is_decisive or (not doubts and confidence >= accuracy and _could_change(draft, index, practice)):
            uncoded = Doubt(ReviewReason.UNCODED_TERM, LINE_NAMES[numbers[index] - 1])
            doubts.append(answer.doubts[0] if is_impossible(answer.doubts) else uncoded)
    if confidence < accuracy:
        doubts.append(_LOW)
    others = _other_causes(selection, changing, confidence) if changing else selection.alternatives
    reason = _reason(draft, numbers, selection)
    return Selection(cause, confidence, reason, others, selection.main_injury, tuple(dict.fromkeys(doubts)))


def _weights(draft: Draft, numbers: list[int], cause: str) -> list[float]:
    """For each line, the chance that an unforeseen error in it changes the cause."""
    if is_ill_defined(cause):  # Nearly anything would replace it.
        return [_ON_CAUSE] * len(numbers)
    has_cause = [cause[:3] in [code[:3] for code in answer.codes] for answer in draft.reading.lines]
    # A cause that a linkage made may come from any line, and one that is written twice outlives an error.
    top, has_part_i = min(compress(numbers, has_cause), default=0), min(numbers) < PART_II
    own = _ON_CAUSE if sum(has_cause) == 1 else _BELOW_CAUSE
    weights = []
    for number, has_it in zip(numbers, has_cause, strict=True):
        if has_it:
            weights.append(own)
        elif number == PART_II and has_part_i:
            weights.append(_IN_PART_II)
        else:
            weights.append(_ABOVE_CAUSE if number < top < PART_II else _BELOW_CAUSE)
    return weights


def _chance_to_stand(draft: Draft, weights: list[float], trials: _Results, changing: _Results) -> float:
    """The probability that no line has an error which changes the cause."""
    doubts = [1 - answer.confidence for answer in draft.answers]
    for index, answer in enumerate(draft.answers):
        # In Part II, an uncoded term is either shown to be harmless or holds the cause back.
        is_tried = weights[index] == _IN_PART_II and _has_uncoded_term(answer)
        if is_tried or (not answer.codes and _is_blank(answer)):
            doubts[index] = 0
    for trial, _ in trials:
        if trial.line is not None:
            doubts[trial.line] = max(doubts[trial.line] - trial.probability, 0)
    risks = list(map(mul, doubts, weights, strict=True))
    for trial, _ in changing:
        if trial.line is not None:
            risks[trial.line] += trial.probability
    return math.prod([max(1 - risk, 0) for risk in risks])


def _other_causes(selection: Selection, changing: _Results, confidence: float) -> tuple[AlternativeCause, ...]:
    shares = defaultdict(float, selection.alternatives)
    for trial, found in changing:
        shares[found.cause] += trial.probability * found.confidence
    ranked = sorted((item for item in shares.items() if all(item)), key=lambda item: -item[1])
    return tuple(AlternativeCause(code, min(share, 1 - confidence)) for code, share in ranked[:_MOST_ALTERNATIVES])


def _has_uncoded_term(answer: CodedLine) -> bool:
    """A line that is in review for more than its confidence has words that could be any condition."""
    return bool(answer.doubts) and answer.doubts != (_LOW,) and not _is_blank(answer)


def _could_change(draft: Draft, index: int, practice: Practice) -> bool:
    cause, codes = _by_rules(draft.reading.conditions, practice), draft.answers[index].codes
    others = (draft.with_line(index, (*codes, code)).conditions for code in _STAND_INS if code not in codes)
    return any(_by_rules(conditions, practice) != cause for conditions in others)


def _by_rules(conditions: Conditions, practice: Practice) -> str:
    return select(in_practice(conditions, practice), practice).cause


def _is_blank(answer: CodedLine) -> bool:
    """Such as a dash, or "none". Question marks stand for what could not be read."""
    words = words_of(answer.text)
    return (not words and "?" not in answer.text) or bool(pattern("nothing").fullmatch(words))


def _reason(draft: Draft, numbers: list[int], selection: Selection) -> str:
    """The selector's reason with the certificate's own names for its lines, and then what context did."""
    reading, reason = draft.reading, selection.reason
    if reading.names != LINE_NAMES:
        reason = _LINE_NAME.sub(lambda name: reading.names[LINE_NAMES.index(name[0])], reason)
    parts = [reason]
    if reading.lines is not draft.answers:
        for number, answer in zip(numbers, reading.lines, strict=True):
            parts += (f"on {LINE_NAMES[number - 1]}, {change}" for change in answer.changes)
    if reading.remark:
        parts.append(reading.remark)
    if is_ill_defined(selection.cause):
        parts.append("the cause is ill-defined")
    return "; ".join(parts)

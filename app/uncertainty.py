"""Select each certificate's cause, and ask whether the doubt about its lines could change it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from icdseq.corpora.doubts import Doubt, ReviewReason, is_impossible
from icdseq.corpora.records import LINE_NAMES, PART_II, Alternative, AlternativeCause, CodedLine, Selection
from icdseq.draft import Draft
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.context.flags import flags
from icdseq.mortality.context.sequence import line_numbers
from icdseq.mortality.context.terms import is_in
from icdseq.mortality.context.words import pattern, words_of
from icdseq.mortality.entries import is_ill_defined
from icdseq.mortality.practice import Practice, in_2019
from icdseq.mortality.selection import select
from icdseq.seq2seq.underlying.inference import Pipeline, in_practice, is_selectable

_DOUBTFUL = 0.9
"""The alternatives of a line are tried if its confidence is lower."""
_LEAST_ALTERNATIVE = 0.02
_FORESEEN = 0.6
"""The share of a wrong line's right codings that its alternatives hold."""
# How often a wrong line changes the cause, by where it is. Counted on certificates made of real training lines.
_ON_CAUSE, _BELOW_CAUSE, _ABOVE_CAUSE, _IN_PART_II = 0.6, 0.25, 0.1, 0.03
_STAND_INS = ("I219", "G309", "C189", "E119", "I10", "J449", "N185", "I509", "I639", "W19", "K703", "J189", "B24")
"""What an uncoded term is tried as: common conditions that explain others or link with them."""
_UNSPECIFIED_MEANS = "X58-X59 X83-X84 Y08-Y09 Y33-Y34"
_MOST_ALTERNATIVES = 3
_LINE_NAME = re.compile(r"\bI[a-e]\b")
_LOW = Doubt(ReviewReason.LOW_CONFIDENCE)


class _Trial(NamedTuple):
    """The certificate with one thing changed."""

    line: int | None
    """The line that has an alternative's codes; None where it is the context that differs."""
    probability: float
    conditions: Conditions
    why: str = ""


def judged_causes(drafts: Sequence[Draft], selector: Pipeline, practice: Practice, accuracy: float) -> list[Selection]:
    alternatives: dict[int, list[Alternative]] = {}
    trials = [list(_trials(draft, alternatives)) for draft in drafts]
    wanted = [draft.reading.conditions for draft in drafts] + [trial.conditions for own in trials for trial in own]
    selections = selector.select(wanted, practice, 0.0)
    tried = iter(selections[len(drafts) :])
    return [
        _judged(draft, selection, [(trial, next(tried)) for trial in own], practice, accuracy)
        for draft, selection, own in zip(drafts, selections, trials, strict=False)
    ]


def _trials(draft: Draft, alternatives: dict[int, list[Alternative]]) -> Iterator[_Trial]:
    """`alternatives` keeps those of each answer by its identity, because equal lines share one."""
    if not is_selectable(draft.reading.conditions):
        return
    for index, answer in enumerate(draft.answers):
        if answer.confidence < _DOUBTFUL:
            if id(answer) not in alternatives:
                alternatives[id(answer)] = [each for each in answer.alternatives if each[1] >= _LEAST_ALTERNATIVE]
            for codes, probability in alternatives[id(answer)]:
                yield _Trial(index, probability * _FORESEEN, draft.with_line(index, codes).conditions)
    for reading, why in draft.other_readings():
        yield _Trial(None, 0.0, reading.conditions, why)


def _judged(
    draft: Draft, selection: Selection, trials: list[tuple[_Trial, Selection]], practice: Practice, accuracy: float
) -> Selection:
    cause = selection.cause
    doubts = [*flags(draft.certificate, draft.reading.conditions, cause), *selection.doubts]
    if any(line.number is not None and not 1 <= line.number <= PART_II for line in draft.certificate.lines):
        doubts.append(Doubt(ReviewReason.LINE_NOT_PLACED))
    if not cause:
        return selection._replace(doubts=tuple(doubts))
    weights = _weights(draft, cause)
    risks = [
        (1 - answer.confidence) * weight if answer.codes or not _is_blank(answer) else 0.0
        for answer, weight in zip(draft.answers, weights, strict=True)
    ]
    others = defaultdict(float, selection.alternatives)
    for (line, probability, _, why), found in trials:
        is_same = in_2019(found.cause) == in_2019(cause)
        if line is not None:
            risks[line] += probability * ((not is_same) - weights[line])
            if found.cause and not is_same:
                others[found.cause] += probability * found.confidence
        elif not is_same:
            doubts.append(Doubt(ReviewReason.UNKNOWN_CONTEXT, f"{found.cause}, {why}"))
    confidence = selection.confidence
    for risk in risks:
        confidence *= 1 - min(max(risk, 0), 1)
    if draft.description and is_in(cause, "external-causes"):
        if any(change.rule == "described" for answer in draft.reading.lines for change in answer.changes):
            confidence *= draft.description_confidence
        elif is_in(cause, _UNSPECIFIED_MEANS) and not _is_blank(draft.description):
            doubts.append(Doubt(ReviewReason.UNCODED_TERM, "how the injury occurred"))
    doubts += _uncoded_terms(draft, weights, practice, is_held=bool(doubts) or confidence < accuracy)
    if confidence < accuracy:
        doubts.append(_LOW)
    alternatives = selection.alternatives
    if trials:
        ranked = sorted(others.items(), key=lambda item: -item[1])[:_MOST_ALTERNATIVES]
        alternatives = tuple(AlternativeCause(code, min(share, 1 - confidence)) for code, share in ranked)
    reason = _reason(draft, selection)
    return Selection(cause, confidence, reason, alternatives, selection.main_injury, tuple(dict.fromkeys(doubts)))


def _weights(draft: Draft, cause: str) -> list[float]:
    """For each line, the chance that an unforeseen error in it changes the cause."""
    numbers, category = line_numbers(draft.certificate), cause[:3]
    if is_ill_defined(cause):  # Nearly anything would replace it.
        return [_ON_CAUSE] * len(numbers)
    has_cause = [category in [code[:3] for code in answer.codes] for answer in draft.reading.lines]
    # A cause that a linkage made may come from any line of Part I.
    top = min(compress(numbers, has_cause), default=0)
    weights = []
    for number, has_it in zip(numbers, has_cause, strict=True):
        if has_it:  # An error on one line leaves a cause that is written twice.
            weights.append(_ON_CAUSE if sum(has_cause) == 1 else _BELOW_CAUSE)
        elif number == PART_II and min(numbers) < PART_II:
            weights.append(_IN_PART_II)
        else:
            weights.append(_ABOVE_CAUSE if number < top < PART_II else _BELOW_CAUSE)
    return weights


def _uncoded_terms(draft: Draft, weights: Sequence[float], practice: Practice, is_held: bool) -> Iterator[Doubt]:
    """A line that is in review for more than its confidence has words that could be any condition.

    Trying those takes time, which is spared where the certificate `is_held` anyway.
    """
    for index, answer in enumerate(draft.reading.lines):
        if not answer.doubts or answer.doubts == (_LOW,) or _is_blank(answer):
            continue
        number, codes = line_numbers(draft.certificate)[index], draft.answers[index].codes
        if weights[index] < _BELOW_CAUSE and (codes or number == PART_II):
            if is_held:
                continue
            cause = _by_rules(draft.reading.conditions, practice)
            others = (draft.with_line(index, (*codes, code)).conditions for code in _STAND_INS if code not in codes)
            if all(_by_rules(conditions, practice) == cause for conditions in others):
                continue
        yield (
            answer.doubts[0]
            if is_impossible(answer.doubts)
            else Doubt(ReviewReason.UNCODED_TERM, LINE_NAMES[number - 1])
        )


def _by_rules(conditions: Conditions, practice: Practice) -> str:
    return select(in_practice(conditions, practice), practice).cause


def _is_blank(answer: CodedLine) -> bool:
    """Such as a dash, or "none"."""
    words = words_of(answer.text)
    return not words or bool(pattern("nothing").fullmatch(words))


def _reason(draft: Draft, selection: Selection) -> str:
    """The selector's reason with the certificate's own names for its lines, and then what context did."""
    reading, reason = draft.reading, selection.reason
    if reading.names != LINE_NAMES:
        reason = _LINE_NAME.sub(lambda name: reading.names[LINE_NAMES.index(name[0])], reason)
    parts = [reason]
    if reading.lines is not draft.answers:
        for number, answer in zip(line_numbers(draft.certificate), reading.lines, strict=True):
            parts += (f"on {LINE_NAMES[number - 1]}, {change}" for change in answer.changes)
    if reading.remark:
        parts.append(reading.remark)
    if is_ill_defined(selection.cause):
        parts.append("the cause is ill-defined")
    return "; ".join(parts)

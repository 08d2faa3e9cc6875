"""Why a line needs a person."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import CodedLine, Line
from icdseq.seq2seq.inference.ensemble import Prediction

_MOST_NAMED = 8  # words


def text_doubts(lines: Sequence[Line], prediction: Prediction, threshold: float) -> list[tuple[Doubt, ...]]:
    """The first doubt, if any, that follows from each line's text alone."""
    scores = prediction.lines
    is_blank = np.array([not line.text.strip() for line in lines], bool)
    cases: dict[tuple[Doubt, ...], Array] = {
        (): is_blank | scores.in_dictionary,
        (Doubt(ReviewReason.NO_CODE),): ~(scores.has_codes | scores.is_negated) | scores.misses_term,
        (Doubt(ReviewReason.UNKNOWN_WORDS),): scores.is_foreign,
        (Doubt(ReviewReason.LOW_CONFIDENCE),): (scores.confidence < threshold) | _departs_from_dictionary(prediction),
    }
    case = np.select(list(cases.values()), range(len(cases)))
    doubts = list(map(list(cases).__getitem__, case.tolist()))
    for line, words in _uncoded_words(lines, prediction, (case > 0) & scores.has_codes & ~scores.is_foreign).items():
        doubts[line] = (Doubt(ReviewReason.UNCODED_WORDS, " ".join(words)),)
    return doubts


def _uncoded_words(lines: Sequence[Line], prediction: Prediction, is_wanted: Array) -> dict[int, list[str]]:
    """As they were written."""
    tokens, found = prediction.retrieved.tokens, defaultdict(list)
    words = np.flatnonzero(prediction.lines.uncoded.unexplained & is_wanted[tokens.text])
    for line, start, end in np.column_stack([tokens.text[words], tokens.start[words], tokens.end[words]]).tolist():
        found[line].append(lines[line].text[start:end].replace(";", ""))
    return {line: each[:_MOST_NAMED] for line, each in found.items()}


def _departs_from_dictionary(prediction: Prediction) -> Array:
    """The lines in which an entry stands between punctuation, but as part of a longer term with other codes."""
    tokens, _, entries, _ = prediction.retrieved
    departs = np.zeros(len(prediction.lines.confidence), bool)
    if entries is not None:
        found, emitted, line = prediction.codes.candidates, prediction.codes.emitted, tokens.text[entries.first]
        is_given = np.isin((line[:, None] << 32) + entries.codes, ((found.line << 32) + found.code)[emitted])
        departs[line[tokens.are_apart(entries.first, entries.last) & ~(is_given | (entries.codes < 0)).all(1)]] = True
    return departs


def checked(line: Line, answer: CodedLine) -> CodedLine:
    """The answer, with a doubt added for each code that this person cannot have."""
    objections = [doubt for code in answer.codes if (doubt := objection(code, line.sex, line.age))]
    return answer._replace(doubts=(*objections, *answer.doubts)) if objections else answer


def budget_threshold(confidences: Array, is_referred: Array, budget: float) -> float:
    """The highest threshold at which review takes no more than that share of lines, with those referred anyway."""
    open_lines = np.sort(confidences[~is_referred])
    room = int(budget * len(confidences) + 1e-9) - int(is_referred.sum())
    return float(np.append(open_lines, np.inf)[max(room, 0)])

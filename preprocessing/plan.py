"""Gather what a model is to learn from, and set some of it aside for tuning."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.plausibility import limits, objection
from icdseq.corpora.records import Line
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.align import Example, align, mark_terms
from icdseq.preprocessing.augment import Augmenter, TrainingData
from icdseq.preprocessing.edition import code_counts, renamed, to_coarser, to_finer
from icdseq.preprocessing.levels import Level, at_level, in_sentences, term_lines
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.reference import reference_entries
from icdseq.preprocessing.split import hold_out

_DICTIONARY_WEIGHT = 0.25
_REHEARSAL = 1000  # The lexicon weighs at most this many real lines, which keeps a small corpus from erasing it.
USUAL_JOINING = 0.45
_MEMORABLE = 150_000  # which keeps a model under 25 MB
CATCH_UP = 4  # how much more often held-out data is shown once it is let in
_INVENTED_TUNING_LINES = 4000

type Allows = Callable[[Line, Sequence[str]], bool]
"""Whether codes other than its own are right for a line too."""


class Plan(NamedTuple):
    first: TrainingData
    """What is learnt before the confidence is fitted."""
    whole: TrainingData
    """What is learnt after: the same, and what was held out."""
    emphasis: list[float]
    tuning: list[Line]
    tuning_is_real: bool
    unaligned: int = 0
    """How many codes of the lines have no words of their own."""
    personal: int = 0
    """How many lines of a small corpus were left out, because sex or age and not the wording explains their codes."""
    lines: int = 0
    """How many coded lines were given."""
    allows: Allows | None = None
    tolerance: float = 1.0
    """For the calibration."""


def own_edition(
    lines: Sequence[Line], dictionary: Sequence[Line], base_codes: Sequence[str]
) -> tuple[list[Line], dict[str, str]]:
    """The dictionary in the corpus's edition, and the names in that edition of another model's codes."""
    own = code_counts(lines)
    coarser = to_coarser(code_counts(dictionary), own)
    dictionary = [renamed(entry, coarser) for entry in dictionary]
    listed = own + code_counts(dictionary)
    return dictionary, to_finer(base_codes, listed) | to_coarser(base_codes, listed) | to_coarser(base_codes, own)


def plan_reference(languages: Sequence[str], dev: Sequence[Line], seed: int) -> Plan:
    """With no data of the user's: the lexicon and the official titles."""
    entries = {lang: reference_entries(lang, with_titles=True) for lang in languages}
    if missing := [lang for lang in languages if not entries[lang]]:
        raise IcdseqError(
            f"there are no titles or lexicon for {', '.join(missing)}; give examples with --data or --dictionary"
        )
    weights = [weight for each in entries.values() for _, weight in each]
    scale = len(weights) / sum(weights)
    phrases = {lang: lexicon.phrases(lang) for lang in languages if lang in lexicon.FOLDERS}
    return plan_invented(
        TrainingData(
            (),
            [e for lang in languages for e in mark_terms([line for line, _ in entries[lang]])],
            [weight * scale for weight in weights],
            phrases,
            USUAL_JOINING,
            _MEMORABLE,
        ),
        dev,
        seed,
    )


def plan_corpus(
    lines: Sequence[Line],
    dictionary: Sequence[Line],
    dev: Sequence[Line],
    level: Level,
    seed: int,
    renames: Mapping[str, str] | None,
    to_learn: Callable[[Line], Line] = lambda line: line,
) -> Plan:
    """`renames` is given when training starts from the bundled model, whose lexicon is then rehearsed.

    `to_learn` takes from a line the codes that are not the network's to emit.
    """
    languages = (
        sorted({line.lang for line in (*lines, *dictionary) if line.lang} & lexicon.FOLDERS.keys())
        if renames is not None
        else []
    )
    known = [
        (renamed(line, renames or {}), weight) for lang in languages for line, weight in reference_entries(lang, False)
    ]
    given = len(lines)
    if len(lines) < _REHEARSAL:
        lines = _without_personal(lines, [line for line, _ in known])
    parts = hold_out([] if dev else lines, seed)
    lines = list(lines) if dev else [*parts.train, *parts.tune]
    aligned = align(list(map(to_learn, lines)), [*dictionary, *(line for line, _ in known)])
    known = _undisputed(known, [*term_lines(aligned), *dictionary])
    weights = [_DICTIONARY_WEIGHT if lines else 1.0] * len(dictionary)
    scale = min(_REHEARSAL, 3 * (len(lines) + sum(weights))) / sum(weight for _, weight in known) if known else 0
    several = sum(len(example.terms) > 1 for example in aligned)
    data = TrainingData(
        (),
        mark_terms([*dictionary, *(line for line, _ in known)]),
        [*weights, *(weight * scale for _, weight in known)],
        {lang: lexicon.phrases(lang) for lang in languages if len(lines) < _REHEARSAL},
        (several + USUAL_JOINING * 50) / (len(lines) + 50),
    )
    if given and not lines and not dictionary:
        raise IcdseqError("there is nothing to learn from: sex or age explains the codes of every line")
    if not lines:
        return plan_invented(data, dev, seed)._replace(personal=given, lines=given)
    count = len(lines) - len(parts.tune)
    first, held = (_examples(some, level) for some in (aligned[:count], aligned[count:]))
    emphasis = [1.0] * len(first) + [CATCH_UP] * len(held) + [1.0] * len(data.dictionary)
    return Plan(
        replace(data, examples=first),
        replace(data, examples=first + held),
        emphasis,
        [*dev, *parts.tune],
        True,
        sum(example.unaligned for example in aligned),
        given - len(lines),
        given,
    )


def _without_personal(lines: Sequence[Line], known: Sequence[Line]) -> list[Line]:
    """Leave out a woman's "prostate cancer" that a coder cleared, or a newborn's "pneumonia" coded as perinatal.

    A few such lines cannot teach when they apply, so they would change the wording's code for everyone.
    """
    readings = {(line.lang, wording(line.text)): set(line.codes or ()) for line in known}

    def is_personal(line: Line) -> bool:
        own = set(line.codes or ())
        usual = readings.get((line.lang, wording(line.text)), own)
        was_impossible = any(objection(code, line.sex, line.age) for code in usual - own)
        return was_impossible or (
            any(any(limits(code)) for code in own - usual) and not any(map(any, map(limits, usual)))
        )

    return [line for line in lines if not is_personal(line)]


def _examples(aligned: Sequence[Example], level: Level) -> list[Example]:
    return in_sentences(at_level(aligned, level))


def _undisputed(known: list[tuple[Line, float]], own: Sequence[Line]) -> list[tuple[Line, float]]:
    """The lexicon less the user's own wordings, and less the codes whose wordings the user mostly codes otherwise."""
    codings: dict[str, Counter[tuple[str, ...] | None]] = defaultdict(Counter)
    for (text, codes), count in Counter((line.text, line.codes) for line in own).items() if known else ():
        codings[wording(text)][codes] += count
    keys = [wording(line.text) for line, _ in known]
    agreement: Counter[tuple[str, ...] | None] = Counter()
    for key, (line, _) in zip(keys, known, strict=True):
        if key in codings:
            agreement[line.codes] += 2 * codings[key][line.codes] - codings[key].total()
    return [
        entry for key, entry in zip(keys, known, strict=True) if key not in codings and agreement[entry[0].codes] >= 0
    ]


def plan_invented(data: TrainingData, dev: Sequence[Line], seed: int) -> Plan:
    """Tune on invented lines: half from entries that are learnt, and half from entries that are held out."""
    if dev:
        return Plan(data, data, [], list(dev), True)
    rng = random.Random(seed)
    is_held = [number and rng.random() < 0.03 for number in range(len(data.dictionary))]

    def only(held: bool) -> TrainingData:
        chosen = [number for number, each in enumerate(is_held) if each == held]
        return replace(data, dictionary=[data.dictionary[n] for n in chosen], weights=[data.weights[n] for n in chosen])

    count = min(sum(is_held), _INVENTED_TUNING_LINES // 2)
    tuning = [example.line for held in (False, True) if count for example, _ in Augmenter(only(held)).draw(count, rng)]
    rng.shuffle(tuning)
    return Plan(only(False), data, [CATCH_UP if each else 1.0 for each in is_held], tuning, False)

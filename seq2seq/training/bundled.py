"""The bundled line model's recipe: python -m icdseq.seq2seq.training.bundled DATA OUT"""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from icdseq.corpora import icd
from icdseq.corpora.records import Line
from icdseq.corpora.terminologies import lexicon, open_sets
from icdseq.corpora.terminologies.lexicon.substances import substances
from icdseq.corpora.terminologies.open_sets import Labelled
from icdseq.preprocessing.align import Example, align, as_marked, mark_terms
from icdseq.preprocessing.augment import TrainingData
from icdseq.preprocessing.levels import Level, in_sentences, term_lines
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.plan import CATCH_UP, USUAL_JOINING, Plan
from icdseq.preprocessing.reference import reference_entries, under_terminal_codes
from icdseq.preprocessing.split import split
from icdseq.preprocessing.tokens import covered, tokenise
from icdseq.seq2seq.inference.implied import can_be_implied, completed, without_implied
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.retrieval.dictionary import Dictionary
from icdseq.seq2seq.training import loop
from icdseq.seq2seq.training.dataset import build_vocabulary
from icdseq.seq2seq.training.schedule import Schedule

_REAL_LANGUAGES = ("en", "es")
_LISTS = 20_000  # for each language
# Shares of all that is drawn in training.
_REAL_SHARE, _LEXICON_SHARE = 0.06, 0.162  # the lexicon's is for each language
_TERMINOLOGY_SHARES = {
    **{f"{lang}-orphanet.tsv.gz": 0.02 for lang in open_sets.ORPHANET_LANGUAGES},
    "en-cm-drugs.tsv.gz": 0.012,
    "en-cm-neoplasms.tsv.gz": 0.005,
    "en-historic.tsv": 0.003,
    "en-icd10cm-index.tsv": 0.03,
}
_SHORTEST_TERM = 8  # characters; a terminology's abbreviations mean something else on a certificate
_TUNING_SHARE = 0.2
# Most accepted lines are far surer than the threshold, so one may be twice as likely to be wrong as their average may.
_TOLERANCE = 2.0
_LEAST_LIKENESS = 0.75
_POISONINGS = icd.Codes("T36-T65")

type Weighted = list[tuple[Line, float]]


def plan_bundled(data: Path, implied: frozenset[str], seed: int) -> Plan:
    """The confidence is fitted on real lines and on the lexicon's tuning lines."""
    labelled = [
        each for lang in _REAL_LANGUAGES for each in open_sets.read_labelled(data / f"real/{lang}.train.tsv", lang)
    ]
    references = {lang: reference_entries(lang, True, _LISTS) for lang in lexicon.FOLDERS}
    known = [line for lang in _REAL_LANGUAGES for line, _ in references[lang]]
    real = split(list(in_our_conventions(labelled)), _TUNING_SHARE, seed=seed)
    total = len(real.train) / _REAL_SHARE
    entries = [entry for each in references.values() for entry in _scaled(each, total * _LEXICON_SHARE)]
    taken = {wording(line.text) for line, _ in entries}
    for name, share in _TERMINOLOGY_SHARES.items():
        entries += _scaled(
            [(line, 1.0) for line in _new_terms(open_sets.terminology(data, name), taken)], total * share
        )
    dictionary = [
        line
        for lang in references
        for line in mark_terms([without_implied(line, implied) for line, _ in entries if line.lang == lang])
    ]
    weights = [weight for lang in references for line, weight in entries if line.lang == lang]
    phrases = {lang: lexicon.phrases(lang) for lang in references}

    first, held = (_aligned(part, known, implied) for part in real[:2])
    learnt = TrainingData(first, dictionary, weights, phrases, USUAL_JOINING)
    written = [each for lang in references for each in lexicon.tuning_lines(lang)]
    tuning = [*real.tune, *(each.line for each in written)]
    random.Random(seed).shuffle(tuning)
    labels = {(each.line.lang, each.line.text): each for each in (*labelled, *written)}
    return Plan(
        learnt,
        replace(learnt, examples=first + held),
        [1.0] * len(first) + [CATCH_UP] * len(held) + [1.0] * len(dictionary),
        tuning,
        tuning_is_real=False,  # They are no office's own, so each accepted line must be sure by itself.
        unaligned=sum(example.unaligned for example in first + held),
        lines=len(labelled),
        allows=lambda line, codes: labels[line.lang, line.text].allows(codes),
        tolerance=_TOLERANCE,
    )


def in_our_conventions(labelled: Sequence[Labelled]) -> Iterator[Line]:
    """Each line with the lexicon's codes where its label allows: for a whole entry, and in optional slots left empty.

    Otherwise an optional code that the labeller left out would teach the network to pass over that term.
    """
    terminal = icd.terminal_codes()
    for lang, group in groupby(labelled, lambda each: each.line.lang or ""):
        labels = list(group)
        names = [Line(name, (code,)) for name, code, _ in substances(lang)]
        dictionary, tokens = Dictionary([*lexicon.terms(lang), *names]), tokenise([each.line.text for each in labels])
        found = dictionary.retrieve(tokens)
        for number, each in enumerate(labels):
            rows = tokens.text[found.first] == number
            ours = [dictionary.codes[code] for code in found.codes[rows].ravel() if code >= 0]
            # The labels stop at four characters, where a few of WHO's codes have five.
            theirs = [code if code in terminal else f"{code}9" for code in each.line.codes or ()]
            is_entry = any(found.last[rows] - found.first[rows] + 1 == np.count_nonzero(tokens.text == number))
            chosen = tuple(completed(each.choose(ours, theirs) if is_entry else each.choose(theirs, ours), terminal))
            yield each.line._replace(codes=chosen if each.allows(chosen) else tuple(theirs))


def _scaled(entries: Weighted, total: float) -> Weighted:
    scale = total / sum(weight for _, weight in entries)
    return [(line, weight * scale) for line, weight in entries]


def _new_terms(lines: Iterable[Line], taken: set[str]) -> Iterator[Line]:
    """A terminology's wordings of one code, except those that are `taken`, which they then join."""
    single = (line for line in lines if len(line.codes or ()) == 1 and len(line.text) >= _SHORTEST_TERM)
    for line in under_terminal_codes(single):
        if not open_sets.is_kept_out(line) and (key := wording(line.text)) not in taken:
            taken.add(key)
            yield line


def _aligned(lines: Sequence[Line], known: Sequence[Line], implied: frozenset[str]) -> list[Example]:
    """As in the lexicon's lists, a substance's term is its name alone."""
    names = [Line(name, (code,), lang=lang) for lang in _REAL_LANGUAGES for name, code, _ in substances(lang)]
    dictionary, words = Dictionary(names), {name.text.lower(): name.codes for name in names if name.text.isalpha()}
    learnt = (without_implied(line, implied) for line in lines)
    marked = [line._replace(spans=tuple(_substance_spans(line, dictionary, words))) for line in learnt]
    terms = dict.fromkeys(term_lines(as_marked(without_implied(line, implied)) for line in known))
    # A term of several codes would be taken for a wording of each, and so overlap the line's other terms.
    others = [line for line in terms if line.codes and len(line.codes) == 1 and line.codes[0] not in _POISONINGS]
    return in_sentences(align(marked, [*names, *others]))


def _substance_spans(
    line: Line, names: Dictionary, words: Mapping[str, tuple[str, ...] | None]
) -> Iterator[tuple[str, int, int]]:
    """Every name of one of the line's substances. A misspelt one counts, or it would be learnt as no term."""
    tokens, own = tokenise([line.text]), [code for code in line.codes or () if code in _POISONINGS]
    found = names.retrieve(tokens)
    for first, last, number in zip(found.first, found.last, found.codes[:, 0], strict=True):
        if names.codes[number] in own:
            yield names.codes[number], int(tokens.start[first]), int(tokens.end[last])
    codes = {name: code for code in own for name, each in words.items() if each == (code,)}
    for place in np.flatnonzero(~covered(found.first, found.last, len(tokens.word))):
        for name in get_close_matches(tokens.words[tokens.word[place]], codes, n=1, cutoff=_LEAST_LIKENESS):
            yield codes[name], int(tokens.start[place]), int(tokens.end[place])


def main(
    data: Annotated[Path, typer.Argument(help="The folder of open data.")],
    out: Annotated[Path, typer.Argument(help="The model folder to write.")],
    minutes: Annotated[float, typer.Option(help="How long to train.")] = 60,
    start: Annotated[Path | None, typer.Option(help="A model whose weights to start from.")] = None,
    seed: int = 0,
) -> None:
    """Train the bundled line model on the lexicon, the official titles, and the open lines and terminologies."""
    folder.check_destination(out, overwrite=False)
    base = storage.load_trained(start) if start else None
    implied = frozenset(filter(can_be_implied, icd.terminal_codes()))
    plan = plan_bundled(data, implied, seed)
    vocabulary = build_vocabulary(plan.whole, Level.LINE, base and base.model.vocabulary, sorted(icd.terminal_codes()))
    settings = loop.Settings(tuple(lexicon.FOLDERS), Level.LINE, not base, minutes, epochs=1000, seed=seed)
    beginning = loop.Start(replace(vocabulary, implied=implied), base, {}, is_fine_tuning=False)
    loop.learn(plan, beginning, settings, loop.Destination(out, False, {}), _report)


def _report(schedule: Schedule) -> None:
    if schedule.rounds % 20 == 0:
        print(f"{schedule.progress:.0%} after {schedule.seconds:.0f} s, tuning F1 {schedule.score}", file=sys.stderr)


if __name__ == "__main__":
    typer.run(main)

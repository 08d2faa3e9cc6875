"""The training set: the model's vocabulary and memory, and rounds of batches."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from icdseq.corpora.records import Line
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.align import Example, as_marked
from icdseq.preprocessing.augment import Augmenter, TrainingData
from icdseq.preprocessing.hashing import hashes
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.split import certificate_ranks
from icdseq.preprocessing.tokens import Tokens, covered, tokenise
from icdseq.seq2seq.model.features import CONTEXT, language_numbers
from icdseq.seq2seq.model.line_model import Fillers, Model, Vocabulary
from icdseq.seq2seq.model.ngrams import choose_ngrams
from icdseq.seq2seq.retrieval.memory import Memory, memorise, place_terms, word_keys
from icdseq.seq2seq.retrieval.near import TermIndex
from icdseq.seq2seq.retrieval.spelling import Speller
from icdseq.seq2seq.training.batches import Batch, make_batches

ROUND = 16
"""Batches in a round, which is the unit of time-keeping and of resuming."""
_BATCH_COST = 1800  # in words, with a line counting as four more
_FOLDS = 5
# An entry's parts depend on each other, as in "chest trauma with pneumothorax", so a whole entry outvotes them.
_MARKED_VOTE = 0.02
_LEAST_FILLER_USES = 3
_MOST_NGRAMS = 100_000
_TEXTS_AT_ONCE = 50_000


def build_vocabulary(
    data: TrainingData, level: Level, base: Vocabulary | None = None, other_codes: Sequence[str] = ()
) -> Vocabulary:
    lines = [*(example.line for example in data.examples), *data.dictionary]
    counts = Counter(code for example in data.examples for code in set(example.line.codes or ()))
    codes = sorted({*other_codes, *(code for line in lines for code in line.codes or ())})
    languages = tuple(
        dict.fromkeys([*(base.languages if base else ()), *sorted({line.lang for line in lines if line.lang})])
    )
    varied = [len({getattr(line, field) for line in lines} - {None}) > 1 for field in CONTEXT[:-1]]
    context = tuple(field for field, is_varied in zip(CONTEXT, [*varied, len(languages) > 1], strict=True) if is_varied)
    words: Counter[str] = Counter()
    for _, tokens in _read(data):
        words.update(_uses(tokens))
    ngrams = choose_ngrams(list(words), np.array(list(words.values())), _MOST_NGRAMS)
    ngrams = np.union1d(ngrams, base.ngrams) if base else ngrams
    return Vocabulary(level, languages, context, tuple(codes), np.array([counts[code] for code in codes]), ngrams)


def _read(data: TrainingData) -> Iterator[tuple[list[Line], Tokens]]:
    """Every distinct text, some at a time."""
    texts = dict.fromkeys((line.text, line.lang) for line in [*(each.line for each in data.examples), *data.dictionary])
    texts |= dict.fromkeys((text, lang) for lang, phrases in data.phrases.items() for kind in phrases for text in kind)
    lines = [Line(text, lang=lang) for text, lang in texts]
    for start in range(0, len(lines), _TEXTS_AT_ONCE):
        some = lines[start : start + _TEXTS_AT_ONCE]
        yield some, tokenise([line.text for line in some])


def _uses(tokens: Tokens) -> dict[str, int]:
    return dict(zip(tokens.words, np.bincount(tokens.word).tolist(), strict=True))


def _fillers(data: TrainingData, inherited: Fillers | None) -> Fillers:
    """The words of the phrases around terms, and those that the lines mostly leave outside their terms."""
    examples = [*data.examples, *(as_marked(entry) for entry in data.dictionary if entry.spans)]
    tokens = tokenise([example.line.text for example in examples])
    first, last, _ = place_terms(examples, tokens)
    outside = np.bincount(tokens.word, ~covered(first, last, len(tokens.word)), len(tokens.words))
    is_filler = (outside >= _LEAST_FILLER_USES) & (2 * outside > np.bincount(tokens.word, minlength=len(outside)))
    phrases = [text for each in data.phrases.values() for kind in each._replace(no_diagnosis=()) for text in kind]
    plain = [*compress(tokens.words, is_filler.tolist()), *tokenise(phrases).words]
    keys = np.union1d(hashes(plain), inherited.plain if inherited else hashes([]))
    return Fillers(keys, np.unique(hashes(tokenise(lexicon.negations()).words)))


class Dataset:
    def __init__(
        self,
        data: TrainingData,
        vocabulary: Vocabulary,
        recalled: Model | None,
        emphasis: Sequence[float] | None = None,
    ) -> None:
        """`recalled` is the model that training starts from, whose memory, known words and fillers stay."""
        self.vocabulary = vocabulary
        self._augmenter = Augmenter(data, emphasis)
        # A real line must not find itself in the memory, or the network would learn to trust that too much.
        self._folds = np.array(certificate_ranks([example.line for example in data.examples], 0), np.int64) % _FOLDS
        self._views, self.term_index = self._memorise(data)
        known, uses = [np.empty(0, np.uint32)], Counter[str]()
        for lines, tokens in _read(data):
            uses.update(_uses(tokens))
            language = language_numbers(lines, vocabulary.languages)[tokens.text]
            known += [np.unique(word_keys(tokens, language)), np.unique(word_keys(tokens, 0 * language))]
        if recalled:
            self._views = self._views.over(recalled.memory, vocabulary.languages)
            known.append(recalled.known_words)
        self.memory = Memory(self._views.keys, self._views.code[:1], self._views.trust[:1])
        self.known_words = np.unique(np.concatenate(known))
        self.speller = Speller.of(uses)
        self.fillers = _fillers(data, recalled.fillers if recalled else None)
        self.sample = [example.line for example, _ in self._augmenter.draw(1000, random.Random(0))]
        fitting = _BATCH_COST / (len(tokenise([line.text for line in self.sample]).word) / len(self.sample) + 4)
        self.epoch_size = self._augmenter.size
        self.batch_size = int(np.clip(self.epoch_size / 16, min(32, fitting), fitting))

    def _memorise(self, data: TrainingData) -> tuple[Memory, TermIndex]:
        repeats = Counter(
            (Example(Line(line.text, line.codes, lang=line.lang), terms), fold)
            for (line, terms, _), fold in zip(data.examples, self._folds.tolist(), strict=True)
        )
        heaviest = np.argsort(-np.array(data.weights), kind="stable")[: data.memorable]
        repeats.update((as_marked(data.dictionary[index]), -1) for index in heaviest.tolist())
        folds = np.array([fold for _, fold in repeats])
        counts = np.array([count * (_MARKED_VOTE if each.line.spans else 1) for (each, _), count in repeats.items()])
        examples, numbers = [example for example, _ in repeats], self.vocabulary.code_numbers
        return memorise(examples, folds, counts, numbers), TermIndex.of(examples, numbers)

    def round(self, seed: Sequence[int], size: int) -> Iterator[Batch]:
        """`size` examples, drawn by the seed, in ROUND batches."""
        rng = np.random.default_rng(seed)
        drawn = list(self._augmenter.draw(size, random.Random(int(rng.integers(1 << 62)))))
        views = np.array([0 if index is None else self._folds[index] + 1 for _, index in drawn])
        return make_batches([example for example, _ in drawn], views, ROUND, self.vocabulary, self._views, rng)

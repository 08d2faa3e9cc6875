"""The training set: the model's vocabulary and memory, and rounds of batches."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.records import Line
from icdseq.preprocessing.align import Example, as_marked
from icdseq.preprocessing.augment import Augmenter, TrainingData
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.split import certificate_ranks
from icdseq.preprocessing.tokens import Tokens, tokenise
from icdseq.seq2seq.model.features import CONTEXT, language_numbers
from icdseq.seq2seq.model.line_model import Vocabulary
from icdseq.seq2seq.model.ngrams import choose_ngrams
from icdseq.seq2seq.retrieval.memory import Memory, memorise, word_keys
from icdseq.seq2seq.training.batches import Batch, make_batches

ROUND = 16
"""Batches in a round, which is the unit of time-keeping and of resuming."""
_BATCH_COST = 1800  # in words, with a line counting as four more
_FOLDS = 5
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
        words.update(dict(zip(tokens.words, np.bincount(tokens.word).tolist(), strict=True)))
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


class Dataset:
    def __init__(
        self,
        data: TrainingData,
        vocabulary: Vocabulary,
        recalled: tuple[Memory, Array] | None,
        emphasis: Sequence[float] | None = None,
    ) -> None:
        """`recalled` is the memory and the known words of the model that training starts from."""
        self.vocabulary = vocabulary
        self._augmenter = Augmenter(data, emphasis)
        # A real line must not find itself in the memory, or the network would learn to trust that too much.
        self._folds = np.array(certificate_ranks([example.line for example in data.examples], 0), np.int64) % _FOLDS
        self._views = self._memorise(data)
        known = [np.empty(0, np.uint32)]
        for lines, tokens in _read(data):
            language = language_numbers(lines, vocabulary.languages)[tokens.text]
            known += [np.unique(word_keys(tokens, language)), np.unique(word_keys(tokens, 0 * language))]
        if recalled:
            self._views = self._views.over(recalled[0])
            known.append(recalled[1])
        self.memory = Memory(self._views.keys, self._views.code[:1], self._views.trust[:1])
        self.known_words = np.unique(np.concatenate(known))
        self.sample = [example.line for example, _ in self._augmenter.draw(1000, random.Random(0))]
        fitting = _BATCH_COST / (len(tokenise([line.text for line in self.sample]).word) / len(self.sample) + 4)
        self.epoch_size = self._augmenter.size
        self.batch_size = int(np.clip(self.epoch_size / 16, min(32, fitting), fitting))

    def _memorise(self, data: TrainingData) -> Memory:
        repeats = Counter(
            (Example(Line(line.text, line.codes), terms), fold)
            for (line, terms, _), fold in zip(data.examples, self._folds.tolist(), strict=True)
        )
        heaviest = np.argsort(-np.array(data.weights), kind="stable")[: data.memorable]
        repeats.update((as_marked(data.dictionary[index]), -1) for index in heaviest.tolist())
        folds, counts = np.array([fold for _, fold in repeats]), np.array(list(repeats.values()))
        return memorise([example for example, _ in repeats], folds, counts, self.vocabulary.code_numbers)

    def round(self, seed: Sequence[int], size: int) -> Iterator[Batch]:
        """`size` examples, drawn by the seed, in ROUND batches."""
        rng = np.random.default_rng(seed)
        drawn = list(self._augmenter.draw(size, random.Random(int(rng.integers(1 << 62)))))
        views = np.array([0 if index is None else self._folds[index] + 1 for _, index in drawn])
        return make_batches([example for example, _ in drawn], views, ROUND, self.vocabulary, self._views, rng)

"""Material made ready to learn from: what the model will know, its memory, and rounds of batches."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from icdseq.corpora.records import Line
from icdseq.preprocessing.align import Example, as_marked
from icdseq.preprocessing.augment import Augmenter, Material
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.split import certificate_ranks
from icdseq.preprocessing.tokens import Array, Tokens, tokenise
from icdseq.seq2seq.batches import Batch, make_batches
from icdseq.seq2seq.marks import CONTEXT, language_numbers
from icdseq.seq2seq.memory import Memory, memorise, running_keys, word_keys
from icdseq.seq2seq.model import Inventory
from icdseq.seq2seq.spelling import choose_features

ROUND = 16
"""Batches in a round, which is the unit of time-keeping and of resuming."""
_BATCH_COST = 1800  # in words, with a line counting as four more
_FOLDS = 5
_MOST_FEATURES = 100_000
_TEXTS_AT_ONCE = 50_000


def take_inventory(
    material: Material, level: Level, base: Inventory | None = None, other_codes: Sequence[str] = ()
) -> Inventory:
    lines = [*(example.line for example in material.examples), *material.dictionary]
    counts = Counter(code for example in material.examples for code in set(example.line.codes or ()))
    codes = sorted({*other_codes, *(code for line in lines for code in line.codes or ())})
    languages = tuple(
        dict.fromkeys([*(base.languages if base else ()), *sorted({line.lang for line in lines if line.lang})])
    )
    varied = [len({getattr(line, field) for line in lines} - {None}) > 1 for field in CONTEXT[:-1]]
    context = tuple(field for field, is_varied in zip(CONTEXT, [*varied, len(languages) > 1], strict=True) if is_varied)
    words: Counter[str] = Counter()
    for _, tokens in _read(material):
        words.update(dict(zip(tokens.words, np.bincount(tokens.word).tolist(), strict=True)))
    features = choose_features(list(words), np.array(list(words.values())), _MOST_FEATURES)
    features = np.union1d(features, base.features) if base else features
    return Inventory(level, languages, context, tuple(codes), np.array([counts[code] for code in codes]), features)


def _read(material: Material) -> Iterator[tuple[list[Line], Tokens]]:
    """Every distinct text, some at a time."""
    texts = dict.fromkeys(
        (line.text, line.lang) for line in [*(each.line for each in material.examples), *material.dictionary]
    )
    texts |= dict.fromkeys(
        (text, lang) for lang, phrases in material.phrases.items() for kind in phrases for text in kind
    )
    lines = [Line(text, lang=lang) for text, lang in texts]
    for start in range(0, len(lines), _TEXTS_AT_ONCE):
        some = lines[start : start + _TEXTS_AT_ONCE]
        yield some, tokenise([line.text for line in some])


class Course:
    def __init__(
        self,
        material: Material,
        inventory: Inventory,
        recalled: tuple[Memory, Array] | None,
        emphasis: Sequence[float] | None = None,
    ) -> None:
        """`recalled` is the memory and the known words of the model that training starts from."""
        self.inventory = inventory
        self._augmenter = Augmenter(material, emphasis)
        # A real line must not find itself in the memory, or the network would learn to trust that too much.
        self._folds = np.array(certificate_ranks([example.line for example in material.examples], 0), np.int64) % _FOLDS
        self._views = self._memorise(material)
        known = [np.empty(0, np.uint32)]
        for lines, tokens in _read(material):
            keys, language = running_keys(tokens), language_numbers(lines, inventory.languages)[tokens.text]
            known += [np.unique(word_keys(keys, language)), np.unique(word_keys(keys, 0 * language))]
        if recalled:
            self._views = self._views.over(recalled[0])
            known.append(recalled[1])
        self.memory = Memory(self._views.keys, self._views.code[:1], self._views.trust[:1])
        self.known_words = np.unique(np.concatenate(known))
        self.sample = [example.line for example, _ in self._augmenter.draw(1000, random.Random(0))]
        fitting = (
            _BATCH_COST
            / (len(tokenise([line.text for line in self.sample]).word) / len(self.sample) + 4)
            * 1000
            / len(self.sample)
        )
        self.batch_size = int(np.clip(self._augmenter.size / 16, min(32, fitting), fitting))
        self.rounds_an_epoch = self._augmenter.size / (self.batch_size * ROUND)

    def _memorise(self, material: Material) -> Memory:
        repeats = Counter(
            (Example(Line(line.text, line.codes), terms), fold)
            for (line, terms, _), fold in zip(material.examples, self._folds.tolist(), strict=True)
        )
        heaviest = np.argsort(-np.array(material.weights), kind="stable")[: material.memorable]
        repeats.update((as_marked(material.dictionary[index]), -1) for index in heaviest.tolist())
        folds, counts = np.array([fold for _, fold in repeats]), np.array(list(repeats.values()))
        return memorise([example for example, _ in repeats], folds, counts, self.inventory.code_numbers)

    def round(self, seed: Sequence[int], share: float = 1.0) -> Iterator[Batch]:
        """The batches that follow from a seed, or a share of each for one of several processes."""
        rng = np.random.default_rng(seed)
        drawn = list(
            self._augmenter.draw(round(self.batch_size * ROUND * share), random.Random(int(rng.integers(1 << 62))))
        )
        views = np.array([0 if index is None else self._folds[index] + 1 for _, index in drawn])
        return make_batches([example for example, _ in drawn], views, ROUND, self.inventory, self._views, rng)

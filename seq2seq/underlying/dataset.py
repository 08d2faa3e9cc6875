"""The selector's training set: real and invented certificates, encoded once and drawn by weight."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.records import Certificate
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.practice import Practice, in_2019
from icdseq.mortality.selection import select
from icdseq.seq2seq.model.features import multi_hot
from icdseq.seq2seq.underlying.features import FEATURE_COUNT, code_parts, encode
from icdseq.seq2seq.underlying.inference import Pipeline, conditions_of, in_practice, is_selectable
from icdseq.seq2seq.underlying.invent import invent
from icdseq.seq2seq.underlying.model import SelectorModel, completed

_INVENTED_SHARE = 0.15
_LEAST_USES = 3  # before a part gets a vector, or a code can be emitted
_CONTEXT_DROPOUT = 0.08
_PART_DROPOUT = (0.0, 0.06, 0.22, 0.45)  # The finer the part, the more often it is hidden.


class Source(NamedTuple):
    """Certificates with their official causes, all selected in one way."""

    certificates: Sequence[Conditions]
    """In the practice's edition. Each has a code."""
    causes: Sequence[str]
    practice: Practice
    is_dated: bool = False
    """The causes follow an earlier edition of the rules, which the network learns to tell apart."""
    weight: float = 1.0


def source_of(certificates: Sequence[Certificate], practice: Practice) -> Source:
    """Those that have a code, but not too many."""
    pairs = [(conditions_of(each), each.underlying) for each in certificates]
    pairs = [pair for pair in pairs if is_selectable(pair[0])]
    return Source([in_practice(each, practice) for each, _ in pairs], [cause for _, cause in pairs], practice)


class Batch(NamedTuple):
    parts: Array
    """[B, N, 4] rows of the parts' vectors."""
    features: Array
    relation: Array
    right: Array
    """[B, N + K] which outputs give the official cause."""


class _Group(NamedTuple):
    """The certificates of one size. `code` and `cause` index the data set's codes."""

    code: Array
    features: Array
    relation: Array
    cause: Array
    weight: Array


class Dataset:
    def __init__(self, sources: Sequence[Source], base: SelectorModel | None, seed: int) -> None:
        """Invented certificates are labelled by the rules, or by `base` so that it keeps what it knows."""
        self._base = base
        rng = random.Random(seed)
        self._index: dict[str, int] = {}
        self._mentions: Counter[str] = Counter()
        self._uncertified: Counter[str] = Counter()
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        found: dict[int, list[_Group]] = {}
        for source in sources:
            certificates = [_with_dropout(each, rng) for each in source.certificates]
            # A pattern of codes that occurs n times is shown as often as √n different ones.
            repeats = Counter(each.lines for each in certificates)
            weights = [source.weight * repeats[each.lines] ** -0.5 for each in certificates]
            self._count(source)
            real = source._replace(certificates=certificates)
            groups = self._encode(real, weights)
            if not source.is_dated:
                count = round(len(certificates) * 2 * _INVENTED_SHARE)
                patterns = list({each.lines: each for each in certificates}.values())
                invented = list(invent(patterns, count, source.practice, rng))
                share = _INVENTED_SHARE * sum(weights) / max(count, 1)
                causes = self._label(invented, source.practice)
                groups += self._encode(Source(invented, causes, source.practice), [share] * count)
            for group in groups:
                found.setdefault(group.code.shape[1], []).append(group)
        self._groups = [_Group(*map(np.concatenate, zip(*each, strict=True))) for each in found.values()]
        self.epoch_size = float(sum(group.weight.sum() for group in self._groups))

    def vocabulary(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The parts that get a vector and the codes that can be emitted, after those of a model to start from."""
        base, uses = self._base, Counter[str]()
        for code, count in self._mentions.items():
            uses.update(dict.fromkeys(code_parts(code), count))
        parts = dict.fromkeys([*(base.parts if base else ()), *sorted(p for p in uses if uses[p] >= _LEAST_USES)])
        created = {in_2019(code): code for code in (base.created if base else ("R99",))}
        for code, count in sorted(self._uncertified.items(), key=lambda item: (item[1], item[0])):
            if count >= _LEAST_USES:
                created[in_2019(code)] = code  # The commonest spelling comes last.
        return tuple(parts), tuple(created.values())

    def spellings(self) -> dict[str, str]:
        usual = {code: counts.most_common(1)[0] for code, counts in sorted(self._spellings.items())}
        return {
            code: cause for code, (cause, count) in usual.items() if count >= _LEAST_USES and cause != completed(code)
        }

    def batches(self, model: SelectorModel, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Endless batches of equally long certificates. Every epoch gives each certificate its share."""
        codes = list(self._index)
        rows = model.part_rows(codes)
        numbers = {in_2019(code): number for number, code in enumerate(model.created)}
        cause_of = np.array([numbers.setdefault(in_2019(code), len(numbers)) for code in codes])
        while True:
            plan = []
            for group in self._groups:
                edges = np.floor(np.cumsum([rng.random(), *group.weight]))
                drawn = rng.permutation(np.repeat(np.arange(len(group.weight)), np.diff(edges).astype(np.int64)))
                plan += [(group, some) for some in np.array_split(drawn, len(drawn) // size + 1) if len(some)]
            for number in rng.permutation(len(plan)):
                group, some = plan[number]
                code, cause = group.code[some], cause_of[group.cause[some], None]
                yield Batch(
                    rows[code] * (rng.random((*code.shape, len(_PART_DROPOUT))) >= _PART_DROPOUT),
                    multi_hot(group.features[some], FEATURE_COUNT),
                    group.relation[some].astype(np.int64),
                    np.column_stack([cause_of[code] == cause, np.arange(len(model.created)) == cause]),
                )

    def _count(self, source: Source) -> None:
        for certificate, cause in zip(source.certificates, source.causes, strict=True):
            codes = [code for line in certificate.lines for code in line]
            self._mentions.update(codes)
            entries = [cause] if cause in codes else [code for code in codes if in_2019(code) == in_2019(cause)]
            if entries:
                self._spellings[entries[0]][cause] += 1
            else:
                self._uncertified[cause] += 1

    def _label(self, invented: Sequence[Conditions], practice: Practice) -> list[str]:
        if self._base:
            return [each.cause for each in Pipeline([self._base], 1).select(invented, practice, 1.0)]
        return [select(each, practice).cause for each in invented]

    def _encode(self, source: Source, weights: Sequence[float]) -> list[_Group]:
        if not source.certificates:
            return []
        derivations = [select(each, source.practice) for each in source.certificates]
        codes, groups = encode(source.certificates, derivations, source.practice, source.is_dated)
        code, cause = self._numbers(codes), self._numbers(source.causes)
        weight = np.array(weights)
        return [
            _Group(code[own], features, relation, cause[rows], weight[rows]) for rows, own, features, relation in groups
        ]

    def _numbers(self, codes: Sequence[str]) -> Array:
        return np.array([self._index.setdefault(code, len(self._index)) for code in codes], np.int32)


def _with_dropout(certificate: Conditions, rng: random.Random) -> Conditions:
    """Many files give no sex or age."""
    return certificate._replace(sex=None, age=None) if rng.random() < _CONTEXT_DROPOUT else certificate

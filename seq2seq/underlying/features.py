"""Certificates as the selector's network takes them.

A certificate of n codes has N = n + 1 positions: first the cause that WHO's steps give, then its codes in reading
order. Stored selectors fix the meaning and order of the features, so a new one goes last.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from icdseq.corpora.arrays import Array, numbered
from icdseq.corpora.records import Manner, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.entries import is_ill_defined, is_trivial
from icdseq.mortality.linkages import linked
from icdseq.mortality.practice import CACHED_CODES, Practice, in_2019, is_valid_underlying
from icdseq.mortality.selection import Derivation
from icdseq.mortality.sequences import YES, can_cause, is_obvious_cause

_AGE_BANDS = (0, 7 / 365.25, 28 / 365.25, 1, 5, 15, 25, 45, 55, 65, 75, 85)
_MANNERS = {manner: number for number, manner in enumerate([None, *Manner])}
_PREGNANCIES = {None: 0, Pregnancy.NO: 0, Pregnancy.YES: 1, Pregnancy.PAST_YEAR: 2}
_RULES = {rule: 1 << bit for bit, rule in enumerate(("SP4", "SP5", "SP6", "SP7", "SP8", "M1", "M2", "M3", "M4"))}
_PART_II, _RULES_ANSWER = 5, 6  # in place of a line's index

# How one code stands to another: can cause it (no, maybe, yes), obviously causes it, links with it.
_TOWARDS = (3, 2, 2)
# Both ways, whether they share a category, and where the second is: see _placement.
RELATION_KINDS = (*_TOWARDS, *_TOWARDS, 2, 10)
_CERTIFICATE_KINDS = (len(Practice), 2, 3, len(_AGE_BANDS) + 1, len(_MANNERS), 3, *[2] * len(_RULES))
_POSITION_KINDS = (7, 5, 5, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3)
_KINDS = (*_CERTIFICATE_KINDS, *_POSITION_KINDS, *RELATION_KINDS)
_OFFSETS = np.cumsum([0, *_KINDS[:-1]])
FEATURE_COUNT = sum(_KINDS)


class Encoded(NamedTuple):
    """B certificates with the same number of codes."""

    rows: Array
    """[B] their places in the input."""
    code: Array
    """[B, N] index into the input's distinct codes."""
    features: Array
    """[B, N, fields] indices below FEATURE_COUNT."""
    relation: Array
    """[B, N, N] each pair's RELATION_KINDS as one index."""


def code_parts(code: str) -> tuple[str, ...]:
    """A code's vector is the sum of its parts', so that every edition and every rare code has one."""
    code = in_2019(code)
    return code[:1], code[:2], code[:3], f"{code}."


def encode(
    certificates: Sequence[Conditions], derivations: Sequence[Derivation], practice: Practice, is_dated: bool = False
) -> tuple[list[str], list[Encoded]]:
    """The distinct codes, and the certificates grouped by length. Each has at least one code.

    `is_dated` marks training certificates whose causes were selected by an earlier edition of the rules.
    """
    lines = [
        line for each, found in zip(certificates, derivations, strict=True) for line in ((found.cause,), *each.lines)
    ]
    codes, code = numbered([*chain.from_iterable(lines)])
    line_sizes = np.fromiter(map(len, lines), np.int64, len(lines))
    line = np.repeat(np.tile([_RULES_ANSWER, *range(6)], len(certificates)), line_sizes)
    sizes = line_sizes.reshape(-1, 7).sum(1)
    chosen = np.array([(found.start + 1, found.tentative + 1) for found in derivations]).reshape(-1, 2)
    shared = _certificate_features(certificates, derivations, practice, is_dated)
    facts = np.array([_code_facts(each, practice) for each in codes]).reshape(-1, 3)
    same, category = (numbered([code_parts(each)[part] for each in codes])[1] for part in (3, 2))

    groups = list(_by_size(sizes))
    pairs = [code[places][:, :, None] * len(codes) + code[places][:, None] for _, places in groups]
    towards = _look_up_pairs(pairs, codes, practice)
    encoded = []
    for (rows, places), forward in zip(groups, towards, strict=True):
        own, rank = code[places], _line_rank(line[places])
        kinds = (
            *np.unravel_index(forward, _TOWARDS),
            *np.unravel_index(forward.transpose(0, 2, 1), _TOWARDS),
            category[own][:, :, None] == category[own][:, None],
            _placement(line[places], rank),
        )
        fields = (
            *shared[rows].T[:, :, None],
            *_position_features(line[places], rank, same[own], chosen[rows], kinds[0], kinds[-1]),
            *facts[own].transpose(2, 0, 1),
            *_sequence_features(kinds[0], kinds[-1]),
            # A bias only steers attention, so the relation to the tentative cause is a feature as well.
            *(kind[np.arange(len(rows)), :, chosen[rows, 1]] for kind in kinds),
        )
        features = np.empty((*own.shape, len(_KINDS)), np.int16)
        for field, (values, offset) in enumerate(zip(fields, _OFFSETS, strict=True)):
            features[..., field] = values + offset
        encoded.append(Encoded(rows, own, features, np.ravel_multi_index(kinds, RELATION_KINDS).astype(np.int16)))
    return codes, encoded


def _by_size(sizes: Array) -> Iterator[tuple[Array, Array]]:
    """The certificates of each size [B], and their positions [B, N] among all. Nothing is ever padded."""
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        yield rows, starts[rows, None] + np.arange(size)


def _certificate_features(
    certificates: Sequence[Conditions], derivations: Sequence[Derivation], practice: Practice, is_dated: bool
) -> Array:
    used = np.array([sum({_RULES.get(step.rule, 0) for step in found.steps}) for found in derivations], np.int64)
    return np.column_stack(
        [
            np.full(len(used), list(Practice).index(practice)),
            np.full(len(used), int(is_dated)),
            [each.sex or 0 for each in certificates],
            np.digitize([-1 if each.age is None else each.age for each in certificates], _AGE_BANDS),
            [_MANNERS[each.manner] for each in certificates],
            [_PREGNANCIES[each.pregnancy] for each in certificates],
            *(used & bit > 0 for bit in _RULES.values()),
        ]
    )


def _line_rank(line: Array) -> Array:
    """[B, N] how many lines in use stand above each position."""
    rank: Array = np.maximum(np.cumsum(np.diff(line, prepend=_RULES_ANSWER) != 0, axis=1) - 1, 0)
    return rank


# Where position j stands for position i. In Part I: two or more lines above, just above, on the same line, just
# below, further below. Then: only j in Part II, only i, both, j the rules' answer, i the rules' answer.
_JUST_ABOVE, _JUST_BELOW = 1, 3


def _placement(line: Array, rank: Array) -> Array:
    in_part_ii = line == _PART_II
    parts = 2 * in_part_ii[:, :, None] + in_part_ii[:, None]
    placement = np.where(parts > 0, 4 + parts, np.clip(rank[:, None] - rank[:, :, None], -2, 2) + 2)
    placement[:, :, 0], placement[:, 0] = 8, 9
    return placement


def _position_features(
    line: Array, rank: Array, same: Array, chosen: Array, causes: Array, placement: Array
) -> list[Array]:
    position = np.arange(line.shape[1])
    before = position[:, None] > position
    is_same = same[:, :, None] == same[:, None]
    return [
        line,
        np.minimum(rank, 4),
        np.minimum(((line[:, :, None] == line[:, None]) & before).sum(2), 4),  # place on the line
        (line < _PART_II) & ~(placement == _JUST_BELOW).any(2),  # on the lowest line of Part I
        position == chosen[:, :1],
        position == chosen[:, 1:],
        is_same[:, :, 0],
        (is_same & before)[:, :, 1:].any(2),  # written before
        ((causes == YES) | (placement > _JUST_ABOVE)).all(2),  # can cause all above
    ]


def _sequence_features(causes: Array, placement: Array) -> list[Array]:
    """How well each code explains any on the line above, and is explained by any on the line below."""
    return [
        (causes * (placement == _JUST_ABOVE)).max(2),
        (causes.transpose(0, 2, 1) * (placement == _JUST_BELOW)).max(2),
    ]


@lru_cache(maxsize=CACHED_CODES)
def _code_facts(code: str, practice: Practice) -> tuple[bool, bool, bool]:
    return is_ill_defined(code), is_trivial(code), is_valid_underlying(code, practice)


def _look_up_pairs(pairs: list[Array], codes: list[str], practice: Practice) -> list[Array]:
    """_TOWARDS as one index for each pair of codes. The rules are asked once about each distinct pair."""
    distinct, index = np.unique(np.concatenate([np.empty(0, np.int64), *map(np.ravel, pairs)]), return_inverse=True)
    ones, others = (each.tolist() for each in np.divmod(distinct, len(codes)))
    found = np.array([_towards(codes[one], codes[other], practice) for one, other in zip(ones, others, strict=True)])
    parts = np.split(found[index], np.cumsum([each.size for each in pairs]))
    return [part.reshape(each.shape) for part, each in zip(parts, pairs, strict=False)]


@lru_cache(maxsize=1 << 18)
def _towards(code: str, other: str, practice: Practice) -> int:
    links = bool(linked(code, other, True, practice))
    return 4 * can_cause(code, other, practice) + 2 * is_obvious_cause(code, other, practice) + links

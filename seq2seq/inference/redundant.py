"""One condition that was read as two terms, as in "brain tumour glioblastoma": the vaguer code is left out."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from icdseq.corpora.arrays import Array
from icdseq.corpora.icd import Codes

_REACH = 3  # codes
# Beside these, a category's .9 gives way to its other codes.
_MORE_SPECIFIC = {
    vague: Codes(specific)
    for vague, specific in {
        "A162": "A15",
        "A419": "A40-A41",
        "C419": "C40-C41",
        "C799": "C77-C79",
        "D432": "C71",
        "D649": "D50-D62",
        "E149": "E10-E14",
        "E46": "E40-E44",
        "I629": "I60-I62",
        "I64": "I60-I63 I69",
        "J189": "J12-J16 J18",
        "K746": "K703 K743-K745",
        "N19": "N17-N18",
        "T08": "S120-S129 S220-S221 S320",
        "U071": "U072",
        "V892": "V01-V86",
        "W19": "W00-W18",
    }.items()
}
# Their .9 is often a condition of its own: an arrhythmia, ischaemic heart disease, hepatic coma, an injury.
_DISTINCT = Codes("F10-F19 I25 I49 I61 K72 S00-Y98")


def is_redundant(code: Array, clause: Array, names: Sequence[str]) -> Array:
    """Which codes, in text order, have a more specific one near them in their clause."""
    redundant = np.zeros(len(code), bool)
    for distance in range(1, _REACH + 1):
        one = np.flatnonzero(clause[:-distance] == clause[distance:])
        vague, other = np.concatenate([one, one + distance]), np.concatenate([one + distance, one])
        pairs, pair = np.unique(code[vague] * len(names) + code[other], return_inverse=True)
        yields = [_gives_way(names[each // len(names)], names[each % len(names)]) for each in pairs.tolist()]
        redundant[vague[np.array(yields, bool)[pair]]] = True
    return redundant


@lru_cache(maxsize=1 << 16)
def _gives_way(code: str, other: str) -> bool:
    if code in _MORE_SPECIFIC:
        return other in _MORE_SPECIFIC[code]
    return code[3:] == "9" and code[:3] == other[:3] and code not in _DISTINCT

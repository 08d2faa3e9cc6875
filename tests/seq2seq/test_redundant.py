import numpy as np
import pytest

from icdseq.seq2seq.inference.redundant import is_redundant


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("R579 R572 R571", "R572 R571"),
        ("J189 U071 J129", "U071 J129"),
        ("C799 C349 C793", "C349 C793"),
        ("N189 N19 Z992", "N189 Z992"),
        ("R579, R572", "R579 R572"),
        ("I499 I490", "I499 I490"),
        ("S099 S097", "S099 S097"),
        ("J189 J449", "J189 J449"),
        ("", ""),
    ],
)
def test_a_vague_code_gives_way_to_a_specific_one_in_its_clause(given, kept):
    codes = [(clause, code) for clause, each in enumerate(given.split(",")) for code in each.split()]
    names = [code for _, code in codes]
    redundant = is_redundant(np.arange(len(codes)), np.array([clause for clause, _ in codes], int), names)
    assert " ".join(name for name, goes in zip(names, redundant, strict=True) if not goes) == kept

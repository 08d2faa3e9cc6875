import pytest

from icdseq import Line
from icdseq.corpora.terminologies.open_sets import Labelled


@pytest.mark.parametrize(
    ("codes", "is_right"),
    [("T404 X42", True), ("T509 T4041 X44", True), ("T404", False), ("T404 X42 I10", False), ("", False)],
)
def test_every_code_fits_a_slot_and_every_required_slot_is_filled(codes, is_right):
    assert Labelled(Line(""), "T509? T404 X42|X44").allows(codes.split()) is is_right

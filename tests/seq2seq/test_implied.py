import pytest

from icdseq import Line
from icdseq.corpora import icd
from icdseq.seq2seq.inference.implied import completed, upheld, without_implied

ALL = icd.terminal_codes()


def line(codes):
    return Line("", tuple(codes.split()))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("T401", "T401 X42"),
        ("T509 T401 T404 T510", "T401 T404 T510 X42"),
        ("T404 T424", "T404 T424 X44"),
        ("T510", "T510 X45"),
        ("X84 T424 T519", "T424 T519 X61"),
        ("X64 T391", "T391 X60"),
        ("T391 T424 Y34", "T391 T424 Y14"),
        ("X64", "T509 X64"),
        ("T509 X41", "T509 X41"),
        ("X64 T528", "T528 X66"),
        ("X670", "T58 X670"),
        ("X61", "T439 X61"),
        ("T58 X84", "T58 X674"),
        ("T58 X00", "T58 X00"),
        ("T598", "T598"),
        ("W34 S219 Y09", "X95 S219"),
        ("W34", "T141 W34"),
        ("T401 W34 S019 Y09", "T401 X95 S019 X42"),
        ("T71 W76 X84", "T71 X70"),
        ("X70", "T71 X70"),
        ("T71", "T71"),
        ("T71 Y09", "T71 X91"),
        ("T751", "T751 W74"),
        ("T751 V909", "T751 V909"),
        ("W79 Y09", "T179 W79 Y09"),
        ("S099 Y09", "S099 Y09"),
        ("X31", "T699 X31"),
        ("T68 X31", "T68 X31"),
        ("I10 W19", "I10 W19"),
    ],
)
def test_an_injury_gets_its_cause_with_the_stated_intent_and_a_mechanism_its_injury(given, expected):
    assert " ".join(completed(line(given).codes, ALL)) == expected
    assert set(completed(line(expected).codes, ALL)) == set(expected.split())


def test_the_network_learns_only_the_codes_that_do_not_follow():
    learnt = [without_implied(line(codes), ALL).codes for codes in ("T401 X42", "T401 X62", "S219 W34", "T71 W76")]
    assert learnt == [("T401",), ("T401", "X62"), ("S219", "W34"), ("W76",)]


def test_an_offices_habits_win():
    assert upheld(ALL, [line("T401"), line("I10")]) == frozenset()
    implied = upheld(ALL, [line("T401 X42")] * 5 + [line("T751")])
    assert [list(completed((code,), implied)) for code in ("T405", "T751")] == [["T405", "X42"], ["T751"]]

from icdseq.corpora.records import CodedLine, Line
from icdseq.eval import mistakes
from icdseq.eval.counting import Counts

CODES = {"U071": Counts(1, 1, 4), "W19": Counts(0, 2, 0), "I219": Counts(2, 3, 3), "I10": Counts(4, 5, 6)}


def test_chapters_are_summed_in_order():
    assert list(mistakes.by_chapter(CODES).items()) == [("IX", (6, 8, 9)), ("XX", (0, 2, 0)), ("XXII", (1, 1, 4))]


def test_frequency_bands():
    bands = mistakes.by_frequency(CODES, {"I10": 10, "I219": 9, "U071": 1})
    assert bands == {"unseen": (0, 2, 0), "rare": (3, 4, 7), "common": (4, 5, 6)}
    assert mistakes.by_frequency({}, {})["rare"] == (0, 0, 0)


def test_errors_that_cancel_leave_the_total_right():
    over, under = mistakes.miscounted(CODES, 5)
    assert (list(over), list(under)) == (["U071", "I10"], ["W19"])
    assert list(mistakes.miscounted(CODES, 1)[0]) == ["U071"]


def test_confusions_match_a_category_first():
    cases = [("a", "I10 J189", "J180 E119"), ("b", "J189", "J180"), ("b", "J189 J189", "J180"), ("c", "R99", "")]
    cases += [("d", "", "W19"), ("e", "I10 R99", "R99 I10")]
    pairs = [
        (Line(text, tuple(ours.split())), CodedLine(text, tuple(theirs.split()), (), (), 1, ()))
        for text, ours, theirs in cases
    ]
    assert mistakes.confusions(pairs, 10) == [
        ("J189", "J180", 3, ("b", "a")),
        ("", "W19", 1, ("d",)),
        ("I10", "E119", 1, ("a",)),
        ("R99", "", 1, ("c",)),
    ]

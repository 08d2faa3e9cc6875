import random

import pandas
import pytest

import icdseq
from icdseq import IcdseqError
from icdseq.corpora.formats import ReadOptions
from icdseq.corpora.icd import Codes
from icdseq.mortality.practice import Practice, is_valid_underlying, known_codes
from icdseq.mortality.statistics.lists import LISTS, load_list

LEAVES = {"eurostat": 70, "nchs113": 113, "nchs130": 130, "who1": 91, "leading": 69, "chapters": 22}


def load(source, **options):
    return load_list(source, ReadOptions(), **options)


def leaf(causes, code):
    return causes.causes[causes.places(code)[-1]].id


@pytest.mark.parametrize("name", LISTS)
def test_the_leaves_part_all_codes(name):
    """Checked against the ranges alone: a code is in a cause just if its ranges, or else its parent's rest, hold it."""
    found, rng = load(name), random.Random(0)
    causes = found.causes
    leaves = [(place, Codes(cause.ranges)) for place, cause in enumerate(causes) if cause.is_leaf and cause.ranges]
    branches = [(place, Codes(cause.ranges)) for place, cause in enumerate(causes) if not cause.is_leaf and cause.depth]
    used = set()
    for code in sorted(known_codes()):
        path = found.places(code)
        assert [causes[place].parent for place in path] == [-1, *path[:-1]] and causes[path[-1]].is_leaf
        used.add(path[-1])
        if len(code) > 3:  # A category that the list divides is the next test's.
            assert [place for place, held in leaves if code in held] == path[-1:] * bool(causes[path[-1]].ranges)
            assert [place for place, held in branches if code in held] == path[1:-1]
            assert found.places(f"{code}{rng.randrange(10)}") == path
    added = {place for place, cause in enumerate(causes) if cause.id in ("covid", "unlisted", "none")}
    assert used | added == {place for place, cause in enumerate(causes) if cause.is_leaf}
    assert len(used - added) == LEAVES[name]


@pytest.mark.parametrize("name", ["eurostat", "nchs113", "who1", "chapters"])
def test_a_general_list_leaves_out_only_special_codes(name):
    valid = [code for code in known_codes() if any(is_valid_underlying(code, each) for each in Practice)]
    assert {code[0] for code in valid if leaf(load(name), code) == "unlisted"} <= {"U"}


@pytest.mark.parametrize(
    ("name", "codes", "expected"),
    [
        ("eurostat", "I48 I489 I4891", "7.2"),
        ("eurostat", "C80 C809 C799", "2.1.22"),
        ("eurostat", "W19 W199 W1900", "17.1.2"),
        ("eurostat", "C61 C61H0", "2.1.14"),
        ("eurostat", "B94 B948", "1.4"),
        ("eurostat", "U071 U072 U109", "covid"),
        ("eurostat", "S720 U049 D49", "unlisted"),
        ("nchs113", "I25 I251 I2510", "063"),
        ("nchs113", "A150 A162", "005"),
        ("nchs113", "C859 C862", "039"),
        ("nchs113", "V892 V8920", "114"),
        ("nchs113", "V89", "115"),
        ("nchs130", "B59 B485", "021"),
        ("nchs130", "R95 R950 R959", "135"),
        ("who1", "J09 J111", "1-073"),
        ("leading", "U071", "69"),
        ("chapters", "U071", "XXII"),
    ],
)
def test_every_edition_finds_its_leaf(name, codes, expected):
    assert {leaf(load(name), code) for code in codes.split()} == {expected}


def own(*ranges):
    return pandas.DataFrame({"id": [chr(97 + place) for place in range(len(ranges))], "ranges": ranges})


def test_a_users_list_nests_by_its_ranges_and_loses_no_death():
    deaths = pandas.DataFrame({"underlying": ["C509", "C61", "I48", "I480", "W19", "J189", None]})
    table = icdseq.tabulate(deaths, own("c50.-", "C00 – C97", "I48.9", "W19.0-W19.9"))
    assert list(zip(table["cause"], table["parent"], table["deaths"], strict=True)) == [
        ("total", "", 7),
        *(("b", "total", 2), ("a", "b", 1), ("b.rest", "b", 1), ("c", "total", 1), ("d", "total", 1)),
        *(("unlisted", "total", 2), ("none", "total", 1)),
    ]


def test_ranges_may_overlap_only_for_mentions():
    deaths, drugs = pandas.DataFrame({"codes": ["X42 T401 T404", "T405"]}), own("T400-T404", "T404-T405")
    with pytest.raises(IcdseqError, match="both hold T404"):
        load(drugs)
    assert icdseq.tabulate(deaths, drugs, mentions=True)["deaths"].tolist() == [2, 1, 2, 1, 0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (own("A00", "C00-14"), "row 2: a range is missing or malformed"),
        (own("A00", None), "row 2: a range is missing"),
        (own("C14-C00"), "row 1: the range C14-C00 runs backwards"),
        (own("A00", "rest of z"), "b must be the only rest"),
        (own("A00", "A01").assign(id="x"), "row 2: an earlier row"),
        (pandas.DataFrame({"title": ["Cancer"]}), "needs a column called ranges"),
        ("eurostats", "the list is one of eurostat, "),
    ],
)
def test_a_bad_list_is_refused(given, message):
    with pytest.raises(IcdseqError, match=message):
        load(given)

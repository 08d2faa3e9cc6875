"""What the tables say of single codes and of pairs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from icdseq.corpora import icd
from icdseq.mortality import ranges
from icdseq.mortality.entries import is_ill_defined, is_trivial
from icdseq.mortality.linkages import linked
from icdseq.mortality.practice import Practice, in_2019, in_edition, is_known, is_valid_underlying
from icdseq.mortality.sequences import MAYBE, NO, YES, can_cause, is_obvious_cause

TABLES = sorted(path.stem for path in (Path(ranges.__file__).parent / "tables").glob("*.tsv"))


@pytest.mark.parametrize(
    ("code", "at_nchs"),
    [
        ("I489", "I48"),
        ("C809", "C80"),
        ("C800", "C80"),
        ("C799", "C80"),
        ("R572", "A419"),
        ("R959", "R95"),
        ("U072", "U071"),
        ("W199", "W19"),
        ("X590", "X590"),
        ("A150", "A162"),
        ("K85", "K859"),
        ("K852", "K852"),
        ("I2190", "I219"),
        ("I218", "I218"),
    ],
)
def test_editions(code, at_nchs):
    assert (in_edition(code, Practice.WHO), in_edition(code, Practice.US)) == (code, at_nchs)


@pytest.mark.parametrize(
    ("codes", "known", "valid"),
    [
        ("I219 U071 R99 I48 C80 A09 K85 L89 N180 R95 W199 X954 I2190 I10X", True, True),
        ("I21 G22 S720 Z515 Y909 C787 C97 R572 B956 F100 I252 J958", True, False),
        ("I218 K857 A10 U50 hello", False, False),
    ],
)
def test_known_and_valid_codes(codes, known, valid):
    for code in codes.split():
        assert (is_known(code), is_valid_underlying(code, Practice.WHO)) == (known, valid), code


@pytest.mark.parametrize(("code", "valid"), [("C97", True), ("C787", True), ("A150", False), ("S720", False)])
def test_valid_at_nchs(code, valid):
    assert is_valid_underlying(code, Practice.US) == valid


@pytest.mark.parametrize(
    ("cause", "effect", "answer"),
    [
        ("I251", "I219", YES),
        ("I219", "C349", NO),
        ("I709", "G20", MAYBE),
        ("I489", "I634", YES),
        ("I48", "I634", YES),
        ("J189", "R572", YES),
        ("C809", "C799", YES),
        ("U071", "J80", YES),
        ("U071", "C349", NO),
        ("J449", "U072", NO),
        ("K746", "I619", YES),
        ("W199", "S720", YES),
    ],
)
def test_sequences(cause, effect, answer):
    assert can_cause(cause, effect) == answer


@pytest.mark.parametrize(
    ("cause", "effect", "obvious"),
    [("C349", "J189", True), ("J189", "C349", False), ("I10", "J189", False), ("E119", "N189", True)],
)
def test_obvious_causes(cause, effect, obvious):
    assert is_obvious_cause(cause, effect) == obvious


@pytest.mark.parametrize(
    ("tentative", "other", "is_its_effect", "gives"),
    [
        ("I251", "I219", False, "I219"),
        ("I219", "I251", False, ""),
        ("I709", "F03", True, "F019"),
        ("I709", "F03", False, ""),
        ("E109", "N185", False, "E102"),
        ("E102", "I739", False, "E107"),
        ("E102", "N19", False, ""),
        ("J449", "J441", False, "J441"),
    ],
)
def test_linkages(tentative, other, is_its_effect, gives):
    assert linked(tentative, other, is_its_effect, Practice.WHO) == gives


def test_ill_defined_and_trivial_codes():
    codes = ["I469", "R54", "R572", "R95", "R959", "I509", "H919", "J00"]
    assert list(filter(is_ill_defined, codes)) == ["I469", "R54"]
    assert list(filter(is_trivial, codes)) == ["H919", "J00"]


@pytest.mark.parametrize(("code", "rows"), [("A00", 0b001), ("A331", 0), ("A34", 0b011), ("B24", 0b101), ("C00", 0)])
def test_a_column_holds_ranges_groups_and_exceptions(code, rows):
    assert ranges.Column(["A00-B99 A20-A40 !A33", "A34", "hiv"]).rows(code) == rows


def test_the_table_of_categories_is_the_classification():
    rows = ranges.read_table("categories")
    listed = {name + end for endings, names in rows for name in names.split() for end in endings.split() or [""]}
    assert listed == icd.terminal_codes()


@pytest.mark.parametrize(
    ("table", "columns"),
    [("linkages", [3]), ("maternal", [1]), ("never-underlying", [1]), ("external-causes", [1, 2, 3, 4])],
)
def test_created_codes_are_of_2019(table, columns):
    created = {row[column] for row in ranges.read_table(table) for column in columns if row[column][0].isupper()}
    assert created - icd.terminal_codes() == set()


def test_older_codes_lead_to_codes_of_2019():
    older = [code for codes, nearest, _ in ranges.read_table("other-editions") if nearest for code in codes.split()]
    assert set(map(in_2019, older)) - icd.terminal_codes() == set()


@pytest.mark.parametrize("table", TABLES)
def test_no_range_runs_backwards(table):
    text = " ".join(cell for row in ranges.read_table(table) for cell in row)
    assert [(low, high) for low, high in re.findall(r"([A-Z]\d+)-([A-Z]\d+)", text) if low >= f"{high}~"] == []


def test_selection_does_not_load_the_classification():
    script = """
import sys
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.selection import select
print(select(Conditions((("I219",), ("I251",), (), (), (), ())), "who").cause, "simple_icd_10" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["I219", "False"]

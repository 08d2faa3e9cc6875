import pytest

from icdseq import IcdseqError
from icdseq.corpora import icd
from icdseq.corpora.atomic import atomic_path
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import FEMALE, MALE, language


@pytest.mark.parametrize(
    ("written", "codes"),
    [
        ("i21.9", ("I219",)),
        ("I10, e11.9†; C7A", ("I10", "E119", "C7A")),
        ("S72.001A", ("S72001A",)),
        (" ", ()),
        ("*I219*I10X i10.- G01* W19XXXA", ("I219", "I10", "I10", "G01", "W19XXXA")),
    ],
)
def test_codes_are_read_in_any_spelling(written, codes):
    assert icd.parse_codes(written) == codes


@pytest.mark.parametrize("written", ["I2", "219", "I21.99999", "II19", "I2.19"])
def test_malformed_codes_are_refused(written):
    with pytest.raises(IcdseqError, match="malformed"):
        icd.parse_codes(written)


def test_national_codes_take_their_place_in_the_classification():
    assert (icd.block("I2190"), icd.chapter("I2190")) == ("I20-I25", "IX")
    assert icd.title("I2190") == icd.title("I219") == "Acute myocardial infarction, unspecified"
    assert {"I10", "I489"} <= icd.terminal_codes() and "I48" not in icd.terminal_codes()


@pytest.mark.parametrize(
    ("code", "sex", "age", "expected"),
    [
        ("C61", FEMALE, 70, "C61 is impossible for the sex"),
        ("C61", MALE, 70, ""),
        ("C61", None, None, ""),
        ("C509", MALE, 70, ""),
        ("C5390", MALE, 70, "C5390 is impossible for the sex"),
        ("O721", FEMALE, 85, "O721 is impossible for the age"),
        ("R54", MALE, 0, "R54 is impossible for the age"),
        ("R959", MALE, 0.2, ""),
    ],
)
def test_impossible_codes(code, sex, age, expected):
    assert str(objection(code, sex, age) or "") == expected


def test_language_tags():
    assert [language(tag) for tag in ("FR", "pt-BR", "fr_FR.UTF-8", "", None)] == ["fr", "pt", "fr", None, None]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]

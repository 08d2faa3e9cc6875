import random
from collections import Counter

import pandas
import pytest

import icdseq
from icdseq import IcdseqError

CHAPTERS = {"C349": "II", "C61": "II", "I219": "IX", "I48": "IX", "X42": "XX", "T401": "XIX"}


def counts(table, *by, column="deaths"):
    rows = table[table["leaf"] & (table[column] > 0)]
    return dict(zip(rows[["cause", *by]].itertuples(index=False, name=None), rows[column], strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_deaths_are_counted_and_never_rows(seed):
    """Certificates have several rows, in any order, and each year starts their numbers again."""
    rng, rows, causes, mentions, in_review = random.Random(seed), [], Counter(), Counter(), Counter()
    for number in range(200):
        year, sex, review = 2020 + number % 2, rng.choice(["M", "2", "?"]), rng.choice(["", "", "low confidence"])
        lines = [rng.choices(list(CHAPTERS), k=rng.randint(0, 2)) for _ in range(rng.randint(1, 4))]
        cause, label = rng.choice(["", *CHAPTERS]), {"M": "male", "2": "female", "?": "unknown"}[sex]
        for line, codes in enumerate(lines, 1):
            rows.append([number // 2, year, line, sex if line == 1 else "", " ".join(codes), "R99", cause, review])
        causes[CHAPTERS.get(cause, "none"), label, year] += 1
        in_review.update([(CHAPTERS.get(cause, "none"), label, year)] * bool(review))
        mentioned = {CHAPTERS[code] for codes in [[cause], *lines] for code in codes if code}
        mentions.update((chapter,) for chapter in mentioned or ["none"])
    rng.shuffle(rows)
    header = ["certificate", "year", "line", "sex", "predicted", "underlying", "predicted_underlying"]
    frame = pandas.DataFrame(rows, columns=[*header, "underlying_review"])
    table = icdseq.tabulate(frame, "chapters", ["sex", "year"])
    assert counts(table, "sex", "year") == causes and counts(table, "sex", "year", column="in_review") == in_review
    assert table.loc[table["cause"] == "total", "deaths"].sum() == 200
    assert counts(icdseq.tabulate(frame, "chapters", mentions=True)) == mentions
    official = icdseq.tabulate(frame, "chapters", underlying="underlying")
    assert counts(official) == {("XVIII",): 200} and not official["in_review"].any()


def test_a_total_counts_a_death_once_however_many_of_its_causes_are_mentioned():
    frame = pandas.DataFrame(
        {"codes_Ia": ["C349 C341", "I10"], "codes_II": ["C61", None], "underlying": ["C349", "I119"]}
    )
    deaths = icdseq.tabulate(frame, mentions=True).set_index("cause")["deaths"]
    assert deaths[["total", "2.1", "2.1.8", "2.1.14", "7.4"]].tolist() == [2, 1, 1, 1, 1]


def test_a_flag_that_is_false_is_no_reason_for_review():
    frame = pandas.DataFrame({"predicted_underlying": "I64", "underlying_review": [False, True, False]})
    assert icdseq.tabulate(frame)["in_review"][0] == 1


def test_clef_files_are_counted_with_their_ident_file(root):
    table = icdseq.tabulate(root / "examples/clef/FR/training/raw/corpus/CausesBrutes_FR_train.csv", by="sex")
    assert table.loc[table["cause"] == "total", "deaths"].tolist() == [6, 5]


def totals(by, **columns):
    table = icdseq.tabulate(pandas.DataFrame(columns).assign(underlying="I219"), "chapters", by)
    return table.loc[table["cause"] == "total", [by, "deaths"]].to_numpy().tolist()


def test_groups_are_named_and_ordered():
    ages = ["3 months", 1, 4.9, 5, 104, 999, None]
    assert totals("age", age=ages) == [["0", 1], ["1-4", 2], ["5-9", 1], ["95+", 1], ["unknown", 2]]
    assert totals("age", age=["<1", "70-79", "80+"]) == [["0", 1], ["70-79", 1], ["80+", 1]]
    assert totals("nem", nem=["N", "F", "F"]) == [["male", 2], ["female", 1]]
    assert totals("district", district=[10, 9, None, 9]) == [["9", 2], ["10", 1], ["unknown", 1]]
    assert totals("province", province=["NA", "01"]) == [["01", 1], ["NA", 1]]
    assert totals("year", death_date=["2021-03-04", "01/02/2020", "20200506"]) == [[2020, 2], [2021, 1]]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1, 1], "underlying": ["I219", "I64"]}, {}, "row 1: a later row of this certificate has another cause"),
        ({"line": [1, 2], "underlying": "I64"}, {}, "deaths cannot be told apart"),
        ({"id": [1, None], "line": [1, 2], "underlying": "I64"}, {}, "row 2: give the certificate's key"),
        ({"id": 1, "year": [2020, None], "underlying": "I64"}, {}, "row 2: give the certificate's key"),
        ({"underlying": ["I64", "stroke"]}, {}, "row 2: malformed ICD-10 code"),
        ({"codes": ["I64"]}, {}, "no underlying or predicted_underlying column"),
        ({"underlying": ["I64"], "deaths": 12}, {}, "a row is several deaths"),
        ({"underlying": []}, {}, "no deaths"),
        ({"underlying": ["I64"]}, {"mentions": True}, "no codes column"),
        ({"underlying": ["I64"]}, {"by": "sex"}, "no column is called 'sex'"),
        ({"underlying": ["I64"], "text": "stroke"}, {"by": "text"}, "holds certificate text"),
        ({"underlying": ["I64"], "title": "Dr"}, {"by": "title"}, "its own column title"),
        ({"underlying": ["I64"]}, {"hide_below": 1}, "at least 2"),
    ],
)
def test_what_cannot_be_counted_is_refused(columns, options, message):
    with pytest.raises(IcdseqError, match=message) as refusal:
        icdseq.tabulate(pandas.DataFrame(columns), **options)
    assert "stroke" not in str(refusal.value)

import math

import pandas
import pytest

import icdseq
from icdseq import IcdseqError
from icdseq.mortality.statistics.ages import STANDARDS, read_band

RATES = [f"{rate}{end}" for rate in ("rate", "standardised_rate") for end in ("", "_low", "_high")]


def deaths(ages, **columns):
    return pandas.DataFrame({"age": ages, "underlying": "I219", **columns})


def people(ages=(0, 65), population=(8050, 3900), **columns):
    return pandas.DataFrame({"age": ages, "population": population, **columns})


def total(*arguments, **options):
    table = icdseq.tabulate(*arguments, **options)
    return table[table["cause"] == "total"]


def gamma_quantile(share, shape, scale):
    """By bisection on the series for the incomplete gamma function, with no library."""
    low, high = 0.0, 100.0
    for _ in range(60):
        x = (low + high) / 2
        below = sum(math.exp((shape + k) * math.log(x) - x - math.lgamma(shape + k + 1)) for k in range(300))
        low, high = (x, high) if below < share else (low, x)
    return low * scale


def test_a_worked_example():
    """Four deaths among 8,050 people under 65, and six among 3,900 older ones.

    Crude: 10 / 11,950 is 83.68 per 100,000. Tables give a Poisson count of 10 the limits 4.7954 and 18.3904.
    The European standard has 80.5% under 65, so a death weighs 0.805 / 8,050 = 10 or 0.195 / 3,900 = 5 per 100,000.
    Standardised: 4 × 10 + 6 × 5 = 70, with a variance of 4 × 100 + 6 × 25 = 550.
    Fay and Feuer's lower limit has that mean and variance. The upper one adds the heaviest death: 80 and 650.
    """
    found = total(deaths([0.5, 30, 50, 64.9, 65, 70, 80, 90, 99, 104]), population=people())[RATES].iloc[0].tolist()
    assert found[:3] == pytest.approx([count / 0.1195 for count in (10, 4.7954, 18.3904)], rel=1e-5)
    limits = [gamma_quantile(0.025, 70**2 / 550, 550 / 70), gamma_quantile(0.975, 80**2 / 650, 650 / 80)]
    assert found[3:] == pytest.approx([70, *limits])
    assert found[3:] == pytest.approx([70, 31.85618, 137.17101], abs=1e-5)  # from epitools::ageadjust.direct in R


def test_no_deaths_have_a_rate_and_an_upper_limit():
    row = icdseq.tabulate(deaths([70]), population=people()).set_index("cause").loc["covid", RATES]
    limit = -math.log(0.025)
    assert row.tolist() == pytest.approx([0, 0, limit / 0.1195, 0, 0, limit * 10])


@pytest.mark.parametrize(("name", "size"), [("esp2013", 100_000), ("who2000", 1_000_000), ("us2000", 274_633_642)])
def test_a_population_like_the_standard_has_its_crude_rate(name, size):
    assert sum(STANDARDS[name].values()) == size
    population = people(list(STANDARDS[name]), list(STANDARDS[name].values()))
    row = total(deaths([0, 3, 47, 88, 97]), population=population, standard=name).iloc[0]
    assert row[RATES[3:]].tolist() == pytest.approx(row[RATES[:3]].tolist()) and row["rate"] == 500_000 / size


def test_single_years_and_other_columns_are_summed():
    single = [people(range(100), 50, region=region) for region in ("north", "south")]
    banded = people(range(0, 95, 5), [500] * 18 + [1000])
    one, other = (total(deaths([2, 71, 104]), population=each)[RATES] for each in (pandas.concat(single), banded))
    pandas.testing.assert_frame_equal(one, other)


def test_unknown_ages_and_sexes_are_counted_and_reported():
    population = pandas.concat([people(sex="Male"), people(sex="F")])
    table = total(deaths([70, None, 70], sex=[1, 1, 9]), by="sex", population=population)
    assert table[["sex", "deaths", "unknown_age"]].to_numpy().tolist() == [
        ["male", 2, 1],
        ["female", 0, 0],
        ["unknown", 1, 0],
    ]
    assert table["rate"].tolist() == pytest.approx([2 / 0.1195, 0, math.nan], nan_ok=True)
    assert table["standardised_rate"].tolist() == pytest.approx([5, 0, math.nan], nan_ok=True)
    assert any("of unknown age" in note and note.endswith(": 1 death") for note in table.attrs["notes"])


def test_no_standardised_rate_is_made_up():
    assert total(deaths([None]), population=people())["standardised_rate"].isna().all()
    assert "standardised_rate" not in total(deaths([70]), population=people([0], [100]))


def test_infants_are_joined_with_children_for_a_standard_that_has_no_band_for_them():
    table = total(deaths([0.5, 3]), population=people([0, 1, 65], [50, 8000, 3900]))
    assert table["standardised_rate"].item() == pytest.approx(20)


def test_a_point_marks_thousands_only_where_that_is_sure(tmp_path):
    (path := tmp_path / "people.csv").write_text("age;population\n0;8.050\n65;3.900\n")
    assert total(deaths([70]), population=path)["standardised_rate"].item() == pytest.approx(5)
    path.write_text(path.read_text().replace(";", ","))
    with pytest.raises(IcdseqError, match="row 2: the population's point could mark thousands or decimals"):
        icdseq.tabulate(deaths([70]), population=path)


def test_the_population_is_that_of_the_deaths_years():
    population = pandas.concat([people(year=year) for year in (2019, 2020, 2021)])
    assert total(deaths([70, 70], year=[2020, 2021]), population=population)["standardised_rate"].tolist() == [5]


def test_a_year_with_only_stray_deaths_is_pointed_out():
    population = pandas.concat([people(year=year) for year in (2019, 2020)])
    notes = total(deaths([70] * 9, year=[2019] + [2020] * 8), population=population).attrs["notes"]
    assert any(note.startswith("the death rate of 2019 is under a quarter") for note in notes)


def test_rates_by_age_use_the_populations_bands():
    table = total(deaths([10, 20, 20]), by="age", population=people(["0-17", "18+"], [1000, 4000]))
    assert table[["age", "rate"]].to_numpy().tolist() == [["0-17", 100], ["18+", 50]]


def test_bands_that_the_deaths_do_not_tell_apart_are_joined():
    table = total(deaths(["65+"]), population=people([0, 65, 80], [8050, 3000, 900]))
    assert table["standardised_rate"].tolist() == [5] and "joined into 0–64, 65+" in table.attrs["notes"][1]


@pytest.mark.parametrize("numbers", [("8,050", "3,900"), ("8 050", "3'900"), ("8.050,0", "3.900"), ("8050,0", "3.9e3")])
def test_numbers_as_people_write_them(numbers):
    table = total(deaths([1, 70]), population=people(population=numbers))
    assert table["standardised_rate"].item() == pytest.approx(15)


@pytest.mark.parametrize(
    ("written", "band"),
    [
        *[(cell, (5, 10)) for cell in ("5-9", "5 – 9 years", "5 to 9", "Y5-9")],
        *[(cell, (85, math.inf)) for cell in ("85+", "85 and over", "85 ans et plus", "≥85", "Y_GE85")],
        *[(cell, (0, 1)) for cell in ("<1", "Under 1 year", "Y_LT1")],
        *[(cell, None) for cell in ("85", "1-11 months", "< 1 month", ">85", "5-Sep")],
    ],
)
def test_bands_as_people_write_them(written, band):
    assert read_band(written) == band


@pytest.mark.parametrize(
    ("died", "population", "by", "message"),
    [
        (deaths([70]), people([0, 18]), (), "the age band 0–17 does not fit the bands of esp2013"),
        (deaths([70]), people(["0-59", "65+"]), (), "row 1: the age band must end where the next begins, at 65"),
        (deaths([1, 90]), people(["0-64", "65-84"]), (), "row 2: the age is outside"),
        (deaths([70]), people([0, "Total"]), (), "row 2: is a total"),
        (deaths([70]), people([0, 0]), (), "row 2: an earlier row has the same age"),
        (deaths([70]), people(0, [4, 5, 9], area=["a", "b", "France"]), (), "row 3: is a total"),
        (deaths([70]), people(population=[5, -1]), (), "row 2: the population is not a number"),
        (deaths([70]), people(population=[5, 0]), (), "nobody of this death's age"),
        (deaths([70, 70]), people(population=[0.5, 0.5]), (), "more deaths than"),
        (deaths([70]), people(sex=["F", "M"]), (), "lacks an age band"),
        (deaths([70], sex="M"), people(), "sex", "has no column sex"),
        (deaths([70, 70], sex=["F", "M"]), people(sex="F"), (), "row 2: .* no population for this death's sex"),
        (deaths([70], area="Nord"), people(area="Sud"), "area", "no population for this death's area"),
        (deaths([70], year=2021), people(year=2020), (), "no population for this death's year"),
        (deaths([70, 70], year=[2020, 2021]), people(), (), "the deaths are of 2 years"),
    ],
)
def test_a_population_that_does_not_fit_is_refused(died, population, by, message):
    with pytest.raises(IcdseqError, match=message):
        icdseq.tabulate(died, by=by, population=population)

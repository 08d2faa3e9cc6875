import io
import re
from functools import partial

import pandas
import pytest

import icdseq
from icdseq import IcdseqError
from icdseq.mortality.statistics.quality import unsuitable_kind
from tests.service.client import running
from tests.service.fake_coder import FakeCoder

CAUSES = ["I219"] * 61 + ["C349"] * 43 + ["R99"] * 17 + ["B24"] * 3
DEATHS = pandas.DataFrame(
    {
        "certificate": range(len(CAUSES)),
        "year": [2020, 2021] * 62,
        "sex": [1, 1, 2, 2] * 31,
        "age": [30] * 3 + [80] * 121,
        "area": ["=<b>$north$"] * 62 + ["south"] * 62,
        "text": "Zebra fever",
        "codes": "J189 I10",
        "predicted_underlying": CAUSES,
        "underlying_review": ["low confidence"] * 11 + [""] * 113,
    }
)
POPULATION = "year,age,population\n2020,0-64,8000\n2020,65+,2000\n2021,0-64,8000\n2021,65+,2000\n"


@pytest.fixture
def files(tmp_path):
    DEATHS.to_csv(tmp_path / "deaths.csv.gz", index=False)
    (tmp_path / "people.csv").write_text(POPULATION)
    return tmp_path


def words(page):
    return " ".join(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page).split())


def test_the_command_python_and_http_agree(files, in_process):
    expected = icdseq.tabulate(DEATHS, "nchs113", "year", population=files / "people.csv", hide_below=5)
    options = "--list", "nchs113", "--by", "year", "--population", "people.csv", "--hide-below", 5
    printed = in_process("tabulate", "--input", "deaths.csv.gz", *options).out
    tables = [pandas.read_csv(io.StringIO(printed), sep="\t")]
    for name, read in ("out.xlsx", partial(pandas.read_excel, engine="openpyxl")), ("out.parquet", pandas.read_parquet):
        in_process("tabulate", "--input", "deaths.csv.gz", *options, "--output", name)
        tables.append(read(files / name))
    uploads = {"input": ("../d.csv.gz", (files / "deaths.csv.gz").read_bytes()), "population": ("p.csv", POPULATION)}
    fields = {"list": "nchs113", "by": "year", "hide_below": "5"}
    with running(FakeCoder(), files / "review.sqlite") as client:

        def post(**more):
            return client.post("/api/tabulate", files=uploads, data=fields | more)

        tables += [pandas.DataFrame(post().json()["rows"]), pandas.read_csv(io.BytesIO(post(format="csv").content))]
        assert post(list=str(files / "people.csv")).json()["detail"].endswith("or an uploaded file")
        assert post(by="sex").json()["detail"].startswith("population.csv: has no column sex")
        del fields["list"]
        uploads["list"] = ("mine.csv", "title,ranges\nInfarction,I21\n")
        assert "Infarction" in post(report="true").text
    assert [path.name for path in (files / "review.sqlite-scratch").iterdir() if path.is_dir()] == []
    for table in tables:
        assert list(table) == list(expected) and table["cause"].tolist() == expected["cause"].tolist()
        figures = ["year", "deaths", "in_review", "rate", "standardised_rate_high"]
        pandas.testing.assert_frame_equal(table[figures].astype(float), expected[figures].astype(float))


def test_the_terminal_table(files, in_process):
    printed = in_process("tabulate", "--input", "deaths.csv.gz", "--population", "people.csv", "--format", "text")
    assert "7.1.1 Myocardial infarction 61 11 305.0 (233.3–391.8)" in " ".join(printed.out.split())
    assert "Suicide" not in printed.out and "still in review, counted and also shown apart: 11 deaths" in printed.err


def test_the_report_has_its_parts_and_no_text(files):
    icdseq.tabulate(DEATHS, by="area", report=files / "page.html", output=files / "table.csv")
    page = (files / "page.html").read_text("utf-8")
    for part in (
        "Deaths by cause, 2020–2021",
        "11 deaths are still in review",
        "1 Ischaemic heart disease 61 49.2% 11 2 Cancer of the trachea, bronchus and lung 43 34.7% 0",
        "All ages 62 62 124",
        "Leading causes, each on its own scale",
        "Ill-defined causes 13.7%",
        "Conditions 2.0 per certificate",
    ):
        assert part in words(page)
    assert page.count("<svg") == 5 and not re.search(r'Zebra|<b>\$|<script|src=|href="[^#]', page)
    assert ",'=<b>$north$," in (files / "table.csv").read_text()


def test_the_report_gives_no_hidden_count_away(files):
    """Two files that differ only within hidden counts give the same page."""
    pages = []
    for young, rare in (3, 3), (2, 1):
        deaths = DEATHS.assign(age=[30] * young + [80] * (124 - young), underlying_review="")
        deaths["predicted_underlying"] = ["I219"] * 80 + ["C349"] * 24 + ["G35"] * (20 - rare) + ["B24"] * rare
        icdseq.tabulate(deaths, by="age", hide_below=5, report=files / "page.html")
        pages.append((files / "page.html").read_text("utf-8"))
    assert pages[0] == pages[1] and "Ischaemic heart disease 80" in words(pages[0])


def test_a_few_deaths_of_unknown_sex_do_not_empty_the_pyramid(files):
    deaths = DEATHS.assign(sex=[9] * 6 + [1, 2] * 59, age=[30, 30, 80, 80] * 31)
    icdseq.tabulate(deaths, hide_below=5, report=files / "page.html")
    assert "30–34 29 29 58" in words((files / "page.html").read_text("utf-8"))


def test_no_output_replaces_an_input(files):
    with pytest.raises(IcdseqError, match="would replace an input"):
        icdseq.tabulate(DEATHS, population=files / "people.csv", output=files / "out.csv", report=files / "people.csv")
    assert not (files / "out.csv").exists() and (files / "people.csv").read_text() == POPULATION


def test_unsuitable_causes():
    kinds = {"R54": "ill-defined", "I469": "ill-defined", "S720": "invalid", "I48": "intermediate", "R95": ""}
    kinds |= {"I489": "intermediate", "C80": "unspecific", "W199": "unspecific", "I219": ""}
    assert {code: unsuitable_kind(code) for code in kinds} == kinds

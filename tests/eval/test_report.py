import random
import re
from html import unescape

import pytest

from icdseq.corpora.doubts import parse_review
from icdseq.corpora.records import Alternative, CodedLine, Line
from icdseq.eval.report import line_section, write_report

MARKUP = 'Mr Secret <b>"pneumonie"</b> & {{ 6 * 7 }}'
REFERENCE = [
    Line("infarctus", ("I219",), "key-1", 1, "fr"),
    Line(MARKUP, ("J189",), "key-1", 2, "fr"),
    Line("ipertensione", ("I10",), "key-2", 1, "it"),
    Line("caduta", ("W19",), "key-2", 2, "it"),
    Line("illeggibile", None, "key-2", 3, "it"),
]
CODED = [
    CodedLine("infarctus", ("I219",), (), (), 1.0, ()),
    CodedLine(MARKUP, ("J180",), (), (), 0.5, (Alternative(("J189",), 0.4),), parse_review("low confidence")),
    CodedLine("ipertensione", ("I10",), (), (), 0.9, ()),
    CodedLine("caduta", (), (), (), 0.1, (), parse_review("text with no code")),
    CodedLine("illeggibile", (), (), (), 0.1, (), parse_review("text with no code")),
]


@pytest.fixture
def page(tmp_path):
    def written(reference=REFERENCE, coded=CODED, model="models/fr", show_text=False, **options):
        options = {"unit": "line", "code_counts": {"I219": 50, "I10": 50, "J189": 3}} | options
        lines = line_section(reference, coded, show_text=show_text, **options)
        write_report(tmp_path / "report.html", model, lines=lines, show_text=show_text)
        assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


def visible(html):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", html, flags=re.S)).split())


def test_the_figures(page):
    text = visible(page())
    for figures in [
        "F1 by line 0.571 95% interval 0.500–0.667",
        "Accepted without review 50.0% of lines, 100.0% right",
        "Calibration error 0.175",
        "Reference lines left out as not coded: 1.",
        "it 2 1.000 1.000–1.000 0.500 0.500–0.500 0.667",
        "Category level 4 1.000 0.750 0.857",
        "Lines accepted 50.0% 50.0% 50.0% 50.0%",
        "Mean reciprocal rank 0.500 0.750 0.750 0.750 0.750 0.625",
        "Unseen never there 1 0.000 0.000 0.000 Rare 1 to 9 times 1 – 0.000 0.000 Common 10 times or more 2 1.000",
        "IX Diseases of the circulatory system 2 1.000 1.000 1.000",
        "J18.9 Pneumonia, unspecified J18.0 Bronchopneumonia, unspecified 1",
        "W19 Unspecified fall 1 0 −1",
    ]:
        assert figures in text


def test_no_text_and_no_key_unless_asked(page):
    html = page()
    assert not any(private in html for private in ("Secret", "infarctus", "ipertensione", "caduta", "key-"))


def test_users_text_stays_text(page):
    reference = [line._replace(lang="<i>fr") for line in REFERENCE]
    html = page(reference, show_text=True, model="<u>mine</u>")
    assert all(shown in visible(html) for shown in (MARKUP, "<u>mine</u>", "<i>fr", "confidential"))


def test_the_page_stands_alone_and_is_reproducible(page):
    html = page(show_text=True)
    assert html.startswith("<!doctype html>") and html.count('<svg class="plot"') == 2
    assert not re.search(r"<script|<link|<img|src=|href=|url\(|@import|https?:", html)
    assert html == page(show_text=True)


@pytest.mark.parametrize("unit", ["line", "certificate"])
@pytest.mark.parametrize(
    ("reference", "said"),
    [
        ([], "The reference has no codes"),
        ([Line("x")], "not coded: 1"),
        ([Line("", ())], "Exact match 100.0%"),
        ([Line("", ("I10",))], "Under-counted Code Reference Model Difference I10"),
        ([Line("x", ("A00ZZZZ",))], "Every line was sent to review"),
    ],
)
def test_next_to_nothing(page, unit, reference, said):
    text = visible(page(reference, CODED[-1:] * len(reference), unit=unit))
    assert said in text
    assert not re.search(r"\b(nan|inf|False)\b", text)


def test_the_page_stays_small_and_the_plots_inside_their_frames(page):
    rng = random.Random(0)
    confidences = [rng.random() for _ in range(5000)]
    coded = [CodedLine("x", ("I10" if rng.random() < each else "R99",), (), (), each, ()) for each in confidences]
    html = page([Line("x", ("I10",))] * len(coded), coded)
    points = [point.split(",") for line in re.findall(r'points="([^"]*)"', html) for point in line.split()]
    assert 100 < len(points) < 400 and len(html) < 50_000
    assert all(50 <= float(x) <= 350 and 10 <= float(y) <= 230 for x, y in points)

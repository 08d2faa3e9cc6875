"""Each rule of context, where it applies and where it must not."""

import random

import pytest

from icdseq.corpora.icd import terminal_codes
from icdseq.corpora.records import Change, Manner, Pregnancy
from icdseq.mortality.context.habits import Habits, learn_habits
from icdseq.mortality.context.intervals import SINCE_BIRTH, parse_interval
from icdseq.mortality.context.reading import read
from icdseq.mortality.context.words import TABLES, kinds
from icdseq.mortality.practice import Practice
from icdseq.mortality.ranges import read_table
from tests.context.marked import DAYS, certificate, shown

NEWBORN, PREGNANT = {"age": 2 * DAYS}, {"sex": 2, "age": 30, "pregnancy": Pregnancy.YES}
NATURAL, ACCIDENT, SUICIDE, HOMICIDE, UNDETERMINED = ({"manner": manner} for manner in list(Manner)[:5])
EVERY_RULE = Habits()


def reading(written, described="", practice=Practice.WHO, habits=EVERY_RULE, **facts):
    return read(*certificate(written, **facts), tuple(described.split()), practice, habits)


def codes(written, **facts):
    return shown(line.codes for line in reading(written, **facts).lines)


@pytest.mark.parametrize(
    ("written", "facts", "expected"),
    [
        ("J969 / A419 / J189", NEWBORN, "P285 / P369 / P239"),
        ("J969 / A419", {"age": 28 * DAYS}, "J969 / A419"),
        ("A419 / A099 / C959", NEWBORN, "P369 / A099 / C959"),
        ("A419 @ 2 days", {"age": 25 * DAYS}, "A419"),
        ("A419 @ 2 months", {"age": 60 * DAYS}, "P369"),
        ("A419", {"age": 0}, "A419"),
        ("A419 / P073", {"age": 0}, "P369 / P073"),
        ("J969 / T71 W75", NEWBORN, "J969 / T71 W75"),
        ("I350", {"age": 0.5}, "Q230"),
        ("[I350 acquired stenosis]", {"age": 0.5}, "I350"),
        ("G919", NEWBORN, "Q039"),
        ("G919", {"age": 0.5}, "G919"),
        ("G919 / G009", NEWBORN, "G919 / G009"),
        ("G919 @ since birth", {"age": 30}, "Q039"),
        ("I350 @ 85 years", {"age": 87}, "I350"),
        ("I269", PREGNANT, "O882"),
        ("I269 // Z33", {"sex": 2}, "O882 / Z33"),
        ("I269", PREGNANT | {"age": 80}, "I269"),
        ("I269", PREGNANT | {"pregnancy": Pregnancy.PAST_YEAR}, "I269"),
        ("I269 / C509", PREGNANT, "I269 / C509"),
        ("A419 / O829", PREGNANT, "O85 / O829"),
        ("I620 / W11", {}, "S065 / W11"),
        ("[I620 bleed], due to [W11 a fall]", {}, "S065 W11"),
        ("I609 / S029 / V892", {}, "S066 / S029 / V892"),
        ("I619 / I10 / W19", {}, "I619 / I10 / W19"),
        ("W19 / I619", ACCIDENT, "W19 / I619"),
        ("I619 // W19", NATURAL, "I619 / W19"),
        ("I620 // W19", ACCIDENT, "S065 / W19"),
        ("I619 / T405 X42", ACCIDENT, "I619 / T405 X42"),
        ("spontaneous [I620 bleed] / [W19 fall]", {}, "I620 / W19"),
        ("I620", {"described": "W10"}, "S065 W10"),
        ("S065 / D696", {}, "I620 / D696"),
        ("S065", NATURAL, "I620"),
        ("[S065 traumatic haematoma]", NATURAL, "S065 X599"),
        ("S729 / C795", {}, "M844 / C795"),
        ("[C229 liver cancer] / [C189 colon cancer]", {}, "C787 / C189"),
        ("[C229 primary liver cancer] / [C189 colon cancer]", {}, "C229 / C189"),
        ("[C229 liver cancer] / [K746 cirrhosis] // [C61 cancer]", {}, "C229 / K746 / C61"),
        ("[C719 brain cancer] / [C349 lung cancer]", {}, "C793 / C349"),
        ("[C719 glioblastoma] // [C509 breast cancer]", {}, "C719 / C509"),
        ("[C349 lung cancer] / [C509 breast cancer]", {}, "C780 / C509"),
        ("[C349 lung cancer] // [C61 prostate cancer]", {}, "C349 / C61"),
        ("[C349 bronchial carcinoma] / [C61 prostate cancer]", {}, "C349 / C61"),
        ("[C229 liver cancer] // [C911 leukaemia]", {}, "C229 / C911"),
        ("[C229 liver cancer], [C800 primary unknown]", {}, "C787 C800"),
        ("D432 / C439", {}, "C793 / C439"),
        ("[C787 metastases] / [D377 tumeur du pancréas]", {}, "C787 / C259"),
        ("I64 @ 10 ans", {"lang": "fr"}, "I694"),
        ("I64 @ 11 mois", {"lang": "fr"}, "I64"),
        ("[I64 AVC] il y a 3 ans", {"lang": "fr"}, "I694"),
        ("[I64 AVC] chez un patient de 80 ans", {"lang": "fr"}, "I64"),
        ("[I64 stroke], 10 year history of [I10 HTN]", {}, "I64 I10"),
        ("[I64 stroke] (5 years) and [I10 HTN]", {}, "I694 I10"),
        ("[I64 ACV] 2 a [I10 HTA]", {"lang": "es"}, "I64 I10"),
        ("G819 @ 5 years / I639", {}, "G819 / I693"),
        ("I64 I10 @ 20 years", {}, "I64 I10"),
        ("I219 @ 2 years", {}, "I258"),
        ("[I219 acute infarction] @ 2 years", {}, "I219"),
        ("S069 @ 3 years / V499", {}, "T905 / Y850"),
        ("T940", HOMICIDE, "T940 Y871"),
        ("J189 / R263", {}, "J182 / R263"),
        ("I050 / I709", {}, "I342 / I709"),
        ("W17", SUICIDE | {"described": "X80"}, "X80"),
        ("T71 W76", SUICIDE, "T71 X70"),
        ("[T71 W76 accidental hanging]", SUICIDE, "T71 W76"),
        ("T71 W76 / X84", {}, "T71 / X70"),
        ("T71 W76", {"injury": "Hanged himself"}, "T71 X70"),
        ("S219 W34", HOMICIDE | {"described": "W32"}, "S219 X93"),
        ("T404 X42", UNDETERMINED, "T404 Y12"),
        ("T71 X70", ACCIDENT, "T71 X70"),
        ("S720 / W19 // X64", {}, "S720 / W19 / X64"),
        ("S720 / W19 / W19", {}, "S720 / - / W19"),
        ("S720 / W19", {"described": "W10"}, "S720 / W10"),
        ("R090 W84 / T71 W76", SUICIDE, "T71 / T71 X70"),
        ("R090", SUICIDE | {"described": "T71 W76"}, "T71 X70"),
        ("R090 / J459", NATURAL, "R090 / J459"),
        ("R571", HOMICIDE | {"described": "W260"}, "R571 X99"),
        ("I219", ACCIDENT | {"described": "W19"}, "I219"),
        ("G822 / remote [W34 shot] [S212 in the back]", HOMICIDE, "G822 / Y871 T919"),
        ("T68 X31 / P073", NEWBORN, "P809 / P073"),
        ("T68 X31", NEWBORN | ACCIDENT, "T68 X31"),
        ("P073 / O459", NEWBORN, "P073 / P021"),
        ("I269 // grossesse de 32 SA", {"sex": 2, "age": 30}, "O882 / -"),
        ("I269 // not pregnant", {"sex": 2, "age": 30}, "I269 / -"),
        ("T751 W74 / W17", SUICIDE, "T751 / X71"),
        ("T509 X44 / T401 X42", {}, "T509 / T401 X42"),
        ("T426 T404 X44 // T405 X42", {}, "T426 T404 X44 / T405 X42"),
        ("J189 / S720", {}, "J189 / S720 X590"),
        ("[T71 pendaison]", {}, "T71 W76"),
        ("[S219 gunshot wound] / T07", HOMICIDE, "S219 X95 / T07"),
        ("S019", SUICIDE | {"described": "T141 W34 W33"}, "S019 X73"),
        ("[A162 tuberculose] ancienne guérie", {}, "B909"),
        ("old [A162 tuberculosis] reactivated", {}, "A162"),
        ("A419 // puerperio", {"sex": 2, "age": 30}, "O85 / -"),
        ("T07", HOMICIDE, "T07 Y09"),
        ("T07 // T510 X45", ACCIDENT, "T07 X599 / T510 X45"),
        ("T58 / X00", {}, "T58 / X00"),
        ("[R092 cardiopulmonary arrest] / [R572 shock] // Z515", {"practice": Practice.US}, "I469 / A419 / -"),
        ("[R092 respiratory arrest]", {"practice": Practice.US}, "R092"),
    ],
)
def test_lines_in_context(written, facts, expected):
    assert codes(written, **facts) == expected


def test_a_change_keeps_the_first_code_and_the_reason():
    (line,) = reading("[A419 sepsis], [E162 low sugar]", **NEWBORN).lines
    assert line.changes == (Change("A419", "P369", "perinatal", "in a newborn"),)
    assert line.evidence == ((0, 6), (8, 17))


def test_codes_that_a_line_came_with_stay():
    given, answers = certificate("S720 W19 / W19", **SUICIDE)
    given.lines[0] = given.lines[0]._replace(codes=("S720", "W19"))
    assert [line.codes for line in read(given, answers, (), Practice.WHO, Habits()).lines] == [
        ("S720", "W19"),
        ("X80",),
    ]


@pytest.mark.parametrize(
    ("written", "lang", "expected"),
    [
        ("[I500 a] due to [I251 b] / E119", "en", "I500 / I251 / E119"),
        ("[I251 b] leading to [I500 a]", "en", "I500 / I251"),
        ("[R570 a], probably secondary to [I219 b] and [I10 c]", None, "R570 / I219 I10"),
        ("[I500 a] with [I251 b]", "en", "I500 I251"),
        ("[I500 a] from 2019, [I251 b]", "en", "I500 I251"),
        ("[I500 a] not due to [I251 b]", "en", "I500 I251"),
        ("[R572 a] sur [J189 b]", "fr", "R572 / J189"),
        ("[J189 b] compliquée d'un [R572 a]", "fr-CA", "R572 / J189"),
        ("[I509 a] in [I259 b]", "it", "I509 / I259"),
        ("[I509 a] in [I259 b]", "en", "I509 I259"),
        ("[I259 b] con conseguente [I509 a]", "it", "I509 / I259"),
        ("[I509 a] conseguente a [I259 b]", "it", "I509 / I259"),
        ("[A419 a] secundaria a [J189 b]", "es", "A419 / J189"),
        ("[J189 b] que ocasionó [A419 a]", "es", "A419 / J189"),
        ("[I259 b] talaján kialakult [I509 a]", "hu", "I509 / I259"),
        ("[I509 a] [I259 b] miatt", "hu", "I509 / I259"),
        ("[I509 a] propter [I259 b]", "hu", "I509 / I259"),
        ("[I259 b] -> [I509 a]", "it", "I509 / I259"),
        ("[J189 neumonia] [U071 covid] / E119", "es", "J189 / U071 / E119"),
        ("[D630 anemia] [C809 in cancer] / C169", "en", "C809 / C169"),
        ("J189 / F009", "en", "J189 / F009"),
        ("[I500 a] and / [J449 b] / F179", "en", "I500 J449 / F179"),
        ("R092 / R570 / I500 / I219 / [I251 a] due to [E119 b]", "en", "R092 R570 / I500 / I219 / I251 / E119"),
        ("R54 // [N189 a] due to [E119 b]", "en", "R54 / - / - / - / - / E119 N189"),
        ("I509 @ 5 years / J189 @ 3 days", "en", "I509 / - / - / - / - / J189"),
        ("I509 @ 30 hours / J189 @ 1 day", "en", "I509 / J189"),
    ],
)
def test_the_sequence_that_selection_sees(written, lang, expected):
    assert shown(reading(written, lang=lang).conditions.lines).rstrip(" /-") == expected


@pytest.mark.parametrize(
    ("text", "lang", "days"),
    [
        ("10 years", "fr", 3652),
        ("years", "en", 365),
        ("18 mos", "en", 548),
        ("two weeks", "en", 14),
        ("6-18 months", "en", 183),
        ("< 1 year", "en", 0),
        ("a few days", "en", 1),
        ("half a year", "en", 183),
        ("sudden", "en", 0),
        ("1 an et demi", "fr", 365),
        ("un an", "fr", 365),
        ("il y a 3 jours", "fr", 3),
        ("3j", "fr", 3),
        ("J10", "fr", 10),
        ("plusieurs années", "fr", 365),
        ("moins d'un an", "fr", 0),
        ("anni 5", "it", 1826),
        ("10 aa", "it", 3652),
        ("gg 3", "it", 3),
        ("1,5 años", "es", 548),
        ("2 a 3 días", "es", 2),
        ("kb. 20 év", "hu", 7305),
        ("fél éve", "hu", 183),
        ("hét év", "hu", 2557),
        ("2 hét", "hu", 14),
        ("évtizedek", "hu", 3652),
        ("10", "en", None),
        ("2015", "en", None),
        ("année 2015", "fr", None),
        ("unknown", "en", None),
    ],
)
def test_intervals(text, lang, days):
    interval = parse_interval(text, lang)
    assert (interval and round(interval.least / DAYS)) == days


def test_any_text_gives_an_interval_or_none():
    rng = random.Random(0)
    pieces = [*"<>-/,.²٣0129 ", "0/0", "year", "an", "a", "j", "hét", "fél", "more", "less", " ", " "]
    found = [parse_interval("".join(rng.choices(pieces, k=rng.randrange(8)))) for _ in range(3000)]
    assert any(found) and all(0 <= each.least <= each.most for each in found if each)
    assert parse_interval("dalla nascita") == SINCE_BIRTH


def test_no_code_is_lost_without_a_change():
    rng, pool = (
        random.Random(0),
        [
            "A419",
            "I620",
            "S065",
            "S720",
            "W19",
            "W17",
            "X84",
            "T71",
            "W76",
            "T404",
            "X44",
            "I64",
            "C229",
            "C189",
            "I269",
            "O721",
        ],
    )
    for _ in range(300):
        lines = (" due to ".join(rng.sample(pool, 2)) + rng.choice(["", "@ 2 years", "@ 1 h"]) for _ in range(4))
        given, answers = certificate(" / ".join(lines), **rng.choice([NEWBORN, PREGNANT, SUICIDE, NATURAL]))
        found = read(given, answers, (), rng.choice(list(Practice)), Habits())
        for before, after in zip(answers, found.lines, strict=True):
            assert set(before.codes) - set(after.codes) <= {change.was for change in after.changes}
            assert set(after.codes) - set(before.codes) <= {change.code for change in after.changes}
        assert {c for line in found.lines for c in line.codes} == {c for line in found.conditions.lines for c in line}


def test_passing_the_rules_over_changes_nothing(monkeypatch):
    rng, tables = random.Random(0), {path.stem for path in TABLES.iterdir()} - {"words", "intents", "general-causes"}
    pool = sorted({cell[:3] + "9" if len(cell) < 4 else cell[:4] for name in tables for cell in _first_codes(name)})
    pool = [code for code in pool if code < "O" or code[0] == "R"] + ["C189", "I10", "U071"] * 10
    given = []
    for _ in range(1500):
        terms = [
            f"[{code} cancer]{rng.choice([''] * 8 + [' (3 years)', ' since birth'])}" for code in rng.sample(pool, 3)
        ]
        written = terms[0] + rng.choice([" / ", " due to ", ", "]) + terms[1] + rng.choice([" / ", " // "]) + terms[2]
        given.append(certificate(written, age=30, manner=rng.choice([None, None, *Manner])))
    quick = [read(*each, (), Practice.WHO, Habits())[:2] for each in given]
    monkeypatch.setattr("icdseq.mortality.context.reading._may_change", lambda *_: True)
    for each, (lines, conditions) in zip(given, quick, strict=True):
        full = read(*each, (), Practice.WHO, Habits())
        assert (full.lines, [*map(set, full.conditions.lines)]) == (lines, [*map(set, conditions.lines)])


def _first_codes(table):
    return [cell.split()[0].partition("-")[0] for cell, *_ in read_table(table, TABLES) if cell[0].isupper()]


def test_the_tables_give_valid_codes_and_name_known_words():
    for name in {path.stem for path in TABLES.iterdir()} - {"words", "intents", "general-causes"}:
        for _, gives, if_words, unless_words, _ in read_table(name, TABLES):
            assert gives in terminal_codes() or gives == "none", name
            assert set(f"{if_words} {unless_words}".split()) <= set(kinds()), name
    assert {code for row in read_table("intents", TABLES) for code in row[1:4]} <= terminal_codes()


def test_an_office_keeps_its_habits():
    sepsis, pneumonia = Change("A419", "P369", "perinatal", ""), Change("J189", "P239", "perinatal", "")
    for borne_out, contradicted, expected in [
        ([sepsis] * 5, [sepsis], "P369 / P239"),
        ([sepsis] * 5, [pneumonia], "P369 / J189"),
        ([], [pneumonia], "A419 / J189"),
    ]:
        assert codes("A419 / J189", habits=learn_habits(borne_out, contradicted), **NEWBORN) == expected

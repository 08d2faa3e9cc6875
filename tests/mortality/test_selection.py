"""WHO's steps on invented certificates. "/" starts the next line of Part I, and "*" starts Part II."""

import random
import re

import pytest

from icdseq.corpora import icd
from icdseq.corpora.records import FEMALE, MALE, Manner, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.practice import Practice, in_edition, is_valid_underlying
from icdseq.mortality.selection import main_injury, select


def certificate(written, **circumstances):
    part_i, _, part_ii = written.partition("*")
    lines = [tuple(line.split()) for line in part_i.split("/")]
    return Conditions((*lines, *[()] * (5 - len(lines)), tuple(part_ii.split())), **circumstances)


@pytest.mark.parametrize(
    ("written", "cause", "rules"),
    [
        ("C349", "C349", "SP1"),
        ("C349 I219", "C349", "SP2"),
        ("*G309 I10", "G309", "SP2"),
        ("J180/G819/I639", "I639", "SP3"),
        ("C787/J180/C169", "C169", "SP3"),
        ("A419///K352", "K352", "SP3"),
        ("A419/K122/K029", "K029", "SP3"),
        ("J189/I219/C509/G309", "C509", "SP4 SP4"),
        ("C349/I10", "C349", "SP5"),
        ("I251/C349", "I251", "SP5"),
        ("A419/K659 *K352", "K352", "SP3 SP6"),
        ("A419/K659 *K550 K352", "K550", "SP3 SP6"),
        ("J189 *I10 G309", "G309", "SP2 SP6"),
        ("C349/J189", "C349", "SP5"),
        ("J969 *K550", "K550", "SP2 SP7 SP1"),
        ("I469/R54", "R54", "SP3"),
        ("Z515 *R54", "R54", "SP2 SP7 SP1"),
        ("H919 *I259", "I259", "SP2 SP8 SP1"),
        ("H919 *R54", "H919", "SP2"),
        ("K729/Y455/G439", "Y455", "SP4 SP4 SP8"),
        ("I259 *I219", "I219", "SP2 M1"),
        ("I509/I10", "I110", "SP3 M1"),
        ("I509/I10 *N189", "I132", "SP3 M1 M1"),
        ("I639/I709/I10 *I219", "I639", "SP3 M1"),
        ("F03/I709", "F019", "SP3 M1"),
        ("I709 *F03", "I709", "SP2"),
        ("J449 *J189", "J440", "SP2 M1"),
        ("I850/K746 *F102", "K703", "SP3 M1"),
        ("N189/E119", "E112", "SP3 M1"),
        ("R02/E149 *N189", "E147", "SP3 M1 M1"),
        ("C469 *B24", "B210", "SP2 SP6 M1"),
        ("A162 B485 *B24", "B207", "SP2 SP6 M1 M1"),
        ("C469/A162/B24", "B227", "SP3 M1 M1"),
        ("B24/D66", "B24", "SP3 M1"),
        ("S720/W19/M819", "M809", "SP4 SP4 M1"),
        ("P269/P220/P073", "P220", "SP3 M1 SP3"),
        ("P285/P073", "P073", "SP3"),
        ("I64 *I634", "I634", "SP2 M2"),
        ("C189 *C187", "C187", "SP2 M2"),
        ("C780 *C509", "C509", "SP2 M2"),
        ("I779 I743 *C189", "C189", "SP2 M2 M3"),
        ("C55 *C531", "C531", "SP2 M2"),
        ("J189/B059", "B052", "SP3 M1"),
        ("K861/F102", "K860", "SP3 M1"),
        ("I060 I071 I050", "I083", "SP2 M1 M1"),
        ("K922 *K269", "K264", "SP2 SP6 M1"),
        ("C787", "C809", "SP1 M4"),
        ("R572", "A419", "SP1 M4"),
        ("I229", "I219", "SP1 M4"),
        ("Z515", "R99", "SP1 M4"),
        ("S065 *W19", "W19", "SP2 M4"),
        ("T68 *X45 X31", "X31", "SP2 M4"),
        ("T814/Y836/K802", "K802", "SP3"),
        ("I269/Y839 *K409", "K409", "SP3 SP6"),
        ("I269/Y839", "Y839", "SP3"),
    ],
)
def test_each_step(written, cause, rules):
    derivation = select(certificate(written), Practice.WHO)
    assert (derivation.cause, " ".join(step.rule for step in derivation.steps)) == (cause, rules)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("J80/J189/U071 *E119", "U071"),
        ("J189/U071/E119", "U071"),
        ("A419/U072/C349", "U072"),
        ("J189 *U072", "U072"),
        ("J80/B342 U071", "U071"),
        ("B342 U072/J449", "U072"),
        ("J189/B342", "B342"),
        ("C349/U071", "C349"),
        ("I219 *U071", "I219"),
    ],
)
def test_covid(written, cause):
    assert select(certificate(written), Practice.WHO).cause == cause


@pytest.mark.parametrize(
    ("written", "who", "us"),
    [
        ("C509 C56", "C509", "C97"),
        ("C189/C259", "C189", "C269"),
        ("C795", "C809", "C795"),
        ("C780 C787", "C809", "C80"),
        ("I500 *I10", "I110", "I500"),
        ("I219/E119", "E116", "E119"),
        ("I469 *F179", "F179", "I469"),
        ("J690 *G309", "G309", "J690"),
        ("I469/R99", "R99", "I469"),
        ("S065/W19/G409", "W19", "G409"),
        ("C182 C187", "C182", "C189"),
        ("T179 W79 *G20", "W79", "G20"),
        ("K631 *C509", "K631", "C509"),
    ],
)
def test_practices_differ(written, who, us):
    assert [select(certificate(written), practice).cause for practice in Practice] == [who, us]


def test_nchs_links_with_the_entry_that_would_otherwise_be_selected():
    derivation = select(certificate("I214/I679/I10"), Practice.US)
    assert (derivation.cause, [step.rule for step in derivation.steps]) == ("I214", ["SP3", "M1"])


@pytest.mark.parametrize(
    ("written", "cause"),
    [("I509/I48", "I48"), ("S720/W199", "W199"), ("C787 *C80", "C80"), ("T401 T424/X449", "X449"), ("A999", "A999")],
)
def test_a_code_is_given_as_written(written, cause):
    assert select(certificate(written), Practice.WHO).cause == cause


@pytest.mark.parametrize(
    ("written", "manner", "cause", "injury"),
    [
        ("S720", None, "X590", "S720"),
        ("T71", Manner.SUICIDE, "X70", "T71"),
        ("S069", Manner.HOMICIDE, "Y09", "S069"),
        ("T751", Manner.UNDETERMINED, "Y21", "T751"),
        ("F100", Manner.SUICIDE, "X65", ""),
        ("S069/W19", Manner.SUICIDE, "W19", "S069"),
        ("S009 S820 S062/V892", None, "V892", "S062"),
        ("S720/W19 *S062", None, "W19", "S720"),
        ("T07 S065/V892", None, "V892", "S065"),
        ("T510 S820/W19", None, "W19", "S820"),
        ("T405 T401 T510", None, "X42", "T401"),
        ("T424 T402/X41", None, "X44", "T402"),
        ("T390 T430/X60", None, "X64", "T430"),
        ("T510 X45 T424", None, "X41", "T424"),
        ("T424 X41 *T402", None, "X41", "T424"),
        ("I219 *S720 W19", None, "I219", ""),
    ],
)
def test_injuries(written, manner, cause, injury):
    conditions = certificate(written, manner=manner)
    assert select(conditions, Practice.WHO).cause == cause
    assert main_injury(conditions, cause) == injury


@pytest.mark.parametrize(
    ("written", "sex", "age", "pregnancy", "cause"),
    [
        ("O721/O440", FEMALE, 30, None, "O440"),
        ("I619 *O149", FEMALE, 30, None, "O994"),
        ("J189/U071", FEMALE, 30, Pregnancy.YES, "O985"),
        ("R99", FEMALE, 30, Pregnancy.YES, "O95"),
        ("I619", FEMALE, 30, Pregnancy.PAST_YEAR, "O961"),
        ("O882", FEMALE, 30, Pregnancy.PAST_YEAR, "O960"),
        ("S069/V892", FEMALE, 30, Pregnancy.YES, "V892"),
        ("I619", FEMALE, 30, Pregnancy.NO, "I619"),
        ("I619", FEMALE, 80, Pregnancy.YES, "I619"),
        ("I619", MALE, 30, Pregnancy.YES, "I619"),
    ],
)
def test_maternal_deaths(written, sex, age, pregnancy, cause):
    assert select(certificate(written, sex=sex, age=age, pregnancy=pregnancy), Practice.WHO).cause == cause


@pytest.mark.parametrize(
    ("written", "start", "tentative", "reason"),
    [
        ("", -1, -1, "the certificate has no code"),
        ("I219/I251", 1, 1, "I219: I251 on Ib can cause Ia (SP3); I251 with I219 gives I219 (M1)"),
        (
            "R54 C349 I10",
            0,
            1,
            "C349: R54 is first on Ia, the only line used in Part I (SP2); R54 is ill-defined (SP7); "
            "C349 is first remaining on Ia, the only line left in Part I (SP2)",
        ),
        ("J189/C349/I10", 1, 1, "C349: J189 on Ia can be due to C349 on Ib (SP4)"),
        (
            "J189/R54 *G309",
            1,
            2,
            "G309: R54 on Ib can cause Ia (SP3); R54 is ill-defined (SP7); "
            "J189 is first on Ia, the only line left in Part I (SP2); "
            "J189 is an obvious consequence of G309 on II (SP6)",
        ),
    ],
)
def test_derivation(written, start, tentative, reason):
    derivation = select(certificate(written), Practice.WHO)
    assert (derivation.start, derivation.tentative, derivation.reason()) == (start, tentative, reason)


@pytest.mark.parametrize("practice", Practice)
def test_every_code_alone_gives_a_valid_cause(practice):
    causes = {select(certificate(in_edition(code, practice)), practice).cause for code in icd.terminal_codes()}
    assert {cause for cause in causes if not is_valid_underlying(cause, practice)} == set()


@pytest.mark.parametrize("practice", Practice)
@pytest.mark.parametrize("with_unknown_codes", [False, True])
def test_any_codes_give_a_cause_that_the_reason_ends_on(practice, with_unknown_codes):
    rng = random.Random(7)
    every = sorted(icd.terminal_codes())
    linking = icd.Codes("A41 B20-B24 C77-C80 E10-E14 F01-F17 I10-I70 J18 J44 K70-K76 N17-N19 O9 P07 P22 T40 X4 Y83 U07")
    pools = [every, [code for code in every if code in linking]]
    if with_unknown_codes:
        pools.append(["I21", "I218", "A10", "Z9A", "U50", "I2190", "W199", "C80", "B342", "O937", "X4A", "E11"])
    for _ in range(2000):
        lines = [[] for _ in range(6)]
        count = rng.choice([1, 2, 3, 4, 6, 9, 9, 100])
        for _ in range(count):
            rng.choice(lines).append(in_edition(rng.choice(rng.choice(pools)), practice))
        manner, pregnancy = rng.choice([None, *Manner]), rng.choice([None, None, *Pregnancy])
        conditions = Conditions(tuple(map(tuple, lines)), manner=manner, pregnancy=pregnancy)

        derivation = select(conditions, practice)

        assert re.findall(r"\b[A-Z]\d\w+", derivation.reason())[-1] == derivation.cause, conditions
        assert 0 <= derivation.start < count and 0 <= derivation.tentative < count
        assert with_unknown_codes or is_valid_underlying(derivation.cause, practice), conditions
        assert main_injury(conditions, derivation.cause) in ["", *(code for line in lines for code in line)]


@pytest.mark.parametrize(
    ("written", "cause"),
    [("I509/O903", "O903"), ("N179/O721", "O721"), ("I619/O141", "O141"), ("A419/O034", "O030"), ("R571/O069", "O066")],
)
def test_a_direct_obstetric_cause_is_kept_under_its_acute_complication(written, cause):
    assert select(certificate(written, sex=FEMALE, age=30, pregnancy=Pregnancy.YES), Practice.WHO).cause == cause


def test_codes_added_for_covid_19_are_conditions():
    assert [select(certificate(f"I409/{code}"), Practice.WHO).cause for code in ("U109", "U129")] == ["U109", "U129"]

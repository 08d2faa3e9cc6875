import random
from collections import Counter
from itertools import permutations

import pytest

from icdseq import Line
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.align import align, mark_terms
from icdseq.preprocessing.augment import Augmenter, TrainingData
from icdseq.preprocessing.edition import to_coarser, to_finer
from icdseq.preprocessing.levels import Level, at_level, in_sentences
from icdseq.preprocessing.repair import repair
from icdseq.preprocessing.split import split

DICTIONARY = [
    Line("choc septique", ("R572",)),
    Line("pneumopathie", ("J189",)),
    Line("insuffisance rénale chronique", ("N189",)),
]


def terms(example):
    return [(example.line.text[start:end], *codes) for start, end, codes in example.terms]


@pytest.mark.parametrize(
    ("line", "expected", "unaligned"),
    [
        (
            Line("Pneumopathies puis CHOC SEPTIQUE", ("R572", "J189")),
            [("Pneumopathies", "J189"), ("CHOC SEPTIQUE", "R572")],
            0,
        ),
        (Line("HTA, DNID; goutte", ("I10", "E119", "M109")), [("HTA", "I10"), ("DNID", "E119"), ("goutte", "M109")], 0),
        (Line("choc septique, ACFA", ("R572", "I489")), [("choc septique", "R572"), ("ACFA", "I489")], 0),
        (Line("hta dnid", ("E119", "I10"), standard=("DNID", "HTA")), [("hta", "I10"), ("dnid", "E119")], 0),
        (
            Line("pneumopathie et atteinte rénale très chronique", ("J189", "N189")),
            [("pneumopathie", "J189"), ("rénale très chronique", "N189")],
            0,
        ),
        (Line("cancer métastasé", ("C809", "C799")), [("cancer métastasé", "C809", "C799")], 2),
        (Line("a b c", ("I10",), spans=(("I10", 2, 3),)), [("b", "I10")], 0),
        (Line("voir ci-dessus", ()), [], 0),
        (Line("???", ("R99",)), [], 1),
    ],
)
def test_alignment(line, expected, unaligned):
    (example,) = align([line], DICTIONARY)
    assert (terms(example), example.unaligned) == (expected, unaligned)


@pytest.mark.parametrize("codes", [("T401", "X44", "I10"), ("I10", "T401", "X44")])
def test_a_code_with_no_words_of_its_own_joins_the_term_that_implies_it(codes):
    known = [Line(text, (code,)) for text, code in [("gout", "M109"), ("HTN", "I10"), ("asthma", "J459")]]
    lines = [Line(f"{a.text} and {b.text}", a.codes + b.codes) for a, b in permutations(known, 2)]
    lines += [Line("heroin and gout", ("T401", "X44", "M109")), Line("heroin and HTN", codes)]
    assert terms(align(lines, [*known, Line("heroin", ("T401",))])[-1]) == [("heroin", "T401", "X44"), ("HTN", "I10")]


def test_a_long_document_without_spans_becomes_sentences_with_their_own_codes():
    text = "Le patient va bien ce matin. " * 10 + "Il a une pneumopathie. Rien à dire. Décès par choc septique."
    sentences = in_sentences(align([Line(text, ("R572", "J189"))], DICTIONARY))
    assert [terms(each) for each in sentences[9:]] == [[], [("pneumopathie", "J189")], [], [("choc septique", "R572")]]


def test_a_long_term_in_a_script_without_spaces_stays_whole():
    lines = [Line("冠状动脉粥样硬化性心脏病", ("I251",)), Line("高血压冠状动脉粥样硬化性心脏病", ("I10", "I251"))]
    assert [terms(each) for each in align(lines)] == [
        [(lines[0].text, "I251")],
        [("高血压", "I10"), (lines[0].text, "I251")],
    ]


def test_levels():
    lines = [Line("choc septique, pneumopathie", ("R572", "J189"), "1", 1), Line("HTA", ("I10",), "1", 6)]
    examples = align([*lines, Line("chute", ("W19",), "2", 1)], DICTIONARY)
    first = [("choc septique", "R572"), ("pneumopathie", "J189"), ("HTA", "I10")]
    assert [terms(each) for each in at_level(examples, Level.DOCUMENT)] == [first, [("chute", "W19")]]
    assert [(line.text, *line.codes) for line, _, _ in at_level(examples, Level.CODE)] == [*first, ("chute", "W19")]


def test_an_entry_that_strings_others_together_is_marked():
    entries = [Line("choc septique sur pneumopathie", ("R572", "J189")), Line("urosepsis", ("A419", "N390"))]
    marked = mark_terms([*entries, *DICTIONARY])
    assert [entry.spans for entry in marked[:2]] == [(("R572", 0, 13), ("J189", 18, 30)), ()]


def test_repair():
    lines = [
        Line("a", ("I10",), "1", 1),
        Line("b", (), "1", 5),
        Line("", ("E119", "F03"), "1", 6),
        Line("", ("R99",), "2", 1),
        Line("c", ("J189",), "3", 5),
        Line("", ("I64",), "3", 6),
        Line("d", ("C61",), "4", 1),
        Line("", ("I64",), "4", 6),
    ]
    repaired = repair(lines)
    codes = {line.text: line.codes for line in repaired.lines}
    assert codes == {"a": ("I10",), "b": ("E119", "F03"), "c": ("J189", "I64"), "d": ("C61",)}
    assert (repaired.moved, repaired.textless) == (2, 2)


def test_split_keeps_certificates_whole():
    lines = [Line(str(number), certificate=str(number // 3)) for number in range(300)]
    parts = split(lines, tune=0.1, test=0.2, seed=1)
    assert [len({line.certificate for line in part}) for part in parts] == [70, 10, 20]
    assert [len(part) for part in parts] == [210, 30, 60]
    assert parts == split(lines, 0.1, 0.2, seed=1) != split(lines, 0.1, 0.2, seed=2)


def test_editions():
    own = Counter({"I48": 5, "K85": 1, "K851": 1, "E1190": 1, "E1198": 3})
    codes = ["I480", "I489", "K852", "K859", "E119", "I10"]
    assert to_coarser(codes, own) == {"I480": "I48", "I489": "I48", "K859": "K85"}
    assert to_finer(codes, own) == {"E119": "E1198"}


def test_invented_lines_keep_each_code_on_its_own_words():
    dictionary = [Line(text, (code,), lang="fr") for text, code in [("HTA", "I10"), ("IDM", "I219"), ("AVC", "I64")]]
    data = TrainingData((), dictionary, [1, 1, 1], {"fr": lexicon.phrases("fr")}, joining=0.5)
    examples = [example for example, _ in Augmenter(data).draw(500, random.Random(0))]
    assert {term for example in examples for term in terms(example)} == {(e.text, *e.codes) for e in dictionary}
    assert {0, 1, 2, 3} <= {len(example.terms) for example in examples}

import numpy as np
import pytest

from icdseq import Line
from icdseq.preprocessing.align import whole
from icdseq.preprocessing.tokens import tokenise_lines
from icdseq.seq2seq.retrieval.memory import memorise
from icdseq.seq2seq.retrieval.near import TermIndex

CODES = ["I272", "J960", "N179", "T730", "W19"]


def memory_of(*entries):
    examples = [whole(Line(text, (code,), lang=lang)) for text, code, lang in entries]
    numbers = {code: number for number, code in enumerate(CODES)}
    return memorise(examples, np.full(len(examples), -1), np.ones(len(examples)), numbers)


def recall(memory, text, lang=None):
    return [CODES[code] for code in memory.retrieve(tokenise_lines([Line(text, lang=lang)])).codes[:, 0]]


def test_keys_respect_word_order_and_keep_short_words_apart():
    memory = memory_of(("pulmonary hypertension", "I272", "en"), ("éhezés", "T730", "hu"))
    assert recall(memory, "severe Pulmonary hypertensions") == ["I272"]
    assert recall(memory, "hypertension, pulmonary embolism") == recall(memory, "esés") == []


def test_each_language_keeps_its_reading_until_a_newer_memory_has_one():
    memory = memory_of(("IRA", "J960", "es"), ("IRA", "N179", "fr"), ("IRA", "N179", "it"))
    assert [recall(memory, "IRA", lang) for lang in ("es-PE", "fr", None)] == [["J960"], ["N179"], ["N179"]]
    assert recall(memory_of(("IRA", "W19", "es")).over(memory, ["es", "fr"]), "IRA", "es") == ["W19"]


def test_near_matches_are_ranked_by_their_rare_words_in_any_order():
    known = [("syndrome of Zorglub", "I272"), ("acute syndrome", "J960"), ("renal syndrome", "N179"), ("fall", "W19")]
    examples = [whole(Line(text, (code,))) for text, code in known]
    index = TermIndex.of(examples, {code: number for number, code in enumerate(CODES)})
    tokens = tokenise_lines([Line("Zorglub syndrome"), Line("falls xqzv"), Line("fall")])
    near = index.search(tokens, tokens.bounds[:-1], tokens.bounds[1:] - 1)
    found = {(int(stretch), CODES[code]): float(similarity) for stretch, code, similarity in zip(*near, strict=True)}
    assert found[0, "I272"] > 0.7 > 0.2 > found[0, "J960"] and found[2, "W19"] == pytest.approx(1, abs=0.01)
    assert (0, "W19") not in found and (1, "I272") not in found


def test_a_hungarian_case_ending_hides_no_term():
    memory = memory_of(("heveny veseelégtelenség", "N179", "hu"))
    endings = "gel", "ben", "ből", "hez"
    assert [recall(memory, f"heveny veseelégtelenség{ending}") for ending in endings] == [["N179"]] * 4


def test_a_match_within_a_longer_one_is_not_outermost():
    memory = memory_of(("pulmonary hypertension", "I272", "en"), ("hypertension", "N179", "en"), ("fall", "W19", "en"))
    found = memory.retrieve(tokenise_lines([Line("pulmonary hypertension, fall")])).outermost(3)
    assert sorted(CODES[code] for code in found.codes[:, 0]) == ["I272", "W19"]

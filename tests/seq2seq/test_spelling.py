import random
import string
from collections import Counter

import pytest

from icdseq.seq2seq.retrieval.spelling import Speller, corrections

SPELLER = Speller.of(Counter(pneumonia=9, dysphagia=8, dysphasia=3, hypertension=5, asthma=4, gout=9, kowalski=2))


def test_any_single_slip_finds_its_word():
    rng = random.Random(0)
    for _ in range(300):
        word, letter = rng.choice(["pneumonia", "hypertension"]), rng.choice(string.ascii_lowercase)
        at = rng.randrange(len(word) - 1)
        head, tail = word[:at], word[at + 1 :]
        slips = [head + tail, head + letter + tail, head + letter + word[at:], head + tail[0] + word[at] + tail[1:]]
        assert corrections([SPELLER], slips) == dict.fromkeys(slips, word)


def test_the_commoner_neighbour_wins():
    assert corrections([SPELLER], ["dysphaxia"]) == {"dysphaxia": "dysphagia"}


@pytest.mark.parametrize("word", ["hypotension", "neumoniae", "gouty", "asma", "kowalsky"])
def test_a_word_stays_if_it_is_two_slips_away_or_short_or_its_neighbour_is_rare(word):
    assert corrections([SPELLER], [word]) == {}


def test_a_corpus_with_no_common_word_corrects_nothing():
    assert corrections([Speller.of(Counter())], ["pneumonai"]) == {}

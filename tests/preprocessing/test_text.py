import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icdseq.preprocessing.normalise import fold, stems, words
from icdseq.preprocessing.tokens import LONGEST_WINDOW, tokenise


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Arrêt cardio-respiratoire", "arret cardio respiratoire"),
        ("L’ŒDÈME", "l oedeme"),
        ("A.V.C., k.m.n.", "avc kmn"),
        ("E.coli COVID19", "e coli covid 19"),
        ("TÜDŐGYULLADÁS", "tudogyulladas"),
        ("Инфаркт миокарда", "инфаркт миокарда"),
        ("Έμφραγμα", "εμφραγμα"),
        ("肺癌2型", "肺 癌 2 型"),
        ("मधुमेह रोग", "मधुमेह रोग"),
        ("pneu\u00admonie", "pneumonie"),
        ("?!", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == words(unicodedata.normalize("NFD", text)) == expected.split()


def test_stems_join_spellings_and_keep_abbreviations_apart():
    assert len(set(stems(["haemorrhagia", "hemorragie", "emorragia"]))) == 1
    assert len(set(stems(["ira", "irc", "ir", "aaa", "aa"]))) == 5
    assert len(set(stems(["sepsis", "sep", "aphasia", "af", "adenoma", "adenomyosis", "ccrcc", "crc"]))) == 8


def test_keyboards_do_not_change_the_gaps():
    plain, typed = tokenise(["l'aorte - a b"]), tokenise(["l’aorte\u00a0– a\tb"])
    assert plain.gap.tolist() == typed.gap.tolist()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.one_of(st.text(), st.text("ab é.,;\n癌", min_size=150, max_size=400)), max_size=5))
def test_every_word_is_in_one_window_of_its_own_text(texts):
    tokens = tokenise(texts)
    spans = zip(tokens.text, tokens.start, tokens.end, strict=True)
    found = [fold(texts[text][start:end]) for text, start, end in spans]
    assert found == [tokens.words[word] for word in tokens.word] == [word for text in texts for word in words(text)]
    assert tokens.bounds[-1] == len(found) and np.diff(tokens.bounds).max(initial=0) <= LONGEST_WINDOW
    assert tokens.text[tokens.bounds[:-1]].tolist() == tokens.text[tokens.bounds[1:] - 1].tolist()
    assert tokens.gap.tolist() == [gap for text in texts for gap in tokenise([text]).gap.tolist()]


@pytest.mark.parametrize(
    ("text", "windows", "before"),
    [
        ("Cancer\nLiver failure", ["cancer", "liver failure"], ["cancer liver failure"]),
        ("DM &amp; d&eacute;mence", ["dm demence"], ["dm amp d eacute mence"]),
        ("HIV-, COVID-19 (-), HCV+", ["hiv neg covid 19 neg hcv"], ["hiv covid 19 hcv"]),
        ("HIV-related máj-, tüdő-", ["hiv related maj tudo"], ["hiv related maj tudo"]),
    ],
)
def test_each_version_reads_breaks_escapes_and_signs_in_its_own_way(text, windows, before):
    def read(tokens):
        return [" ".join(tokens.words[word] for word in tokens.word[a:b]) for a, b in pairwise(tokens.bounds)]

    assert (read(tokenise([text])), read(tokenise([text], version=1))) == (windows, before)
    assert tokenise([text]).end[-1] == len(text.rstrip("+-"))

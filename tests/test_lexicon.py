import random
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import pytest

from icdseq.corpora import icd
from icdseq.corpora.terminologies import lexicon
from icdseq.corpora.terminologies.lexicon.lists import list_wordings
from icdseq.corpora.terminologies.lexicon.substances import substances
from icdseq.preprocessing.normalise import wording
from icdseq.seq2seq.inference.implied import completed

MAIN_LANGUAGES = ["en", "fr", "hu", "it"]
BANDS = {row["code"]: int(row["band"]) for row in lexicon.read_table("codes")}


@cache
def wordings(lang):
    """(wording, codes) for the terms, and for the patterns wherever no term is listed."""
    listed = [(wording(line.text), line.codes) for line in lexicon.terms(lang)]
    listed += [(wording(text), ()) for text in lexicon.phrases(lang).no_diagnosis]
    taken = dict(listed)
    made = [(wording(line.text), line.codes) for line in lexicon.pattern_wordings(lang)]
    return set(listed) | {(text, codes) for text, codes in made if text not in taken}


@cache
def lists(lang):
    return list(list_wordings(lang, 5000, random.Random(0)))


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_lists_leave_no_sign_of_their_patterns_and_mark_whole_words(lang):
    assert [line.text for line in lists(lang) if set(line.text) & set("{}<>[]|~")] == []
    marked = [line.text[start:end] for line in lists(lang) for _, start, end in line.spans]
    assert marked and [text for text in marked if text != text.strip(" ,")] == []
    assert {code for line in lists(lang) for code in line.codes} <= icd.terminal_codes()


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_a_substance_has_one_code(lang):
    named = {(wording(name), code) for name, code, _ in substances(lang)}
    assert [name for name, count in Counter(name for name, _ in named).items() if count > 1] == []
    assert {code for _, code in named} <= icd.terminal_codes()


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_every_code_is_terminal(lang):
    assert {code for _, codes in wordings(lang) for code in codes} - icd.terminal_codes() == set()


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_no_wording_has_two_readings(lang):
    readings = defaultdict(set)
    for text, codes in wordings(lang):
        readings[text].add(codes)
    assert {text: codings for text, codings in readings.items() if len(codings) > 1 or not text} == {}


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_languages_cover_the_same_codes(lang):
    codings = [codes for _, codes in wordings(lang)] + [line.codes for line in lists(lang)]
    counts = Counter(code for codes in codings for code in {*codes, *completed(codes, icd.terminal_codes())})
    counts.update(code for _, code, _ in substances(lang))
    widest = 1800 if lang in MAIN_LANGUAGES else 300
    wanted = {code: 10 if band == 100 else 1 for code, band in BANDS.items() if band <= widest}
    assert [code for code, least in wanted.items() if counts[code] < least] == []


@pytest.mark.parametrize("lang", MAIN_LANGUAGES)
def test_the_commonest_codes_have_four_thousand_listed_wordings(lang):
    common = {
        wording(line.text) for line in lexicon.terms(lang) if all(BANDS.get(code, 9999) <= 800 for code in line.codes)
    }
    assert len(common) >= 4000


@pytest.mark.parametrize("lang", lexicon.FOLDERS)
def test_phrases_have_room_for_their_terms(lang):
    room = [{text.count("{}") for text in kind} for kind in lexicon.phrases(lang)]
    assert room == [{2}, {1}, {1}, {1, 2}, {0}, {1}]


def test_tables_are_sorted():
    tables = sorted(Path(lexicon.__file__).parent.rglob("*.tsv"))
    assert len(tables) == 38
    for table in tables:
        rows = [row.split("\t") for row in table.read_text("utf-8").splitlines()[1:]]
        assert rows == sorted(rows), table

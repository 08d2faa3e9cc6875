"""Say in a coder's words why a line is in review."""

from functools import cache

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.records import CodedLine, language
from icdseq.corpora.terminologies import lexicon
from icdseq.preprocessing.normalise import wording

_SENTENCES = {
    ReviewReason.LOW_CONFIDENCE: "the model is not sure enough",
    ReviewReason.UNKNOWN_WORDS: "the model does not know these words",
}
_LONGEST_QUOTE = 80


def explanation(answer: CodedLine, lang: str | None) -> str:
    """Empty for an accepted line. Unlike `review`, it may quote the line."""
    return "; ".join(_sentence(doubt, answer, lang) for doubt in answer.doubts)


def _sentence(doubt: Doubt, answer: CodedLine, lang: str | None) -> str:
    if doubt.reason not in (ReviewReason.NO_CODE, ReviewReason.UNCODED_WORDS):
        return _SENTENCES.get(doubt.reason) or str(doubt)
    if not wording(answer.text):
        return "the line has only signs, and no words to code"
    uncoded = _uncoded(answer)
    negated = [part for part in uncoded if any(cue in f" {wording(part)} " for cue in _negations(language(lang)))]
    if negated:
        return f"{_quoted(negated)} seems to be negated, and has no code"
    if not answer.codes:
        return "the model found no diagnosis in these words"
    words = doubt.detail or max(uncoded, key=len, default="")
    return f"a code may be missing for {_quoted([words])}" if words else "a code may be missing"


def _uncoded(answer: CodedLine) -> list[str]:
    """The stretches of words that no code rests on."""
    parts, done = [], 0
    for start, end in sorted(answer.evidence):
        parts.append(answer.text[done:start])
        done = max(done, end)
    return [part.strip(" ,;.") for part in (*parts, answer.text[done:]) if wording(part)]


def _quoted(parts: list[str]) -> str:
    text = " … ".join(parts)
    return f"“{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”"


@cache
def _negations(lang: str | None) -> frozenset[str]:
    """The words that stand before a negated term or, if none do, after it."""
    languages = [lang] if lang in lexicon.FOLDERS else list(lexicon.FOLDERS)
    sides = (phrase.partition("{}") for each in languages for phrase in lexicon.phrases(each).negation)
    return frozenset(f" {wording(before) or wording(after)} " for before, _, after in sides)

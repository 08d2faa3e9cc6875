"""When two lines say the same."""

import re

from icdseq.preprocessing.normalise import tokenised, wording

_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")
_IDLE_MARKS = str.maketrans(".,;:'’", " " * 6)
_TELLING_SIGN = re.compile(r"[-−–+±?<>↑↓]")


def equal_form(text: str) -> str:
    """The same for texts that differ only in case, accents, spacing, stops, commas, apostrophes or hyphens in a word.

    Other signs count: "covid +" is not "covid -".
    """
    return " ".join(tokenised(_HYPHEN.sub(" ", text)).translate(_IDLE_MARKS).split()) or text.strip()


def fits_a_dictionary(text: str) -> bool:
    """A dictionary reads only words, so it would give the codes of "covid +" to "covid -"."""
    return bool(wording(text)) and not _TELLING_SIGN.search(equal_form(text))

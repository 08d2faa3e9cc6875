"""The form in which names and texts are compared."""

import unicodedata


def plain(text: str) -> str:
    """A text without its case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))

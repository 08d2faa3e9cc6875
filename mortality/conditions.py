"""What selection sees of a certificate."""

from typing import NamedTuple

from icdseq.corpora.records import Manner, Pregnancy


class Conditions(NamedTuple):
    """A certificate's codes and circumstances. It is hashable, so equal certificates can share one selection."""

    lines: tuple[tuple[str, ...], ...]
    """Always six, Ia to Ie and then II, of dotless codes. Any may be empty."""
    sex: int | None = None
    age: float | None = None
    """In years."""
    manner: Manner | None = None
    pregnancy: Pregnancy | None = None

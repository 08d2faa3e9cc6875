"""The result of selection, with the steps that led to it."""

from typing import NamedTuple


class Step(NamedTuple):
    """One application of a rule. It is put into words only when someone asks for the reason."""

    rule: str
    """WHO's name for the step: SP1 to SP8, or M1 to M4."""
    wording: str
    """A format string for `terms`."""
    terms: tuple[str, ...]
    """The codes involved, and the names of lines."""

    def __str__(self) -> str:
        return f"{self.wording.format(*self.terms)} ({self.rule})"


class Derivation(NamedTuple):
    """An underlying cause by WHO's rules. Entries are counted in reading order, from Ia to Part II."""

    cause: str
    """Empty only if the certificate has no code."""
    start: int
    """The entry that SP1 to SP5 first gave; -1 if there is none."""
    tentative: int
    """The entry that stood after SP6 to SP8; -1 if there is none."""
    steps: tuple[Step, ...]
    """Only those that did something."""

    def reason(self) -> str:
        """The steps in words, such as "I219: I251 on Ib can cause Ia (SP3); I251 with I219 gives I219 (M1)"."""
        return f"{self.cause}: {'; '.join(map(str, self.steps))}" if self.cause else "the certificate has no code"

"""WHO's steps SP1 to SP8, which find the starting point, and M1 to M4, which modify it."""

from icdseq.corpora.records import LINE_NAMES
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.derivation import Derivation, Step
from icdseq.mortality.entries import Entry, entry
from icdseq.mortality.injuries import main_injury
from icdseq.mortality.linkages import CAUSING, DUE_TO, WITH
from icdseq.mortality.practice import Practice
from icdseq.mortality.ranges import group
from icdseq.mortality.special import special_instructions

__all__ = ["Derivation", "Step", "main_injury", "select"]

_PART_II = 5
_COVID = ("U071", "U072")


def select(conditions: Conditions, practice: Practice) -> Derivation:
    """The underlying cause of a certificate whose codes are already in the practice's edition."""
    selection = _Selection(conditions, practice)
    if not selection.entries:
        return Derivation("", -1, -1, ())
    start = selection.starting_point()
    tentative = selection.settle(start)
    place, cause = selection.modify(tentative)
    code = special_instructions(cause, place, selection.entries, conditions, practice, selection.steps)
    return Derivation(code, start, tentative, tuple(selection.steps))


class _Selection:
    """One certificate on its way through the steps. A place is an entry's index in reading order."""

    __slots__ = ("entries", "line_of", "places", "practice", "steps")

    def __init__(self, conditions: Conditions, practice: Practice) -> None:
        self.practice = practice
        self.steps: list[Step] = []
        codes = [code for line in conditions.lines for code in line]
        if "B342" in codes and (covid := next((code for code in codes if code in _COVID), "")):
            # Brazil writes COVID-19 as a coronavirus infection with WHO's code as a marker.
            self.steps.append(Step("M2", "B342 is read as {}", (covid,)))
            codes = [covid if code == "B342" else code for code in codes]
        self.entries = [entry(code, practice) for code in codes]
        self.line_of = [number for number, line in enumerate(conditions.lines) for _ in line]
        self.places = list(range(len(codes)))
        """The places of the entries that have not been set aside."""

    def starting_point(self) -> int:
        """SP1 to SP5."""
        places, line_of = self.places, self.line_of
        first = places[0]
        if len(places) == 1:
            wording = "{} is the only condition" if len(self.entries) == 1 else "{} is the only condition left"
            return self._take(first, "SP1", wording)
        lowest = first  # The first entry of the lowest line of Part I.
        for place in places:
            if line_of[lowest] < line_of[place] < _PART_II:
                lowest = place
        if lowest == first:
            if line_of[first] == _PART_II:
                return self._take(first, "SP2", "Part I has nothing to select, and {} is first in Part {}")
            return self._take(first, "SP2", "{} is first on {}, the only line in use")

        entries = self.entries
        above = places[: places.index(lowest)]
        cause = entries[lowest].causation
        for place in above:
            if not entries[place].causation.can_be_due_to(cause):
                return self._first_sequence()
        if line_of[above[-1]] == line_of[first]:
            return self._take(lowest, "SP3", "{} on {} can cause {}", LINE_NAMES[line_of[first]])
        return self._take(lowest, "SP3", "{} on {} can cause all above it")

    def settle(self, place: int) -> int:
        """SP6 to SP8, starting again whenever an entry is set aside."""
        while len(self.places) > 1:
            place = self._obvious_cause(place, self.entries[place])
            if not self._sets_aside(place):
                break
            self.places.remove(place)
            place = self.starting_point()
        return place

    def modify(self, place: int) -> tuple[int, Entry]:
        """M1 to M3: the cause, and the place of the entry that it stands for."""
        cause = self.entries[place]
        tried = {cause.code}
        while link := self._link(place, cause, tried):
            place, cause = link
            tried.add(cause.code)
            if (obvious := self._obvious_cause(place, cause, "M3", tried)) != place:
                place, cause = obvious, self.entries[obvious]
                tried.add(cause.code)
        return place, cause

    def _first_sequence(self) -> int:
        """SP4 and SP5: follow the terminal condition down, line by line, for as long as it has a cause."""
        entries, line_of = self.entries, self.line_of
        effect = first = self.places[0]
        line = line_of[first]
        for place in self.places:
            if line_of[place] != line:
                if line_of[effect] != line or line_of[place] == _PART_II:
                    break
                line = line_of[place]
            if line != line_of[effect] and entries[effect].causation.can_be_due_to(entries[place].causation):
                terms = (entries[effect].code, LINE_NAMES[line_of[effect]], entries[place].code, LINE_NAMES[line])
                self.steps.append(Step("SP4", "{} on {} can be due to {} on {}", terms))
                effect = place
        if effect == first:
            return self._take(first, "SP5", "no sequence leads to {}, the first on {}")
        return effect

    def _obvious_cause(self, place: int, effect: Entry, rule: str = "SP6", tried: set[str] | None = None) -> int:
        """SP6: move to the first obvious cause on the same line or below, for as long as there is one."""
        entries, line_of = self.entries, self.line_of
        passed = {effect.code, *(tried or ())}
        while rows := effect.causation.obvious_effect:
            for other in self.places:
                cause = entries[other]
                if (
                    rows & cause.causation.obvious_cause
                    and line_of[other] >= line_of[place]
                    and cause.code not in passed
                ):
                    break
            else:
                break
            terms = (effect.code, cause.code, LINE_NAMES[line_of[other]])
            self.steps.append(Step(rule, "{} is an obvious consequence of {} on {}", terms))
            passed.add(cause.code)
            place, effect = other, cause
        return place

    def _sets_aside(self, place: int) -> bool:
        """SP7 and SP8: whether the entry gives way to the others."""
        tentative = self.entries[place]
        if not (tentative.is_ill_defined or tentative.is_trivial):
            return False
        others = [self.entries[other] for other in self.places if other != place]
        if tentative.is_no_condition:
            self.steps.append(Step("SP7", "{} is no cause of death", (tentative.code,)))
            return True
        if tentative.is_ill_defined:
            if all(other.is_ill_defined for other in others):
                return False
            self.steps.append(Step("SP7", "{} is ill-defined", (tentative.code,)))
            return True
        serious = [
            other for other in self.places if not (self.entries[other].is_ill_defined or self.entries[other].is_trivial)
        ]
        if not serious or any(self._relation(place, tentative, other) == CAUSING for other in serious):
            return False
        self.steps.append(Step("SP8", "{} is unlikely to cause death", (tentative.code,)))
        return True

    def _link(self, place: int, cause: Entry, tried: set[str]) -> tuple[int, Entry] | None:
        """M1 and M2: the first linkage, or else the first more specific term. Entries set aside still count."""
        rows = cause.linkage.as_tentative
        found = []
        for other, partner in enumerate(self.entries):
            if rows & partner.linkage.as_other and other != place:
                code, rule, relation = cause.linkage.link(partner.linkage, self._relation(place, cause, other))
                if code and code not in tried:
                    found.append((rule, other, relation, code))
        if not found:
            return None
        rule, other, relation, code = min(found)
        partner = self.entries[other]
        if code[:3] == cause.code[:3] and cause.in_2019 in group("diabetes"):
            complications = {each[3]: self.entries[each[1]].code for each in found if each[0] == "M1"}
            if len(complications) > 1:
                code = code[:3] + "7"
                self.steps.append(
                    Step("M1", "{} with {} gives {}", (cause.code, " and ".join(complications.values()), code))
                )
                return place, entry(code, self.practice)
        self.steps.append(Step(rule, "{} {} {} gives {}", (cause.code, relation, partner.code, code)))
        return other if code[:3] == partner.code[:3] else place, entry(code, self.practice)

    def _relation(self, place: int, cause: Entry, other: int) -> str:
        """How the certifier related the cause, which stands at the place, to another entry."""
        line, other_line = self.line_of[place], self.line_of[other]
        if other_line < line < _PART_II:
            return CAUSING if self.entries[other].causation.can_be_due_to(cause.causation) else WITH
        return DUE_TO if line < other_line < _PART_II else WITH

    def _take(self, place: int, rule: str, wording: str, *more: str) -> int:
        self.steps.append(Step(rule, wording, (self.entries[place].code, LINE_NAMES[self.line_of[place]], *more)))
        return place

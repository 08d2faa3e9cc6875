"""WHO's steps SP1 to SP8, which find the starting point, and M1 to M4, which modify it."""

from icdseq.corpora.records import LINE_NAMES
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.derivation import Derivation, Step
from icdseq.mortality.entries import Entry, entry
from icdseq.mortality.injuries import main_injury
from icdseq.mortality.linkages import CAUSING, DUE_TO, WITH
from icdseq.mortality.practice import Practice
from icdseq.mortality.special import special_instructions

__all__ = ["Derivation", "Step", "main_injury", "select"]

_PART_II = 5
_LINKS = {relation: f"{{}} {relation} {{}} gives {{}}" for relation in (WITH, CAUSING, DUE_TO)}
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
        is_whole = len(places) == len(line_of)
        if len(places) == 1:
            return self._take(first, "SP1", "{} is the only condition" if is_whole else "only {} is left")
        lowest = first  # The first entry of the lowest line of Part I.
        for place in places:
            if line_of[lowest] < line_of[place] < _PART_II:
                lowest = place
        if lowest == first:
            if line_of[first] == _PART_II:
                return self._take(first, "SP2", "Part I has nothing to select, and {} is first in Part {}")
            wording = (
                "{} is first on {}, the only line used in Part I"
                if is_whole
                else "{} is first on {}, the only line left in Part I"
            )
            return self._take(first, "SP2", wording)

        entries = self.entries
        above = places[: places.index(lowest)]
        cause = entries[lowest].causation
        for place in above:
            if not entries[place].causation.can_be_due_to(cause):
                return self._first_sequence()
        if not is_whole:
            return self._take(lowest, "SP3", "{} on {} can cause all that is left above it")
        if line_of[above[-1]] == line_of[first]:
            return self._take(lowest, "SP3", "{} on {} can cause {}", LINE_NAMES[line_of[first]])
        return self._take(lowest, "SP3", "{} on {} can cause all above it")

    def settle(self, place: int) -> int:
        """SP6 to SP8, starting again whenever an entry is set aside."""
        while len(self.places) > 1:
            place = self._obvious_cause(place, self.entries[place])
            if (reaction := self._reaction_to_treatment(place)) is not None:
                return reaction
            if not self._sets_aside(place):
                break
            self.places.remove(place)
            place = self.starting_point()
        return place

    def modify(self, place: int) -> tuple[int, Entry]:
        """M1 to M3: the cause, and the place of the entry that it stands for."""
        cause = self.entries[place]
        tried = {cause.code}  # No code is taken twice, so linkages that point at each other cannot loop.
        while link := self._link(place, cause, tried):
            step, linked_place, code = link
            if cause.yields and place in self.places and len(self.places) > 1:
                self.steps.append(Step("M1", "{} is not used beside {}", step.terms[:2]))
                self.places.remove(place)
                place = self.settle(self.starting_point())
                cause = self.entries[place]
                tried = {cause.code}
                continue
            self.steps.append(step)
            place, cause = linked_place, entry(code, self.practice)
            tried.add(cause.code)
            if self._has_stated_cause(place, cause):
                continue
            if (obvious := self._obvious_cause(place, cause, "M3", tried)) != place:
                place, cause = obvious, self.entries[obvious]
                tried.add(cause.code)
        return place, cause

    def _has_stated_cause(self, place: int, effect: Entry) -> bool:
        """Whether a well-defined condition on a lower line of Part I can cause the effect."""
        return any(
            self.line_of[place] < line < _PART_II
            and not cause.is_ill_defined
            and effect.causation.can_be_due_to(cause.causation)
            for cause, line in zip(self.entries, self.line_of, strict=True)
        )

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

    def _reaction_to_treatment(self, place: int) -> int | None:
        """SP8: where the treatment of a trivial condition proved fatal, the earliest reaction to it."""
        tentative = self.entries[place]
        if tentative.is_trivial:
            for other in reversed(self.places):
                reaction = self.entries[other]
                if reaction.is_treatment and self._relation(place, tentative, other) == CAUSING:
                    terms = (tentative.code, reaction.code)
                    self.steps.append(Step("SP8", "{} is unlikely to cause death, but its treatment led to {}", terms))
                    return other
        return None

    def _sets_aside(self, place: int) -> bool:
        """SP7 and SP8: whether the entry gives way to the others."""
        tentative = self.entries[place]
        if not (tentative.is_ill_defined or tentative.is_trivial):
            return False
        if tentative.is_passed_over:
            self.steps.append(Step("SP7", "{} is passed over", (tentative.code,)))
            return True
        if tentative.is_ill_defined:
            if all(self.entries[other].is_ill_defined for other in self.places):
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

    def _link(self, place: int, cause: Entry, tried: set[str]) -> tuple[Step, int, str] | None:
        """M1 and M2: the step, the new place and the new code. Entries that were set aside still count."""
        rows, unspecified = cause.linkage.as_tentative, cause.linkage.unspecified
        found = []
        for other, partner in enumerate(self.entries):
            may_link = rows & partner.linkage.as_other or unspecified == partner.linkage.specifies
            if may_link and other != place and partner.code != cause.code:
                code, rule, relation = cause.linkage.link(partner.linkage, self._relation(place, cause, other))
                if code and code not in tried:
                    found.append((rule, other, relation, code))
        if not found:
            return None
        if len(found) > 1 and self.practice == Practice.US:
            # Of competing linkages WHO takes the first mentioned. NCHS takes the entry that would have been
            # selected without the cause, and then the lowest in Part I.
            rival, line_of = self._start_without(place), self.line_of
            found.sort(key=lambda link: (link[0], link[1] != rival, line_of[link[1]] == _PART_II, -line_of[link[1]]))
        else:
            found.sort()
        rule, other, relation, code = found[0]
        partner = self.entries[other]
        step = Step(rule, _LINKS[relation], (cause.code, partner.code, code))
        return step, other if code[:3] == partner.code[:3] else place, code

    def _start_without(self, place: int) -> int:
        """The starting point if the entry had not been reported, or -1. No step is recorded."""
        places, steps = self.places, self.steps
        self.places, self.steps = [other for other in places if other != place], []
        start = self.settle(self.starting_point()) if self.places else -1
        self.places, self.steps = places, steps
        return start

    def _relation(self, place: int, cause: Entry, other: int) -> str:
        """How the certifier related the cause, which stands at the place, to another entry."""
        line, other_line = self.line_of[place], self.line_of[other]
        if other_line < line < _PART_II:
            return CAUSING if self.entries[other].causation.can_be_due_to(cause.causation) else WITH
        return DUE_TO if line < other_line < _PART_II else WITH

    def _take(self, place: int, rule: str, wording: str, *more: str) -> int:
        if place and self.line_of[place - 1] == self.line_of[place]:  # What came before it was set aside.
            wording = wording.replace("first", "first remaining")
        self.steps.append(Step(rule, wording, (self.entries[place].code, LINE_NAMES[self.line_of[place]], *more)))
        return place

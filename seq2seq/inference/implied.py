"""Codes with no words of their own: an injury's external cause, with the stated intent, and a mechanism's injury."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from icdseq.corpora.icd import Codes, is_external_cause
from icdseq.corpora.records import CodedLine, Line, Manner
from icdseq.mortality.injuries import external_cause


class _Mechanism(NamedTuple):
    accidents: Codes
    intended: tuple[str, ...]
    """Its code as suicide, homicide and of undetermined intent."""
    injury: str


_INTENTS = {Manner.SUICIDE: Codes("X60-X84"), Manner.HOMICIDE: Codes("X85-Y09"), Manner.UNDETERMINED: Codes("Y10-Y34")}
_BARE_INTENTS = {"X599", "X84", "Y09", "Y34"}
_ANY_WOUND, _ANY_DRUG = "T141", "T509"
_MECHANISMS = [
    _Mechanism(Codes(accidents), tuple(intended.split()), injury)
    for accidents, intended, injury in [
        ("W32", "X72 X93 Y22", _ANY_WOUND),
        ("W33", "X73 X94 Y23", _ANY_WOUND),
        ("W34", "X74 X95 Y24", _ANY_WOUND),
        ("W260", "X78 X99 Y28", _ANY_WOUND),
        ("W65-W74", "X71 X92 Y21", "T751"),
        ("W75-W76 W83-W84", "X70 X91 Y20", "T71"),
        ("W78-W80", "", "T179"),
        ("W13-W17", "X80 Y01 Y30", ""),
        ("X00-X09", "X76 X97 Y26", ""),
        ("X30", "", "T679"),
        ("X31", "", "T699"),
    ]
]
_INJURIES, _DRUGS, _ALCOHOL = Codes("S00-T98"), Codes("T36-T50"), Codes("T51")
# A mechanism's injury is not added where the line has one of these.
_STAND_INS = {
    _ANY_WOUND: _INJURIES,
    "T179": Codes("T17"),
    "T679": Codes("T67"),
    "T699": Codes("T33-T35 T68-T69"),
    "T71": Codes("T71"),
    "T751": Codes("T751"),
}
_POISONS = Codes("T36-T58 T590-T597 T60 T62 T65")  # Smoke and venom have other external causes.
_DRUG_CAUSES = Codes("X40-X45 X60-X65 X85 Y10-Y15")
_POISON_CAUSES = Codes("X40-X49 X60-X69 X85-X90 Y10-Y19")
_UNNAMED_POISONS = {"X44": _ANY_DRUG, "X64": _ANY_DRUG, "Y14": _ANY_DRUG, "X85": _ANY_DRUG}
# The least specific substance of each other class of poisoning.
_CLASS_POISONS = {
    poison: Codes(causes)
    for poison, causes in {
        "T399": "X40 X60 Y10",
        "T439": "X41 X61 Y11",
        "T406": "X42 X62 Y12",
        "T449": "X43 X63 Y13",
        "T519": "X45 X65 Y15",
        "T529": "X46 X66 Y16",
        "T58": "X470-X474 X670-X674 X880-X884 Y170-Y174",
        "T599": "X478-X479 X678-X679 X888-X889 Y178-Y179",
        "T609": "X48 X68 X87 Y18",
        "T659": "X49 X69 X89-X90 Y19",
    }.items()
}
_FIRE = Codes("T20-T32 X00-X09 X76 X97 Y26")
_TELLING = {"T751", "T754"}  # Drowning and electrocution name their mechanism.


def can_be_implied(code: str) -> bool:
    return code in _INJURIES or is_external_cause(code)


@lru_cache(maxsize=1 << 14)
def _complete(codes: tuple[str, ...]) -> tuple[tuple[str, int], ...]:
    """The line's codes, each with the place of the given code that it follows from."""
    intent = next((manner for code in codes for manner, causes in _INTENTS.items() if code in causes), None)
    found = _with_mechanisms(codes, intent)
    has_mechanism = any(_mechanism(code) for code in found)
    for code in _TELLING.union({"T71"} if intent else ()).intersection(codes) if not has_mechanism else ():
        if not any(is_external_cause(each) and each not in _BARE_INTENTS for each in found):
            found[external_cause(code, intent)] = found[code]
    _add_poisoning(found, None if has_mechanism else intent)
    if any(_mechanism(code) or code in _POISON_CAUSES for code in found):
        found = {code: place for code, place in found.items() if code not in _BARE_INTENTS or _stays(code, found)}
    return tuple(found.items())


def _stays(intent: str, codes: Iterable[str]) -> bool:
    """A stated intent that no other code carries is not lost."""
    return any(intent in causes and sum(code in causes for code in codes) == 1 for causes in _INTENTS.values())


def _mechanism(code: str) -> _Mechanism | None:
    return next((each for each in _MECHANISMS if code in each.accidents or code in each.intended), None)


def _with_mechanisms(codes: Sequence[str], intent: Manner | None) -> dict[str, int]:
    found: dict[str, int] = {}
    for place, code in enumerate(codes):
        if mechanism := _mechanism(code):
            injury = mechanism.injury
            if injury and not any(each in _STAND_INS[injury] for each in codes):
                found.setdefault(injury, place)
            if intent and mechanism.intended and code in mechanism.accidents:
                code = mechanism.intended[list(_INTENTS).index(intent)]
        elif code in _UNNAMED_POISONS and not any(each in _POISONS for each in codes):
            found.setdefault(_UNNAMED_POISONS[code], place)
        elif code in _POISON_CAUSES and not any(each in _INJURIES for each in codes):
            found |= {poison: place for poison, causes in _CLASS_POISONS.items() if code in causes}
        found.setdefault(code, place)
    return found


def _add_poisoning(found: dict[str, int], intent: Manner | None) -> None:
    """One external cause for all substances: alcohol counts only alone, and drugs of several classes are "other"."""
    poisons = [code for code in found if code in _POISONS]
    if drugs := [code for code in poisons if code in _DRUGS]:
        if len(drugs) > 1 and _ANY_DRUG in drugs:
            drugs.remove(_ANY_DRUG)
            del found[_ANY_DRUG]
        stated = [code for code in found if code in _DRUG_CAUSES]
        intent = next((manner for manner, causes in _INTENTS.items() for code in stated if code in causes), intent)
        causes = {external_cause(code, intent) for code in drugs}
        cause = causes.pop() if len(causes) == 1 else external_cause(_ANY_DRUG, intent)
        if drugs == [_ANY_DRUG] and stated:  # The stated class says more than "drugs" does.
            return
        for code in stated:
            del found[code]
        found[cause] = found[drugs[0]]
    elif poisons and not any(
        (code in _POISON_CAUSES and code not in _UNNAMED_POISONS) or code in _FIRE for code in found
    ):
        for code in _UNNAMED_POISONS.keys() & found:  # "An overdose of antifreeze" names no drug.
            del found[code]
        poison = min(poisons, key=_ALCOHOL.__contains__)
        found[external_cause(poison, intent)] = found[poison]


def completed(codes: tuple[str, ...], implied: frozenset[str]) -> dict[str, int]:
    """The codes with those that they imply, each with the place of the one that it follows from.

    Nothing changes unless every code that would come or go is in `implied`.
    """
    if not implied.isdisjoint(codes):
        found = dict(_complete(codes))
        if implied.issuperset(found.keys() ^ codes):
            return found
    return {code: place for place, code in enumerate(codes)}


def with_implied(answer: CodedLine, implied: frozenset[str]) -> CodedLine:
    """An implied code has the evidence and the confidence of the code that it follows from."""
    found = completed(answer.codes, implied)
    return answer._replace(
        codes=tuple(found),
        evidence=tuple(answer.evidence[place] for place in found.values()),
        confidences=tuple(answer.confidences[place] for place in found.values()),
    )


def without_implied(line: Line, implied: frozenset[str]) -> Line:
    """The line as the network learns it: without the causes, and then the injuries, that its other codes give back."""
    codes = line.codes or ()
    for code in sorted(implied.intersection(codes), reverse=True):
        rest = tuple(each for each in codes if each != code)
        if completed(rest, implied).keys() == set(line.codes or ()):
            codes = rest
    if len(codes) == len(line.codes or ()):
        return line
    standard = tuple(text for text, code in zip(line.standard, line.codes or (), strict=False) if code in codes)
    return line._replace(codes=codes, spans=tuple(span for span in line.spans if span[0] in codes), standard=standard)


def upheld(implied: frozenset[str], lines: Iterable[Line]) -> frozenset[str]:
    """Those codes, less the ones that an office's lines contradict; none if they mostly do."""
    agreeing, contrary = Counter[str](), Counter[str]()
    for codes, count in Counter(line.codes or () for line in lines).items():
        contrary.update(dict.fromkeys(completed(codes, implied).keys() ^ codes, count))
        agreeing.update(dict.fromkeys(set(codes) - set(without_implied(Line("", codes), implied).codes or ()), count))
    if contrary.total() > agreeing.total():
        return frozenset()
    return implied - {code for code, count in contrary.items() if 2 * count > agreeing[code]}

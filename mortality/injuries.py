"""Injuries and poisoning: the external cause, several drugs, and the main injury."""

from icdseq.corpora.icd import Codes
from icdseq.corpora.records import Manner
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.practice import in_2019
from icdseq.mortality.ranges import code_table, first_row, group

# The columns of external-causes.tsv. WHO takes an injury of unstated intent as an accident.
_ACCIDENT = 1
_INTENTS: dict[Manner | None, int] = {Manner.SUICIDE: 2, Manner.HOMICIDE: 3, Manner.UNDETERMINED: 4}
_OF_INTENT: dict[Manner | None, Codes] = {
    Manner.ACCIDENT: Codes("V01-X59 Y40-Y86 Y88"),
    Manner.SUICIDE: Codes("X60-X84 Y870"),
    Manner.HOMICIDE: Codes("X85-Y09 Y35 Y871 Y890"),
    Manner.UNDETERMINED: Codes("A00-R99 U00-U99 Y10-Y34 Y872 Y899"),
}
_POISONING_INTENTS = {"X4": _ACCIDENT, "X6": _INTENTS[Manner.SUICIDE], "Y1": _INTENTS[Manner.UNDETERMINED]}


def external_cause(injury: str, manner: Manner | None) -> str:
    """The external cause that an injury implies when the certificate gives none."""
    return _row("external-causes", injury)[_INTENTS.get(manner, _ACCIDENT)]


def fits_manner(cause: str, manner: Manner | None) -> bool:
    """A violent manner needs an external cause of that intent, and a natural one rules out suicide and assault."""
    cause = in_2019(cause)
    if manner == Manner.NATURAL:
        return not any(cause in _OF_INTENT[intent] for intent in (Manner.SUICIDE, Manner.HOMICIDE))
    return manner not in _OF_INTENT or cause in _OF_INTENT[manner]


def several_drugs(cause: str, conditions: Conditions) -> str:
    """The external cause of a poisoning by more than one substance, or "" if the cause stands."""
    if cause not in group("drug-poisoning"):
        return ""
    intent = _POISONING_INTENTS[cause[:2]]
    # Substances in Part I outrank those in Part II, and alcohol counts only where there is no drug.
    for lines in (conditions.lines[:5], conditions.lines):
        codes = [in_2019(code) for line in lines for code in line]
        drugs = {_row("external-causes", code)[intent] for code in codes if code in group("named-drugs")}
        if drugs or cause in codes:
            drugs |= {code for code in codes if f"{cause[:2]}0" <= code <= f"{cause[:2]}4"}
            break
    if len(drugs) > 1:
        return cause[:2] + "4"
    return drugs.pop() if drugs and cause not in drugs else ""


def main_injury(conditions: Conditions, cause: str) -> str:
    """The injury to record beside an external cause; "" for any other cause, or if no injury is reported."""
    cause = in_2019(cause)
    if cause not in group("external-causes"):
        return ""
    is_poisoning = cause in group("poisoning-causes")
    candidates = [
        (
            nearest in group("trivial"),
            # The injury must fit the cause: a fall is not recorded with the alcohol that led to it.
            is_poisoning != (nearest in group("poisoning")),
            number == 5,
            int(_row("injury-ranks", nearest)[1]),
            nearest in group("multiple-injuries"),
            (number, place),
            code,
        )
        for number, line in enumerate(conditions.lines)
        for place, code in enumerate(line)
        if (nearest := in_2019(code)) in group("injuries")
    ]
    return min(candidates)[-1] if candidates else ""


def _row(table: str, code: str) -> list[str]:
    """The first row that holds the code. The last row of these tables is the default."""
    column, rows = code_table(table)
    return rows[first_row(column.rows(code))]

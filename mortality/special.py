"""Step M4: injuries, poisoning, procedures, codes that are never the underlying cause, and maternal deaths."""

from functools import reduce
from operator import and_

from icdseq.corpora.records import MALE, Manner, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.derivation import Step
from icdseq.mortality.entries import Entry, entry
from icdseq.mortality.injuries import external_cause, several_drugs
from icdseq.mortality.practice import Practice, in_2019, in_edition
from icdseq.mortality.ranges import code_table, first_row, group

CHILDBEARING_AGES = 10, 55
_PREGNANT = Pregnancy.YES, Pregnancy.PAST_YEAR


def special_instructions(
    cause: Entry, place: int, entries: list[Entry], conditions: Conditions, practice: Practice, steps: list[Step]
) -> str:
    """The final code for the cause that M1 to M3 left, which stands at the place. Adds what it does to the steps."""

    def recode(wording: str, code: str) -> Entry:
        nearest = in_2019(code)
        if nearest == cause.in_2019:
            return cause
        written = next((each for each in entries if each.in_2019 == nearest), None)
        new = written or entry(in_edition(code, practice), practice)
        steps.append(Step("M4", wording, (cause.code, new.code)))
        return new

    if cause.is_injury or (cause.is_treatment and not cause.is_external):
        if external := _external_entry(cause, entries[place:] + entries[:place]):
            cause = recode("the external cause of {} is {}", external.code)
        elif cause.is_injury:
            wording = "{} has no external cause, and by the manner of death gives {}"
            if conditions.manner in (None, Manner.NATURAL, Manner.OTHER):
                wording = "{} has no external cause, and taken as an accident gives {}"
            cause = recode(wording, external_cause(cause.in_2019, conditions.manner))
    if cause.is_external and (code := several_drugs(cause.in_2019, conditions)):
        cause = recode("{} with the drugs reported gives {}", code)
    if cause.is_named_primary and practice == Practice.US and (code := _primaries(cause, place, entries, conditions)):
        cause = recode("{} with a primary of another site gives {}", code)
    if cause.substitute:
        cause = recode("{} is never the underlying cause, and gives {}", cause.substitute)
    reported = [each.code[:3] for each in entries if each.is_obstetric]
    if (reported or conditions.pregnancy in _PREGNANT) and (code := _obstetric_cause(cause, reported, conditions)):
        cause = recode("{} in or after pregnancy gives {}", code)
    return cause.code


def _external_entry(injury: Entry, entries: list[Entry]) -> Entry | None:
    """The first external cause of the injury's kind, or failing that the first of any kind."""
    is_poisoning = injury.in_2019 in group("poisoning") or injury.in_2019 in group("intoxication")
    externals = [each for each in entries if each.is_external]
    for each in externals:
        if (each.in_2019 in group("poisoning-causes"), each.is_treatment) == (is_poisoning, injury.is_treatment):
            return each
    return externals[0] if externals else None


def _primaries(cause: Entry, place: int, entries: list[Entry], conditions: Conditions) -> str:
    """NCHS's code for primary cancers of several sites or subsites in one part of the certificate, or ""."""
    part_ii = len(entries) - len(conditions.lines[-1])
    part = entries[:part_ii] if place < part_ii else entries[part_ii:]
    primaries = {each.in_2019 for each in (cause, *part) if each.is_named_primary}
    if "C55" in primaries and any(code[:3] in ("C53", "C54") for code in primaries):
        primaries.remove("C55")  # The uterus is no second site beside one of its parts.
    sites = {code[:3] for code in primaries}
    if len(sites) == 1:
        subsites = [code for code in primaries if code[3:] != "9"]
        return cause.in_2019[:3] + "9" if len(subsites) > 1 and cause.in_2019 < "C81" else ""
    column, rows = code_table("organ-systems")
    combined = rows[first_row(reduce(and_, map(column.rows, sites)))][1]
    return "" if combined == "same" else combined


def _obstetric_cause(cause: Entry, reported: list[str], conditions: Conditions) -> str:
    """The code in chapter XV for a death in or after pregnancy, or "" if the cause stands."""
    youngest, oldest = CHILDBEARING_AGES
    if conditions.sex == MALE or (conditions.age is not None and not youngest <= conditions.age < oldest):
        return ""
    if cause.in_2019 in group("never-obstetric") or cause.code[:3] in ("O96", "O97"):
        return ""
    column, rows = code_table("maternal")
    code = cause.in_2019 if cause.is_obstetric else rows[first_row(column.rows(cause.in_2019))][1]
    if "O96" in reported or "O97" in reported or conditions.pregnancy == Pregnancy.PAST_YEAR:
        late = "O97" if "O97" in reported else "O96"
        return late + ("9" if code == "O95" else "1" if code in group("indirect-obstetric") else "0")
    return code

"""Step M4: injuries, poisoning, procedures, codes that are never the underlying cause, and maternal deaths."""

from icdseq.corpora.records import MALE, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.derivation import Step
from icdseq.mortality.entries import Entry, entry
from icdseq.mortality.injuries import external_cause, several_drugs
from icdseq.mortality.practice import Practice, in_edition
from icdseq.mortality.ranges import first_row, group
from icdseq.mortality.sequences import pair_table


def special_instructions(
    cause: Entry, place: int, entries: list[Entry], conditions: Conditions, practice: Practice, steps: list[Step]
) -> str:
    """The final code for the cause that M1 to M3 left, which stands at the place. Adds what it does to the steps."""

    def recode(wording: str, code: str) -> Entry:
        code = in_edition(code, practice)
        if code == cause.code:
            return cause
        steps.append(Step("M4", wording, (cause.code, code)))
        return entry(code, practice)

    if cause.is_injury:
        if external := next((each for each in entries[place:] + entries[:place] if each.is_external), None):
            cause = recode("the external cause of {} is {}", external.code)
        else:
            cause = recode(
                "{} has no external cause, and with the manner of death gives {}",
                external_cause(cause.in_2019, conditions.manner),
            )
    if cause.is_external and (drugs := several_drugs(cause.in_2019, conditions)):
        cause = recode("{} with the other substances gives {}", drugs)
    if cause.substitute:
        cause = recode("{} is never the underlying cause, and gives {}", cause.substitute)
    if obstetric := _obstetric_cause(cause, entries, conditions, practice):
        cause = recode("{} in or after pregnancy gives {}", obstetric)
    return cause.code


def _obstetric_cause(cause: Entry, entries: list[Entry], conditions: Conditions, practice: Practice) -> str:
    """The code in chapter XV for a death in or after pregnancy, or "" if the cause stands."""
    if conditions.sex == MALE or (conditions.age is not None and not 10 <= conditions.age < 55):
        return ""
    reported = [each for each in entries if each.code.startswith("O")]
    if not reported and conditions.pregnancy in (None, Pregnancy.NO):
        return ""
    if cause.in_2019 in group("never-obstetric"):
        return ""
    if cause.code.startswith("O"):
        code = cause.in_2019
    else:
        table = pair_table("maternal")
        code = table.rows[first_row(table.find(cause.in_2019, practice)[0])][1]
    if conditions.pregnancy == Pregnancy.PAST_YEAR or any(each.code.startswith("O96") for each in reported):
        return "" if code[:3] in ("O96", "O97") else "O969" if code == "O95" else "O961" if code >= "O98" else "O960"
    return "" if cause.code.startswith("O") else code

"""External causes: their intent, one entry for each, and one for every injury."""

from icdseq.corpora.records import Manner
from icdseq.mortality.context.diseases import VIOLENT
from icdseq.mortality.context.terms import Case, Term, is_in, table_rows
from icdseq.mortality.context.words import says
from icdseq.mortality.injuries import external_cause

INTENTS = {
    Manner.ACCIDENT: "V01-X59 Y85-Y86",
    Manner.SUICIDE: "X60-X84 Y870",
    Manner.HOMICIDE: "X85-Y09 Y35 Y871 Y890",
    Manner.UNDETERMINED: "Y10-Y34 Y872",
}
"""In the order of the columns of intents.tsv."""
_EVENTS = "V01-Y36"
_SUFFOCATION = "W75-W77 W81-W84 X70 X91 Y20"
_MODES_OF_DYING = "ill-defined D62 G931 G935-G936 J80-J81 !R54"
_POISONS = "poisoning T96-T97"
_UNNAMED_DRUGS, _NAMED_DRUGS = "X44 X64 Y14", "X40-X43 X60-X63 Y10-Y13"
# The external causes that account for each kind of injury; the first row that holds the injury decides.
_ACCOUNTED_FOR = {
    "T58-T59 T63 T54": "external-causes",
    _POISONS: "poisoning-causes X20-X29 Y40-Y59 Y85-Y89",
    "T17 T71 T78-T88 T983": "external-causes",
    "injuries": "external-causes !poisoning-causes !Y40-Y59",
}


def intent_of(code: str) -> Manner | None:
    return next((manner for manner, codes in INTENTS.items() if is_in(code, codes)), None)


def asphyxia(case: Case) -> None:
    """Asphyxia is a symptom by itself, and an injury in a suffocation or a violent death with nothing else."""
    for term, code in case.recodable("asphyxia"):
        told = [*case.described, *(each.code for each in case.having("injuries external-causes"))]
        is_violent = case.certificate.manner in VIOLENT
        if any(is_in(each, _SUFFOCATION) for each in told) or (is_violent and not told and not case.below(term)):
            case.recode(term, code, "asphyxia", "due to an external cause")


def only_described(case: Case) -> None:
    """Where Part I has only the mode of dying, the injury's description is its cause."""
    part_i = [term for term in case.terms if term.in_part_i]
    events = [code for code in _described_causes(case) if is_in(code, _EVENTS)]
    if not events or not part_i or case.certificate.manner == Manner.NATURAL or case.having("injuries external-causes"):
        return
    if all(is_in(term.code, _MODES_OF_DYING) for term in part_i):
        last, code = max(part_i, key=lambda term: term.rank), _with_intent(events[0], _intent(case)[0])
        case.add(last, code, "described", "by the injury's description", as_cause=True)


def external_causes(case: Case) -> None:
    intent, source = _intent(case)
    described = [_with_intent(code, intent) for code in _described_causes(case)]
    for term in case.having(INTENTS[Manner.ACCIDENT]):
        # "Accidental" against a manner of suicide is for a person to settle.
        if intent and not says(Manner.ACCIDENT, term.words):
            case.recode(term, _with_intent(term.code, intent), "intent", source)
    for term in case.having(_EVENTS):
        others = [other.code for other in case.having(_EVENTS) if other.in_part_i or not is_in(other.code, "X40-X49")]
        if code := _more_exact(case, term, [*others, *described]):
            if code in others:
                case.recode(term, code, "exact-cause", "the same event is told more exactly")
            else:
                case.recode(term, code, "described", "by the injury's description")
    named = dict(case.recodable("mechanisms"))
    for term in sorted(_lowest_first(case.having("injuries")), key=lambda term: term not in named):
        causes = next(causes for injuries, causes in _ACCOUNTED_FOR.items() if is_in(term.code, injuries))
        if case.having(causes):
            continue
        if code := next((code for code in described if is_in(code, causes)), ""):
            case.add(term, code, "described", "by the injury's description")
        else:
            code = _with_intent(named[term], intent) if term in named else external_cause(term.code, intent)
            case.add(term, code, "missing-cause", f"the external cause of {term.code}")


def once(case: Case) -> None:
    """An external cause stays on the lowest line of Part I that has it."""
    seen = set()
    terms = _lowest_first(case.having("V01-Y36 Y85-Y87 Y89"))
    for term in sorted(terms, key=lambda term: not case.is_final(term.line)):
        if term.code in seen:
            case.recode(term, "", "once", "an external cause is entered once")
        seen.add(term.code)


def _described_causes(case: Case) -> list[str]:
    """The description's external causes, without those that another of them tells more exactly."""
    codes = [code for code in case.described if is_in(code, "external-causes")]
    return [
        code for code in codes if not _first_in(codes, code, [row[1] for row in table_rows("general-causes", code)])
    ]


def _lowest_first(terms: list[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: -term.rank if term.in_part_i else term.rank)


def _intent(case: Case) -> tuple[Manner | None, str]:
    """The intent other than accident that the certificate states, and where."""
    manner = case.certificate.manner
    if manner in INTENTS:
        return (None, "") if manner == Manner.ACCIDENT else (manner, f"the manner of death is {manner}")
    # An attempt in Part II may be history, and says nothing of an event in Part I.
    has_event = any(term.in_part_i for term in case.having(_EVENTS))
    codes = [term.code for term in case.terms if term.in_part_i or not has_event or is_in(term.code, "X84 Y09")]
    stated = {intent_of(code) for code in (*codes, *case.described) if not is_in(code, "Y35 Y85-Y89")}
    stated |= {each for each in (Manner.SUICIDE, Manner.HOMICIDE) if says(each, case.certificate.injury)}
    stated -= {None, Manner.ACCIDENT}
    intent = stated.pop() if len(stated) == 1 else None
    return intent, f"the certificate states the intent: {intent}"


def _with_intent(code: str, intent: Manner | None) -> str:
    if intent is None or intent_of(code) != Manner.ACCIDENT:
        return code
    row = next(table_rows("intents", code), None)
    return row[list(INTENTS).index(intent)] if row else external_cause("T909", intent)


def _more_exact(case: Case, term: Term, codes: list[str]) -> str:
    """The first of the codes that tells the same event more exactly, with the same intent."""
    exact = [row[1] for row in table_rows("general-causes", term.code)]
    if is_in(term.code, _UNNAMED_DRUGS) and not any(drug.line == term.line for drug in case.having("named-drugs")):
        named = {code for code in codes if is_in(code, _NAMED_DRUGS)}
        exact += [_NAMED_DRUGS] * (len(named) == 1)
    return _first_in(codes, term.code, exact)


def _first_in(codes: list[str], general: str, cells: list[str]) -> str:
    alike = (code for code in codes if code != general and intent_of(code) == intent_of(general))
    return next((code for code in alike if any(is_in(code, cell) for cell in cells)), "")

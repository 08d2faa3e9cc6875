"""When each table of diseases applies: by age, pregnancy, time, and what else is on the certificate."""

from collections.abc import Sequence

from icdseq.corpora.records import MALE, Certificate, CodedLine, Manner, Pregnancy
from icdseq.mortality.context.intervals import DAY, SINCE_BIRTH
from icdseq.mortality.context.terms import Case, Term, is_in, rows_for
from icdseq.mortality.context.words import says
from icdseq.mortality.sequences import can_cause
from icdseq.mortality.special import CHILDBEARING_AGES

NEWBORN = 27.5 * DAY  # Under 28 days, whichever way the age was rounded.
PREGNANCY = "O00-O99 Z321 Z33-Z37 Z39"
IMMOBILITY = "R263 Z740"
VIOLENT = (Manner.ACCIDENT, Manner.SUICIDE, Manner.HOMICIDE)
_DELIVERY = "O60-O75 O80-O87 O90 Z37 Z39"
_FORCE = "S00-T14 V01-W64 X59 X72-X75 X78-X84 X93-X96 X99-Y09 Y22-Y25 Y28-Y36"
_BLEEDING_DISORDERS = "C00-D48 D61 D65-D69 I10-I15 I60-I61 I67 K70-K74 Q28 T455 Y442-Y445 Z921"
_PRIMARIES = "C00-C21 C220-C227 C23-C33 C37 C43 C45-C47 C49-C69 C73-C75 C800"
_RISK_FACTORS = {"C787": "B16-B19 E831 F10 K70 K73-K76", "C780": "F17 J40-J44 J60-J65 Z57 Z720"}


def may_be_pregnant(certificate: Certificate) -> bool:
    youngest, oldest = CHILDBEARING_AGES
    return certificate.sex != MALE and (certificate.age is None or youngest <= certificate.age < oldest)


def pregnancy_of(certificate: Certificate, answers: Sequence[CodedLine]) -> Pregnancy | None:
    """A line that tells of a pregnancy counts as the form's box, whatever code it got."""
    if certificate.pregnancy in (Pregnancy.YES, Pregnancy.PAST_YEAR) or not may_be_pregnant(certificate):
        return certificate.pregnancy
    for answer in answers:
        if says("pregnant", answer.text) and not says("not", answer.text) and not says("negative", answer.text):
            is_child = certificate.age is None and any(code[0] == "P" for each in answers for code in each.codes)
            return certificate.pregnancy if is_child else Pregnancy.YES
    return certificate.pregnancy


def by_age(case: Case) -> None:
    """Perinatal and congenital codes."""
    age = case.certificate.age
    is_infant = age is not None and age < 1
    for term, code in case.recodable("mother") if is_infant else ():
        case.recode(term, code, "mother", "the mother's condition, on an infant's certificate")
    # An age of 0 may be in completed years, so it takes a perinatal condition to show a newborn.
    is_newborn = age is not None and age < NEWBORN and (age > 0 or bool(case.having("P00-P96")))
    for rule, is_young in ("congenital", is_infant), ("from-birth", is_newborn):
        for term, code in case.recodable(rule):
            if term.interval == SINCE_BIRTH or (age and term.interval and term.interval.least >= age):
                case.recode(term, code, rule, "present from birth")
            elif is_young and not says("acquired", term.words) and not _causes(case, term, "A00-P96 S00-Y89"):
                case.recode(term, code, rule, "presumed congenital at this age")
    if age is None or not is_infant:
        return
    for term, code in case.recodable("perinatal"):
        is_injury = is_in(term.code, "injuries external-causes") and case.certificate.manner in VIOLENT
        if is_injury or _is_due_to(case, term, "V01-Y36 S00-T78"):
            continue
        if is_newborn and not (term.interval and age - term.interval.most > 7 * DAY):
            case.recode(term, code, "perinatal", "in a newborn")
        elif age and term.interval and (term.interval == SINCE_BIRTH or age - term.interval.least <= 7 * DAY):
            case.recode(term, code, "perinatal", "began in the first week of life")


def maternal(case: Case) -> None:
    """Direct obstetric conditions. Other diseases keep their codes, and selection moves the cause to chapter XV."""
    pregnancy = case.certificate.pregnancy
    if pregnancy == Pregnancy.PAST_YEAR or not may_be_pregnant(case.certificate) or case.having("O96-O97"):
        return
    if pregnancy != Pregnancy.YES and not case.having(PREGNANCY):
        return
    is_delivered = bool(case.having(_DELIVERY)) or any(says("delivered", line.text) for line in case.certificate.lines)
    rules = [("puerperal", "after delivery")] * is_delivered + [("maternal", "in pregnancy")]
    for rule, reason in rules:
        for term, code in case.recodable(rule):
            if not _causes(case, term, "A00-N99 Q00-Q99 S00-Y36 !I80 !I82 !N71"):
                case.recode(term, code, rule, reason)


def traumatic(case: Case) -> None:
    """A haemorrhage or the like is an injury if force caused it, and a disease if a disease did."""
    manner, is_described = case.certificate.manner, any(is_in(code, _FORCE) for code in case.described)
    for term, code in case.recodable("non-traumatic"):
        if is_described or manner in VIOLENT or any(other is not term for other in case.having(_FORCE)):
            continue
        if any(is_in(cause.code, _BLEEDING_DISORDERS) for cause in case.below(term)):
            case.recode(term, code, "non-traumatic", "due to a disease")
        elif manner == Manner.NATURAL:
            case.recode(term, code, "non-traumatic", "in a natural death with no injury")
    for term, code in case.recodable("pathological"):
        if not is_described and not case.having("V01-Y36") and _is_due_to(case, term, "C00-C97"):
            case.recode(term, code, "pathological", "due to a tumour")
    for term, code in reversed(list(case.recodable("traumatic"))):
        forces = case.having(_FORCE)
        below = min((cause.rank for cause in case.below(term) if cause in forces), default=None)
        diseases = [cause.rank for cause in _causes(case, term, "A00-Q99") if not rows_for("traumatic", cause.code)]
        if below is not None:
            is_injury = not any(rank < below for rank in diseases)
        elif diseases or any(force.rank < term.rank for force in forces if term.in_part_i):
            is_injury = False
        elif manner in VIOLENT:
            is_injury = bool(forces) or is_described or not case.having("injuries external-causes")
        else:
            is_near = any(force.line == term.line for force in forces)
            is_likely = (bool(forces) or is_described) and is_in(term.code, "I620-I621")
            is_injury = manner != Manner.NATURAL and (is_near or is_likely or is_described)
        if is_injury:
            case.recode(term, code, "traumatic", "due to an injury")


def neoplasms(case: Case) -> None:
    """Behaviour, and then primary or secondary."""
    if case.having("secondaries") and not case.having("C00-C76 C81-C97"):
        for term, code in case.recodable("malignant"):
            case.recode(term, code, "malignant", "it has metastases")
    for term, code in case.recodable("spread"):
        if _is_due_to(case, term, f"{_PRIMARIES} C34"):
            case.recode(term, code, "spread", "due to a cancer")
    for term, code in case.recodable("secondary"):
        if _is_due_to(case, term, _RISK_FACTORS.get(code, "")):
            continue
        if code == "C780":  # The lung is a common site both of primaries and of metastases.
            primaries = [other for other in case.having(_PRIMARIES) if other.in_part_i and term.in_part_i]
        else:
            primaries = case.having(f"{_PRIMARIES} C34")
        # "Liver cancer" beside a hepatocellular carcinoma is the same tumour.
        if primaries := [other for other in primaries if other.code[:3] != term.code[:3]]:
            case.recode(term, code, "secondary", f"a common site of metastases, beside {primaries[0].code}")


def sequelae(case: Case) -> None:
    """What happened a year or more before death, or for an infarction more than four weeks."""
    for term, code in case.recodable("healed"):
        case.recode(term, code, "healed", "it is called old or healed")
    for term, code in case.recodable("old-infarction"):
        if term.interval and term.interval.least > 28.5 * DAY:
            case.recode(term, code, "old-infarction", "more than four weeks before death")
    old = [(term, code) for term, code in case.recodable("sequelae") if _is_old(case, term)]
    for term, code in old:
        case.recode(term, code, "sequelae", "a year or more before death")
    # An injury and its external cause are as old as each other.
    late = case.having("Y85-Y87 Y89")
    for term, code in case.recodable("sequelae"):
        if term.interval:
            continue
        if is_in(term.code, "V01-Y36") and case.having("T90-T98") and not case.having("S00-T79"):
            case.recode(term, code, "sequelae", "its injuries are sequelae")
        elif not case.having("V01-Y36") and is_in(term.code, "injuries") and _is_beside_or_due_to(case, term, late):
            case.recode(term, code, "sequelae", "its external cause is a year or more old")


def by_other_conditions(case: Case) -> None:
    if case.having(IMMOBILITY):
        for term, code in case.recodable("hypostatic"):
            case.recode(term, code, "hypostatic", "with immobility")
    for term, code in case.recodable("non-rheumatic"):
        if not case.having("I00-I02 I09") and _is_due_to(case, term, "I10-I13 I20-I25 I33 I42 I70 M32 Q20-Q24 Q874"):
            case.recode(term, code, "non-rheumatic", "due to another disease")


def _is_old(case: Case, term: Term) -> bool:
    """A term with no interval is at least as old as what it caused on the line above."""
    if term.interval:
        return term.interval.least >= 1
    if is_in(term.code, "injuries external-causes") and says("remote", term.words):
        return True
    effects = (each for each in case.terms if each.rank == term.rank - 1 and each.code and term.in_part_i)
    return any(each.interval and each.interval.least >= 1 and can_cause(term.code, each.code) for each in effects)


def _causes(case: Case, effect: Term, codes: str) -> list[Term]:
    """The terms among those codes that the effect is said to be due to, and can be."""
    return [cause for cause in case.below(effect) if is_in(cause.code, codes) and can_cause(cause.code, effect.code)]


def _is_beside_or_due_to(case: Case, effect: Term, causes: list[Term]) -> bool:
    return any(cause.line == effect.line or cause in case.below(effect) for cause in causes)


def _is_due_to(case: Case, effect: Term, codes: str) -> bool:
    return any(is_in(cause.code, codes) for cause in case.below(effect))

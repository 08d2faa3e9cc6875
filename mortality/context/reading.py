"""Apply the rules of context to one certificate, in order."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from icdseq.corpora.doubts import is_impossible
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import LINE_NAMES, PART_II, Certificate, CodedLine, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.context import diseases, external, sequence
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.context.terms import IN_PART_II, Case, is_in, rows_for
from icdseq.mortality.practice import CACHED_CODES, Practice, in_edition

_MOST_CODES = 200


class Reading(NamedTuple):
    """A certificate's lines in context."""

    lines: Sequence[CodedLine]
    conditions: Conditions
    """What the underlying cause is selected from."""
    names: tuple[str, ...] = LINE_NAMES
    """Where each line of the conditions is on the certificate. Ib.2 is the cause in "A due to B" on Ib."""
    remark: str = ""
    """Why part of Part I is left out of the sequence."""


def read(
    certificate: Certificate,
    answers: Sequence[CodedLine],
    described: tuple[str, ...],
    practice: Practice,
    habits: Habits,
) -> Reading:
    """`answers` are the lines coded one by one, and `described` the codes of the injury's description."""
    numbers = sequence.line_numbers(certificate)
    if (pregnancy := diseases.pregnancy_of(certificate, answers)) != certificate.pregnancy:
        certificate = certificate._replace(pregnancy=pregnancy)
    person = certificate.sex, certificate.age, certificate.manner
    is_report = _is_report(certificate, answers)
    may_change = not is_report and (practice != Practice.WHO or bool(described) or _may_change(certificate, answers))
    if is_report or not (may_change or _states_sequence(certificate, answers)):
        lines: list[list[str]] = [[], [], [], [], [], []]
        for number, answer in zip(numbers, answers, strict=True):
            lines[number - 1] += answer.codes
        return Reading(answers, Conditions(tuple(map(tuple, lines)), *person, pregnancy))

    case = Case(certificate, sequence.terms_of(certificate, answers, numbers), described, habits)
    if may_change:
        _apply_rules(case, practice)
    recent = sequence.first_too_recent(case.terms)
    codes, names = sequence.as_lines(case.terms, numbers, recent.rank if recent else IN_PART_II)
    remark = ""
    if recent:
        where = f"{recent.code} on {LINE_NAMES[numbers[recent.line] - 1]}"
        remark = f"{where} is more recent than its effect, and is read as in Part II"
    if any(is_in(code, "Z321 Z33-Z37 Z39") for answer in answers for code in answer.codes):
        # Selection knows a pregnancy only by its O codes.
        pregnancy = pregnancy if pregnancy == Pregnancy.PAST_YEAR else Pregnancy.YES
    return Reading(_changed(case, answers), Conditions(codes, *person, pregnancy), names, remark)


def with_codes(answer: CodedLine, codes: tuple[str, ...]) -> CodedLine:
    """Another coding of the line. A new code takes the words of one that it replaces, or else of its neighbour."""
    spans = dict(zip(answer.codes, answer.evidence, strict=True))
    free = [span for code, span in spans.items() if code not in codes]
    evidence = [answer.evidence[0] if spans else (0, len(answer.text))]
    for code in codes:
        evidence.append(spans.get(code) or (free.pop(0) if free else evidence[-1]))
    confidences = (answer.confidence,) * len(codes)
    return CodedLine(answer.text, codes, tuple(evidence[1:]), confidences, answer.confidence, (), answer.doubts)


def _apply_rules(case: Case, practice: Practice) -> None:
    diseases.traumatic(case)
    external.asphyxia(case)
    external.only_described(case)
    if case.having("injuries external-causes"):
        external.external_causes(case)
    diseases.sequelae(case)
    external.once(case)
    diseases.neoplasms(case)
    diseases.by_age(case)
    diseases.maternal(case)
    diseases.by_other_conditions(case)
    if practice == Practice.US:
        for term, code in case.recodable("us-practice"):
            case.recode(term, code, "us-practice", "as NCHS codes it")
        for term in case.terms:
            case.recode(term, term.code and in_edition(term.code, practice), "us-practice", "as NCHS codes it")


def _may_change(certificate: Certificate, answers: Sequence[CodedLine]) -> bool:
    """Whether a rule of WHO's practice could apply or an interval matter. On most certificates, none can."""
    is_infant = certificate.age is not None and certificate.age < 1
    if is_infant or certificate.pregnancy == Pregnancy.YES or certificate.manner in diseases.VIOLENT:
        return True
    tumours = 0
    for line, answer in zip(certificate.lines, answers, strict=True):
        is_concerned, own_tumours = _concerns(answer.codes)
        tumours += own_tumours
        if is_concerned or tumours > 1 or line.interval or sequence.tells_time(answer, line.lang):
            return True
    return False


def _states_sequence(certificate: Certificate, answers: Sequence[CodedLine]) -> bool:
    upper = None
    for line, answer in zip(certificate.lines, answers, strict=True):
        if len(answer.codes) > 1 and sequence.depths(answer, line.lang):
            return True
        if upper and sequence.continues(upper, answer, line.lang):
            return True
        upper = answer
    return False


def _is_report(certificate: Certificate, answers: Sequence[CodedLine]) -> bool:
    """The rules are not meant for one, and their time grows with the square of its codes."""
    codes = 0
    for line, answer in zip(certificate.lines, answers, strict=True):
        codes += len(answer.codes)
        if line.number and line.number > PART_II:
            return True
    return codes > _MOST_CODES or len(answers) > sequence.MOST_LINES


@lru_cache(maxsize=CACHED_CODES)
def _concerns(codes: tuple[str, ...]) -> tuple[bool, int]:
    """Whether a code calls for a rule by itself, and how many are tumours."""
    signs = f"asterisk injuries external-causes {diseases.PREGNANCY} {diseases.IMMOBILITY}"
    is_concerned = any(
        is_in(code, signs) or rows_for("non-rheumatic", code) or rows_for("healed", code) for code in codes
    )
    return is_concerned, sum(is_in(code, "C00-D48") for code in codes)


def _changed(case: Case, answers: Sequence[CodedLine]) -> Sequence[CodedLine]:
    """The answers with their new codes, which have the evidence and the confidence of the old."""
    if not case.changes:
        return answers
    answers, sex, age = list(answers), case.certificate.sex, case.certificate.age
    for line in {line for line, _ in case.changes}:
        answer, places = answers[line], dict[str, int]()
        for term in case.terms:
            if term.line == line and term.code:
                places.setdefault(term.code, term.place)
        objections = [doubt for code in places if (doubt := objection(code, sex, age))]
        answers[line] = answer._replace(
            codes=tuple(places),
            evidence=tuple(answer.evidence[place] for place in places.values()),
            confidences=tuple(answer.confidences[place] for place in places.values()),
            doubts=(*objections, *(doubt for doubt in answer.doubts if not is_impossible((doubt,)))),
            changes=tuple(change for own, change in case.changes if own == line),
        )
    return answers

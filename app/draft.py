"""A certificate whose lines are coded, read in context as they stand or as they might have been."""

from collections.abc import Iterator, Sequence

from icdseq.corpora.icd import is_external_cause
from icdseq.corpora.records import Alternative, Certificate, CodedLine, Line, Manner, Pregnancy
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.context.intervals import DAY, parse_interval
from icdseq.mortality.context.reading import Reading, read, with_codes
from icdseq.mortality.practice import Practice


class Draft:
    __slots__ = ("_habits", "_practice", "answers", "certificate", "description", "model_answers", "reading")

    def __init__(
        self,
        certificate: Certificate,
        answers: Sequence[CodedLine],
        description: CodedLine | None,
        practice: Practice,
        habits: Habits,
    ) -> None:
        self.certificate, self.model_answers, self.description = certificate, answers, description
        self._practice, self._habits = practice, habits
        self.answers = answers
        """Each line's codes by itself: those that it came with, or else the model's."""
        if any(line.codes for line in certificate.lines):
            self.answers = [
                with_codes(answer._replace(confidence=1.0, doubts=()), line.codes) if line.codes else answer
                for line, answer in zip(certificate.lines, answers, strict=True)
            ]
        self.reading = self._read(certificate, self.answers, habits)

    @property
    def description_confidence(self) -> float:
        """That of the description's external cause. Its other words are prose that needs no code."""
        pairs = zip(self.description.codes, self.description.confidences, strict=True) if self.description else ()
        return min((confidence for code, confidence in pairs if is_external_cause(code)), default=1.0)

    def with_line(self, index: int, codes: tuple[str, ...]) -> Reading:
        """The reading if that line had other codes."""
        answers = list(self.answers)
        answers[index] = with_codes(answers[index], codes)
        return self._read(self.certificate, answers, self._habits)

    def of_line(self, index: int) -> tuple[Alternative, ...]:
        """The line's next best codings in context, without those that it makes equal."""
        found = {frozenset(self.reading.lines[index].codes): Alternative((), 0.0)}
        for codes, confidence in self.answers[index].alternatives:
            codes = self.with_line(index, codes).lines[index].codes
            found.setdefault(frozenset(codes), Alternative(codes, confidence))
        return tuple(found.values())[1:]

    def other_readings(self) -> Iterator[tuple[Reading, str]]:
        """Those that may be right too, because it is not known whether a rule applies, each with why."""
        own = self.reading.conditions
        for certificate, habits, why in self._unknowns():
            other = self._read(certificate, self.answers, habits)
            if (other.conditions.lines, other.conditions.pregnancy) != (own.lines, own.pregnancy):
                yield other, why

    def _unknowns(self) -> Iterator[tuple[Certificate, Habits, str]]:
        given, habits = self.certificate, self._habits
        if not habits.are_known:
            yield given, habits._replace(are_known=True), "by a rule of context that this older model does not apply"
        if given.age == 0:  # In completed years, that may be a day or eleven months.
            yield given._replace(age=DAY), habits, "if the age of 0 is under 28 days"
        if "manner" in given.unread:
            yield given._replace(manner=Manner.SUICIDE), habits, "as the manner was not understood"
        if "pregnancy" in given.unread:
            yield given._replace(pregnancy=Pregnancy.YES), habits, "as the pregnancy was not understood"
        if any(map(_has_unread_interval, given.lines)):
            lines = [line._replace(interval="years") if _has_unread_interval(line) else line for line in given.lines]
            yield given._replace(lines=lines), habits, "as an interval was not understood"

    def _read(self, certificate: Certificate, answers: Sequence[CodedLine], habits: Habits) -> Reading:
        return read(certificate, answers, self.description.codes if self.description else (), self._practice, habits)


def _has_unread_interval(line: Line) -> bool:
    """Such as a date, or a number with no unit."""
    return bool(line.interval) and any(map(str.isdigit, line.interval)) and not parse_interval(line.interval, line.lang)

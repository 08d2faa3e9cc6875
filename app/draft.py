"""A certificate whose lines are coded, read in context as they stand or as they might have been."""

from collections.abc import Sequence

from icdseq.corpora.icd import is_external_cause
from icdseq.corpora.records import Alternative, Certificate, CodedLine
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.context.intervals import DAY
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

    def alternatives(self, index: int) -> tuple[Alternative, ...]:
        """The line's next best codings in context, without those that it makes equal."""
        found = {frozenset(self.reading.lines[index].codes): Alternative((), 0.0)}
        for codes, confidence in self.answers[index].alternatives:
            codes = self.with_line(index, codes).lines[index].codes
            found.setdefault(frozenset(codes), Alternative(codes, confidence))
        return tuple(found.values())[1:]

    def other_readings(self) -> list[Reading]:
        """Those that may be right too, where it is not known whether a rule applies."""
        found = []
        if not self._habits.are_known:
            found.append(self._read(self.certificate, self.answers, self._habits._replace(are_known=True)))
        if self.certificate.age == 0:  # In completed years, that may be a day or eleven months.
            found.append(self._read(self.certificate._replace(age=DAY), self.answers, self._habits))
        return [each for each in found if each.conditions.lines != self.reading.conditions.lines]

    def _read(self, certificate: Certificate, answers: Sequence[CodedLine], habits: Habits) -> Reading:
        return read(certificate, answers, self.description.codes if self.description else (), self._practice, habits)

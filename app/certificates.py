"""Whole certificates, from text to the underlying cause: their lines, then context, then selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.records import Certificate, CodedCertificate, CodedLine, Line, lines_of, with_answers
from icdseq.draft import Draft
from icdseq.mortality.context.habits import Habits
from icdseq.mortality.practice import Practice
from icdseq.seq2seq.inference import pipeline
from icdseq.seq2seq.inference.alternatives import Alternatives
from icdseq.seq2seq.underlying import inference
from icdseq.uncertainty import judged_causes

_FORM = attrgetter("number", "interval", "codes")
_FACTS = attrgetter("sex", "age", "manner", "pregnancy", "injury", "unread")


@dataclass(frozen=True)
class Stages:
    lines: pipeline.Pipeline
    habits: Habits
    causes: inference.Pipeline

    def code(
        self, batch: Sequence[Certificate], practice: Practice, threshold: float, accuracy: float | None = None
    ) -> list[CodedCertificate]:
        """Lines below `threshold` and causes below `accuracy` go to review. With no accuracy, no cause is selected.

        A line that has codes keeps them for context and selection, although its answer is still the model's.
        """
        lines = lines_of(batch)
        described = [each for each in batch if each.injury and each.lines]
        answers = self.lines.code([*lines, *(Line(c.injury, lang=c.lines[0].lang) for c in described)], threshold)
        descriptions = dict(zip(map(id, described), answers[len(lines) :], strict=True))
        if accuracy is None and all(map(_is_lone_line, batch)):
            return list(with_answers(batch, answers))

        numbers: dict[object, int] = {}
        drafts, places = list[Draft](), []
        for each, own, _ in with_answers(batch, answers):
            # Equal lines share one answer, so equal certificates are found by the identity of their answers.
            key = (*map(id, own), *map(_FORM, each.lines), *_FACTS(each))
            places.append(numbers.setdefault(key, len(drafts)))
            if places[-1] == len(drafts):
                drafts.append(Draft(each, own, descriptions.get(id(each)), practice, self.habits))
        shown = [_shown(draft, threshold) for draft in drafts]
        if accuracy is not None:
            causes = judged_causes(drafts, self.causes, practice, accuracy)
            return [CodedCertificate(each, shown[at], causes[at]) for each, at in zip(batch, places, strict=True)]
        return [
            CodedCertificate(each, drafts[at].model_answers if _is_lone_line(each) else shown[at])
            for each, at in zip(batch, places, strict=True)
        ]

    def revise(
        self, batch: Sequence[CodedCertificate], practice: Practice, threshold: float, accuracy: float
    ) -> list[CodedCertificate]:
        """Only what context had changed, and the injury's description, go through the line model again."""
        changed = [line for each, own, _ in batch for line, it in zip(each.lines, own, strict=True) if it.changes]
        described = [Line(each.injury, lang=each.lines[0].lang) for each, _, _ in batch if each.injury and each.lines]
        answers = self.lines.code([*changed, *described], threshold) if changed or described else []
        afresh, descriptions = iter(answers), iter(answers[len(changed) :])
        drafts = [
            Draft(
                each,
                [next(afresh) if answer.changes else answer for answer in own],
                next(descriptions) if each.injury and each.lines else None,
                practice,
                self.habits,
            )
            for each, own, _ in batch
        ]
        pairs = zip(drafts, judged_causes(drafts, self.causes, practice, accuracy), strict=True)
        return [CodedCertificate(draft.certificate, _shown(draft, threshold), cause) for draft, cause in pairs]


def _is_lone_line(certificate: Certificate) -> bool:
    """A line with nothing around it, which is coded as it stands."""
    has_facts = certificate.age is not None or certificate.manner or certificate.pregnancy or certificate.injury
    return not (certificate.key or has_facts or any(line.interval for line in certificate.lines))


def _shown(draft: Draft, threshold: float) -> Sequence[CodedLine]:
    """The lines as the user gets them. A changed one has its alternatives in context too."""
    if draft.reading.lines is draft.model_answers:
        return draft.model_answers
    lines = list(draft.reading.lines)
    for index, (line, answer) in enumerate(zip(draft.certificate.lines, lines, strict=True)):
        if line.codes:
            lines[index] = draft.model_answers[index]
        elif answer.changes:
            answer = answer._replace(alternatives=Alternatives(draft, index))
            if draft.description and any(change.rule == "described" for change in answer.changes):
                confidence = answer.confidence * draft.description_confidence
                doubts = answer.doubts or (Doubt(ReviewReason.LOW_CONFIDENCE),) * (confidence < threshold)
                answer = answer._replace(confidence=confidence, doubts=doubts)
            lines[index] = answer
    return lines

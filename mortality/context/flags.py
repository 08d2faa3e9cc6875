"""Deaths that a person should look at, however sure the cause."""

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.records import Certificate, Manner, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.context.diseases import may_be_pregnant
from icdseq.mortality.context.external import intent_of
from icdseq.mortality.context.terms import is_in
from icdseq.mortality.context.words import says

_SELDOM_ACCIDENTS = "W26 W32-W34 W76"  # stabbing, shooting and hanging


def flags(certificate: Certificate, conditions: Conditions, cause: str) -> list[Doubt]:
    found, manner, intent = [], certificate.manner, intent_of(cause) if cause >= "V" else None
    if may_be_pregnant(certificate) and (
        conditions.pregnancy in (Pregnancy.YES, Pregnancy.PAST_YEAR)
        or any(code[0] == "O" for line in conditions.lines for code in line)
    ):
        found.append(Doubt(ReviewReason.MATERNAL))
    if manner != Manner.ACCIDENT and intent and is_in(cause, _SELDOM_ACCIDENTS):
        texts = (certificate.injury, *(line.text for line in certificate.lines))
        if not any(says(Manner.ACCIDENT, text) for text in texts):
            found.append(Doubt(ReviewReason.UNSTATED_INTENT))
    # Selection lets an accident pass as a natural death, but in text that is often an injury read into a disease.
    if manner == Manner.NATURAL and intent:
        found.append(Doubt(ReviewReason.AGAINST_MANNER, cause))
    if "rows" in certificate.unread:
        found.append(Doubt(ReviewReason.ROWS_DISAGREE))
    return found

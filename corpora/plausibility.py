"""Codes that are impossible for a sex or an age."""

from functools import cache
from typing import NamedTuple

from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.icd import Codes
from icdseq.corpora.records import FEMALE, MALE

# The ranges limited to one sex follow the lists in volume 2 of WHO's ICD-10.
_SEX_RANGES = {
    MALE: """B260 C60-C63 D074-D076 D176 D29 D40 E29 E895 F524 I861 L291 N40-N51 P835 Q53-Q55 Q98 R86 S312-S313
        Z125""",
    FEMALE: """A34 B373 C51-C58 C796 D06 D070-D073 D25-D28 D39 E28 E894 F525 F53 I863 L292 L705 M800-M801 M810-M811
        M830 N70-N98 N992-N993 O00-O99 P546 Q50-Q52 Q96-Q97 R87 S314 S374-S376 T192-T193 T833 Y76 Z014 Z124 Z301 Z303
        Z311-Z312 Z32-Z37 Z39 Z640-Z641 Z875 Z975""",
}
# Our own limits in years, wide enough to spare the rare true case.
_AGE_RANGES = {
    (0, 2): "R95",
    (0, 10): "P00-P08 P20-P26 P28-P29 P36-P39 P50-P61 P70-P83 P92-P96",
    (5, 200): "X60-X84",
    (8, 65): "O00-O96 O98-O99",
    (15, 200): "F00-F01 G30 N40",
    (45, 200): "R54",
}
_codes = cache(Codes)


class Limits(NamedTuple):
    sex: int | None
    ages: tuple[int, int] | None


@cache
def limits(code: str) -> Limits:
    return Limits(
        next((sex for sex, ranges in _SEX_RANGES.items() if code in _codes(ranges)), None),
        next((ages for ages, ranges in _AGE_RANGES.items() if code in _codes(ranges)), None),
    )


def objection(code: str, sex: int | None, age: float | None) -> Doubt | None:
    """Why that person cannot have the code, if they cannot."""
    only_sex, ages = limits(code)
    if only_sex and sex and sex != only_sex:
        return Doubt(ReviewReason.IMPOSSIBLE_SEX, code)
    if ages and age is not None and not ages[0] <= age <= ages[1]:
        return Doubt(ReviewReason.IMPOSSIBLE_AGE, code)
    return None

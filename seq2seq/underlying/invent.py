"""Invented certificates for what real ones lack. Each is a real one with a change."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, permutations

from icdseq.corpora import icd
from icdseq.corpora.plausibility import limits
from icdseq.corpora.records import FEMALE, Pregnancy
from icdseq.mortality.conditions import Conditions
from icdseq.mortality.linkages import linked
from icdseq.mortality.practice import Practice, in_2019, in_edition
from icdseq.mortality.sequences import can_cause, is_obvious_cause

_RARE = 5  # mentions on the real certificates
_COVID_SHARE, _PREGNANCY_SHARE, _PAIR_SHARE = 0.08, 0.05, 0.15
_PAIR_TRIES = 25  # for each certificate
_PART_II = 5


def invent(real: Sequence[Conditions], count: int, practice: Practice, rng: random.Random) -> Iterator[Conditions]:
    """Certificates with COVID-19, a pregnancy, an unseen linkage or obvious cause, or each rare code in turn."""
    mentions = Counter(in_2019(code) for each in real for line in each.lines for code in line)
    known = sorted({in_edition(code, practice) for code in icd.terminal_codes()})
    rare = [code for code in known if mentions[in_2019(code)] < _RARE] or known
    rng.shuffle(rare)
    # Half are drawn by category, or the thousands of transport accidents and sites would crowd out the diseases.
    siblings = Counter(code[:2] for code in rare)
    evenly = rng.choices(rare, [1 / siblings[code[:2]] for code in rare], k=count)
    in_turn, pairs = cycle(rare), _new_pairs(real, list(mentions), count * _PAIR_TRIES, practice, rng)
    for number, certificate in enumerate(rng.choices(real, k=count)):
        chance = rng.random()
        if chance < _COVID_SHARE:
            yield _with_code(certificate, in_edition(rng.choice(("U071", "U071", "U072")), practice), rng)
        elif chance < _COVID_SHARE + _PREGNANCY_SHARE:
            pregnancy = rng.choice((Pregnancy.YES, Pregnancy.YES, Pregnancy.PAST_YEAR))
            yield certificate._replace(sex=FEMALE, age=rng.uniform(15, 50), pregnancy=pregnancy)
        elif chance < _COVID_SHARE + _PREGNANCY_SHARE + _PAIR_SHARE and pairs:
            code, other = rng.choice(pairs)
            lines = rng.choice((((other,), (code,), (), (), (), ()), ((code,), (), (), (), (), (other,))))
            yield certificate._replace(lines=lines, manner=None)
        else:
            changed = _with_code(certificate, rng.choice(evenly), rng) if rng.random() < 0.3 else certificate
            yield _with_code(changed, next(in_turn) if number % 2 else evenly[number], rng)


def _new_pairs(
    real: Sequence[Conditions], codes: Sequence[str], tries: int, practice: Practice, rng: random.Random
) -> list[tuple[str, str]]:
    """Pairs that link or of which one obviously causes the other, and whose categories no real certificate joins."""
    met = {pair for each in real for pair in permutations({code[:3] for line in each.lines for code in line}, 2)}
    codes = [in_edition(code, practice) for code in codes]
    found: dict[tuple[str, str], tuple[str, str]] = {}  # One pair for each kind, or tumours would crowd out the rest.
    for code, other in zip(rng.choices(codes, k=tries), rng.choices(codes, k=tries), strict=True):
        if (code[:3], other[:3]) not in met and (
            linked(code, other, True, practice) or is_obvious_cause(other, code, practice)
        ):
            found[code[:3], other[:2]] = code, other
    return list(found.values())


def _with_code(certificate: Conditions, code: str, rng: random.Random) -> Conditions:
    """Mostly where a doctor would write it: under what it can cause, in place of the lowest line, or in Part II."""
    part_i, part_ii = [line for line in certificate.lines[:_PART_II] if line], certificate.lines[_PART_II]
    chance, anywhere = rng.random(), rng.randrange(len(part_i) + 1)
    if chance < 0.35:
        part_i = [*[line for line in part_i if can_cause(code, line[0])][:4], (code,)]
    elif chance < 0.55:
        part_i = [*part_i[:-1], (code,)]
    elif chance < 0.75:
        part_i = [*part_i[:anywhere], (code,), *part_i[anywhere:4]][:_PART_II]
    elif chance < 0.85 and anywhere < len(part_i):
        part_i[anywhere] = (code, *part_i[anywhere]) if rng.random() < 0.5 else (*part_i[anywhere], code)
    else:
        part_ii = (code, *part_ii) if rng.random() < 0.5 else (*part_ii, code)
    sex, ages = limits(code)
    age = rng.uniform(ages[0], min(ages[1], 90)) * (0.01 if ages[0] == 0 else 1) if ages else certificate.age
    lines = (*part_i, *[()] * (_PART_II - len(part_i)), part_ii)
    return certificate._replace(lines=lines, sex=sex or certificate.sex, age=age)

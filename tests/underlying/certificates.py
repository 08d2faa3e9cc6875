"""Invented certificates, written as "I219 / I251 // E119": a slash between lines, and two before Part II."""

import random

from icdseq import Certificate, Line


def certificate(written, **facts):
    part_i, _, part_ii = written.partition("//")
    lines = [*enumerate(part_i.split("/"), 1), (6, part_ii)]
    return Certificate(
        [Line("", tuple(codes.split()), number=number) for number, codes in lines if codes.strip()], **facts
    )


def random_certificates(count, codes, seed=0):
    rng = random.Random(seed)

    def line():
        return " ".join(rng.sample(codes, rng.choice((1, 1, 1, 2, 3))))

    return [
        certificate(
            "/".join(line() for _ in range(rng.randint(1, 4))) + "//" + line() * (rng.random() < 0.4),
            sex=rng.choice((1, 2, None)),
            age=rng.choice((0.01, 30, 70, 90, None)),
        )
        for _ in range(count)
    ]

"""python -m icdseq.seq2seq.underlying.bundled DATA OUT: train the bundled selector."""

import sys
from pathlib import Path

from icdseq.corpora.formats import read_causes
from icdseq.corpora.records import Certificate
from icdseq.mortality.practice import Practice, in_2019
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.underlying import model, training
from icdseq.seq2seq.underlying.dataset import Source, source_of

_CURRENT_FROM = 2014  # Brazil's earlier causes follow earlier editions of the rules.
_US_WEIGHT, _DATED_WEIGHT = 1.5, 0.4
EPOCHS = 20


def sources(data: Path) -> list[Source]:
    us, brazil = (read_causes(data / f"underlying/{name}.train.tsv.gz").certificates for name in ("us", "brazil"))
    us, brazil = ([each._replace(underlying=in_2019_terms(each)) for each in some] for some in (us, brazil))
    current = source_of([each for each in brazil if year(each) >= _CURRENT_FROM], Practice.WHO)
    dated = source_of([each for each in brazil if year(each) < _CURRENT_FROM], Practice.WHO)
    return [
        source_of(us, Practice.US)._replace(weight=_US_WEIGHT),
        current,
        dated._replace(is_dated=True, weight=_DATED_WEIGHT),
    ]


def year(certificate: Certificate) -> int:
    return int(certificate.key.partition("-")[0])


def in_2019_terms(certificate: Certificate) -> str:
    """The cause as WHO would write it: U071 for Brazil's B342 with that marker, and C809 for a created C80."""
    cause, codes = certificate.underlying, [code for line in certificate.lines for code in line.codes or ()]
    if cause == "B342":
        return next((code for code in codes if code in ("U071", "U072")), cause)
    return cause if cause in codes else in_2019(cause)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    folder.write(out, model.pack(training.train(sources(data), epochs=EPOCHS)), overwrite=True)

"""The peers that need no neural network. Each learns from lines and a dictionary, and returns a way to code texts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from iamsystem import Entity, Matcher
from sklearn.feature_extraction.text import TfidfVectorizer

from icdseq.corpora.records import Line
from icdseq.preprocessing.normalise import wording

Codes = tuple[str, ...]
Peer = Callable[[Sequence[str]], list[Codes]]


def commonest_codings(lines: Sequence[Line], dictionary: Sequence[Line]) -> dict[str, Codes]:
    """For each wording of a line, a marked span or an entry. Lines outvote the dictionary."""
    votes: dict[str, Counter[Codes]] = defaultdict(Counter)
    for entry in dictionary:
        votes[wording(entry.text)][entry.codes] += 0.5
    for line in lines:
        votes[wording(line.text)][line.codes] += 1
        for code, start, end in line.spans:
            votes[wording(line.text[start:end])][code,] += 1
    return {text: codings.most_common(1)[0][0] for text, codings in votes.items() if text}


def exact_lookup(lines: Sequence[Line], dictionary: Sequence[Line]) -> Peer:
    known = commonest_codings(lines, dictionary)
    return lambda texts: [known.get(wording(text), ()) for text in texts]


def nearest_neighbour(lines: Sequence[Line], dictionary: Sequence[Line]) -> Peer:
    known = commonest_codings(lines, dictionary)
    codings = list(known.values())
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, dtype=np.float32)
    index = vectoriser.fit_transform(known).T.tocsr()

    def code(texts: Sequence[str]) -> list[Codes]:
        queries = vectoriser.transform(map(wording, texts))
        blocks = ((queries[start : start + 500] @ index).toarray().argmax(1) for start in range(0, len(texts), 500))
        return [codings[nearest] for block in blocks for nearest in block]

    return code


def iamsystem(lines: Sequence[Line], dictionary: Sequence[Line]) -> Peer:
    """Its matcher, less the terms whose matches in the training lines are mostly wrong."""
    terms = {text: codes for text, codes in commonest_codings(lines, dictionary).items() if len(codes) == 1}

    def matcher() -> Callable[[str], list[Entity]]:
        built = Matcher.build([Entity(text, codes[0]) for text, codes in terms.items()])
        return lambda text: [entity for found in built.annot_text(wording(text)) for entity in found.keywords]

    match, balance = matcher(), Counter()
    for (text, codes), count in Counter((line.text, line.codes) for line in lines).items():
        for entity in match(text):
            balance[entity.label] += count if entity.kb_id in codes else -count
    terms = {text: codes for text, codes in terms.items() if balance[text] >= 0}
    match = matcher()
    return lambda texts: [tuple(dict.fromkeys(entity.kb_id for entity in match(text))) for text in texts]

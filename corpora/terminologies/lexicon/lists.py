"""Random wordings of several terms: lists that share a head word, tumours with their spread, and old events."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from icdseq.corpora.records import Line
from icdseq.corpora.terminologies import lexicon
from icdseq.corpora.terminologies.lexicon.substances import substance_slots, use_code

_OLD_EVENT_SHARE = 0.05
_LENGTHS = (1, 2, 2, 2, 3, 3, 4)
_SUBSTANCE_LENGTHS = (1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 8)
_SIGN = re.compile(r"([<\[][\w /]+:|[{}|>\]~])")


class _Choice(NamedTuple):
    options: list[list[_Node]]


class _Slot(NamedTuple):
    name: str


class _Term(NamedTuple):
    families: list[str]
    body: list[_Node]


class _List(NamedTuple):
    before: list[_Node]
    item: _Term
    after: list[_Node]
    conjunction: str
    """The slot that holds the words for "and"."""


type _Node = str | _Choice | _Slot | _Term | _List


class _Piece(NamedTuple):
    text: str
    codes: tuple[str, ...] = ()
    site: str = ""


def list_wordings(lang: str, count: int, rng: random.Random) -> Iterator[Line]:
    """Lines with a span for each code."""
    old = int(count * _OLD_EVENT_SHARE)
    patterns = [(folder, row) for folder in lexicon.FOLDERS[lang] for row in lexicon.read_table(f"{folder}/lists")]
    writers = {folder: _Writer(folder, lang, rng) for folder in lexicon.FOLDERS[lang]}
    for folder, row in rng.choices(patterns, [int(row["weight"]) for _, row in patterns], k=count - old):
        text, spans = "", list[tuple[str, int, int]]()
        for piece in writers[folder].write(_parse(row["pattern"])):
            spans += [(code, len(text), len(text) + len(piece.text)) for code in piece.codes]
            text += piece.text
        text += ")" * (text.count("(") - text.count(")"))
        yield Line(text, tuple(dict.fromkeys(code for code, _, _ in spans)), lang=lang, spans=tuple(spans))
    yield from _old_events(lang, old, rng)


def _old_events(lang: str, count: int, rng: random.Random) -> Iterator[Line]:
    events = defaultdict(list)
    for line in lexicon.terms(lang):
        if line.codes and len(line.codes) == 1 and (old := lexicon.OLD_EVENTS.get(line.codes[0][:3])):
            events[old].append(line.text)
    history = lexicon.phrases(lang).history
    for code in rng.choices(list(events), [3 if code in {"I252", "I694"} else 1 for code in events], k=count):
        event = min(rng.choices(events[code], k=rng.choice((1, 3, 8, 20))), key=len)
        yield Line(rng.choice(history).format(event), (code,), lang=lang)


@cache
def _parse(pattern: str) -> list[_Node]:
    return _sequence(iter(filter(None, _SIGN.split(pattern))))[0]


def _sequence(parts: Iterator[str]) -> tuple[list[_Node], str]:
    """The nodes up to the next sign that ends or divides a group, and that sign."""
    nodes: list[_Node] = []
    for part in parts:
        if part in {"}", ">", "]", "|", "~"}:
            return nodes, part
        nodes.append(_group(part, parts) if part[0] in "{<[" else part)
    return nodes, ""


def _group(opening: str, parts: Iterator[str]) -> _Node:
    sections, sign = [], "|"
    while sign in {"|", "~"}:
        section, sign = _sequence(parts)
        sections.append(section)
    if opening == "{":
        return _Choice(sections) if len(sections) > 1 else _Slot(str(sections[0][0]))
    families, _, conjunction = opening[1:-1].partition("/")
    if opening[0] == "<":
        return _Term(families.split(), sections[0])
    before, item, after = sections if len(sections) > 1 else ([], sections[0], [])
    return _List(before, _Term(families.split(), item), after, conjunction or "conjunction")


class _Writer:
    def __init__(self, folder: str, lang: str, rng: random.Random) -> None:
        self.slots, self.rng = lexicon.slots(folder) | substance_slots(lang), rng

    def write(self, nodes: Sequence[_Node]) -> Iterator[_Piece]:
        for node in nodes:
            match node:
                case _Choice(options):
                    yield from self.write(self.rng.choice(options))
                case _Slot(name):
                    row = self.rng.choice(self.slots[name])
                    yield _Piece(row["text"], site=row["site"])
                case _Term():
                    yield self._term(node)
                case _List():
                    yield from self._list(node)
                case str():
                    yield _Piece(node)

    def _text(self, nodes: Sequence[_Node]) -> str:
        return "".join(piece.text for piece in self.write(nodes))

    def _term(self, term: _Term) -> _Piece:
        """At a site that has the codes. A tumour's is the commoner of two."""
        found: list[_Piece] = []
        while len(found) < (2 if "malignant" in term.families else 1):
            pieces = list(self.write(term.body))
            codes = _codes(term.families, next((piece.site for piece in pieces if piece.site), ""))
            if all(codes):
                found.append(_Piece("".join(piece.text for piece in pieces), codes))
        return max(found, key=lambda piece: lexicon.magnitudes().get(piece.codes[0], 0))

    def _list(self, node: _List) -> Iterator[_Piece]:
        """The words before the list are part of its first term, and those after it of its last."""
        rng, are_substances = self.rng, node.item.body == [_Slot("substance")] and node.item.families == ["own"]
        count = rng.choice(_SUBSTANCE_LENGTHS if are_substances else _LENGTHS)
        drawn = (self._term(node.item) for _ in range(count))
        items = list({(item.text if are_substances else item.codes): item for item in drawn}.values())
        before, after = self._text(node.before), self._text(node.after)
        comma = rng.choices((", ", " ", " + ", "/", "-"), (24, 2, 1, 1, 1))[0]
        is_compound = after[:1].isalpha() and comma != "-"  # as in "máj- és tüdőáttét"
        for number, item in enumerate(items, 1):
            if number == len(items) > 1 and comma in {", ", " "} and rng.random() < 0.8:
                word = min(rng.choices(self.slots[node.conjunction], k=2), key=_unusualness)["text"]
                yield _Piece(f"{',' * (number > 2 and rng.random() < 0.3)} {word} ")
            elif number > 1:
                yield _Piece(comma)
            ending = after if number == len(items) else "-" * is_compound
            yield item._replace(text=before * (number == 1) + item.text + ending)


def _unusualness(conjunction: dict[str, str]) -> tuple[bool, int]:
    return not conjunction["text"][0].isalpha(), len(conjunction["text"])


def _codes(families: Sequence[str], site: str) -> tuple[str, ...]:
    """The slots of the family `own`, and substances, have a code in place of a site."""
    if families == ["own"]:
        return (site,)
    if families[0] in {"use", "abuse", "dependence"}:
        return (use_code(site, families[0]),)
    return lexicon.site_codes(families, site)

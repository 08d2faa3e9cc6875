"""Put each line of a run beside its line of the reference."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import zip_longest
from sys import intern

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import CodedLine, Line
from icdseq.corpora.text import plain

Codes = tuple[str, ...]
_Key = tuple[str, str]
"""A certificate's language, where it counts, and its key."""

UNSTATED = "und"
"""The standard tag of an undetermined language."""

_ABSENT = Line("", ())


@dataclass
class Pairing:
    """Matched lines, as parallel columns. A certificate's lines stand together and in order."""

    matched_by: str
    """Either "key" or "position"."""
    reference: list[Codes] = field(default_factory=list)
    run: list[Codes] = field(default_factory=list)
    lang: list[str] = field(default_factory=list)
    """UNSTATED where neither side states it."""
    certificate: list[int] = field(default_factory=list)
    """An index into `names`."""
    names: list[Hashable] = field(default_factory=list)
    """Where each certificate starts in the reference, or its key if it is not there, so that two runs line up."""
    uncoded: int = 0
    """Reference lines that are left out because they are not coded."""
    missing: int = 0
    """Certificates that have codes in the reference and are not in the run."""
    unknown: int = 0
    """Certificates of the run that are not in the reference."""
    doubtful: int = 0
    """Certificates that have another text, or another number of unnumbered lines, in the run."""

    def warnings(self) -> list[str]:
        """What a reader of the scores must know about the two files."""
        counted = {
            "Reference lines left out as not coded": self.uncoded,
            "Certificates missing from the run, whose codes count as misses": self.missing,
            "Certificates unknown to the reference, whose codes count as false": self.unknown,
            "Certificates whose lines differ in the run, in text or in number": self.doubtful,
        }
        said = [f"{what}: {count:,}." for what, count in counted.items() if count]
        return said if any(self.reference) else [*said, "The reference has no codes to score against."]

    def _add(self, name: Hashable, line: Line, codes: Codes | None, lang: str | None) -> None:
        if line.codes is None:
            self.uncoded += 1
            return
        if not self.names or self.names[-1] != name:
            self.names.append(name)
        self.reference.append(line.codes)
        self.run.append(codes or ())
        self.lang.append(intern(lang.lower()) if lang else UNSTATED)
        self.certificate.append(len(self.names) - 1)


def pair(reference: Sequence[Line], run: Sequence[Line]) -> Pairing:
    """Match lines by certificate and line number where both sides have keys, and otherwise by position."""
    keyed = [any(line.certificate for line in side) for side in (reference, run)]
    if all(keyed) or (any(keyed) and not (reference and run)):
        return _by_key(reference, run)
    _check_positions(reference, run, "lines")
    return _by_position(reference, [line.codes for line in run], [line.lang for line in run])


def pair_coded(reference: Sequence[Line], coded: Sequence[CodedLine]) -> Pairing:
    """Match each reference line with the answer that was made from it."""
    check_lengths(reference, coded)
    return _by_position(reference, [line.codes for line in coded], [None] * len(coded))


def check_lengths(reference: Sized, run: Sized, what: str = "lines") -> None:
    if len(reference) != len(run):
        raise IcdseqError(
            f"cannot match {what} by position: the reference has {len(reference):,}, the run {len(run):,}"
        )


def _by_position(reference: Sequence[Line], run: Sequence[Codes | None], langs: Sequence[str | None]) -> Pairing:
    pairing = Pairing("position")
    starts: dict[_Key, int] = {}
    names = [
        starts.setdefault(_key(line, True), index) if line.certificate else index
        for index, line in enumerate(reference)
    ]
    for index in sorted(range(len(reference)), key=lambda index: (names[index], reference[index].number or 0)):
        pairing._add(names[index], reference[index], run[index], reference[index].lang or langs[index])
    return pairing


def _by_key(reference: Sequence[Line], run: Sequence[Line]) -> Pairing:
    pairing = Pairing("key")
    by_language = all(any(line.lang for line in side) or not side for side in (reference, run))
    answers = _group(run, by_language)
    for key, rows in _group(reference, by_language).items():
        ours, theirs = [reference[row] for row in rows], [run[row] for row in answers.pop(key, ())]
        if not theirs:
            # A submission has no row for a line with no code, so only a certificate with codes can be missing.
            pairing.missing += any(line.codes for line in ours)
        matches = _match(ours, theirs, pairing)
        lang = ours[0].lang or (theirs[0].lang if theirs else None)
        for line, answer in matches:
            if line is not _ABSENT or answer.codes:
                pairing._add(rows[0], line, answer.codes, line.lang or lang)
    for key, rows in answers.items():
        pairing.unknown += 1
        for _, answer in _match([], [run[row] for row in rows], pairing):
            if answer.codes:
                pairing._add(key, _ABSENT, answer.codes, answer.lang)

    rows = [row for row, line in enumerate(reference) if not line.certificate]
    keyless = [line for line in run if not line.certificate]
    _check_positions([reference[row] for row in rows], keyless, "the lines with no certificate key")
    for row, answer in zip(rows, keyless, strict=True):
        pairing._add(row, reference[row], answer.codes, reference[row].lang or answer.lang)
    return pairing


def _key(line: Line, by_language: bool) -> _Key:
    return line.lang.lower() if by_language and line.lang else "", line.certificate


def _group(lines: Sequence[Line], by_language: bool) -> dict[_Key, list[int]]:
    """The positions of each certificate's lines, which need not be neighbours."""
    groups: dict[_Key, list[int]] = defaultdict(list)
    for row, line in enumerate(lines):
        if line.certificate:
            groups[_key(line, by_language)].append(row)
    return groups


def _match(ours: list[Line], theirs: list[Line], pairing: Pairing) -> list[tuple[Line, Line]]:
    """Match the lines of one certificate, and count it if they may not be the same lines."""
    if all(line.number is not None for line in ours + theirs):
        matches = list(_by_number(ours, theirs))
        pairing.doubtful += any(_differ(line.text, answer.text) for line, answer in matches)
        return matches
    _check_texts(ours, theirs)
    pairing.doubtful += bool(ours and theirs) and len(ours) != len(theirs)
    return list(zip_longest(ours, theirs, fillvalue=_ABSENT))


def _by_number(ours: list[Line], theirs: list[Line]) -> Iterator[tuple[Line, Line]]:
    lines, answers = ({line.number or 0: line for line in side} for side in (ours, theirs))
    repeats = len(lines) < len(ours) or len(answers) < len(theirs)
    for number in sorted(lines | answers):
        if repeats:
            yield from _sharing_a_number(*([line for line in side if line.number == number] for side in (ours, theirs)))
        else:
            yield lines.get(number, _ABSENT), answers.get(number, _ABSENT)


def _sharing_a_number(ours: list[Line], theirs: list[Line]) -> list[tuple[Line, Line]]:
    """Lines with one number, as in Part II, are one line unless their texts tell them apart on both sides."""
    for side in ours, theirs:
        if len({line.lang.lower() for line in side if line.lang}) > 1:
            raise IcdseqError(
                f"row {side[-1].row}: a certificate key is used in several languages, but only one of the reference "
                "and the run states languages; state them in both, or score one language at a time"
            )
    answers = {answer.text: answer for answer in theirs}
    if len(ours) == len(theirs) == len(answers) and answers.keys() == {line.text for line in ours}:
        return [(line, answers[line.text]) for line in ours]
    return [(_joined(ours), _joined([answer._replace(codes=answer.codes or ()) for answer in theirs]))]


def _joined(lines: list[Line]) -> Line:
    if len(lines) < 2:
        return lines[0] if lines else _ABSENT
    codes = tuple(code for line in lines for code in line.codes or ())
    return lines[0]._replace(text="", codes=None if any(line.codes is None for line in lines) else codes)


def _check_positions(reference: Sequence[Line], run: Sequence[Line], what: str) -> None:
    check_lengths(reference, run, what)
    _check_texts(reference, run)


def _check_texts(reference: Sequence[Line], run: Sequence[Line]) -> None:
    for position, (line, answer) in enumerate(zip(reference, run, strict=False), 1):
        if _differ(line.text, answer.text):
            raise IcdseqError(
                f"row {line.row or position} of the reference and row {answer.row or position} of the run have "
                "different texts; keep the lines in the same order, or give both files certificate and line columns"
            )


def _differ(text: str, other: str) -> bool:
    """Whether two texts are both there and differ in more than a trip through another program would change."""
    return text != other and bool(text.strip() and other.strip()) and plain(text) != plain(other)

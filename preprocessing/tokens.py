"""Many texts as flat arrays of words, cut into windows that the network can read at once."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icdseq.corpora.arrays import Array, numbered
from icdseq.corpora.records import Line, language
from icdseq.preprocessing.hashing import MIXER, hashes, scramble
from icdseq.preprocessing.normalise import TEXT_VERSION, fold, split, stems, without_case_endings

LINE_BREAK = " ¶ "
"""What stands between the lines of a certificate that is read whole."""
WHOLE_TEXT = 40
"""A text of up to this many words is one window; a longer one has a window for each sentence."""
LONGEST_WINDOW = 64

# What can stand between two words, strongest break first.
_PUNCTUATION = ("¶", ".!?。।", ";", ":", ",、،", "([", ")]", "/\\|", "+&", "><=→")
NEXT_LINE, FULL_STOP, SEMICOLON, COLON, COMMA = range(5)
DASH, SYMBOL, HYPHEN, SPACE, EDGE = range(len(_PUNCTUATION), len(_PUNCTUATION) + 5)
GAP_KINDS = EDGE + 1
_INVERSE_MIXER = pow(int(MIXER), -1, 1 << 64)
_SHORTEST_STEMMED = 6  # letters as they sound; shorter words have too many neighbours, as éhezés has esés


@dataclass
class Tokens:
    """Every array but `bounds` has one entry for each word of each text, in order."""

    words: list[str]
    """The distinct words."""
    word: Array
    """Index into `words`."""
    text: Array
    """Index of the text that the word is in."""
    start: Array
    end: Array
    gap: Array
    """The kind of gap after the word; EDGE at the end of a window."""
    version: int
    language: Array | None = None
    """For each text, not each word: its language's `language_keys`."""

    @cached_property
    def bounds(self) -> Array:
        """Window i is the words from bounds[i] up to bounds[i + 1]."""
        return np.concatenate([[0], np.flatnonzero(self.gap == EDGE) + 1])

    @cached_property
    def window(self) -> Array:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def clause(self) -> Array:
        """A number for each stretch up to a comma or a stronger break. A colon ends none, as in "pneumonia: no"."""
        ends = (self.gap <= SEMICOLON) | (self.gap == COMMA) | (self.gap == EDGE)
        clause: Array = np.cumsum(ends) - ends
        return clause

    @cached_property
    def room(self) -> Array:
        """How many words are left in the window, this one included."""
        room: Array = self.bounds[self.window + 1] - np.arange(len(self.word))
        return room

    @cached_property
    def stem_sums(self) -> Array:
        """Running sums of the stems' hashes: words a up to b, in any order, give `stem_sums[b] - stem_sums[a]`."""
        sums = np.zeros(len(self.word) + 1, np.uint64)
        np.cumsum(scramble(hashes(stems(self.words)))[self.word], out=sums[1:])
        return sums

    def keys(self, first: Array, stop: Array, version: int) -> Array:
        """The memory's keys for the words from each `first` up to its `stop`."""
        sums, scale = (self.stem_sums, None) if version < 2 else self._ordered_sums
        keys: Array = sums[stop] - sums[first]
        return keys if scale is None else keys * scale[first]

    def stem_hashes(self, version: int) -> Array:
        return np.diff(self.stem_sums) if version < 2 else self._stem_hashes

    @cached_property
    def _stem_hashes(self) -> Array:
        each: Array = scramble(hashes(stems(without_case_endings(self.words), _SHORTEST_STEMMED)))[self.word]
        return each

    @cached_property
    def _ordered_sums(self) -> tuple[Array, Array]:
        """A polynomial hash: running sums of stems times rising powers, and the inverse powers, modulo 2 ** 64."""
        count = len(self.word)
        powers, inverses = (np.cumprod(np.full(count, base, np.uint64)) for base in (MIXER, _INVERSE_MIXER))
        sums = np.zeros(count + 1, np.uint64)
        np.cumsum(self._stem_hashes * powers, out=sums[1:])
        return sums, inverses

    def respelt(self, corrections: Mapping[str, str]) -> Tokens:
        """With some words read as others."""
        words, index = numbered([corrections.get(word, word) for word in self.words])
        return replace(self, words=words, word=index[self.word])

    def are_apart(self, first: Array, last: Array) -> Array:
        """Whether each span has punctuation or an end of its line on both sides."""
        has_break = (self.gap < SYMBOL) | (self.gap == EDGE)
        apart: Array = has_break[first - 1] & has_break[last]
        return apart

    def covering(self, text: Array, start: Array, end: Array) -> tuple[Array, Array]:
        """The first and last word of character spans, kept to one window. A span with no word has last < first."""
        base = self.text << 32
        first = np.searchsorted(base + self.end, (text << 32) + start, side="right")
        last = np.searchsorted(base + self.start, (text << 32) + end) - 1
        return first, np.minimum(last, first + np.append(self.room, 0)[first] - 1)


def language_keys(tags: Sequence[str | None]) -> Array:
    """A hash of each tag's language, which is 0 for none."""
    distinct, index = numbered(tags)
    plain = hashes([language(tag) or "" for tag in distinct])
    keys: Array = (scramble(plain) * (plain > 0))[index]
    return keys


def tokenise_lines(lines: Sequence[Line], version: int = TEXT_VERSION) -> Tokens:
    tokens = tokenise([line.text for line in lines], version)
    tokens.language = language_keys([line.lang for line in lines])
    return tokens


def tokenise(texts: Sequence[str], version: int = TEXT_VERSION) -> Tokens:
    parts = split("\n".join(texts), version)
    offsets = np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)))
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    origins = np.cumsum(sizes) - sizes
    start, end = offsets[0:-1:2], offsets[1::2]
    text = np.searchsorted(origins, start, side="right") - 1

    written, word = numbered(parts[1::2])
    words, folded = numbered(list(map(fold, written)))
    gaps, gap = numbered(parts[2::2])
    kind = np.array(list(map(_gap_kind, gaps)), np.int64)[gap]
    counts = np.bincount(text, minlength=len(texts))
    ends = np.cumsum(counts)
    kind[ends[counts > 0] - 1] = EDGE
    if version >= 2:
        kind[np.array(["\n" in each or "\r" in each for each in gaps], bool)[gap]] = EDGE
    for long in np.flatnonzero(counts > WHOLE_TEXT):
        _cut_into_windows(kind[ends[long] - counts[long] : ends[long]])
    return Tokens(words, folded[word], text, start - origins[text], end - origins[text], kind, version)


def covered(first: Array, last: Array, count: int) -> Array:
    """Which of `count` words lie in any of the spans."""
    depth = np.cumsum(np.bincount(first, minlength=count + 1) - np.bincount(last + 1, minlength=count + 1))
    is_covered: Array = depth[:-1] > 0
    return is_covered


def _gap_kind(gap: str) -> int:
    # Apostrophes, quotes and kinds of space vary with the keyboard, so they all count as a space.
    gap = unicodedata.normalize("NFKC", gap)
    if gap.count("\n") > 1:  # An empty line ends a paragraph, but version 1 lets a single break wrap a term.
        gap += ". "
    signs = {sign for sign in gap if sign not in "'\"`ʼ" and unicodedata.category(sign)[0] in "PS"} - set("‘’“”„«»")
    if not signs:
        return SPACE
    for kind, members in enumerate(_PUNCTUATION):
        if not signs.isdisjoint(members):
            return SYMBOL if gap == "." else kind  # The dot of "2.5" ends no sentence.
    if all(unicodedata.category(sign) == "Pd" for sign in signs):
        return HYPHEN if len(gap) == 1 else DASH
    return SYMBOL


def _cut_into_windows(gap: Array) -> None:
    """Mark, in place, the ends of one long text's sentences, and cut overlong ones at their strongest break."""
    gap[gap <= FULL_STOP] = EDGE
    start = 0
    for end in np.flatnonzero(gap == EDGE) + 1:
        while end - start > LONGEST_WINDOW:
            start += LONGEST_WINDOW - int(gap[start + LONGEST_WINDOW // 2 : start + LONGEST_WINDOW][::-1].argmin())
            gap[start - 1] = EDGE
        start = int(end)

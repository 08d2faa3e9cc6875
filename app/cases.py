"""Train, run and judge a selector that reads several sources: the columns of a table with a row a death."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icdseq.corpora import formats
from icdseq.corpora.arrays import Array
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.cases import cases_of, column_names, open_cases
from icdseq.corpora.records import PERSON, Cases, Certificate, CodedCertificate, CodedLine, Line, Selection
from icdseq.datasets import Say
from icdseq.seq2seq.inference.ensemble import Ensemble
from icdseq.seq2seq.inference.pipeline import Pipeline
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.underlying.sources.columns import column_kinds, column_of
from icdseq.seq2seq.underlying.sources.features import CaseSource, Encoded, encode
from icdseq.seq2seq.underlying.sources.inference import select
from icdseq.seq2seq.underlying.sources.model import SourceModel

SEX_AND_AGE = "sex and age"
"""The source that they make where no other has them."""
_BATCH = 2_000  # cases
_FEWEST_CASES = 20


class Tiers(NamedTuple):
    official: Sequence[str]
    selections: Mapping[str, Sequence[Selection]]
    """With each source alone, then as the sources are added in their order. The last has them all."""


class Findings:
    """Codes texts with the bundled line model, which is loaded only if there are any."""

    def __init__(self, lang: str | None, threads: int) -> None:
        self._lang, self._threads = lang, threads

    def __call__(self, texts: Sequence[str]) -> list[CodedLine]:
        return self._pipeline.code([Line(text, lang=self._lang) for text in texts], 0.0)

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(Ensemble([storage.load(folder.BUNDLED)]), self._threads)


class CaseSelector:
    def __init__(self, model: SourceModel, threads: int) -> None:
        self.model, self._findings = model, Findings(model.lang, threads)
        self._wanted = {column.name for source in model.sources for column in source.columns}

    def selected(
        self, source: formats.Source, accuracy: float, watch: Callable[[Sequence[Selection]], None]
    ) -> Iterator[CodedCertificate]:
        source.notes += self._missing(source)
        for batch in source.batches(_BATCH):
            cases = cases_of(source, batch, self._wanted)
            watch(selections := select(self.model, cases, self.encoded(cases), accuracy))
            yield from (CodedCertificate(each, (), own) for each, own in zip(batch, selections, strict=True))

    def encoded(self, cases: Cases) -> Encoded:
        return encode(cases, self.model.sources, self._findings)

    def tiers(self, path: Path, options: formats.ReadOptions, accuracy: float, say: Say) -> Tiers:
        encoded = self.encoded(cases := self.read_reference(path, options, say))
        sets = source_sets(self.model.sources).items()
        selections = {name: select(self.model, cases, encoded.only(kept), accuracy) for name, kept in sets}
        return Tiers([each.underlying for each in cases.certificates], selections)

    def read_reference(self, path: Path, options: formats.ReadOptions, say: Say) -> Cases:
        with open_cases(path, options, "causes") as source:
            for note in self._missing(source):
                say(note)
            return cases_of(source, _with_causes(source, say), self._wanted)

    def _missing(self, source: formats.Source) -> list[str]:
        names = set(column_names(source, self._wanted))
        own = [(name, {column.name for column in columns}) for name, columns in self.model.sources]
        missing = [name for name, columns in own if not names & (columns - set(PERSON) or columns)]
        if {name for name, _ in own} <= {*missing, SEX_AND_AGE}:
            raise IcdseqError(f"{source.name}: has no column of the model's sources, which `icdseq info` lists")
        return [f"{source.name}: has no column of {', '.join(missing)}; the other sources decide"] * bool(missing)


def source_sets(sources: Sequence[CaseSource]) -> dict[str, Array]:
    """What is known with each source alone, and in each tier. Sex and age are known in all."""
    names = np.array([source.name for source in sources])
    is_person, places = names == SEX_AND_AGE, np.arange(len(names))
    given = [(at, str(names[at])) for at in places[~is_person]]
    alone = {f"{name} alone": is_person | (places == at) for at, name in given}
    tiers = {f"{'+ ' * bool(tier)}{name}": is_person | (places <= at) for tier, (at, name) in enumerate(given)}
    return alone | tiers


def read_examples(
    paths: Sequence[Path], patterns: Mapping[str, Sequence[str]], options: formats.ReadOptions, say: Say
) -> tuple[list[CaseSource], Cases]:
    """The cases that have a cause, and the sources with their columns' types."""
    parts, spellings = [], dict[str, set[str]]()
    for path in paths:
        with open_cases(path, options, "causes") as source:
            roles = {source.columns.get(role) for role in ("certificate", "underlying")}
            for at, name in enumerate(column_names(source, spellings)):
                if at not in roles:
                    spellings.setdefault(name, {name}).add(source.header[at])
            parts.append(cases_of(source, _with_causes(source, say), spellings))
    certificates = [each for part in parts for each in part.certificates]
    if len(certificates) < _FEWEST_CASES or len({each.underlying for each in certificates}) < 2:
        raise IcdseqError(f"{paths[0]}: training needs at least {_FEWEST_CASES} cases and two different causes")
    groups = _matched(str(paths[0]), spellings, patterns)
    cells = {
        name: [cell for part in parts for cell in part.columns.get(name) or [""] * len(part.certificates)]
        for names in groups.values()
        for name in names
    }
    sources = [CaseSource(source, [column_of(name, cells[name]) for name in names]) for source, names in groups.items()]
    for name, columns in sources:
        say(f"{name}: {column_kinds(columns)}")
    if unused := [name for name in spellings if name not in cells]:
        say(f"{len(unused):,} column(s) are in no source: {', '.join(unused[:8])}{', …' * (len(unused) > 8)}")
    return sources, Cases(str(paths[0]), certificates, cells)


def _with_causes(source: formats.Source, say: Say) -> list[Certificate]:
    found = list(source.certificates)
    known = [each for each in found if each.underlying]
    if not known:
        raise IcdseqError(f"{source.name}: no row has an underlying cause")
    if len(known) < len(found):
        say(f"{source.name}: {len(found) - len(known):,} row(s) have no underlying cause and are left out")
    return known


def _matched(
    file: str, spellings: Mapping[str, set[str]], patterns: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Each source's columns. `spellings` has the headings of each column that a source may have."""
    owners: dict[str, str] = {}
    for source, own in patterns.items():
        if not source.strip() or source == SEX_AND_AGE or not own:
            raise IcdseqError("a source needs a name of its own and at least one column")
        for pattern in own:
            found = [name for name, headings in spellings.items() if pattern in headings] or [
                name
                for name, headings in spellings.items()
                if any(fnmatchcase(h.casefold(), pattern.casefold()) for h in headings)
            ]
            if not found:
                raise IcdseqError(
                    f"{file}: the source {source} asks for {pattern!r}, but no column of findings is called so"
                )
            for name in found:
                if owners.setdefault(name, source) != source:
                    raise IcdseqError(f"{file}: the column {name!r} is in both {owners[name]} and {source}")
    owners = {name: SEX_AND_AGE for name in PERSON if name in spellings and name not in owners} | owners
    return {source: [name for name in owners if owners[name] == source] for source in dict.fromkeys(owners.values())}

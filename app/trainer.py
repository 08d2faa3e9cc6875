"""Train a model from files: the line model where there is coded text, and the selector where there are causes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from icdseq.cases import Findings, read_examples
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions
from icdseq.corpora.records import Cases, Certificate, language, lines_of
from icdseq.datasets import Dataset, Paths, Say, as_paths, read_dataset, read_official_causes, say_nothing
from icdseq.habits import office_habits, pack_habits
from icdseq.mortality.practice import Practice
from icdseq.preprocessing.levels import Level
from icdseq.selector import known_practice, usual_practice
from icdseq.seq2seq.model import folder
from icdseq.seq2seq.training.schedule import Schedule
from icdseq.seq2seq.underlying.sources.features import CaseSource, encode

_SELECTORS_SHARE = 0.25  # of the minutes, when both parts are trained


def train(
    out: str | Path,
    lang: str | Sequence[str] = (),
    data: Paths = (),
    dictionary: Paths = (),
    *,
    sources: Mapping[str, Sequence[str]] | None = None,
    dev: Paths = (),
    level: str = "line",
    practice: str | None = None,
    from_scratch: bool = False,
    minutes: float | None = None,
    epochs: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    options: ReadOptions | None = None,
    say: Say = say_nothing,
    watch: Callable[[Schedule], None] = lambda _: None,
) -> None:
    """Write a model folder. With no data or dictionary, learn the language's lexicon and official titles.

    With `sources`, which gives each a name and its columns, learn to select from those, and nothing else.
    `say` is told which files were used and what was repaired; `watch` follows the progress of each part.
    """
    tags = [tag for each in ([lang] if isinstance(lang, str) else lang) for tag in each.split(",")]
    languages = tuple(filter(None, map(language, tags)))
    has_data = bool(as_paths(data) or as_paths(dictionary))
    if not languages and not has_data:
        raise IcdseqError("give a language with --lang, or examples with --data")
    if any(budget is not None and not 0 < budget < float("inf") for budget in (minutes, epochs)) or seed < 0:
        raise IcdseqError("minutes and epochs are above 0, and the seed is not negative")
    folder.check_destination(Path(out), overwrite)
    options = options or ReadOptions()
    is_first = is_first_process()
    if sources:
        if not as_paths(data) or as_paths(dictionary) or as_paths(dev) or len(languages) > 1:
            raise IcdseqError("--source needs --data, and takes one --lang at most and no --dictionary or --dev")
        if is_first:
            own = languages[0] if languages else None
            found, cases = read_examples(as_paths(data), sources, replace(options, lang=own), say)
            folder.write(Path(out), _train_sources(found, cases, own, minutes, epochs, seed, watch), overwrite)
        return
    causes = read_official_causes(data, languages, options, say)
    certificates, practice = causes.certificates, known_practice(practice or usual_practice(causes.layout))
    has_text = not certificates or any(line.text.strip() for line in lines_of(certificates))
    dataset = read_dataset(data if has_text else (), dictionary, languages, options, say)
    learns_lines = bool(dataset.lines or dataset.dictionary) or not has_data
    if not learns_lines and not certificates:
        raise IcdseqError(
            "the data holds no coded line, and no file of certificates with codes and an `underlying` cause"
        )
    if as_paths(dev) and not learns_lines:
        raise IcdseqError("--dev tunes the line model, and the data has no text; the selector holds out its own")
    tuning = _read_tuning(dev, dataset, languages, options, say)

    others = {}
    if certificates and is_first:
        own_minutes = minutes and minutes * (_SELECTORS_SHARE if learns_lines else 1)
        others = _train_selector(certificates, practice, from_scratch, own_minutes, epochs, seed, watch)
    if learns_lines:
        from icdseq.seq2seq.training import loop  # It needs torch.

        minutes = minutes and minutes * (1 - _SELECTORS_SHARE * bool(certificates))
        settings = loop.Settings(languages, Level(level), from_scratch, minutes, epochs, seed)
        if dataset.lines and is_first:
            others |= pack_habits(office_habits(dataset.certificates, practice))
        loop.train(dataset.lines, dataset.dictionary, tuning.lines, Path(out), settings, overwrite, watch, others)
    elif is_first:
        folder.write(Path(out), others, overwrite)


def is_first_process() -> bool:
    """Of several that train together, the one that writes and speaks."""
    return os.environ.get("RANK", "0") == "0"


def _read_tuning(dev: Paths, dataset: Dataset, languages: Sequence[str], options: ReadOptions, say: Say) -> Dataset:
    tuning = read_dataset(dev, (), languages, options, lambda line: say(f"tuning: {line}"))
    if as_paths(dev) and not tuning.lines:
        raise IcdseqError("--dev holds no coded line")
    if tuning.lines and set(dataset.lines).issuperset(tuning.lines):  # the same rows, and not just the same texts
        raise IcdseqError(
            "every line of --dev is also in --data, which would make the confidence false; leave --dev out"
        )
    return tuning


def _train_selector(
    certificates: Sequence[Certificate],
    practice: Practice,
    from_scratch: bool,
    minutes: float | None,
    epochs: float | None,
    seed: int,
    watch: Callable[[Schedule], None],
) -> dict[str, bytes]:
    from icdseq.seq2seq.underlying import model, training  # It needs torch.
    from icdseq.seq2seq.underlying.dataset import source_of

    base = None if from_scratch else model.load(folder.BUNDLED)
    sources = [source_of(certificates, practice)]
    return model.pack(training.train(sources, base, minutes=minutes, epochs=epochs, seed=seed, watch=watch))


def _train_sources(
    sources: Sequence[CaseSource],
    cases: Cases,
    lang: str | None,
    minutes: float | None,
    epochs: float | None,
    seed: int,
    watch: Callable[[Schedule], None],
) -> dict[str, bytes]:
    from icdseq.seq2seq.underlying.sources import model, training  # It needs torch.

    encoded, official = encode(cases, sources, Findings(lang, 2)), [each.underlying for each in cases.certificates]
    return model.pack(training.train(sources, encoded, official, lang, minutes, epochs, seed, watch).model)

"""Train a model from files."""

from collections.abc import Callable, Sequence
from pathlib import Path

from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import ReadOptions
from icdseq.corpora.records import language
from icdseq.datasets import Paths, Say, as_paths, read_dataset, say_nothing
from icdseq.preprocessing.levels import Level
from icdseq.seq2seq.model.folder import check_destination
from icdseq.seq2seq.training.schedule import Schedule


def train(
    out: str | Path,
    lang: str | Sequence[str] = (),
    data: Paths = (),
    dictionary: Paths = (),
    *,
    dev: Paths = (),
    level: str = "line",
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

    `say` is told which files were used and what was repaired; `watch` follows the progress.
    """
    tags = [tag for each in ([lang] if isinstance(lang, str) else lang) for tag in each.split(",")]
    languages = tuple(filter(None, map(language, tags)))
    has_data = bool(as_paths(data) or as_paths(dictionary))
    if not languages and not has_data:
        raise IcdseqError("give a language with --lang, or examples with --data")
    if any(budget is not None and not 0 < budget < float("inf") for budget in (minutes, epochs)) or seed < 0:
        raise IcdseqError("minutes and epochs are above 0, and the seed is not negative")
    check_destination(Path(out), overwrite)
    options = options or ReadOptions()
    dataset = read_dataset(data, dictionary, languages, options, say)
    if has_data and not (dataset.lines or dataset.dictionary):
        raise IcdseqError("the data holds no coded line")
    tuning = read_dataset(dev, (), languages, options, lambda line: say(f"tuning: {line}"))
    if as_paths(dev) and not tuning.lines:
        raise IcdseqError("--dev holds no coded line")
    if tuning.lines and set(dataset.lines).issuperset(tuning.lines):  # the same rows, and not just the same texts
        raise IcdseqError(
            "every line of --dev is also in --data, which would make the confidence false; leave --dev out"
        )

    from icdseq.seq2seq.training import loop  # It needs torch.

    settings = loop.Settings(languages, Level(level), from_scratch, minutes, epochs, seed)
    loop.train(dataset.lines, dataset.dictionary, tuning.lines, Path(out), settings, overwrite, watch)

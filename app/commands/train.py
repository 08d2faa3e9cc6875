"""icdseq train"""

from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq import trainer
from icdseq.commands import options
from icdseq.commands.terminal import progress_bar, say
from icdseq.corpora.errors import IcdseqError
from icdseq.datasets import say_nothing
from icdseq.preprocessing.levels import Level
from icdseq.seq2seq.model.folder import LINE_MODEL, SELECTOR, SOURCES
from icdseq.seq2seq.training.schedule import Schedule


def train(
    out: Annotated[Path, Option(help="The model folder to write.")],
    langs: options.Langs = None,
    data: options.Data = None,
    dictionaries: options.Dictionaries = None,
    sources: Annotated[
        list[str] | None,
        Option(
            "--source",
            metavar="NAME=COLUMNS",
            help="Learn the cause from such columns, as in lab=sodium,lab_*. Repeat it for several.",
        ),
    ] = None,
    dev: Annotated[Path | None, Option(help="Coded lines to tune on.", show_default="held out from --data")] = None,
    level: options.Level = Level.LINE,
    practice: options.Practice = None,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Do not start from the bundled model.")] = False,
    minutes: Annotated[float | None, Option(help="Train for at most this long.")] = None,
    epochs: Annotated[float | None, Option(help="Train for at most this many passes over the data.")] = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a model on coded lines, dictionaries and underlying causes, or with none, on the lexicon."""
    is_first_process = trainer.is_first_process()
    tell = say if is_first_process else say_nothing
    current: Schedule | None = None
    with progress_bar(1.0 if is_first_process else None) as show:

        def watch(schedule: Schedule) -> None:
            nonlocal current
            if schedule.rounds and schedule is not current:
                tell(f"resuming at {schedule.progress:.0%}")
            current = schedule
            show(schedule.progress, "training" if schedule.score is None else f"tuning F1 {schedule.score:.4f}")

        trainer.train(
            out,
            langs or (),
            data or (),
            dictionaries or (),
            sources=_sources(sources or []),
            dev=dev or (),
            level=level,
            practice=practice,
            from_scratch=from_scratch,
            minutes=minutes,
            epochs=epochs,
            seed=seed,
            overwrite=overwrite,
            options=options.read_options(None, columns, encoding=encoding),
            say=tell,
            watch=watch,
        )
    if is_first_process and SELECTOR.is_in(out):
        facts = SELECTOR.read_manifest(out)["training"]
        right = (
            f"; {facts['held_out_accuracy']:.1%} right on {facts['held_out']:,} held-out certificates"
            if facts["held_out"]
            else ""
        )
        practice_name = next(iter(SELECTOR.read_manifest(out)["calibrations"]))
        say(f"wrote the selector, for practice {practice_name}, to {out} after {facts['seconds']} s{right}")
    if is_first_process and SOURCES.is_in(out):
        facts = SOURCES.read_manifest(out)["training"]
        say(f"wrote {out}; {facts['held_out_accuracy']:.1%} right on {facts['cases']:,} cases, each held out in turn")
    if is_first_process and LINE_MODEL.is_in(out):
        facts = LINE_MODEL.read_manifest(out)["training"]
        if facts["unaligned_codes"]:
            say(f"{facts['unaligned_codes']:,} codes could not be aligned with words of their own")
        if facts["personal_lines"]:
            say(f"{facts['personal_lines']:,} lines were left out, because sex or age explains their codes")
        tuning = f"; F1 {facts['tuning_f1']} on {facts['tuning_lines']:,} tuning lines" if facts["tuning_lines"] else ""
        say(f"wrote {out} after {facts['seconds']} s{', stopping early' if facts['stopped_early'] else ''}{tuning}")


def _sources(given: list[str]) -> dict[str, list[str]]:
    sources: dict[str, list[str]] = {}
    for name, equals, columns in (each.partition("=") for each in given):
        if not equals:
            raise IcdseqError("--source takes NAME=COLUMNS, such as lab=sodium,lab_*")
        sources.setdefault(name.strip(), []).extend(filter(None, map(str.strip, columns.split(","))))
    return sources

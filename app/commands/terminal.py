"""What commands show people. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from icdseq.coder import Coder
from icdseq.corpora.formats import Written


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_written(written: Written) -> None:
    for note in [*written.notes, *(f"wrote {file}" for file in written.files)]:
        say(note)


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(printable(name).ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=False), sep="  ")


def say_if_unreachable(coder: Coder) -> None:
    if coder.threshold > 1:
        say(
            f"this model did not reach {coder.accuracy:.1%} accuracy in tuning, so its codes all go to review; "
            "`icdseq info` shows what it reached, and --accuracy asks for less"
        )


@contextmanager
def progress_bar(total: float | None) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the amount done and a caption. A log gets a line for each tenth instead."""
    if not sys.stderr.isatty():
        shown = 0

        def log(done: float, caption: str) -> None:
            nonlocal shown
            tenth = int(10 * done / total) if total else 0
            if total and shown < tenth < 10:
                say(f"{done / total:4.0%} {caption}")
            shown = tenth

        yield log
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, caption: bar.update(task, completed=done, description=caption)

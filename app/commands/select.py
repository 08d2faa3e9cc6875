"""icdseq select"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.commands import options
from icdseq.commands.terminal import progress_bar, say, say_written
from icdseq.corpora.records import Selection
from icdseq.selector import DEFAULT_ACCURACY, Selector


def select(
    source: Annotated[Path, Option("--input", help="A file of certificates with their codes; - is standard input.")],
    output: options.Output = None,
    format: options.Format = None,
    models: options.Models = None,
    practice: options.Practice = None,
    accuracy: Annotated[float, Option(help="The least confidence at which a cause is accepted.")] = DEFAULT_ACCURACY,
    columns: options.Columns = None,
    input_format: options.InputFormat = None,
    encoding: options.Encoding = None,
    lang: Annotated[str | None, Option(help="Only for a CLEF file whose name does not tell, or its code page.")] = None,
    threads: options.Threads = None,
) -> None:
    """Select the underlying cause of death of certificates that have codes."""
    reading = options.read_options(lang, columns, input_format, encoding=encoding)
    selector = Selector.load(models, threads, accuracy=accuracy)
    in_review: Counter[bool] = Counter()
    with progress_bar(None) as show:

        def watch(selections: Sequence[Selection]) -> None:
            in_review.update(bool(selection.doubts) for selection in selections)
            show(in_review.total(), f"{in_review.total():,} certificates")

        written = selector.select_file(source, output, reading, format=format, practice=practice, watch=watch)
    say_written(written)
    say(f"selected for {in_review.total():,} certificates, of which {in_review[True]:,} need review")

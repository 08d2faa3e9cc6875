"""icdseq code"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icdseq.coder import DEFAULT_ACCURACY, Coder
from icdseq.commands import options
from icdseq.commands.terminal import printable, progress_bar, say, say_if_unreachable
from icdseq.corpora import formats, icd
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.streams import refuse_input
from icdseq.corpora.records import CodedLine, language


def code(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="Lines to code.")] = None,
    source: Annotated[Path | None, Option("--input", help="A file or folder to code; - is standard input.")] = None,
    output: options.Output = None,
    format: options.Format = None,
    lang: options.Lang = None,
    models: options.Models = None,
    dictionaries: options.Dictionaries = None,
    tune: options.Tune = None,
    accuracy: options.Accuracy = DEFAULT_ACCURACY,
    budget: Annotated[
        float | None, Option(help="Send this share of the lines to review, whatever the accuracy.")
    ] = None,
    columns: options.Columns = None,
    input_format: options.InputFormat = None,
    code_separator: Annotated[
        str, Option(help="What to write between the codes of an Iris line.", show_default="a space")
    ] = " ",
    beam: Annotated[int, Option(min=1, help="The width of the search; 1 is greedy.")] = 1,
    threads: options.Threads = None,
) -> None:
    """Code lines or a file."""
    if bool(texts) == bool(source):
        raise IcdseqError('give either lines, as in icdseq code "IDM, HTA", or a file with --input (- for a pipe)')
    refuse_input(output, [*(dictionaries or ()), tune])
    reading = options.read_options(lang, columns, input_format, code_separator)
    coder = Coder.load(
        models,
        threads,
        dictionary=dictionaries or (),
        tune=tune or (),
        options=reading,
        say=say,
        accuracy=accuracy,
        beam=beam,
    )
    if lang and coder.languages and language(lang) not in coder.languages:
        say(f"the model knows {', '.join(coder.languages)} but not {lang}, so its codes all go to review")
    if budget is None:
        say_if_unreachable(coder)
    if source:
        _code_file(coder, source, output, format, reading, budget)
    elif output or format:
        with tempfile.TemporaryDirectory() as private:
            table = Path(private, "lines.jsonl")
            formats.write_table(table, ["text"], [[text] for text in texts or ()])
            _code_file(
                coder,
                table,
                output,
                format or (None if output and output.suffix else "tsv"),
                formats.ReadOptions(lang),
                budget,
            )
    else:
        for answer in coder.code(texts or (), lang, budget=budget):
            _show(answer)


def _show(answer: CodedLine) -> None:
    print(printable(answer.text))
    for found, (start, end), confidence in zip(answer.codes, answer.evidence, answer.confidences, strict=True):
        print(f"  {found:<5} {confidence:.2f}  {icd.title(found)}  [{printable(answer.text[start:end])}]")
    if answer.review:
        guess = next((f"; perhaps {' '.join(other.codes)}" for other in answer.alternatives if other.codes), "")
        print(f"  review: {answer.review}{guess}")


def _code_file(
    coder: Coder,
    source: Path,
    output: Path | None,
    format: str | None,
    reading: formats.ReadOptions,
    budget: float | None,
) -> None:
    reviews: Counter[str] = Counter()
    with progress_bar(formats.count_lines(source, reading)) as show:

        def watch(answers: Sequence[CodedLine]) -> None:
            reviews.update(answer.review for answer in answers)
            show(reviews.total(), f"{reviews.total():,} lines")

        written = coder.code_file(source, output, reading, format=format, budget=budget, watch=watch)
    for note in [*written.notes, *(f"wrote {file}" for file in written.files)]:
        say(note)
    say(f"coded {reviews.total():,} lines, of which {reviews.total() - reviews['']:,} need review")
    if impossible := sum(count for reason, count in reviews.items() if "impossible" in reason):
        say(f"{impossible:,} lines have a code impossible for the sex or age; see a table's `review` column")

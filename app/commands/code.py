"""icdseq code"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from icdseq.coder import DEFAULT_ACCURACY
from icdseq.commands import options
from icdseq.commands.terminal import printable, progress_bar, say, say_if_unreachable, say_written
from icdseq.corpora import formats, icd
from icdseq.corpora.doubts import Doubt, is_impossible
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import CodedLine, language, with_answers


def code(
    texts: Annotated[list[str] | None, Argument(metavar="TEXT", hidden=True)] = None,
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
    encoding: options.Encoding = None,
    code_separator: Annotated[
        str, Option(help="What to write between the codes of an Iris line.", show_default="a space")
    ] = " ",
    beam: Annotated[int, Option(min=1, help="The width of the search; 1 is greedy.")] = 1,
    threads: options.Threads = None,
) -> None:
    """Code each TEXT as a line, or a file."""
    if bool(texts) == bool(source):
        raise IcdseqError('give either lines, as in icdseq code "IDM, HTA", or a file with --input (- for a pipe)')
    reading = options.read_options(lang, columns, input_format, code_separator, encoding)
    coder = options.load_coder(reading, models, dictionaries, tune, accuracy, threads, beam)
    if lang and coder.languages and language(lang) not in coder.languages:
        say(f"the model knows {', '.join(coder.languages)} but not {lang}, so its codes all go to review")
    if budget is None:
        say_if_unreachable(coder)
    reviews: Counter[tuple[Doubt, ...]] = Counter()
    if source:
        with progress_bar(formats.count_lines(source, reading)) as show:

            def watch(answers: Sequence[CodedLine]) -> None:
                reviews.update(answer.doubts for answer in answers)
                show(reviews.total(), f"{reviews.total():,} lines")

            written = coder.code_file(source, output, reading, format=format, budget=budget, watch=watch)
        _report(written, reviews)
        return
    answers = coder.code(texts or (), lang, budget=budget)
    if output or format:
        given = formats.open_texts("the command line", texts or (), lang)
        written = formats.write_coded(given, with_answers(given.certificates, answers), output, format, coder.files)
        _report(written, Counter(answer.doubts for answer in answers))
    else:
        for answer in answers:
            _show(answer)


def _show(answer: CodedLine) -> None:
    print(printable(answer.text))
    for found, (start, end), confidence in zip(answer.codes, answer.evidence, answer.confidences, strict=True):
        print(f"  {found:<5} {confidence:.2f}  {icd.title(found)}  [{printable(answer.text[start:end])}]")
    if answer.review:
        guess = next((f"; perhaps {' '.join(other.codes)}" for other in answer.alternatives if other.codes), "")
        print(f"  review: {answer.review}{guess}")


def _report(written: formats.Written, reviews: Counter[tuple[Doubt, ...]]) -> None:
    say_written(written)
    say(f"coded {reviews.total():,} lines, of which {reviews.total() - reviews[()]:,} need review")
    if impossible := sum(count for doubts, count in reviews.items() if is_impossible(doubts)):
        say(f"{impossible:,} lines have a code impossible for the sex or age; see a table's `review` column")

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
from icdseq.corpora.records import LINE_NAMES, PART_II, CodedLine, Manner, Pregnancy, Selection, language, with_answers
from icdseq.selector import usual_practice

_TYPED = "the command line"
_VALUES = {
    "sex": "male or female",
    "age": "years, or like 2 days",
    "manner": ", ".join(Manner),
    "pregnancy": ", ".join(Pregnancy),
}
_ROLES = {role.lower(): role for role in (*LINE_NAMES, *_VALUES, "injury", *(f"interval_{n}" for n in LINE_NAMES))}


def code(
    texts: Annotated[list[str] | None, Argument(metavar="TEXT", hidden=True)] = None,
    certificate: Annotated[
        bool,
        Option(
            "--certificate",
            help='Take the lines as Ia, Ib and so on of one certificate. Add the rest like "II: HTA" or "age: 2 days".',
        ),
    ] = False,
    source: Annotated[Path | None, Option("--input", help="A file or folder to code; - is standard input.")] = None,
    output: options.Output = None,
    format: options.Format = None,
    lang: options.Lang = None,
    models: options.Models = None,
    dictionaries: options.Dictionaries = None,
    tune: options.Tune = None,
    accuracy: options.Accuracy = DEFAULT_ACCURACY,
    practice: options.Practice = None,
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
    """Code each TEXT as a line, or a file, and select the underlying cause of each certificate."""
    if bool(texts) == bool(source):
        raise IcdseqError('give either lines, as in icdseq code "IDM, HTA", or a file with --input (- for a pipe)')
    if certificate and (source or budget is not None):
        raise IcdseqError("--certificate is for typed lines, and goes with neither --input nor --budget")
    reading = options.read_options(lang, columns, input_format, code_separator, encoding)
    coder = options.load_coder(reading, models, dictionaries, tune, accuracy, threads, beam)
    if lang and coder.languages and language(lang) not in coder.languages:
        say(f"the model knows {', '.join(coder.languages)} but not {lang}, so its codes all go to review")
    if budget is None:
        say_if_unreachable(coder)
    tally = _Tally()
    if source:
        with progress_bar(formats.count_lines(source, reading)) as show:

            def watch(answers: Sequence[CodedLine]) -> None:
                tally.add_lines(answers)
                show(tally.lines.total(), f"{tally.lines.total():,} lines")

            written = coder.code_file(
                source,
                output,
                reading,
                format=format,
                practice=practice,
                budget=budget,
                watch=watch,
                watch_causes=tally.add_causes,
            )
        tally.report(written)
        return
    if certificate:
        fields = _fields(texts or ())
        given = formats.open_fields(_TYPED, fields, lang)
        (typed,) = given.certificates
        for role, values in _VALUES.items():
            if fields.get(role) and getattr(typed, role) is None:
                raise IcdseqError(f"give the {role} as {values}, or leave it out")
        coded = coder.code_batch([typed], practice or usual_practice(given.layout), selects=True)
    else:
        given = formats.open_texts(_TYPED, texts or (), lang)
        coded = list(with_answers(given.certificates, coder.code(texts or (), lang, budget=budget)))
    if output or format:
        tally.add_lines([answer for each in coded for answer in each.lines])
        tally.add_causes([each.selection for each in coded if each.selection])
        tally.report(formats.write_coded(given, coded, output, format, coder.files))
        return
    for each in coded:
        for line, answer in zip(each.certificate.lines, each.lines, strict=True):
            _show(answer, f"{LINE_NAMES[line.number - 1]}: " if line.number else "")
        if each.selection:
            _show_cause(each.selection)


def _fields(texts: Sequence[str]) -> dict[str, str]:
    """A typed certificate by the roles of a table's columns. A text with no role is the next line of Part I."""
    fields: dict[str, str] = {}
    line = 0
    for text in texts:
        name, colon, value = text.partition(":")
        role = _ROLES.get(name.strip().lower(), "") if colon else ""
        if not role and line >= PART_II - 1:
            raise IcdseqError('Part I has five lines; write Part II like "II: diabetes"')
        role, value = (role, value.strip()) if role else (LINE_NAMES[line], text)
        if role in fields:
            raise IcdseqError(f"the certificate has {role} twice")
        fields[role] = value
        line = LINE_NAMES.index(role) + 1 if role in LINE_NAMES[:-1] else line
    if not fields.keys() & LINE_NAMES:
        raise IcdseqError("the certificate has no line")
    return {"Ia": "", "Ib": ""} | fields  # It takes two such columns to make a table of certificates.


def _show(answer: CodedLine, name: str) -> None:
    print(name + printable(answer.text))
    for found, (start, end), confidence in zip(answer.codes, answer.evidence, answer.confidences, strict=True):
        print(f"  {found:<5} {confidence:.2f}  {icd.title(found)}  [{printable(answer.text[start:end])}]")
    for change in answer.changes:
        print(f"  context: {change}")
    if answer.review:
        guess = next((f"; perhaps {' '.join(other.codes)}" for other in answer.alternatives if other.codes), "")
        print(f"  review: {printable(answer.review)}{guess}")


def _show_cause(selection: Selection) -> None:
    print("Underlying cause")
    if selection.cause:
        print(f"  {selection.cause:<5} {selection.confidence:.2f}  {selection.title}")
    # What context did is shown with the lines.
    steps = [step for step in selection.reason.removeprefix(f"{selection.cause}: ").split("; ") if step[:4] != "on I"]
    print(f"  reason: {'; '.join(steps)}")
    if selection.review:
        print(f"  review: {selection.review}")


class _Tally:
    def __init__(self) -> None:
        self.lines, self._causes = Counter[tuple[Doubt, ...]](), Counter[bool]()

    def add_lines(self, answers: Sequence[CodedLine]) -> None:
        self.lines.update(answer.doubts for answer in answers)

    def add_causes(self, selections: Sequence[Selection]) -> None:
        self._causes.update(bool(selection.doubts) for selection in selections)

    def report(self, written: formats.Written) -> None:
        say_written(written)
        lines, causes = self.lines, self._causes
        say(f"coded {lines.total():,} lines, of which {lines.total() - lines[()]:,} need review")
        if impossible := sum(count for doubts, count in lines.items() if is_impossible(doubts)):
            say(f"{impossible:,} lines have a code impossible for the sex or age; see a table's `review` column")
        if causes:
            say(f"selected for {causes.total():,} certificates, of which {causes[True]:,} need review")

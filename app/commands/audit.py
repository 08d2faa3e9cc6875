"""icdseq audit"""

from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.coder import Coder
from icdseq.commands import options
from icdseq.commands.terminal import say
from icdseq.corpora import formats
from icdseq.corpora.formats.streams import refuse_input
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.repair import repair
from icdseq.scoring import read_reference


def audit(
    source: Annotated[Path, Option("--input", help="A coded file or folder.")],
    output: options.Output = None,
    format: options.Format = None,
    models: options.Models = None,
    lang: options.Lang = None,
    dictionaries: options.Dictionaries = None,
    columns: options.Columns = None,
    threads: options.Threads = None,
) -> None:
    """Rank coded lines by how likely their codes are wrong, and list equal texts that were coded differently."""
    from icdseq.eval import audit

    coder = Coder.load(
        models, threads, dictionary=dictionaries or (), options=options.read_options(lang, columns), say=say
    )
    corpus = read_reference(source, options.read_options(lang or coder.language, columns))
    conflicts = output.with_stem(f"{output.stem}.conflicts") if output and str(output) != "-" else None
    for path in output, conflicts:
        refuse_input(path, [*corpus.files, *(dictionaries or ())])
    repaired = repair(corpus.lines)
    result = audit.audit(repaired.lines, coder.code(repaired.lines), wording)
    formats.write_table(output, result.header, result.rows(), format)
    if conflicts:
        formats.write_table(conflicts, result.conflict_header, result.conflict_rows(), format)
    textless = [f"{repaired.textless:,} lines of codes have no text and were left out"] * bool(repaired.textless)
    where = (
        f"wrote {output} and {conflicts}"
        if conflicts
        else "with --output, the texts coded in several ways get a table too"
    )
    for note in [*corpus.notes, *textless, result.summary, where]:
        say(note)

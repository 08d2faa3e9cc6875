"""icdseq audit"""

from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.commands import options
from icdseq.commands.terminal import say
from icdseq.corpora import formats
from icdseq.corpora.atomic import check_output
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
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Rank coded lines by how likely their codes are wrong, and list equal texts that were coded differently."""
    from icdseq.eval import audit

    coder = options.load_coder(options.read_options(lang, columns), models, dictionaries, threads=threads)
    corpus = read_reference(source, options.read_options(lang or coder.language, columns, encoding=encoding))
    conflicts = output.with_stem(f"{output.stem}.conflicts") if output and str(output) != "-" else None
    for path in output, conflicts:
        check_output(path, [*corpus.files, *coder.files])
    repaired = repair(corpus.lines)
    result = audit.audit(repaired.lines, coder.code(repaired.lines), wording)
    formats.write_table(output, result.header, result.rows(), format, corpus.files)
    if conflicts:
        formats.write_table(conflicts, result.conflict_header, result.conflict_rows(), format, corpus.files)
    textless = [f"{repaired.textless:,} lines of codes have no text and were left out"] * bool(repaired.textless)
    where = (
        f"wrote {output} and {conflicts}"
        if conflicts
        else "with --output, the texts coded in several ways get a table too"
    )
    for note in [*corpus.notes, *textless, result.summary, where]:
        say(note)

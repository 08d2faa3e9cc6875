"""icdseq audit"""

from pathlib import Path
from typing import Annotated

from typer import Option

from icdseq.coder import Coder
from icdseq.commands import options
from icdseq.commands.terminal import say
from icdseq.corpora import formats
from icdseq.corpora.atomic import STANDARD, check_output
from icdseq.datasets import has_text
from icdseq.mortality.practice import in_2019, is_valid_underlying
from icdseq.preprocessing.normalise import wording
from icdseq.preprocessing.repair import repair
from icdseq.scoring import official_causes, read_reference
from icdseq.selector import Selector, usual_practice


def audit(
    source: Annotated[Path, Option("--input", help="A coded file or folder.")],
    output: options.Output = None,
    format: options.Format = None,
    models: options.Models = None,
    lang: options.Lang = None,
    dictionaries: options.Dictionaries = None,
    practice: options.Practice = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Rank coded lines and official underlying causes by how likely they are wrong."""
    coder = options.load_coder(options.read_options(lang, columns), models, dictionaries, threads=threads)
    reading = options.read_options(lang or coder.language, columns, encoding=encoding)
    corpus = read_reference(source, reading)
    official = official_causes(source, corpus, reading, say)
    has_lines = has_text(corpus) or not official
    conflicts = _beside(output, "conflicts") if has_lines else None
    causes = (_beside(output, "causes") if has_lines else output) if official else None
    for path in output, conflicts, causes:
        check_output(path, [*corpus.files, *coder.files])
    for note in corpus.notes:
        say(note)
    if has_lines:
        _audit_lines(coder, corpus, output, conflicts, format)
    if official and has_lines and not causes:
        say("with --output, the underlying causes are audited too")
    elif official:
        from icdseq.eval.causes import SuspectCause, audit_causes

        own = practice or usual_practice(corpus.layout)
        selections = Selector.load(models, threads).select(official, own)
        suspects = audit_causes(official, selections, lambda cause: is_valid_underlying(cause, own), in_2019)
        formats.write_table(causes, SuspectCause._fields, suspects, format, corpus.files)
        say(f"{len(suspects):,} of {len(official):,} official causes are disputed" + f"; wrote {causes}" * bool(causes))


def _beside(output: Path | None, name: str) -> Path | None:
    return output.with_stem(f"{output.stem}.{name}") if output and output != STANDARD else None


def _audit_lines(
    coder: Coder, corpus: formats.Corpus, output: Path | None, conflicts: Path | None, format: str | None
) -> None:
    from icdseq.eval import audit

    repaired = repair(corpus.lines)
    result = audit.audit(repaired.lines, coder.code(repaired.lines), wording)
    formats.write_table(output, result.header, result.rows(), format, corpus.files)
    if repaired.textless:
        say(f"{repaired.textless:,} lines of codes have no text and were left out")
    say(result.summary)
    if conflicts:
        formats.write_table(conflicts, result.conflict_header, result.conflict_rows(), format, corpus.files)
        say(f"wrote {output} and {conflicts}")
    else:
        say("with --output, the texts coded in several ways get a table too")

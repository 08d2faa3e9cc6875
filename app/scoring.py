"""Score a run's file against a reference."""

from pathlib import Path
from typing import TYPE_CHECKING

from icdseq.corpora import formats
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats.gathering import FRENCH_PART_II
from icdseq.corpora.formats.source import CLEF_LAYOUTS
from icdseq.corpora.records import PART_II, Certificate, language, lines_of
from icdseq.datasets import Say, has_text

if TYPE_CHECKING:
    from icdseq.eval.causes import CauseScores
    from icdseq.eval.metrics import Scores
    from icdseq.eval.pairing import Pairing


def read_reference(path: str | Path, options: formats.ReadOptions, or_causes: bool = False) -> formats.Corpus:
    """Of the task's folder tree, the test part. It has coded lines or, if `or_causes`, underlying causes."""
    corpus = formats.read_corpus(Path(path), options, part="test")
    if all(line.codes is None for line in corpus.lines) and not (or_causes and has_only_causes(corpus)):
        raise IcdseqError(f"{path}: no line has codes to score against")
    if corpus.layout in ("table", "certificates") and (blank := sum(line.codes == () for line in corpus.lines)):
        corpus.notes.append(f"{path}: {blank:,} row(s) have no codes, and count as having no diagnosis")
    return corpus


def official_causes(path: Path, reference: formats.Corpus, options: formats.ReadOptions, say: Say) -> list[Certificate]:
    """The reference's certificates that have a cause. Those with codes are read again, as selection takes them."""
    if has_only_causes(reference):
        return [certificate for certificate in reference.certificates if certificate.underlying]
    if not any(certificate.underlying for certificate in reference.certificates):
        return []
    try:
        if not path.is_file() and not path.is_dir():
            raise IcdseqError("a pipe can be read only once, so give a file")
        official = formats.read_causes(path, options, part="test").certificates
        if not any(line.codes for line in lines_of(official)):
            raise IcdseqError(f"{path}: give codes by `line`, or as codes_Ia to codes_II")
    except IcdseqError as error:
        if not has_text(reference):
            raise
        say(f"the underlying causes were left out: {error}")  # The lines can still be scored.
        return []
    return official


def has_only_causes(reference: formats.Corpus) -> bool:
    """Whether it has text and official causes, but no line's codes."""
    has_causes = any(certificate.underlying for certificate in reference.certificates)
    return has_causes and has_text(reference) and not any(line.codes for line in reference.lines)


def as_input(certificates: list[Certificate]) -> list[Certificate]:
    """A reference's certificates as `icdseq code` would read them."""
    return [each._replace(lines=[line._replace(codes=None) for line in each.lines]) for each in certificates]


def compare_causes(official: list[Certificate], run: dict[str, str]) -> CauseScores:
    from icdseq.eval.causes import cause_scores

    return cause_scores([(each.underlying, run.get(each.key, "")) for each in official])


def pair_run(reference: formats.Corpus, run: str | Path, options: formats.ReadOptions) -> Pairing:
    from icdseq.eval.pairing import pair

    lines = formats.read_run(Path(run), options)
    if reference.layout in CLEF_LAYOUTS and all(language(line.lang) == "fr" for line in reference.lines[:1]):
        # A run may not say that it is French, and so keep Part II on line 5.
        lines = [line._replace(number=PART_II) if line.number == FRENCH_PART_II else line for line in lines]
    try:
        return pair(reference.lines, lines)
    except IcdseqError as error:
        raise IcdseqError(f"{run}: {error}") from None


def score(
    reference: str | Path, run: str | Path, unit: str | None = None, options: formats.ReadOptions | None = None
) -> Scores:
    """By default the unit is the certificate for raw CLEF files and the line for the rest."""
    from icdseq.eval import metrics

    options = options or formats.ReadOptions()
    corpus = read_reference(reference, options)
    return metrics.score(pair_run(corpus, run, options), unit or corpus.unit)


def score_causes(reference: str | Path, run: str | Path, options: formats.ReadOptions | None = None) -> CauseScores:
    """Score the run's `predicted_underlying` against the reference's `underlying`, by certificate key."""
    options = options or formats.ReadOptions()
    official = formats.read_causes(Path(reference), options, part="test").certificates
    causes = formats.read_selected(Path(run), options).causes
    if not official or not causes:
        raise IcdseqError(f"{run if official else reference}: no certificate has an underlying cause")
    return compare_causes(official, causes)

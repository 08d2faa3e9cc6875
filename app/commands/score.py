"""icdseq score and icdseq evaluate"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from icdseq.commands import options
from icdseq.commands.terminal import print_table, say, say_if_unreachable
from icdseq.corpora.atomic import check_output
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.formats import Corpus, ReadOptions, read_causes, read_selected
from icdseq.corpora.formats.exchange.fairseq import is_generated
from icdseq.datasets import has_text
from icdseq.scoring import as_input, compare_causes, has_only_causes, official_causes, pair_run, read_reference
from icdseq.selector import Selector, has_sources, usual_practice

if TYPE_CHECKING:
    from icdseq.eval.calibration import Trust
    from icdseq.eval.causes import CauseScores
    from icdseq.eval.metrics import Scores


def score(
    reference: Annotated[Path, Argument(help="The file or folder with the true codes.")],
    run: Annotated[Path, Argument(help="A submission, a table that icdseq wrote, or fairseq's output.")],
    unit: options.ScoreUnit = None,
    against: Annotated[Path | None, Option(help="A second run, to test the difference.")] = None,
    as_json: options.Json = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Score a run against a reference."""
    from icdseq.eval import metrics, significance

    reading, results = options.read_options(lang, columns), _Results()
    own_reading = replace(reading, encoding=encoding)
    causes, has_lines = read_selected(run, reading) if run.is_file() and not is_generated(run) else ({}, True)
    if has_lines:
        corpus = _reference(reference, own_reading)
        official = official_causes(reference, corpus, own_reading, say) if causes else []
        if has_only_causes(corpus) and not causes:
            raise IcdseqError(f"{run}: has no underlying cause, and {reference} has no line's codes to score against")
        has_lines = (has_text(corpus) or not official) and not has_only_causes(corpus)
    else:
        official = read_causes(reference, own_reading, part="test").certificates
        if not official:
            raise IcdseqError(f"{reference}: no certificate has an underlying cause to score against")
    if has_lines:
        pairing = pair_run(corpus, run, reading)
        scores = metrics.score(pairing, unit or corpus.unit)
        if against:
            comparison = significance.compare(pairing, pair_run(corpus, against, reading), scores.unit)
            results.add_lines(scores, {"comparison": comparison.as_json()}, [comparison.summary])
        else:
            results.add_lines(scores, {}, [])
    elif against:
        raise IcdseqError("--against compares the codes of lines, and this run has only underlying causes")
    if official:
        results.add_causes(compare_causes(official, causes), {}, [])
    results.show(as_json)


def evaluate(
    data: Annotated[Path, Option(help="A coded file or folder.")],
    models: options.Models = None,
    lang: options.Lang = None,
    dictionaries: options.Dictionaries = None,
    unit: options.ScoreUnit = None,
    tune: options.Tune = None,
    accuracy: options.BothAccuracies = None,
    practice: options.Practice = None,
    report: Annotated[Path | None, Option(help="Write an HTML report to this file.")] = None,
    show_text: Annotated[bool, Option("--show-text", help="Quote certificate text in the report.")] = False,
    as_json: options.Json = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Code a labelled set, select its underlying causes if it has official ones, and score both."""
    from icdseq.eval import calibration, metrics, pairing
    from icdseq.eval.causes import cause_scores
    from icdseq.eval.report import cause_section, line_section, write_report

    for_lines, for_causes = options.accuracies(accuracy)
    if has_sources(models or ()):
        selector = Selector.load(models, threads, accuracy=for_causes)
        _evaluate_sources(selector, data, options.read_options(lang, columns, encoding=encoding), report).show(as_json)
        return
    coder = options.load_coder(options.read_options(lang, columns), models, dictionaries, tune, for_lines, threads)
    reading = options.read_options(lang or coder.language, columns, encoding=encoding)
    corpus, results, lines, causes = _reference(data, reading), _Results(), "", ""
    check_output(report, [*corpus.files, *coder.files])
    official = official_causes(data, corpus, reading, say)
    followed, from_text = practice or usual_practice(corpus.layout), has_only_causes(corpus)
    if has_text(corpus) or not official:
        say_if_unreachable(coder)
    if not from_text and (has_text(corpus) or not official):
        coded = coder.code_batch(as_input(corpus.certificates), followed, selects=False)
        answers = [answer for each in coded for answer in each.lines]
        scores = metrics.score(pairing.pair_coded(corpus.lines, answers), unit or corpus.unit)
        trust = calibration.line_trust(corpus.lines, answers)
        results.add_lines(scores, trust.as_json(), [trust.summary])
        if report:
            lines = line_section(
                corpus.lines, answers, unit=scores.unit, code_counts=coder.code_counts, show_text=show_text
            )
    if official:
        wanted = [each.underlying for each in official]
        if from_text:
            coded = coder.code_batch(as_input(official), followed, selects=True)
            selections = [each.selection for each in coded if each.selection]
        else:
            selections = Selector.load(models, threads, accuracy=for_causes).select(official, followed)
        pairs = list(zip(wanted, (each.cause for each in selections), strict=True))
        trust = calibration.cause_trust(wanted, selections)
        results.add_causes(cause_scores(pairs), trust.as_json(), [trust.summary])
        causes = cause_section(wanted, selections) if report else ""
    if report:
        name = ", ".join(model.resolve().name for model in models or ()) or "bundled"
        write_report(report, name, lines=lines, causes=causes, show_text=show_text and bool(lines), inputs=corpus.files)
        say(f"wrote {report}")
    results.show(as_json)


def _evaluate_sources(selector: Selector, data: Path, reading: ReadOptions, report: Path | None) -> _Results:
    from icdseq.eval.calibration import cause_trust
    from icdseq.eval.causes import cause_scores
    from icdseq.eval.report import cause_section, write_report

    check_output(report, [data, *selector.files])
    (official, tiers), results = selector.select_tiers(data, reading, say), _Results()
    *_, whole = tiers.values()
    trust = cause_trust(official, whole)
    scores = cause_scores(list(zip(official, (each.cause for each in whole), strict=True)))
    results.add_causes(scores, trust.as_json(), [trust.summary])
    results.add_tiers({name: cause_trust(official, selections) for name, selections in tiers.items()})
    if report:
        write_report(report, selector.files[-1].name, causes=cause_section(official, whole), inputs=[data])
        say(f"wrote {report}")
    return results


def _reference(path: Path, reading: ReadOptions) -> Corpus:
    corpus = read_reference(path, reading, or_causes=True)
    for note in corpus.notes:
        say(note)
    return corpus


class _Results:
    """The scores of lines and of causes, as one JSON object or as tables with their notes."""

    def __init__(self) -> None:
        self._json: dict[str, Any] = {}
        self._tables: list[tuple[Sequence[Sequence[str]], list[str]]] = []

    def add_lines(self, scores: Scores, more: dict[str, Any], more_notes: list[str]) -> None:
        self._json |= scores.as_json() | more
        self._tables.append(([scores.header, *scores.rows()], [*more_notes, *scores.notes]))

    def add_causes(self, scores: CauseScores, more: dict[str, Any], more_notes: list[str]) -> None:
        self._json["underlying"] = scores.as_json() | more
        self._tables.append(([scores.header, *scores.rows()], [*more_notes, *scores.notes]))

    def add_tiers(self, tiers: Mapping[str, Trust]) -> None:
        self._json["sources"] = {
            name: {"accuracy": fmean(each.right), **each.as_json()} for name, each in tiers.items()
        }
        rows = [
            (name, f"{fmean(each.right):.4f}", f"{fmean(each.confidences):.4f}", f"{each.calibration_error:.3f}")
            for name, each in tiers.items()
        ]
        self._tables.append(([("sources", "right", "mean confidence", "calibration error"), *rows], []))

    def show(self, as_json: bool) -> None:
        if as_json:
            for warning in self._json.get("warnings", ()):
                say(warning)
            print(json.dumps(self._json, indent=1))
            return
        for number, (rows, notes) in enumerate(self._tables):
            if number:
                print()
            print_table(rows)
            print("", *notes, sep="\n")

"""icdseq score and icdseq evaluate"""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from icdseq.coder import DEFAULT_ACCURACY
from icdseq.commands import options
from icdseq.commands.terminal import print_table, say, say_if_unreachable
from icdseq.corpora.atomic import check_output
from icdseq.corpora.formats import Corpus, ReadOptions
from icdseq.scoring import pair_run, read_reference

if TYPE_CHECKING:
    from icdseq.eval.metrics import Scores


def score(
    reference: Annotated[Path, Argument(help="The file or folder with the true codes.")],
    run: Annotated[Path, Argument(help="A submission, a table with `predicted`, or fairseq's output.")],
    unit: options.ScoreUnit = None,
    against: Annotated[Path | None, Option(help="A second run, to test the difference.")] = None,
    as_json: options.Json = False,
    lang: options.Lang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Score a run against a reference."""
    from icdseq.eval import metrics, significance

    reading = options.read_options(lang, columns)
    corpus = _reference(reference, replace(reading, encoding=encoding))
    pairing = pair_run(corpus, run, reading)
    scores = metrics.score(pairing, unit or corpus.unit)
    if against:
        comparison = significance.compare(pairing, pair_run(corpus, against, reading), scores.unit)
        _show(scores, as_json, {"comparison": comparison.as_json()}, [comparison.summary])
    else:
        _show(scores, as_json, {}, [])


def evaluate(
    data: Annotated[Path, Option(help="A coded file or folder.")],
    models: options.Models = None,
    lang: options.Lang = None,
    dictionaries: options.Dictionaries = None,
    unit: options.ScoreUnit = None,
    tune: options.Tune = None,
    accuracy: options.Accuracy = DEFAULT_ACCURACY,
    report: Annotated[Path | None, Option(help="Write an HTML report to this file.")] = None,
    show_text: Annotated[bool, Option("--show-text", help="Quote certificate text in the report.")] = False,
    as_json: options.Json = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
) -> None:
    """Code a labelled set and score it."""
    from icdseq.eval import calibration, metrics, pairing
    from icdseq.eval.report import write_report

    coder = options.load_coder(options.read_options(lang, columns), models, dictionaries, tune, accuracy, threads)
    corpus = _reference(data, options.read_options(lang or coder.language, columns, encoding=encoding))
    check_output(report, [*corpus.files, *coder.files])
    say_if_unreachable(coder)
    answers = coder.code(corpus.lines)
    scores = metrics.score(pairing.pair_coded(corpus.lines, answers), unit or corpus.unit)
    if report:
        name = ", ".join(model.resolve().name for model in models or ()) or "bundled"
        write_report(
            report,
            corpus.lines,
            answers,
            unit=scores.unit,
            code_counts=coder.code_counts,
            model=name,
            show_text=show_text,
            inputs=corpus.files,
        )
        say(f"wrote {report}")
    confidences, right = calibration.outcomes(corpus.lines, answers)
    accepted = [
        hit
        for hit, (_, answer) in zip(right, calibration.judged(corpus.lines, answers), strict=True)
        if not answer.review
    ]
    review = {
        "accepted": len(accepted) / max(len(right), 1),
        "accepted_accuracy": sum(accepted) / max(len(accepted), 1),
        "calibration_error": calibration.calibration_error(confidences, right),
    }
    summary = (
        "Accepted: {accepted:.1%}, of which right: {accepted_accuracy:.1%}. Calibration error: {calibration_error:.3f}."
    )
    _show(scores, as_json, review, [summary.format(**review)])


def _reference(path: Path, reading: ReadOptions) -> Corpus:
    corpus = read_reference(path, reading)
    for note in corpus.notes:
        say(note)
    return corpus


def _show(scores: Scores, as_json: bool, more: dict[str, Any], more_notes: list[str]) -> None:
    if as_json:
        for warning in scores.warnings:
            say(warning)
        print(json.dumps(scores.as_json() | more, indent=1))
    else:
        print_table([scores.header, *scores.rows()])
        print("", *more_notes, *scores.notes, sep="\n")

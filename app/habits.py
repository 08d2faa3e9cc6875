"""An office's habits: found in its coded lines, kept in its model's folder, and loaded with the model."""

from collections.abc import Sequence
from pathlib import Path

from icdseq.corpora.records import Certificate, Change, lines_of, with_answers
from icdseq.mortality.context.habits import Habits, learn_habits
from icdseq.mortality.context.reading import read, with_codes
from icdseq.mortality.practice import Practice
from icdseq.seq2seq.inference.ensemble import Ensemble
from icdseq.seq2seq.inference.pipeline import Pipeline, collector_paused
from icdseq.seq2seq.model import folder, storage


@collector_paused()
def office_habits(certificates: Sequence[Certificate], practice: Practice) -> Habits:
    """A rule is contradicted wherever it would change the office's codes.

    Those do not show where the office followed it. The bundled model's codes do: the rule turns them into the office's.
    """
    answers = Pipeline(Ensemble([storage.load(folder.BUNDLED)]), 1).code(lines_of(certificates), 0.0)
    borne_out: list[Change] = []
    contradicted: list[Change] = []
    for coded, own, _ in with_answers(certificates, answers):
        uncoded = coded._replace(lines=[line._replace(codes=None) for line in coded.lines])
        official = [with_codes(answer, line.codes or ()) for line, answer in zip(coded.lines, own, strict=True)]
        ours, theirs = (read(uncoded, lines, (), practice, Habits()).lines for lines in (own, official))
        for line, our, their in zip(official, ours, theirs, strict=True):
            borne_out += (change for change in our.changes if _is_in(change, line.codes))
            contradicted += their.changes
    return learn_habits(borne_out, contradicted)


def _is_in(change: Change, codes: Sequence[str]) -> bool:
    """The office may add a digit, such as that for the place of occurrence."""
    return change.was not in codes and (not change.code or any(code.startswith(change.code) for code in codes))


def pack_habits(habits: Habits) -> dict[str, bytes]:
    return folder.HABITS.pack({"not_applied": sorted(habits.exceptions)}, {})


def load_habits(folders: Sequence[Path]) -> Habits:
    """A rule applies to an ensemble if it does to every member."""
    exceptions, are_known = set(), True
    for each in folder.LINE_MODEL.among(folders):
        if folder.HABITS.is_in(each):
            exceptions.update(folder.HABITS.read_manifest(each)["not_applied"])
        elif each != folder.BUNDLED and _learnt_from_an_office(each):
            are_known = False
    return Habits(frozenset(exceptions), are_known)


def _learnt_from_an_office(model: Path) -> bool:
    manifest, bundled = map(folder.LINE_MODEL.read_manifest, (model, folder.BUNDLED))
    return bool(manifest["training"]["lines"]) and manifest != bundled

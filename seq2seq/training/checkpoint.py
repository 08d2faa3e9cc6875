"""The state of unfinished training, kept beside its output so that a killed run can go on."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open

from icdseq.corpora.atomic import atomic_path
from icdseq.seq2seq.model.calibration import Calibration
from icdseq.seq2seq.training.learner import Learner
from icdseq.seq2seq.training.schedule import Schedule


class Checkpoint:
    def __init__(self, out: Path, inputs: Iterable[object]) -> None:
        """It is taken up only by a run whose `inputs`, its data and settings, are the same."""
        out = out.resolve()
        self.path = out.with_name(f"{out.name}.checkpoint")
        digest = hashlib.sha256()
        for each in inputs:
            digest.update(repr(each).encode())
        self._fingerprint = digest.hexdigest()

    def write(self, learner: Learner, schedule: Schedule, calibration: Calibration | None) -> None:
        facts = {"schedule": asdict(schedule), "calibration": calibration and asdict(calibration)}
        with atomic_path(self.path) as draft:
            draft.touch(0o600)
            draft.write_bytes(safetensors.torch.save(learner.state(), {self._fingerprint: json.dumps(facts)}))

    def restore(self, learner: Learner) -> tuple[Schedule, Calibration | None] | None:
        try:
            with safe_open(self.path, "pt") as file:
                facts = json.loads(file.metadata()[self._fingerprint])
        except FileNotFoundError, SafetensorError, KeyError:
            return None
        learner.restore(safetensors.torch.load_file(self.path))
        return Schedule(**facts["schedule"]), facts["calibration"] and Calibration(**facts["calibration"])

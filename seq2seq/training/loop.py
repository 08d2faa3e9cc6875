"""Train a model: learn, fit the confidence on held-out lines, learn those too, and write the folder."""

import gc
import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import distributed

from icdseq.corpora import icd
from icdseq.corpora.errors import IcdseqError
from icdseq.corpora.records import Line
from icdseq.preprocessing.edition import code_counts
from icdseq.preprocessing.levels import Level
from icdseq.preprocessing.plan import Plan, own_edition, plan_corpus, plan_reference
from icdseq.seq2seq.inference.ensemble import Ensemble
from icdseq.seq2seq.inference.implied import can_be_implied, completed, upheld, without_implied
from icdseq.seq2seq.model import folder, storage
from icdseq.seq2seq.model.calibration import Calibration
from icdseq.seq2seq.model.export import Recorder
from icdseq.seq2seq.model.features import feature_count
from icdseq.seq2seq.model.line_model import CHOICES, Model, Table, Vocabulary
from icdseq.seq2seq.model.network import Network, NextCode, Shape
from icdseq.seq2seq.training import transfer
from icdseq.seq2seq.training.checkpoint import Checkpoint
from icdseq.seq2seq.training.dataset import ROUND, Dataset, build_vocabulary
from icdseq.seq2seq.training.learner import Learner
from icdseq.seq2seq.training.schedule import Schedule
from icdseq.seq2seq.training.tuning import are_enough, calibrate, tuning_f1

_EPOCHS = 40
_LEAST_ROUNDS = 20
_CALIBRATE_AT = 0.8
_FINE_TUNING_RATE = 0.4
_CHECKED_LINES = 1500
CHECKPOINT_SECONDS = 15.0


@dataclass(frozen=True)
class Settings:
    languages: tuple[str, ...] = ()
    """Whose lexicon and titles to learn when there is no data."""
    level: Level = Level.LINE
    from_scratch: bool = False
    minutes: float | None = None
    epochs: float | None = None
    seed: int = 0


class Start(NamedTuple):
    vocabulary: Vocabulary
    base: storage.Trained | None
    renames: Mapping[str, str]
    """The base's codes in the vocabulary's edition."""
    is_fine_tuning: bool = True
    """Whether the base gives its memory and calibration too, and not just its weights."""


class Destination(NamedTuple):
    path: Path
    overwrite: bool
    other_files: Mapping[str, bytes]


def train(
    lines: Sequence[Line],
    dictionary: Sequence[Line],
    dev: Sequence[Line],
    out: Path,
    settings: Settings,
    overwrite: bool = False,
    watch: Callable[[Schedule], None] = lambda _: None,
    selector: Mapping[str, bytes] | None = None,
) -> None:
    """Learn from coded, repaired lines and a dictionary. `watch` is called at the start and after each round.

    `selector` is that part's files, to be written into the folder in the same step.
    """
    folder.check_destination(out, overwrite)
    base = None if settings.from_scratch else storage.load_trained(folder.BUNDLED)
    base_codes = base.model.vocabulary.codes if base else ()
    dictionary, renames = own_edition(lines, dictionary, base_codes)
    # A model that has not learnt the lexicon knows nothing of its conventions.
    implied = frozenset(filter(can_be_implied, icd.terminal_codes())) if not (lines or dictionary) else frozenset[str]()
    implied = upheld(base.model.vocabulary.implied.difference(renames), [*lines, *dictionary]) if base else implied
    if lines or dictionary:
        to_learn = partial(without_implied, implied=implied)
        plan = plan_corpus(lines, dictionary, dev, settings.level, settings.seed, renames if base else None, to_learn)
    else:
        plan = plan_reference(settings.languages, dev, settings.seed)
    if not any(example.terms for example in plan.first.examples) and not any(e.codes for e in plan.first.dictionary):
        raise IcdseqError("there is nothing to learn from: no code could be placed on words of a line or an entry")
    codes = [*(renames.get(code, code) for code in base_codes), *code_counts(lines), *implied]
    vocabulary = build_vocabulary(plan.whole, settings.level, base and base.model.vocabulary, codes)
    start = Start(replace(vocabulary, implied=implied), base, renames)
    learn(plan, start, settings, Destination(out, overwrite, selector or {}), watch)


def learn(plan: Plan, start: Start, settings: Settings, out: Destination, watch: Callable[[Schedule], None]) -> None:
    vocabulary, base, renames, is_fine_tuning = start
    recalled = transfer.recalled(vocabulary, base, renames) if base and is_fine_tuning else None
    if not plan.tuning_is_real:
        plan = plan._replace(tuning=[_completed(line, vocabulary.implied) for line in plan.tuning])
    with _processes() as device:
        torch.manual_seed(settings.seed)
        shape = Shape(**base.shape) if base else Shape()
        network = Network(shape, len(vocabulary.ngrams), feature_count(vocabulary.languages), vocabulary.codes)
        learner = Learner(network.to(device), _FINE_TUNING_RATE if base and is_fine_tuning else 1.0)
        if base:
            transfer.inherit(learner, vocabulary, base, renames)
        setup = [settings, shape, base and base.training, vocabulary.codes, vocabulary.ngrams.tobytes()]
        checkpoint = Checkpoint(out.path, chain(setup, plan.whole.examples, plan.tuning, plan.whole.dictionary))
        run = _Run(learner, plan, Dataset(plan.first, vocabulary, recalled), settings, checkpoint, watch)
        run.learn(until=int(_CALIBRATE_AT * run.schedule.most_rounds) / run.schedule.most_rounds)
        # Lines invented from the lexicon would flatter a model that has learnt it, and a few real ones prove nothing.
        if base and is_fine_tuning and not (plan.tuning_is_real and are_enough(plan.tuning)):
            run.calibration = base.model.calibration
        if run.calibration is None:
            fitted = calibrate(run.model(), plan.tuning, plan.tuning_is_real, plan.allows)
            run.calibration = replace(fitted, tolerance=plan.tolerance)
            run.schedule.score = tuning_f1(run.model(), plan.tuning) if plan.tuning else None
        del run.dataset  # Two at once would double the memory.
        run.dataset = Dataset(plan.whole, vocabulary, recalled, plan.emphasis)
        run.learn(until=1.0)
        if _rank() == 0:
            facts = (
                asdict(settings)
                | run.facts()
                | {
                    "lines": plan.lines,
                    "unaligned_codes": plan.unaligned,
                    "personal_lines": plan.personal,
                    "entries": len(plan.whole.dictionary),
                }
            )
            trained = storage.Trained(run.exported(), transfer.weights_to_keep(learner), asdict(shape), facts)
            folder.write(out.path, {**storage.pack(trained), **out.other_files}, out.overwrite)
            checkpoint.path.unlink(missing_ok=True)


def _completed(line: Line, implied: frozenset[str]) -> Line:
    return line._replace(codes=tuple(completed(line.codes or (), implied)))


class _Run:
    def __init__(
        self,
        learner: Learner,
        plan: Plan,
        dataset: Dataset,
        settings: Settings,
        checkpoint: Checkpoint,
        watch: Callable[[Schedule], None],
    ) -> None:
        self.learner, self.plan, self.dataset, self.seed = learner, plan, dataset, settings.seed
        self.checkpoint, self.watch = checkpoint, watch
        # A time budget is a ceiling: a small corpus is learnt long before it ends.
        epochs = settings.epochs or _EPOCHS * (2 if settings.minutes else 1)
        full_round = dataset.batch_size * ROUND
        examples = max(epochs * dataset.epoch_size, 0 if settings.epochs else _LEAST_ROUNDS * full_round)
        rounds = max(math.ceil(examples / full_round), 2)  # one on each side of the calibration
        self.round_size = max(int(examples / rounds), 1)
        fresh = Schedule(rounds, settings.minutes * 60 if settings.minutes else math.inf)
        self.schedule, self.calibration = checkpoint.restore(learner) or (fresh, None)
        watch(self.schedule)

    def learn(self, until: float) -> None:
        schedule, saved = self.schedule, time.monotonic()
        gc.freeze()  # or the collector walks through all the data every few rounds
        while schedule.progress < until and (until == 1 or self.calibration is None):
            started = time.monotonic()
            seed = [self.seed, schedule.rounds, _rank()]
            torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
            processes = distributed.get_world_size() if distributed.is_initialized() else 1
            for number, batch in enumerate(self.dataset.round(seed, max(self.round_size // processes, 1))):
                self.learner.step(batch, schedule.rate((number + 1) / ROUND))
            if self.calibration is None and self.plan.tuning and schedule.check_is_due:
                schedule.record(
                    _agreed(tuning_f1(self.model(), self.plan.tuning[:_CHECKED_LINES])), are_enough(self.plan.tuning)
                )
            schedule.advance(_agreed(time.monotonic() - started))
            if self.calibration is None:
                schedule.progress = min(schedule.progress, until)  # The held-out lines get a round at least.
            if _rank() == 0 and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                self.checkpoint.write(self.learner, schedule, self.calibration)
                saved = time.monotonic()
            self.watch(schedule)
        gc.unfreeze()

    def model(self) -> Model:
        """The model as it stands, with the torch network."""
        network, dataset = self.learner.network, self.dataset
        words = "batch", "words"
        decoder_inputs = {"states": words, "inside": words, "previous": ("batch", "steps"), "hint": ("batch",)}
        return Model(
            dataset.vocabulary,
            Table.of(network.spelling.cpu().numpy()),
            Table.of(network.code_vectors().cpu().numpy()),
            dataset.memory,
            dataset.known_words,
            Recorder(network.encoder, {"words": words, "features": words}),
            Recorder(NextCode(network, CHOICES), decoder_inputs),
            self.calibration or Calibration(),
            dataset.fillers,
            dataset.term_index,
            dataset.speller,
        )

    def exported(self) -> Model:
        model = self.model()
        Ensemble([model]).predict([*self.plan.tuning[:1000], *self.dataset.sample])
        assert isinstance(model.encoder, Recorder) and isinstance(model.decoder, Recorder)
        return replace(model, encoder=model.encoder.export(), decoder=model.decoder.export())

    def facts(self) -> dict[str, object]:
        schedule = self.schedule
        return {
            "tuning_lines": len(self.plan.tuning),
            "tuning_f1": schedule.score and round(schedule.score, 4),
            "epochs_run": round(schedule.rounds * self.round_size / self.dataset.epoch_size, 1),
            "seconds": round(schedule.seconds),
            "stopped_early": schedule.stopped_early,
        }


@contextmanager
def _processes() -> Iterator[torch.device]:
    """Join the other processes when run under torchrun, and pick this one's device."""
    is_shared = int(os.environ.get("WORLD_SIZE", 1)) > 1
    has_gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if has_gpu else torch.device("cpu")
    if has_gpu and device.index >= torch.cuda.device_count():
        raise IcdseqError("there are more processes than GPUs; lower --nproc-per-node")
    if is_shared:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if has_gpu else "gloo")
    try:
        yield device
    finally:
        if is_shared:
            distributed.destroy_process_group()


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def _agreed(value: float) -> float:
    """The first process's value, so that all of them stop together."""
    shared = torch.tensor(value, dtype=torch.float64)
    if distributed.is_initialized():
        distributed.broadcast(shared, 0)
    return float(shared)

"""How far training has come, what the learning rate is there, and when to stop early."""

from dataclasses import dataclass

_WARM_UP = 0.03
_CHECKS = 20
_PATIENCE = 5
_SETBACK = 0.003
_HURRY = 5.0


@dataclass
class Schedule:
    """Progress runs from 0 to 1, by rounds or by the clock, whichever is further."""

    most_rounds: int
    most_seconds: float
    rounds: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    stride: float = 0.0
    """The progress of the last round."""
    checked: float = 0.0
    score: float | None = None
    best: float = 0.0
    setbacks: int = 0
    stopped_early: bool = False

    def rate(self, within_round: float) -> float:
        progress = self.progress + within_round * (self.stride or 1 / self.most_rounds)
        return min(max(progress / _WARM_UP, within_round / 10), max(1 - progress, 0.0) + 0.01)

    def advance(self, seconds: float) -> None:
        self.rounds += 1
        self.seconds += seconds
        self.stride = max(1 / self.most_rounds, seconds / self.most_seconds) * (_HURRY if self.stopped_early else 1)
        self.progress = min(max(self.progress + self.stride, self.rounds / self.most_rounds), 1.0)

    @property
    def check_is_due(self) -> bool:
        return self.progress >= self.checked + 1 / _CHECKS

    def record(self, score: float, is_reliable: bool) -> None:
        """Once the score has stayed below its best, the rate is brought down fast: a sudden stop would score less."""
        self.checked, self.score = self.progress, score
        self.setbacks = self.setbacks + 1 if score < self.best - _SETBACK else 0
        self.best = max(self.best, score)
        self.stopped_early |= is_reliable and self.setbacks >= _PATIENCE

"""Choose each method's setting on the validation split, at one limit of damage to copying."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    """One method at one setting, on the validation split."""

    method: str
    setting: float
    loops: float
    circles: float
    repeated: float
    copied: float


def climb(ladder: Sequence[float], attempt: Callable[[float], Trial], floor: float) -> list[Trial]:
    """Bisect a ladder of settings, weakest first, for the last rung at which copying is at least `floor`.

    The trials come back in the ladder's order.
    """
    trials: dict[int, Trial] = {}
    low, high = 0, len(ladder)
    while low < high:
        rung = (low + high) // 2
        trials[rung] = attempt(ladder[rung])
        low, high = (rung + 1, high) if _spares(trials[rung], floor) else (low, rung)
    return [trials[rung] for rung in sorted(trials)]


def best(trials: Sequence[Trial], floor: float) -> Trial:
    """Of the trials that keep copying at `floor`, the one that repeats least; if none does, the weakest."""
    allowed = (trial for trial in trials if _spares(trial, floor))
    return min(allowed, key=lambda trial: (trial.loops + trial.circles, trial.repeated), default=trials[0])


def _spares(trial: Trial, floor: float) -> bool:
    return trial.copied >= floor - 1e-9  # a floor that is a difference of shares may be off by a rounding

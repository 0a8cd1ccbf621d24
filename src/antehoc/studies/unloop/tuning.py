"""Choose each remedy's setting on the validation split, at one limit of damage to the drills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Drilled:
    """The shares of each family of drills that an arm passes."""

    copied: float
    followed: float

    def reaches(self, floor: "Drilled") -> bool:
        # A floor that is a difference of shares may be off by a rounding.
        return self.copied >= floor.copied - 1e-9 and self.followed >= floor.followed - 1e-9


@dataclass(frozen=True)
class Trial:
    """One remedy at one setting, on the validation split."""

    method: str
    setting: float
    loops: float
    circles: float
    repeated: float
    copied: float
    followed: float


def shortlist(ladder: Mapping[float, Drilled], floor: Drilled) -> list[float]:
    """Of settings from weak to strong, the two strongest that reach `floor`; if none does, the weakest."""
    return [setting for setting, drilled in ladder.items() if drilled.reaches(floor)][-2:] or [*ladder][:1]


def best(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: (trial.loops + trial.circles, trial.repeated))

"""Choose each remedy's setting on the validation split, at one limit of damage to the drills."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from math import sqrt


@dataclass(frozen=True)
class Drilled:
    """The shares of drills that an arm passes."""

    copied: float
    followed: float
    untaught: float
    """Of the kinds that no edit is trained on, whose fall a gain on the rest could hide."""

    def less(self, margin: float) -> "Drilled":
        return Drilled(*(share - margin for share in astuple(self)))

    def lowest(self, other: "Drilled") -> "Drilled":
        return Drilled(*map(min, astuple(self), astuple(other)))

    def reaches(self, floor: "Drilled") -> bool:
        # A floor that is a difference of shares may be off by a rounding.
        return all(own >= least - 1e-9 for own, least in zip(astuple(self), astuple(floor), strict=True))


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
    untaught: float


def within(strengths: Sequence[float], kl: float, aim: float) -> list[float]:
    """An edit's strengths, lowered together if its `kl` at strength 1 is over `aim`. KL is near quadratic.

    >>> within([0.5, 1.0], kl=0.04, aim=0.01), within([0.5, 1.0], kl=0.005, aim=0.01)
    ([0.25, 0.5], [0.5, 1.0])
    """
    most = sqrt(aim / max(kl, aim))
    return [float(f"{most * strength:.3g}") for strength in strengths]


def shortlist(ladder: Mapping[float, Drilled], floor: Drilled) -> list[float]:
    """Of settings from weak to strong, the two strongest that reach `floor`; if none does, the weakest."""
    return [setting for setting, drilled in ladder.items() if drilled.reaches(floor)][-2:] or [*ladder][:1]


def best(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: (trial.loops + trial.circles, trial.repeated))

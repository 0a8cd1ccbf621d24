"""The looks that were taken, as plain data."""

from dataclasses import dataclass, replace
from math import floor, log10
from typing import Any, Literal

from antehoc.verdict.outcome import Estimate, Outcome

Stopped = Literal["decided", "futile", "exhausted"]
FIGURES = ("value", "low", "high", "n")


@dataclass(frozen=True)
class Look:
    number: int
    """From 1."""
    outcome: Outcome
    stopped: Stopped | None
    """Why no look follows this one."""

    def to_json(self) -> dict[str, Any]:
        contrasts, verdicts = self.outcome.contrasts.items(), self.outcome.verdicts.items()
        return {
            "contrasts": {name: {key: getattr(each, key) for key in FIGURES} for name, each in contrasts},
            "verdicts": {name: decision.label for name, decision in verdicts},
        }


@dataclass(frozen=True)
class Course:
    planned: tuple[int, ...]
    """How many are in by each look, taken or not."""
    noun: str = "item"
    """What `planned` counts."""
    looks: tuple[Look, ...] = ()
    spent: float | None = None
    """The share of all items that were scored, where that is known. Clusters differ in size."""
    late: int = 0
    """Of those, how many no look counted, as they had been started before the stop."""

    @property
    def stopped(self) -> Stopped | None:
        return self.looks[-1].stopped if self.looks else None

    @property
    def count(self) -> int:
        return self.planned[len(self.looks) - 1] if self.looks else 0

    @property
    def saved(self) -> float:
        """The share of the most that it could have cost which is not yet spent."""
        return 1 - (self.count / self.planned[-1] if self.spent is None else self.spent)

    def then(self, look: Look) -> "Course":
        return replace(self, looks=(*self.looks, look))

    def to_json(self) -> dict[str, Any]:
        looks = [look.to_json() for look in self.looks]
        return {"stopped": self.stopped, "counts": self.noun, "planned": list(self.planned), "looks": looks}

    def progress(self) -> str:
        """The latest look in a line: how far it is, each interval, and any saving."""
        contrasts = self.looks[-1].outcome.contrasts
        shown = [(f"{name} " if len(contrasts) > 1 else "") + _interval(e) for name, e in contrasts.items()]
        end = f", {self.stopped}: {self._saving}" if self.stopped in ("decided", "futile") else ""
        return f"{self._place}: {'; '.join(shown)}{end}"

    def summary(self) -> str:
        """How the looking ended, and what that means for the figures."""
        if self.stopped is None:
            return f"Still open after {self._place}." if self.looks else "No look has been taken."
        wide = "Intervals are widened to allow for the looks."
        if self.stopped == "exhausted":
            return f"Ran to its last look, {self._place.removeprefix('look ')}. {wide}"
        why, bias = {
            "decided": (
                "the answer was clear",
                " An estimate that stops a run tends to overstate the effect.",
            ),
            "futile": ("the rest was unlikely to settle it", ""),
        }[self.stopped]
        return f"Stopped early at {self._place}, as {why}: {self._saving}. {wide}{bias}"

    @property
    def _place(self) -> str:
        looks, most = len(self.planned), self.planned[-1]
        return f"look {len(self.looks)} of {looks} ({self.count:,} of {most:,} {self.noun}s)"

    @property
    def percent_saved(self) -> int:
        return floor(100 * self.saved + 1e-9)

    @property
    def _saving(self) -> str:
        share = " of the clusters" * (self.noun == "cluster" and self.spent is None)
        late = f", since {self.late:,} more had already been started" * bool(self.late)
        return f"{self.percent_saved}%{share} saved{late}"


def _interval(estimate: Estimate) -> str:
    """To two digits of its width."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return "no interval yet"
    places = max(0, 1 - floor(log10(estimate.high - estimate.low or 1)))
    return f"{estimate.value:+.{places}f} [{estimate.low:+.{places}f}, {estimate.high:+.{places}f}]"

"""A logged series, and the run that it belongs to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from antehoc.plan.section import Scalar
from antehoc.stats.arrays import Floats

_RESUMED = "some steps were logged again, as on resuming, and the latest value was used"
_RESTARTED = "it started again from its first step, and only the last attempt was judged"


@dataclass(frozen=True, eq=False)
class Series:
    """One metric's points, in step order."""

    metric: str
    steps: Floats
    values: Floats
    notes: tuple[str, ...] = ()
    """What a reader of the result should know of how the points were got."""

    @classmethod
    def logged(
        cls, metric: str, values: ArrayLike, steps: ArrayLike | None = None, times: ArrayLike | None = None
    ) -> Self:
        """Order points as they were logged: by `times` if given, else as listed.

        A resumed run repeats steps, and the latest value wins. A run that started over replaces all that
        came before it. Points that all share one step were logged without steps, so each is kept.

        >>> Series.logged("loss", [9, 8, 7, 6], steps=[1, 2, 2, 3]).values.tolist()
        [9.0, 7.0, 6.0]
        >>> Series.logged("loss", [8, 9], steps=[0, 0], times=[20, 10]).values.tolist()
        [9.0, 8.0]
        """
        points = np.asarray(values, dtype=np.float64)
        counted = np.arange(len(points), dtype=np.float64)
        at = counted if steps is None else np.asarray(steps, dtype=np.float64)
        if (at[1:] > at[:-1]).all():
            return cls(metric, at, points)
        order = np.argsort(counted if times is None else np.asarray(times), kind="stable")
        at, points = at[order], points[order]
        if (at == at[0]).all():
            return cls(metric, counted, points)
        if start := _fresh_start(at):
            return replace(cls.logged(metric, points[start:], at[start:]), notes=(_RESTARTED,))
        at, latest = np.unique(at[::-1], return_index=True)
        return cls(metric, at, points[::-1][latest], (_RESUMED,) if len(at) < len(points) else ())

    def to_json(self) -> dict[str, Any]:
        """Plain data. JSON has no NaN or infinity, so those are the strings "nan", "inf" and "-inf"."""
        return {
            "metric": self.metric,
            "steps": [int(step) if step.is_integer() else step for step in self.steps.tolist()],
            "values": [value if math.isfinite(value) else str(value) for value in self.values.tolist()],
        }

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self:
        steps, values = (np.array(document[key], dtype=np.float64) for key in ("steps", "values"))
        return cls(document["metric"], steps, values)


def _fresh_start(steps: Floats) -> int:
    """Where the steps last go back to the beginning and run through it again; 0 if they never do."""
    start = int(np.flatnonzero(steps == steps.min())[-1])
    before, after = steps[:start], steps[start + 1 :]
    return start if len(after) and steps[start] in before and after[0] <= before.max() else 0


@dataclass(frozen=True)
class Run:
    """One curve to judge. A run with several chosen series appears once for each."""

    name: str
    series: Series | None
    configuration: str = ""
    seed: str | None = None
    problem: str = field(default="it has no curve", kw_only=True)
    """Why there is no series."""
    unfinished: str | None = field(default=None, kw_only=True)
    """The state of a run that its tracker does not call finished, such as "RUNNING"."""

    @classmethod
    def of_cell(
        cls, name: str, matrix: Mapping[str, Scalar], series: Series | None, problem: str = "it has no curve"
    ) -> Self:
        """The run of a stage's cell: its `seed` is the seed, and its other values are the configuration."""
        configuration = ", ".join(f"{key}={matrix[key]}" for key in sorted(matrix) if key != "seed")
        seed = str(matrix["seed"]) if "seed" in matrix else None
        return cls(name, series, configuration, seed, problem=problem)


@dataclass(frozen=True)
class Skipped:
    """A log that was left out."""

    name: str
    reason: str

"""A logged series, and the run that it belongs to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from antehoc.plan.section import Scalar
from antehoc.stats.arrays import Floats

UNNAMED = "values"  # a curve that was given as plain numbers


@dataclass(frozen=True, eq=False)
class Points:
    """One metric as a reader found it, with whatever was abandoned or logged after training."""

    values: Floats
    steps: Floats | None = None
    times: Floats | None = None
    """When each was logged, on any scale that the log's other series share. By default, as listed."""
    notes: tuple[str, ...] = ()

    def take(self, which: Any) -> Self:
        """The points that a slice, a mask or an array of indices selects."""
        steps, times = (None if each is None else each[which] for each in (self.steps, self.times))
        return replace(self, values=self.values[which], steps=steps, times=times)

    def in_time_order(self) -> Self:
        return self if self.times is None else self.take(np.argsort(self.times, kind="stable"))


@dataclass(frozen=True, eq=False)
class Series:
    """One metric's curve, in step order."""

    metric: str
    steps: Floats
    values: Floats
    notes: tuple[str, ...] = ()
    """What a reader of the result should know of how the points were got."""

    @classmethod
    def counted(cls, metric: str, values: ArrayLike, notes: tuple[str, ...] = ()) -> Self:
        """Points that have no steps of their own."""
        points = np.asarray(values, dtype=np.float64)
        return cls(metric, np.arange(len(points), dtype=np.float64), points, notes)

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


@dataclass(frozen=True)
class Run:
    """One curve to judge. A run with several chosen series appears once for each."""

    name: str
    series: Series | None
    configuration: str = ""
    seed: str | None = None
    problem: str = field(default="it has no curve", kw_only=True)
    """Why there is no series."""
    state: str | None = field(default=None, kw_only=True)
    """What its tracker calls it, such as "FINISHED" or "FAILED"."""

    @classmethod
    def of_cell(
        cls,
        name: str,
        matrix: Mapping[str, Scalar],
        series: Series | None,
        problem: str = "it has no curve",
        state: str | None = None,
    ) -> Self:
        """The run of a stage's cell: its `seed` is the seed, and its other values are the configuration."""
        configuration = ", ".join(f"{key}={matrix[key]}" for key in sorted(matrix) if key != "seed")
        seed = str(matrix["seed"]) if "seed" in matrix else None
        return cls(name, series, configuration, seed, problem=problem, state=state)


@dataclass(frozen=True)
class Skipped:
    """A log that was left out."""

    name: str
    reason: str

"""From points as they were logged to the curve that the run really took. Every format passes through here."""

from dataclasses import replace

import numpy as np

from antehoc.errors import InputError
from antehoc.inputs.training.closing import without_closing
from antehoc.inputs.training.series import Points, Series
from antehoc.plan.gate import Restart
from antehoc.stats.arrays import Floats

RESUMED = "it went back to an earlier step, as on resuming, and what it had logged from there on was left out"
_RETRIED = "only its last attempt was judged"
_FEW_REPEATS = 2  # steps that were logged twice running; resuming explains a few


def curves(metric: str, points: Points, restart: Restart | None = None) -> list[Series]:
    """The curve that the points make, or with `restart="run"` one for each attempt.

    >>> points = Points(np.array([9.0, 8, 7, 6, 5]), steps=np.array([1.0, 2, 3, 4, 3]))
    >>> curves("loss", points)[0].values.tolist()
    [9.0, 8.0, 5.0]
    """
    steps = points.steps
    if steps is None:
        return [Series.counted(metric, points.in_time_order().values, points.notes)]
    if (steps[1:] > steps[:-1]).all():
        return [_series(metric, without_closing(metric, points))]
    points = points.in_time_order()
    if (steps == steps[0]).all():
        return [Series.counted(metric, points.values, points.notes)]
    points = _each_once(points)
    if _is_shuffled(_steps(points)):
        return curves(metric, points.take(_steps(points).argsort()))
    if np.count_nonzero(_turns(_steps(points)) == 1) > _FEW_REPEATS:
        return _side_by_side(metric, points, restart)
    return _one_after_another(metric, without_closing(metric, points), restart)


def _one_after_another(metric: str, points: Points, restart: Restart | None) -> list[Series]:
    steps = _steps(points)
    starts = np.flatnonzero((steps[1:] < steps[:-1]) & (steps[1:] <= steps[0])) + 1
    if not len(starts):
        return [_series(metric, _rolled_back(points))]
    if restart is None:
        last, first = steps[starts[0] - 1 : starts[0] + 1]
        raise InputError(
            f'"{metric}" starts again from step {first:.12g} after step {last:.12g}; '
            "say --restart retry to judge the last attempt, --restart phase if training went on, "
            "or --restart run to judge each as a run"
        )
    parts = (points.take(part) for part in np.split(np.arange(len(steps)), starts))
    attempts = [_series(metric, _rolled_back(without_closing(metric, part))) for part in parts]
    if restart == "retry":
        return [replace(attempts[-1], notes=(*attempts[-1].notes, _RETRIED))]
    return attempts if restart == "run" else [_end_to_end(attempts)]


def _side_by_side(metric: str, points: Points, restart: Restart | None) -> list[Series]:
    """Several processes, data sets or batches have logged under one name."""
    if restart is None:
        raise InputError(
            f'"{metric}" has several values at each of many steps; say --restart run if they are different '
            "runs or data sets, --restart phase if they follow each other, or --restart retry for the last"
        )
    if restart == "phase":
        return [Series.counted(metric, points.values, points.notes)]
    turns = _turns(_steps(points))
    if restart == "retry":
        ends_broken = ~np.isfinite(points.values) & (_steps(points) == _steps(points)[-1])
        return curves(metric, points.take(np.append(turns[1:] == 0, True) | ends_broken), restart)
    parts = (points.take(turns == turn) for turn in range(turns.max() + 1))
    return [series for part in parts for series in curves(metric, part, restart)]


def _rolled_back(points: Points) -> Points:
    """When the step goes back, what was logged from that step on is abandoned."""
    steps = _steps(points)
    lowest_later = np.append(np.minimum.accumulate(steps[::-1])[-2::-1], np.inf)
    kept = steps < lowest_later
    return points if kept.all() else replace(points.take(kept), notes=(*points.notes, RESUMED))


def _end_to_end(phases: list[Series]) -> Series:
    steps = [phases[0].steps]
    for phase in phases[1:]:
        steps.append(phase.steps + steps[-1][-1] + (phase.steps[0] <= 0))
    notes = tuple(dict.fromkeys(note for phase in phases for note in phase.notes))
    values = np.concatenate([phase.values for phase in phases])
    return Series(phases[0].metric, np.concatenate(steps), values, notes)


def _each_once(points: Points) -> Points:
    """Two loggers may write every point twice."""
    steps, values = _steps(points), points.values
    return points.take(np.append(True, (steps[1:] != steps[:-1]) | (values[1:] != values[:-1])))


def _is_shuffled(steps: Floats) -> bool:
    """Whether the points are merely out of order: no step repeats, and they mostly fall or leave no gap."""
    gaps = np.diff(np.sort(steps))
    falls = np.diff(steps) < 0
    if not gaps.all() or not falls[:-1].any():
        return False
    return bool(4 * falls.sum() > len(steps) or np.allclose(gaps[:-1], gaps[0]))


def _turns(steps: Floats) -> np.ndarray:
    """How many points just before each have the same step.

    >>> _turns(np.array([1.0, 1, 1, 2, 1])).tolist()
    [0, 1, 2, 0, 0]
    """
    index = np.arange(len(steps))
    return index - np.maximum.accumulate(np.where(np.append(True, steps[1:] != steps[:-1]), index, 0))


def _steps(points: Points) -> Floats:
    assert points.steps is not None
    return points.steps


def _series(metric: str, points: Points) -> Series:
    return Series(metric, _steps(points), points.values, tuple(dict.fromkeys(points.notes)))

"""Evaluations made after training, which often score the best checkpoint and would hide how a run ended."""

from dataclasses import replace

import numpy as np

from antehoc.inputs.training.logs.log import Log
from antehoc.inputs.training.series import Points
from antehoc.metrics.words import words
from antehoc.stats.arrays import Floats

LEFT_OUT = "an evaluation after training was left out, as it may score the best checkpoint"

_SAME_CHECKPOINT = 1e-4  # how far, relatively, two evaluations of the same weights may differ


def until_declared_end(points: Points, log: Log) -> Points:
    """Leave out what a log itself places after the end of training."""
    for name in log.metrics:
        if name.endswith("train_runtime"):
            points = _before_summaries(points, log.load(name))
        elif name == "stopped_epoch" and "restored_epoch" in log.metrics and points.steps is not None:
            # MLflow's autolog copies the restored epoch's values to the step after the last.
            points = _without(
                points, np.isin(points.steps, log.load(name).values[-1:] + 1) & _is_last(points)
            )
    return points


def without_closing(metric: str, points: Points) -> Points:
    """Leave out last points that no training led to: they repeat the step, or score earlier weights again.

    >>> points = Points(np.array([3.0, 2, 4, 2]), steps=np.array([9.0, 19, 29, 30]))
    >>> without_closing("val_loss", points).values.tolist()
    [3.0, 2.0, 4.0]
    """
    steps, values = points.steps, points.values
    if steps is None or len(steps) < 3:
        return points
    end = len(steps)
    while end > 1 and steps[end - 2] == steps[-1]:
        end -= 1
    if end > 2 and _scores_again(metric, steps[:end], values[:end]):
        end -= 1
    if end == len(steps):
        return points
    broken = np.flatnonzero(~np.isfinite(values[end:]))
    if len(broken):  # no checkpoint that scores NaN is the best
        return points.take(slice(end + broken[0] + 1))
    return _without(points, np.arange(len(steps)) >= end)


def _before_summaries(points: Points, summaries: Points) -> Points:
    """Hugging Face's Trainer ends with a summary, and logs any later `evaluate()` at the same step."""
    points = points.in_time_order()
    if points.steps is None or points.times is None or summaries.steps is None or summaries.times is None:
        return points
    after = np.zeros(len(points.values), dtype=bool)
    for step, start in zip(summaries.steps, points.times.searchsorted(summaries.times, "right"), strict=True):
        after[start:] |= np.logical_and.accumulate(points.steps[start:] == step)
    return _without(points, after)


def _scores_again(metric: str, steps: Floats, values: Floats) -> bool:
    """Whether the last point scores earlier weights: it has their value, by more than chance."""
    last, gap = float(values[-1]), steps[-1] - steps[-2]
    if gap < 0 or (gap < steps[-2] - steps[-3] and gap < np.abs(np.diff(steps[:-1])).min()):
        # Lightning's `validate()` comes one step after the last, and its loss may have a random part.
        if gap == 1 and "loss" in words(metric) and last < values[-2]:
            return True
        # A run that is started again repeats its first value too.
        earlier = values[1:-1] if steps[-1] <= steps[0] else values[:-1]
        return bool(np.isfinite(last) and np.isclose(earlier, last, rtol=_SAME_CHECKPOINT, atol=0).any())
    # On schedule, only the full digits of a loss can tell, and only if the curve is not being replayed.
    equal = values[:-1] == last
    if np.count_nonzero(equal) != 1 or equal[-1] or values[-2] in values[:-2]:
        return False
    with np.errstate(over="ignore"):
        is_rounded = np.float32(f"{last:.5g}") == np.float32(last) or float(np.float16(last)) == last
    return "loss" in words(metric) and not is_rounded


def _is_last(points: Points) -> np.ndarray:
    return np.arange(len(points.values)) == len(points.values) - 1


def _without(points: Points, closing: np.ndarray) -> Points:
    return replace(points.take(~closing), notes=(*points.notes, LEFT_OUT)) if closing.any() else points

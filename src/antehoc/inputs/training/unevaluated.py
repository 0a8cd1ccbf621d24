"""Training that broke down after its last evaluation, so that the held-out curve never showed it."""

import math
from contextlib import suppress
from functools import lru_cache

import numpy as np

from antehoc.errors import InputError
from antehoc.inputs.training import dead
from antehoc.inputs.training.choice import training_loss
from antehoc.inputs.training.logs.log import Log
from antehoc.inputs.training.series import Points, Series

_training_loss = lru_cache(training_loss)  # the runs of a sweep have the same series


def with_late_breakdown(points: Points, metric: str, log: Log) -> Points:
    """End a curve in NaN if, after its last point, the training loss ended in NaN or collapsed."""
    name = _training_loss(tuple(log.metrics))
    if name is None or name == metric or points.steps is None or not len(points.steps):
        return points
    with suppress(InputError):  # nobody asked for that series
        training = log.load(name)
        may_be_dead = not (np.isfinite(training.values).all() and training.values.all())
        # A note says that a NaN was only inferred, as from blanks.
        if may_be_dead and not training.notes:
            return _extended(points.in_time_order(), training.in_time_order(), name)
    return points


def _extended(points: Points, training: Points, name: str) -> Points:
    if points.steps is None or training.steps is None or not math.isfinite(points.values[-1]):
        return points
    later = training.steps > points.steps.max()
    if points.times is not None and training.times is not None:  # the two may count steps differently
        later &= training.times >= points.times[-1]
    # If it was dead before an evaluation that went well, the weights were sound.
    has_collapsed = training.values[~later][-1:].all() and dead.collapse(
        Series(name, training.steps, training.values), zeros=2
    )
    if not later[-1] or (math.isfinite(training.values[-1]) and not has_collapsed):
        return points
    times = None if points.times is None else np.append(points.times, np.inf)
    note = f'"{name}" ends in {training.values[-1]:g} after the last evaluation, which counts as NaN'
    return Points(
        np.append(points.values, np.nan),
        np.append(points.steps, training.steps[-1]),
        times,
        (*points.notes, note),
    )

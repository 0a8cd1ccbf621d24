"""How close predicted depth is to measured depth."""

from typing import NamedTuple

import numpy as np

from antehoc import InputError
from antehoc.studies.stream_write.frames import Array


class Scores(NamedTuple):
    absrel: float
    """The mean of |predicted − true| / true."""
    delta1: float
    """The share of pixels that are right to within a ratio of 1.25."""


def score_depth(predicted: Array, true: Array) -> Scores:
    """Score every pixel that has a true depth. One that is predicted as 0 counts as wholly wrong.

    >>> score_depth(np.array([2.0, 1.0, 5.0]), np.array([2.0, 2.0, 0.0]))
    Scores(absrel=0.25, delta1=0.5)
    """
    measured = true > 0
    if not measured.any():
        raise InputError("the query frame has no valid depth to score against")
    ratio = predicted[measured].astype(float) / true[measured]
    return Scores(float(np.abs(ratio - 1).mean()), float(np.mean((ratio > 1 / 1.25) & (ratio < 1.25))))

"""How close predicted depth is to measured depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from antehoc import InputError


class Scores(NamedTuple):
    absrel: float
    """The mean of |predicted − true| / true."""
    delta1: float
    """The share of pixels that are right to within a ratio of 1.25."""


def score_depth(predicted: ArrayLike, true: ArrayLike) -> Scores:
    """Score every pixel that has a finite true depth. One that is predicted as 0 counts as wholly wrong.

    >>> score_depth(np.array([2.0, 1.0, 5.0]), np.array([2.0, 2.0, 0.0]))
    Scores(absrel=0.25, delta1=0.5)
    """
    found, truth = np.asarray(predicted), np.asarray(true)
    if found.shape != truth.shape:
        raise InputError(f"the predicted depth has shape {found.shape} and the true depth {truth.shape}")
    measured = (truth > 0) & (truth < np.inf)
    if not measured.any():
        raise InputError("the query frame has no valid depth to score against")
    ratio = found[measured].astype(float) / truth[measured]
    return Scores(float(np.abs(ratio - 1).mean()), float(np.mean((ratio > 1 / 1.25) & (ratio < 1.25))))

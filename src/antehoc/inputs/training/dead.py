"""Runs that have stopped learning in ways that a fall from first block to last does not show."""

import numpy as np

from antehoc.inputs.training.series import UNNAMED, Series
from antehoc.metrics.words import words

_ROUNDING = 1e-6  # single precision has seven digits
_NEAR_ZERO = 0.01  # of the first value: from there a loss may be rounded to 0


def non_finite(series: Series) -> str | None:
    if (finite := np.isfinite(series.values)).all():
        return None
    first = finite.argmin()
    kind = "NaN" if np.isnan(series.values[first]) else "infinite"
    return f"the value at step {series.steps[first]:.12g} is {kind}"


def constant(series: Series) -> str | None:
    first, values = float(series.values[0]), series.values
    slack = _ROUNDING * abs(first)
    if abs(float(values[-1]) - first) <= slack and float(values.max()) - float(values.min()) <= slack:
        return f"constant: it never moved from {first:.4g}"
    return None


def collapse(series: Series, zeros: int = 1) -> str | None:
    """A positive loss jumps to exactly 0 and stays, which is how some trainers log NaN or an empty batch.

    Args:
        zeros: How many it takes.

    >>> collapse(Series.counted("loss", [2.3, 1.9, 7.9, 0, 0]))
    'collapse: at step 3 it fell from 7.9 to exactly 0'
    >>> collapse(Series.counted("loss", [2.3, 0.1, 0.0001, 0, 0]))
    """
    values = series.values
    if len(values) < 2 or values[-1] != 0 or not ("loss" in words(series.metric) or series.metric == UNNAMED):
        return None
    start = int((values <= 0).argmax())
    if start == 0 or values[start:].any() or len(values) - start < zeros:
        return None
    before = values[start - 1]
    is_on_course = start == len(values) - 1 > 1 and before <= values[start - 2] - before
    if before <= _NEAR_ZERO * values[0] or is_on_course:
        return None
    return f"collapse: at step {series.steps[start]:.12g} it fell from {before:.4g} to exactly 0"

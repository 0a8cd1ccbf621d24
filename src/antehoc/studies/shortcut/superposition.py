"""What it costs to store more features than there are dimensions."""

import numpy as np
from numpy.typing import ArrayLike

from antehoc import InputError
from antehoc.studies.shortcut.columns import Floats, as_array

MOST_FEATURES = 18  # every pattern is enumerated


def reconstruction_error(directions: ArrayLike, p: float) -> float:
    """Exact expected squared error of storing binary features, each on with probability `p`.

    `directions` is (features, dimensions). Active features add their directions, and each is read back
    by projecting on its own and applying a ReLU. A direction of zeros drops its feature.

    >>> round(reconstruction_error(spread_in_plane(3), p=0.2), 6)
    0.072
    """
    stored = as_array(directions).astype(np.float64)
    if stored.ndim != 2 or not 1 <= len(stored) <= MOST_FEATURES or not np.isfinite(stored).all():
        raise InputError(
            f"directions must be 1 to {MOST_FEATURES} rows of finite numbers, one row per feature"
        )
    if not 0 <= p <= 1:
        raise InputError(f"p is a probability, so it cannot be {p}")
    features = len(stored)
    patterns = (np.arange(2**features)[:, None] >> np.arange(features)) & 1
    decoded = np.maximum(patterns @ stored @ stored.T, 0)
    probability = np.where(patterns, p, 1 - p).prod(axis=1)
    return float(probability @ np.square(decoded - patterns).sum(axis=1))


def spread_in_plane(features: int) -> Floats:
    """Unit vectors at equal angles."""
    angles = np.linspace(0, 2 * np.pi, features, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])

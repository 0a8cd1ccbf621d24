"""Names for the arrays that this package passes around, and two ways to keep their digits."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

EPSILON = float(np.finfo(float).eps)


def origin(x: Floats) -> float:
    """The point of x's range that is nearest to zero.

    Sums measured from it keep the digits of scores near 1e12, and a sum of zeros stays exactly zero.

    >>> origin(np.array([7.0, 5.0])), origin(np.array([-1.0, 2.0]))
    (5.0, 0.0)
    """
    return min(max(0.0, float(x.min())), float(x.max()))


def magnitude(x: Floats) -> float:
    """The largest absolute value. Dividing by it first keeps squares of 1e-300 from vanishing."""
    return max(float(x.max()), -float(x.min()))

"""How the study's inner loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# All of fast-math but the promise that nothing is NaN or infinite: a diverged run must still show as one.
_FAST = {"contract", "reassoc", "arcp", "nsz", "afn"}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(function, fastmath=_FAST, cache=True)
    except RuntimeError:  # there is nowhere to write the cache
        return njit(function, fastmath=_FAST)

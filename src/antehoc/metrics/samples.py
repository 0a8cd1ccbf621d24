"""Metrics of several samples of each problem, of which c in n pass."""

from math import comb
from typing import TYPE_CHECKING

import numpy as np

from antehoc.errors import InputError
from antehoc.metrics.labels import as_numbers
from antehoc.metrics.metric import Metric
from antehoc.stats.arrays import Floats

if TYPE_CHECKING:
    from polars import Series

_MOST_TRIALS = 100_000


def _any_passes(successes: "Series", trials: "Series", k: int) -> Floats:
    """pass@k = 1 − C(n − c, k) / C(n, k), the chance that one of k samples passes (Chen et al. 2021)."""
    c, n = _checked(successes, trials)
    return 1 - _all_among(n - c, n, k)


def _all_pass(successes: "Series", trials: "Series", k: int) -> Floats:
    """pass^k = C(c, k) / C(n, k), the chance that all of k samples pass (Yao et al. 2024)."""
    return _all_among(*_checked(successes, trials), k)


def _all_among(some: Floats, n: Floats, k: int) -> Floats:
    """The chance that k of n samples, drawn without replacement, are all among `some` of them.

    >>> _all_among(np.array([3.0, 1]), np.array([4.0, 4]), 2)
    array([0.5, 0. ])
    """
    cases, case = np.unique(np.column_stack([some, n]).astype(int), axis=0, return_inverse=True)
    return np.array([comb(part, k) / comb(whole, k) for part, whole in cases.tolist()])[case.ravel()]


def _checked(successes: "Series", trials: "Series") -> tuple[Floats, Floats]:
    c, n = as_numbers(successes), as_numbers(trials)
    if (odd := (c % 1 != 0) | (n % 1 != 0) | (c < 0) | (c > n) | (n > _MOST_TRIALS)).any():
        raise InputError(
            f"a unit has {c[odd][0]:g} successes in {n[odd][0]:g} trials; both are whole numbers up to "
            f"{_MOST_TRIALS:,}, and the first is no larger"
        )
    return c, n


PASS_AT = Metric(_any_passes, "samples", "higher", bounds=(0, 1))
PASS_ALL = Metric(_all_pass, "samples", "higher", bounds=(0, 1))

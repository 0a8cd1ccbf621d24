"""Each item's rate, such as its word error rate, made into the rate of the corpus."""

from typing import TYPE_CHECKING

import numpy as np

from antehoc.errors import InputError
from antehoc.metrics.labels import as_numbers
from antehoc.metrics.metric import Metric
from antehoc.stats.arrays import Floats
from antehoc.stats.measures import of_sums

if TYPE_CHECKING:
    from polars import Series


def _weighed(rate: "Series", weight: "Series") -> dict[str, Floats]:
    weights = as_numbers(weight)
    if weights.min() < 0 or not weights.any():
        raise InputError(f'"{weight.name}" must hold numbers that are 0 or more, not all 0')
    return {"total": as_numbers(rate) * weights, "weight": weights}


WEIGHTED_MEAN = Metric(_weighed, "rates", None, ("total", "weight"), of_sums(np.divide))

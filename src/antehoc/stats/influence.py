"""How much a gain depends on single units."""

from dataclasses import dataclass

import numpy as np

from antehoc.stats.arrays import Floats
from antehoc.stats.design import Design
from antehoc.stats.request import UndefinedError
from antehoc.stats.sample import Sample
from antehoc.stats.statistic import Statistic

_TIE = 1e-8  # a unit that loses no more than this is not worse


@dataclass(frozen=True)
class Robustness:
    """Each figure is None where it is undefined. Only a difference of means has a gain for each unit."""

    not_worse: float | None = None
    """The share of units whose gain is zero or more."""
    worst_leave_one_out: float | None = None
    """The lowest that the gain becomes when one unit is left out."""
    top_share: float | None = None
    """The largest unit's gain, over the sum of the positive gains."""


@np.errstate(all="ignore")
def robustness(statistic: Statistic, design: Design) -> Robustness:
    """The figures of a statistic that is a gain, so that higher is better.

    >>> from antehoc.stats import Mean
    >>> robustness(Statistic.of(Mean(np.array([3.0, 1, 0, -2]))), Design(rows=4))
    Robustness(not_worse=0.75, worst_leave_one_out=-0.3333333333333333, top_share=0.75)
    """
    try:
        sample = Sample(statistic, design.by_unit)
    except UndefinedError:
        return Robustness()
    left_out = sample.without_blocks()
    worst = float(sample.offset + left_out.min()) if np.isfinite(left_out).all() else None
    if (gains := _unit_values(sample)) is None:
        return Robustness(worst_leave_one_out=worst)
    total = np.maximum(gains, 0).sum()
    top_share = float(gains.max() / total) if total > 0 else None
    return Robustness(int(np.count_nonzero(gains >= -_TIE)) / len(gains), worst, top_share)


@np.errstate(all="ignore")
def unit_values(statistic: Statistic, design: Design) -> Floats | None:
    """A difference of means, unit by unit; None for any other statistic."""
    try:
        return _unit_values(Sample(statistic, design.by_unit))
    except UndefinedError:
        return None


def _unit_values(sample: Sample) -> Floats | None:
    blocking, values = sample.blocking, sample.column
    if values is None:
        return None
    if not blocking.in_order:
        values = np.bincount(blocking.block, values) / blocking.block_rows
    return sample.constant + values if sample.constant else values

"""Bootstrap intervals: two quantiles of the statistic over resamples of the units.

The percentile interval (Efron 1981) takes the quantiles p = α/2 and 1 − α/2. BCa (Efron 1987, "Better
Bootstrap Confidence Intervals") corrects them for bias and skew, and takes

    Φ(z₀ + (z₀ + zₚ) / (1 − a (z₀ + zₚ)))

where Φ(z₀) is the share of resamples below the estimate, and a is a sixth of the jackknife's skewness.
"""

import numpy as np

from antehoc.stats.arrays import Floats
from antehoc.stats.draws import Resamples
from antehoc.stats.jackknife import NORMAL, Jackknife
from antehoc.stats.request import Ends, UndefinedError
from antehoc.stats.sample import Sample


def percentile(sample: Sample, resamples: Resamples, level: float) -> Ends:
    tail = (1 - level) / 2
    return _cut(*_sorted_resamples(sample, resamples, tail), tail, 1 - tail)


def bca(sample: Sample, resamples: Resamples, level: float) -> Ends:
    tail = (1 - level) / 2
    values, undefined = _sorted_resamples(sample, resamples, tail)
    bias = _bias(values, sample)
    acceleration = Jackknife.of(sample).skewness / 6

    def corrected(p: float) -> float:
        z = bias + NORMAL.inv_cdf(p)
        if acceleration * z >= 1:
            raise UndefinedError("the data are too skewed for BCa at this level")
        return NORMAL.cdf(bias + z / (1 - acceleration * z))

    return _cut(values, undefined, corrected(tail), corrected(1 - tail))


def _sorted_resamples(sample: Sample, resamples: Resamples, tail: float) -> tuple[Floats, int]:
    """The defined values and a count of the others, which may fill at most half of a tail."""
    values = np.sort(sample.resampled(resamples))
    undefined = int(np.count_nonzero(np.isnan(values)))
    if undefined > tail / 2 * len(values):
        raise UndefinedError(
            f"it is undefined in {undefined / len(values):.1%} of the resamples"
            " (a denominator reaches zero or changes sign, or a log, root or correlation has no value)"
        )
    return values[: len(values) - undefined], undefined


def _cut(values: Floats, undefined: int, lower: float, upper: float) -> Ends:
    """Two quantiles. An undefined resample could lie anywhere, so it counts as beyond both."""
    last = len(values) + undefined - 1
    return _at(values, lower * last - undefined), _at(values, upper * last)


def _at(values: Floats, position: float) -> float:
    index, fraction = divmod(min(max(position, 0), len(values) - 1), 1)
    below, above = values[int(index)], values[min(int(index) + 1, len(values) - 1)]
    return float(below + fraction * (above - below))


def _bias(values: Floats, sample: Sample) -> float:
    """Resamples that tie with the estimate count half, so that rounding cannot move them across it."""
    spread = _at(values, 0.99 * len(values)) - _at(values, 0.01 * len(values))
    slack = max(1e-10 * spread, sample.noise)
    below = np.searchsorted(values, sample.estimate - slack)
    not_above = np.searchsorted(values, sample.estimate + slack, "right")
    share = float(below + not_above) / (2 * len(values))
    if not 0 < share < 1:
        raise UndefinedError("every resample lies on one side of the value, which BCa cannot correct")
    return NORMAL.inv_cdf(share)

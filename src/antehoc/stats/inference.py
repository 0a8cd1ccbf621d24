"""From requests to intervals. Whatever the data cannot support ends here, as a cause."""

from collections.abc import Callable, Sequence
from math import floor, isfinite, log10

import numpy as np

from antehoc.stats.aggregates import Ranked
from antehoc.stats.bootstrap import bca, percentile
from antehoc.stats.calibrated import calibrated
from antehoc.stats.design import Blocking, Design
from antehoc.stats.draws import Resamples
from antehoc.stats.improvement import ProbHigher, around_probability
from antehoc.stats.request import Ends, Interval, Request, Resampling, UndefinedError
from antehoc.stats.sample import Sample
from antehoc.stats.statistic import Statistic
from antehoc.stats.unpaired import sample_of


@np.errstate(all="ignore")
def intervals(requests: Sequence[Request], design: Design, resampling: Resampling) -> list[Interval]:
    """One interval for each request, whose draws depend on no other request.

    >>> from antehoc.stats import Mean
    >>> old, new = np.array([10.0, 20, 30, 40, 50]), np.array([11, 21.5, 30.5, 41, 51.2])
    >>> request = Request(Statistic.difference(Mean(new), Mean(old)))
    >>> [gain] = intervals([request], Design(rows=5), Resampling())
    >>> f"{gain.value:.2f} [{gain.low:.2f}, {gain.high:.2f}]"
    '1.04 [0.52, 1.49]'
    """
    samples = [_sample(request.statistic, design) for request in requests]
    defined = [(s, request) for s, request in zip(samples, requests, strict=True) if isinstance(s, Sample)]

    def drawing(asked: list[tuple[Sample, Request]]) -> Callable[[], Resamples]:
        return lambda: _resamples(defined if resampling.one_tally else asked, design.blocking, resampling)

    return [
        _interval(sample, request, design, drawing([(sample, request)]))
        if isinstance(sample, Sample)
        else Interval(None, None, None, design.n, cause=sample)
        for sample, request in zip(samples, requests, strict=True)
    ]


@np.errstate(all="ignore")
def point_value(statistic: Statistic, design: Design) -> float | None:
    sample = _sample(statistic, design)
    return sample.value if isinstance(sample, Sample) else None


def simultaneous_level(level: float, count: int) -> float:
    """The level at which `count` intervals all hold together, however they depend on each other.

    It is 1 − α/count, by Bonferroni's inequality (Dunn 1961).

    >>> simultaneous_level(0.95, 2)
    0.975
    """
    return level if count <= 1 else 1 - (1 - level) / count


def _sample(statistic: Statistic, design: Design) -> Sample | str:
    try:
        return sample_of(statistic, design)
    except UndefinedError as error:
        return str(error)


def _resamples(asked: list[tuple[Sample, Request]], blocking: Blocking, resampling: Resampling) -> Resamples:
    resampled = [s for s, request in asked if request.method != "calibrated" or s.column is None]
    sums = [sample.summed_columns for sample in resampled]
    if not blocking.plain or any(columns is None for columns in sums):
        return Resamples.of(blocking, resampling)
    return Resamples.of(
        blocking, resampling, [row for columns in sums if columns is not None for row in columns]
    )


def _interval(
    sample: Sample, request: Request, design: Design, resamples: Callable[[], Resamples]
) -> Interval:
    value = sample.value
    if design.exact:
        return Interval(value, value, value, design.n, construction="exact")
    try:
        require_variation(sample.blocking)
        (low, high), construction = _ends(sample, request, resamples)
        _require_width(sample, low, high)
    except UndefinedError as error:
        return Interval(value, None, None, design.n, cause=str(error))
    low, high = (_settled(sample.offset + end, high - low) for end in (low, high))
    return Interval(value, low, high, design.n, construction=construction)


def _settled(end: float, width: float) -> float:
    """An end that only rounding error keeps from a short decimal is that decimal.

    Scores in tenths give resamples of exactly 0, or exactly a margin. Which side of it they are
    computed on must not decide a verdict.

    >>> _settled(0.1 + 0.2 - 0.3, width=1), _settled(0.123456789, width=1)
    (0.0, 0.123456789)
    """
    short = round(end, 5 - floor(log10(width))) + 0.0
    return short if abs(short - end) <= 1e-13 * width else end


def _ends(sample: Sample, request: Request, resamples: Callable[[], Resamples]) -> tuple[Ends, str]:
    if request.method == "calibrated" and isinstance(sample.statistic.aggregates[0], ProbHigher):
        return around_probability(sample, request.level), "score interval on effective runs"
    if request.method == "calibrated":
        return calibrated(sample, resamples, request.level)
    if sample.blocking.blocks == 2:
        raise UndefinedError(f"resampling two {sample.blocking.noun}s only gives those two back")
    if request.method == "bca":
        return bca(sample, resamples(), request.level), "BCa"
    return percentile(sample, resamples(), request.level), "percentile"


def require_variation(blocking: Blocking) -> None:
    if blocking.blocks == 1:
        raise UndefinedError(f"one {blocking.noun} cannot show how {blocking.noun}s vary")
    if lone := np.count_nonzero(blocking.stratum_blocks == 1):
        if blocking.arm is not None:
            where = " in some stratum" if blocking.strata > blocking.arm.max() + 1 else ""
            raise UndefinedError(f"an arm has one {blocking.noun}{where}, which cannot show how they vary")
        raise UndefinedError(
            f"{lone} of the {blocking.strata} strata hold one {blocking.noun}, "
            "which cannot show how they vary"
        )
    if blocking.seed is not None and blocking.seeds == 1:
        raise UndefinedError("the second unit column has one value, which cannot show how its values vary")


def _require_width(sample: Sample, low: float, high: float) -> None:
    if not (isfinite(sample.offset + low) and isfinite(sample.offset + high) and isfinite(2 * (high - low))):
        raise UndefinedError("the interval overflows; rescale the scores")
    if high - low > sample.noise and sample.offset + high > sample.offset + low:
        return
    cause = "the resamples give one value, and an interval of no width would be false certainty"
    if any(isinstance(aggregate, Ranked) for aggregate in sample.statistic.aggregates):
        cause += "; with scores this tied, compare means"
    raise UndefinedError(cause)

"""The jackknife: how far the statistic moves when each block or seed is left out, and so how it varies.

With θᵢ the statistic without block i of n, and θ̄ the mean of those (Quenouille 1956, Tukey 1958):

    influence uᵢ = (θ̄ − θᵢ)(n − 1)/n        variance = Σuᵢ² · n/(n − 1)        skewness = Σuᵢ³ / (Σuᵢ²)^1.5

Strata add their sums. For a plain mean, the variance is the usual s²/n.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import sqrt
from statistics import NormalDist

import numpy as np

from antehoc.stats.arrays import Codes, Floats, magnitude
from antehoc.stats.request import UndefinedError
from antehoc.stats.sample import Sample

NORMAL = NormalDist()


@lru_cache(maxsize=1024)
def student_quantile(p: float, df: float) -> float:
    """Student's t, without the second that importing `scipy.stats` costs.

    >>> round(student_quantile(0.975, 4), 6)
    2.776445
    """
    from scipy.special import stdtr, stdtrit

    # Some SciPy releases invert only to 1e-8. One secant step makes all of them agree.
    rough = float(stdtrit(df, p))
    step = 1e-5 * max(1.0, abs(rough))
    below, at, above = stdtr(df, [rough - step, rough, rough + step])
    return rough - float((at - p) * 2 * step / (above - below)) if above > below else rough


@dataclass(frozen=True, eq=False)
class Factor:
    """One source of variance, blocks or seeds. `squares` has a sum of squared influences for each stratum."""

    levels: Codes
    squares: Floats
    cubes: float
    largest: float

    @property
    def variances(self) -> Floats:
        return self.squares * self.levels / (self.levels - 1)

    @property
    def variance(self) -> float:
        return float(self.variances.sum())

    @property
    def shortfall(self) -> float:
        """The bootstrap divides by n where n − 1 is due: this is the ratio of the two variances."""
        if not self.variance:
            return float(self.levels.sum() / (self.levels - 1).sum())
        return self.variance / float(self.squares.sum())


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The blocks' factor, then any seeds', in units of `scale`. A scale of 0 means no variation."""

    factors: list[Factor]
    scale: float

    @classmethod
    def of(cls, sample: Sample) -> "Jackknife":
        influences = influences_of(sample)
        scale = max(magnitude(influence) for influence, _ in influences)
        if scale <= sample.noise:
            scale = 0.0
        factors = [_factor(influence, levels, scale) for influence, levels in influences]
        return cls(factors, scale)

    @property
    def skewness(self) -> float:
        """Of the statistic, not of the scores. BCa's acceleration is a sixth of it."""
        squares = sum(float(factor.squares.sum()) for factor in self.factors)
        cubes = sum(factor.cubes for factor in self.factors)
        return cubes / sqrt(squares) ** 3 if squares else 0.0


def influences_of(sample: Sample) -> list[tuple[Floats, Codes]]:
    """For the blocks, then any seeds: how far each moves the statistic, and how many each stratum has."""
    blocking = sample.blocking
    influences = [(_influence(sample.without_blocks(), blocking.stratum_blocks), blocking.stratum_blocks)]
    if blocking.seed is not None:
        seeds = np.array([blocking.seeds])
        influences.append((_influence(sample.without_seeds(), seeds), seeds))
    if not all(np.isfinite(influence).all() for influence, _ in influences):
        what = blocking.noun if blocking.seed is None else f"{blocking.noun} or seed"
        raise UndefinedError(f"it rests on a single {what}, and is undefined without it")
    return influences


def interaction_variance(sample: Sample, scale: float) -> float:
    """What the noise of single cells adds to the variance; both crossed factors count it.

    For a mean it is the residual mean square of a two-way analysis of variance, over the number of cells
    (Owen 2007, "The Pigeonhole Bootstrap"). It is in units of `scale`, and is taken as 0, which errs wide,
    unless every block has every seed equally.
    """
    blocking = sample.blocking
    cells = sample.without_cells()
    if cells is None or not scale or not blocking.balanced:
        return 0.0
    residuals = (cells - cells.mean(axis=0)) / scale
    by_stratum = np.add.reduceat(residuals, blocking.starts, axis=1) / blocking.stratum_blocks
    residuals -= blocking.spread(by_stratum)
    count = blocking.stratum_blocks * blocking.seeds
    freedom = (blocking.stratum_blocks - 1) * (blocking.seeds - 1)
    squares = np.add.reduceat((residuals * residuals).sum(axis=0), blocking.starts)
    variance = float((squares * (count - 1) ** 2 / (count * freedom)).sum())
    return variance if np.isfinite(variance) else 0.0


def _influence(left_out: Floats, levels: Codes) -> Floats:
    """For a plain mean, (x − mean) / n. Large arrays are reused: new ones cost more than the arithmetic."""

    def by_level(by_stratum: Floats) -> Floats:
        return by_stratum if len(levels) == 1 else np.repeat(by_stratum, levels)

    influence = left_out[0] - left_out
    influence -= by_level(np.add.reduceat(influence, np.cumsum(levels) - levels) / levels)
    influence *= by_level(1 - 1 / levels)
    return influence


def _factor(influence: Floats, levels: Codes, scale: float) -> Factor:
    influence /= scale or np.inf
    squares = influence * influence
    by_stratum = np.add.reduceat(squares, np.cumsum(levels) - levels)
    return Factor(levels, by_stratum, float(np.einsum("i,i", squares, influence)), magnitude(influence))

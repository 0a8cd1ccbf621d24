"""The jackknife t interval, guarded against skewed, heavy-tailed and mostly tied scores."""

from dataclasses import dataclass
from math import sqrt

from antehoc.stats.jackknife import NORMAL, Jackknife, interaction_variance, student_quantile
from antehoc.stats.request import Ends
from antehoc.stats.sample import Sample

_MOST_SKEWED_CRITICAL = 4.0  # the skewness term grows with the square, and means nothing this far out


@dataclass(frozen=True)
class Spread:
    """The sampling error of a statistic, at one level."""

    error: float  # the standard error
    critical: float  # how many of them a symmetric interval reaches
    skewness: float
    unseen: float  # how far units of a kind that the sample missed could move the value
    stretch: float  # by how much the percentile interval is too short

    @classmethod
    def of(cls, sample: Sample, level: float) -> "Spread":
        tail = (1 - level) / 2
        jackknife = Jackknife.of(sample)
        factors = jackknife.factors
        variances = [factor.variance for factor in factors]
        if len(factors) == 2:
            variances[0] = max(0.0, variances[0] - interaction_variance(sample, jackknife.scale))
        total = sum(variances)
        # Each factor keeps its own degrees of freedom. Pooling them trusts the variance of three
        # seeds just when it has come out too small.
        shares = [variance / total for variance in variances] if total else [0.0] * (len(factors) - 1) + [1.0]
        squares = [
            share * student_quantile(1 - tail, factor.df) ** 2
            for share, factor in zip(shares, factors, strict=True)
        ]
        stretched = sum(square * factor.shortfall for square, factor in zip(squares, factors, strict=True))
        blocks = int(factors[0].levels.sum())
        return cls(
            error=jackknife.scale * sqrt(total),
            critical=sqrt(sum(squares)),
            skewness=jackknife.skewness,
            unseen=jackknife.scale * factors[0].largest * blocks * unseen_share(blocks, level),
            stretch=sqrt(stretched) / NORMAL.inv_cdf(1 - tail),
        )

    def around(self, estimate: float) -> Ends:
        """Only the long side takes the Cornish–Fisher term: few units often show a skew that is not there."""
        critical = min(self.critical, _MOST_SKEWED_CRITICAL)
        shift = self.skewness * (2 * critical**2 + 1) / 6
        below = self.error * (self.critical + max(0.0, -shift))
        above = self.error * (self.critical + max(0.0, shift))
        return estimate - max(below, self.unseen), estimate + max(above, self.unseen)


def unseen_share(n: int, level: float) -> float:
    """The largest share of a population that n draws could plausibly all miss: about 3.7 / n at 95%.

    >>> round(unseen_share(100, 0.95), 4)
    0.0362
    """
    return 1 - ((1 - level) / 2) ** (1 / n)

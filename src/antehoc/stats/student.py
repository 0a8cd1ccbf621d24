"""The jackknife t interval, guarded against skewed, heavy-tailed and mostly tied scores.

It is the estimate ± t·s, with s the jackknife's standard error and t Student's quantile (Tukey 1958).
Two guards can lengthen it:

- The skewed side gains s·γ(2t² + 1)/6, where γ is the statistic's skewness. That is the first
  Cornish–Fisher term of a t statistic (Johnson 1978, "Modified t Tests and Confidence Intervals for
  Asymmetrical Populations").
- Each side reaches at least `unseen_share` of the distance to the most extreme unit.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from antehoc.stats.design import Blocking
from antehoc.stats.jackknife import NORMAL, Factor, Jackknife, interaction_variance, student_quantile
from antehoc.stats.request import Ends
from antehoc.stats.sample import Sample

_DOUBT = 4  # the variance of two runs may be 5 times too low, that of three twice, of five by a quarter
MOST_SKEWED_CRITICAL = 4.0  # the skewness term grows with the square, and means nothing this far out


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
        p = (1 + level) / 2
        jackknife = Jackknife.of(sample)
        factors, blocks = jackknife.factors, sample.blocking.blocks
        variances = np.array([factor.variance for factor in factors])
        freedom = np.array(
            [_block_freedom(factors[0], sample.blocking), sample.blocking.seeds - 1][: len(factors)]
        )
        resampled = variances.sum()
        if len(factors) == 2:
            # The noise of single cells is in both factors, and a third time in the resamples.
            noise = interaction_variance(sample, jackknife.scale)
            better_known = freedom.argmax()
            variances[better_known] = max(0.0, variances[better_known] - noise)
            resampled += noise
        total = variances.sum()
        shares = variances / total if total else np.eye(len(factors))[freedom.argmin()]
        # Each factor keeps its own degrees of freedom. Pooling them would trust the variance of
        # three seeds just when it has come out too small.
        squares = shares * [student_quantile(p, float(df)) ** 2 for df in freedom]
        stretched = squares @ [factor.shortfall for factor in factors] * (total / resampled if total else 1)
        return cls(
            error=jackknife.scale * sqrt(total),
            critical=sqrt(squares.sum()),
            skewness=jackknife.skewness,
            unseen=jackknife.scale * factors[0].largest * blocks * unseen_share(blocks, level),
            stretch=sqrt(stretched) / NORMAL.inv_cdf(p),
        )

    def around(self, estimate: float) -> Ends:
        """Only the long side takes the Cornish–Fisher term: few units often show a skew that is not there."""
        critical = min(self.critical, MOST_SKEWED_CRITICAL)
        shift = self.skewness * (2 * critical**2 + 1) / 6
        below = self.error * (self.critical + max(0.0, -shift))
        above = self.error * (self.critical + max(0.0, shift))
        return estimate - max(below, self.unseen), estimate + max(above, self.unseen)


def unseen_share(n: int, level: float) -> float:
    """The largest share of a population that n draws could plausibly all miss: about 3.7 / n at 95%.

    It is 1 − (α/2)^(1/n), the upper end of Clopper and Pearson's (1934) interval for none in n.

    >>> round(unseen_share(100, 0.95), 4)
    0.0362
    """
    return 1 - ((1 - level) / 2) ** (1 / n)


def _block_freedom(factor: Factor, blocking: Blocking) -> float:
    """Satterthwaite's (1946) degrees of freedom, (Σv)² / Σ(v²/f), from each stratum's variance and its own.

    A small stratum whose variance came out low by chance would hide how little is known of it. So
    the answer is no more than it would be if all strata varied alike. Welch's own rule still errs up to
    8% of the time with two or three runs, so unpaired arms also allow that any one variance came out low.
    """
    freedom = np.maximum(blocking.effective_blocks - 1, 1)
    if blocking.strata == 1:
        return float(freedom[0])
    alike = blocking.shares**2 / blocking.effective_blocks
    candidates = [alike, factor.variances] if factor.variance else [alike]
    least = min(1 / float(((each / each.sum()) ** 2 / freedom).sum()) for each in candidates)
    if blocking.arm is None or not factor.variance:
        return least
    own = factor.variances / factor.variance
    raised = own * (1 + _DOUBT / freedom**2)
    squares = (own**2 / freedom).sum() + (raised**2 - own**2) / freedom
    return min(least, float(((1 + raised - own) ** 2 / squares).min()))

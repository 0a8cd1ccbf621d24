"""The simulated experiments of interval_coverage.py: what each draws, and what is true of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from antehoc.stats import Design, Iqm, Mean, Quantile, Statistic


@dataclass(frozen=True)
class Batch:
    """Simulated experiments on one design."""

    scores: np.ndarray  # (experiments, columns, rows)
    truth: float
    design: Design


@dataclass(frozen=True)
class Contrast:
    statistic: Callable[..., Statistic]  # of one experiment's columns
    direct: Callable[..., np.ndarray]  # the same number along `axis`, for SciPy


@dataclass(frozen=True)
class Population:
    draw: Callable[[np.random.Generator, int, int, bool], Batch]  # (generator, experiments, units, differ)
    contrast: Contrast
    reference: str | None = None  # the textbook interval for this quantity, whose width it is held to
    shifts: bool = False  # a true difference would only move the interval, so one simulation serves for both
    least_coverage: float = 0.93
    experiments: int = 10_000
    skipped: tuple[int, ...] = ()  # numbers of units that are not simulated


def _mean_gain(new, old=None):
    return Statistic.of(Mean(new)) if old is None else Statistic.difference(Mean(new), Mean(old))


def _of_means(function):
    def statistic(*columns):
        divisors = tuple(lambda values, i=i: values[i] for i in range(1, len(columns)))
        return Statistic(tuple(map(Mean, columns)), lambda values: function(*values), denominators=divisors)

    return Contrast(statistic, lambda *columns, axis: function(*(x.mean(axis) for x in columns)))


def _ranked(aggregate, direct):
    return Contrast(
        lambda new, old: Statistic.difference(aggregate(new), aggregate(old)),
        lambda new, old, axis: direct(new, axis=axis) - direct(old, axis=axis),
    )


MEAN = Contrast(_mean_gain, np.mean)
MEDIAN = _ranked(partial(Quantile, q=0.5), np.median)
IQM = _ranked(Iqm, partial(stats.trim_mean, proportiontocut=0.25))
LOG_RATIO = _of_means(lambda new, old: np.log(new / old))
COST_RATIO = _of_means(
    lambda kl, effect, old_kl, old_effect: np.log(kl / effect**2 / (old_kl / old_effect**2))
)


def differences(noise):
    def draw(generator, experiments, n, differ):
        old = generator.normal(size=(experiments, n))
        return Batch(np.stack([old + noise(generator, old.shape), old], axis=1), 0.0, Design(n))

    return draw


def skewed(noise, mean):
    """Two exchangeable arms, or the harder case: the mean of one, whose skew nothing cancels."""

    def draw(generator, experiments, n, differ):
        return Batch(
            noise(generator, (experiments, 1 if differ else 2, n)), mean if differ else 0.0, Design(n)
        )

    return draw


def right_wrong(disagree):
    def draw(generator, experiments, n, differ):
        wins = disagree * (0.75 if differ else 0.5)
        u = generator.random((experiments, n))
        both = u > 0.45
        new, old = both | (u < wins), both | ((wins <= u) & (u < disagree))
        return Batch(1.0 * np.stack([new, old], axis=1), 2 * wins - disagree, Design(n))

    return draw


def _lognormal_arms(generator, experiments, n, sigmas):
    """(experiments, 2, n), correlated 0.5 on the log scale, and each arm's mean."""
    shared, own = generator.normal(size=(experiments, 1, n)), generator.normal(size=(experiments, 2, n))
    sigmas = np.array(sigmas)
    return np.exp(sigmas[:, None] * (shared + own) / np.sqrt(2)), np.exp(sigmas**2 / 2)


def log_ratio(generator, experiments, n, differ):
    arms, means = _lognormal_arms(generator, experiments, n, [1.2 if differ else 1.5, 1.5])
    return Batch(arms, np.log(means[0] / means[1]), Design(n))


def cost_ratio(generator, experiments, n, differ):
    """A heavy-tailed cost that grows with the square of the effect."""
    effect, mean_effect = _lognormal_arms(generator, experiments, n, [0.5, 0.5])
    price, mean_price = _lognormal_arms(generator, experiments, n, [0.8 if differ else 1.2, 1.2])
    cost = mean_price * np.exp(2 * 0.5**2) / mean_effect**2
    columns = np.stack([price * effect**2, effect], axis=2).reshape(experiments, 4, n)
    return Batch(columns, np.log(cost[0] / cost[1]), Design(n))


def plain(n):
    return Design(n), []


def clustered(n):
    cluster = np.repeat(np.arange(n), np.resize([2, 6, 1, 4, 7, 4], n))
    return Design(len(cluster), cluster=cluster), [(cluster, 0.1)]


def stratified(n):
    """Two to four strata of unequal size and equal weight."""
    shares = [0.5] if n == 6 else [0.4] if n == 8 else [0.2, 0.4, 0.65]
    stratum = np.searchsorted(np.round(np.multiply(shares, n)), np.arange(n), "right")
    return Design(n, stratum=stratum, equal_strata=True), []


def crossed(seeds, seed_share=0.01):
    def layout(n):
        item, seed = np.divmod(np.arange(n * seeds), seeds)
        return Design(n * seeds, item=item, seed=seed), [(item, 0.05), (seed, seed_share)]

    return layout


def abilities(layout, thresholded, summary=lambda accuracy: accuracy):
    """Standard normal scores, or whether they are positive: 45% right, and 60% for a better arm.

    70% of the variance is a row's difficulty, which the arms share. `layout` gives further shares to
    effects that an arm has on a whole cluster, item or seed. Strata differ in difficulty.
    """

    def draw(generator, experiments, n, differ):
        design, effects = layout(n)
        effects = [*effects, (np.arange(design.rows), 0.3 - sum(share for _, share in effects))]
        unit = design.units
        scores = np.sqrt(0.7) * generator.normal(size=(experiments, 1, design.n))[..., unit]
        for codes, share in effects:
            scores = (
                scores + np.sqrt(share) * generator.normal(size=(experiments, 2, codes.max() + 1))[..., codes]
            )
        stratum = design.blocking.stratum
        # (arms, strata)
        levels = stats.norm.ppf([[0.6 if differ else 0.45], [0.45]]) + 0.4 * np.arange(stratum.max() + 1)
        scores += levels[:, stratum]
        new, old = summary(stats.norm.cdf(levels).mean(axis=1)) if thresholded else levels.mean(axis=1)
        return Batch(1.0 * (scores > 0) if thresholded else scores, new - old, design)

    return draw


def _normal_and_right_wrong(name, layout, contrast=MEAN, references=(None, None), **summary):
    return {
        f"{name}, normal": Population(abilities(layout, False), contrast, references[0], shifts=True),
        f"{name}, right/wrong": Population(abilities(layout, True, **summary), contrast, references[1]),
    }


POPULATIONS = {
    "normal": Population(differences(lambda g, size: g.normal(size=size)), MEAN, "t", shifts=True),
    "heavy tails": Population(differences(lambda g, size: g.standard_t(3, size)), MEAN, shifts=True),
    "right/wrong, 20% disagree": Population(right_wrong(0.2), MEAN, "Tango"),
    "right/wrong, 4% disagree": Population(right_wrong(0.04), MEAN, "Tango"),
    "exponential": Population(skewed(lambda g, size: g.exponential(size=size), 1.0), MEAN),
    "log-normal": Population(
        skewed(lambda g, size: g.lognormal(size=size), np.exp(0.5)), MEAN, least_coverage=0.9
    ),
    "log ratio": Population(log_ratio, LOG_RATIO),
    "cost ratio": Population(cost_ratio, COST_RATIO, least_coverage=0.9),
    **_normal_and_right_wrong("median", plain, MEDIAN, summary=np.round),
    **_normal_and_right_wrong("IQM", plain, IQM, summary=lambda accuracy: 2 * accuracy - 0.5),
    **_normal_and_right_wrong("clustered", clustered, references=("t", None)),
    **_normal_and_right_wrong("stratified", stratified, references=("t", "Tango")),
    **_normal_and_right_wrong("3 seeds", crossed(3)),
    **_normal_and_right_wrong("5 seeds", crossed(5)),
}

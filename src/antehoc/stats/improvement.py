"""The probability of improvement: that a run of one arm scores higher than a run of another.

It is Mann and Whitney's U over the number of pairs, with ties counting half, averaged over the tasks
(Agarwal et al. 2021, "Deep Reinforcement Learning at the Edge of the Statistical Precipice").
"""

from dataclasses import dataclass

import numpy as np

from antehoc.stats import score
from antehoc.stats.aggregates import Corpus
from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.design import Design
from antehoc.stats.jackknife import NORMAL, Jackknife
from antehoc.stats.measures import Measure, Rows
from antehoc.stats.request import Ends
from antehoc.stats.sample import Sample

_PRIOR_RUNS = 3  # the runs' own spread is trusted as much as its upper bound once they are worth so many


@dataclass(frozen=True, eq=False)
class ProbHigher(Corpus):
    """Its inputs are each row's score, 1 if it is of the first arm, its task, and that task's share."""

    @classmethod
    def of(cls, x: Floats, first: Codes, design: Design) -> "ProbHigher":
        task = np.zeros(len(x), int) if design.stratum is None else design.stratum
        _, task, sizes = np.unique(task, return_inverse=True, return_counts=True)
        shares = np.full(len(sizes), 1 / len(sizes)) if design.equal_strata else sizes / len(x)
        return cls(
            "prob_higher", (x, first.astype(float), task.astype(float), shares[task]), _measuring, (0, 1)
        )


def _measuring(rows: Rows, /, x: Floats, first: Floats, task: Floats, share: Floats) -> Measure:
    key = task * len(x) + np.unique(x, return_inverse=True)[1]
    order = np.argsort(key, kind="stable")
    ours, theirs = order[first[order] == 1], order[first[order] == 0]
    below, level = (np.searchsorted(key[theirs], key[ours], side) for side in ("left", "right"))
    tasks = np.unique(task)
    our_starts, their_starts = (np.searchsorted(task[side], tasks) for side in (ours, theirs))
    shares = share[np.unique(task, return_index=True)[1]]

    def measure(weights: Floats) -> Floats:
        if not (np.isin(tasks, task[ours]) & np.isin(tasks, task[theirs])).all():
            return np.full(len(weights), np.nan)
        own, other = (weights.take(rows.block[side], axis=1) for side in (ours, theirs))
        running = np.pad(np.cumsum(other, axis=1), ((0, 0), (1, 0)))
        beaten = np.add.reduceat(own * (running[:, below] + running[:, level]) / 2, our_starts, axis=1)
        beaten = beaten / np.add.reduceat(own, our_starts, axis=1) - running[:, their_starts]
        return (beaten / np.add.reduceat(other, their_starts, axis=1)) @ shares

    return measure


def around_probability(sample: Sample, level: float) -> Ends:
    """Wilson's interval, on as many right/wrong scores as the runs are worth.

    Whatever the two distributions, the variance in one task is at most p(1 − p) / min(n₁, n₂) (Birnbaum
    and Klose 1957). The jackknife's may be far smaller, or 0, by luck. So it lowers that bound only as
    far as there are runs to show it.
    """
    [aggregate], [chance], blocking = sample.statistic.aggregates, sample.aggregate_values, sample.blocking
    assert isinstance(aggregate, ProbHigher)
    _, _, task, share = aggregate.inputs
    fewer = blocking.effective_blocks.reshape(2, -1).min(axis=0)
    fewest = 1 / float((share[np.unique(task, return_index=True)[1]] ** 2 / fewer).sum())

    ends = sample.statistic.combine([np.array([0.0, 1.0])])
    jackknife, chance = Jackknife.of(sample), min(max(chance, 0.0), 1.0)
    variance = (jackknife.scale / (ends[1] - ends[0])) ** 2 * jackknife.factors[0].variance
    freedom = float((fewer - 1).sum())
    # Runs tell of their spread as far as the arms overlap: the first term is the ratio times that weight.
    ratio = (4 * freedom * variance * fewest + _PRIOR_RUNS) / (
        4 * freedom * chance * (1 - chance) + _PRIOR_RUNS
    )
    chances = score.wilson(chance, fewest / min(ratio, 1.0), NORMAL.inv_cdf((1 + level) / 2))
    low, high = sorted(sample.statistic.combine([np.array(chances)]).tolist())
    return low, high

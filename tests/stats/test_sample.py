"""Every aggregate on every design, against plain NumPy and SciPy on the rows written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from antehoc.stats import Corr, Design, Iqm, Mean, Quantile, Resampling, Statistic, Var, Worst, point_value
from antehoc.stats.draws import Resamples
from antehoc.stats.sample import Sample

ROWS = 36
X, Y = np.random.default_rng(0).lognormal(size=(2, ROWS))
ROW = np.arange(ROWS)
GROUP = ROW % 5
TIED = np.round(X)
UNEVEN = np.random.default_rng(1).permutation(np.repeat(np.arange(8), [1, 2, 3, 4, 5, 6, 7, 8]))

AGGREGATES = {
    "mean": (Mean(X), lambda rows: X[rows].mean()),
    "median": (Quantile(X, 0.5), lambda rows: np.median(X[rows])),
    "quantile": (Quantile(X, 0.87), lambda rows: np.quantile(X[rows], 0.87)),
    "minimum": (Quantile(X, 0), lambda rows: X[rows].min()),
    "maximum": (Quantile(X, 1), lambda rows: X[rows].max()),
    "tied quantile": (Quantile(TIED, 0.6), lambda rows: np.quantile(TIED[rows], 0.6)),
    "iqm": (Iqm(X), lambda rows: stats.trim_mean(X[rows], 0.25)),
    "var": (Var(X), lambda rows: X[rows].var(ddof=1)),
    "corr": (Corr(X, Y), lambda rows: np.corrcoef(X[rows], Y[rows])[0, 1]),
    "worst": (Worst(X, GROUP), lambda rows: min(X[rows][GROUP[rows] == g].mean() for g in set(GROUP[rows]))),
}
POOLED = {
    "plain": Design(ROWS),
    "shuffled": Design(ROWS, item=np.random.default_rng(2).permutation(ROWS) * 10),
    "clustered": Design(ROWS, cluster=UNEVEN),
    "crossed": Design(ROWS, item=ROW // 3, seed=ROW % 3),
    "crossed with holes": Design(ROWS, item=(ROW + ROW // 7) // 3, seed=(ROW + ROW // 7) % 3),
    "crossed clusters": Design(ROWS, item=ROW // 3, seed=ROW % 3, cluster=ROW // 6),
}
STRATIFIED = {
    "by size": Design(ROWS, stratum=UNEVEN // 3),
    "equal": Design(ROWS, stratum=UNEVEN // 3, equal_strata=True),
    "equal, clustered": Design(ROWS, stratum=UNEVEN // 3, cluster=UNEVEN % 3, equal_strata=True),
    "equal, crossed": Design(ROWS, item=ROW // 3, seed=ROW % 3, stratum=ROW // 24, equal_strata=True),
}


def written_out(design, resamples):
    """The rows of each resample, repeated as often as they are drawn."""
    blocking = design.blocking
    counts = np.hstack([np.concatenate(list(stream.counts(7))) for stream in resamples.strata])[
        :, blocking.block
    ]
    if resamples.seeds:
        counts = counts * np.concatenate(list(resamples.seeds.counts(7)))[:, blocking.seed]
    return [np.repeat(ROW, times.astype(int)) for times in counts]


def check(aggregate, direct, design):
    blocking = design.blocking
    resamples = Resamples.of(blocking, Resampling(resamples=20))
    with np.errstate(all="ignore"):
        sample = Sample(Statistic.of(aggregate), design)
        found = [[sample.estimate], sample.without_blocks(), sample.resampled(resamples)]
        subsets = [ROW, *(ROW[blocking.block != block] for block in range(blocking.blocks))]
        subsets += written_out(design, resamples)
        if design.seed is not None:
            found.append(sample.without_seeds())
            subsets += [ROW[design.seed != seed] for seed in range(3)]
    expected = [direct(rows) for rows in subsets]
    assert sample.offset + np.concatenate(found) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("design", POOLED)
@pytest.mark.parametrize("name", AGGREGATES)
def test_value_jackknife_and_resamples_match_the_rows_written_out(name, design):
    check(*AGGREGATES[name], POOLED[design])


@pytest.mark.parametrize("design", STRATIFIED)
@pytest.mark.parametrize("aggregate", [Mean(X), Quantile(X, 0.3), Iqm(X)], ids=["mean", "quantile", "iqm"])
def test_strata_keep_their_shares_in_every_resample(aggregate, design):
    design = STRATIFIED[design]
    sizes = np.bincount(design.stratum)
    shares = np.full(len(sizes), 1 / len(sizes)) if design.equal_strata else sizes / ROWS

    def direct(rows):
        rows = rows[np.argsort(X[rows])]
        weights = (shares / np.bincount(design.stratum[rows]))[design.stratum[rows]] * len(rows)
        if isinstance(aggregate, Mean):
            return np.average(X[rows], weights=weights)
        inside = np.diff(np.clip(np.r_[0, np.cumsum(weights)], *aggregate.window(len(rows))))
        return np.average(X[rows], weights=inside)

    check(aggregate, direct, design)


@given(st.lists(st.integers(-3, 3) | st.floats(-100, 100), min_size=2, max_size=25), st.floats(0, 1))
def test_quantile_jackknife_matches_numpy_on_any_scores(values, q):
    x = np.array(values, float)
    with np.errstate(all="ignore"):
        left_out = Sample(Statistic.of(Quantile(x, q)), Design(len(x))).without_blocks()
    assert left_out == pytest.approx([np.quantile(np.delete(x, i), q) for i in range(len(x))], abs=1e-10)


def test_moment_and_ranked_aggregates_combine_in_their_order():
    statistic = Statistic((Quantile(X, 0.5), Mean(Y), Iqm(Y), Var(X)), lambda v: v[0] / v[1] - v[2] * v[3])
    expected = np.median(X) / Y.mean() - stats.trim_mean(Y, 0.25) * X.var(ddof=1)
    assert point_value(statistic, Design(ROWS)) == pytest.approx(expected)


def test_linear_statistic_keeps_its_constant():
    statistic = Statistic((Mean(X), Mean(Y)), lambda v: 2 * v[0] - v[1] / 4 + 7, linear=(2, -0.25))
    assert point_value(statistic, Design(ROWS)) == pytest.approx(2 * X.mean() - Y.mean() / 4 + 7)

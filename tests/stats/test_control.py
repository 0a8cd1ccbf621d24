import numpy as np
import pytest
from scipy import stats

from antehoc.stats import Design, Mean, Request, Statistic
from antehoc.stats.control import Controls, corrected


def correct(y, f, rows, cluster=None):
    whole = Design(len(f), cluster=cluster)
    design = Design(len(rows), cluster=None if cluster is None else cluster[rows])
    controls = Controls.of(f.reshape(len(f), -1), whole)
    return corrected(Request(Statistic.of(Mean(y[rows]))), design, controls, rows)


def test_it_is_the_regression_estimator():
    rng = np.random.default_rng(0)
    f = rng.normal(1e6, 1, 20_000)
    y, rows = 2 * f + rng.normal(size=len(f)), np.arange(2000)
    line = stats.linregress(f[rows], y[rows])
    variance = np.var(y[rows] - line.slope * f[rows]) * (1 / 2000 - 1 / 20_000) + np.var(y[rows]) / 20_000
    found = correct(y, f, rows)
    assert found.interval.value == pytest.approx(line.intercept + line.slope * f.mean(), abs=1e-7)
    assert found.interval.high - found.interval.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.01)
    assert found.worth == pytest.approx(np.var(y[rows]) / 2000 / variance, rel=0.01)


@pytest.mark.parametrize("agreement", [0.97, 0.8, 0.5, 0.1])
def test_right_wrong_scores_are_covered_whatever_the_column_is_worth(agreement):
    rng, covered = np.random.default_rng(1), []
    for _ in range(500):
        y = (rng.random(600) < 0.4).astype(float)
        found = correct(y, np.where(rng.random(600) < agreement, y, 1 - y), np.arange(40)).interval
        covered.append(found.low <= 0.4 <= found.high)
    assert np.mean(covered) >= 0.93


def test_clusters_are_covered():
    rng, cluster, covered = np.random.default_rng(2), np.repeat(np.arange(100), 5), []
    for _ in range(500):
        f = rng.normal(size=500) + rng.normal(size=100)[cluster]
        y = f + rng.normal(size=100)[cluster]
        found = correct(y, f, np.arange(100), cluster).interval
        covered.append(found.low <= 0 <= found.high)
    assert np.mean(covered) >= 0.93


def test_a_column_that_was_never_wrong_is_not_taken_as_perfect():
    y = np.tile([0.0, 1.0], 50_000)
    found = correct(y, y, np.arange(30)).interval
    assert found.high - found.value > 3 / 30


def test_the_ordinary_interval_serves_where_there_is_nothing_to_fit_or_gain():
    y, f = np.random.default_rng(3).normal(size=(2, 100))
    assert correct(y, f, np.arange(100)) is None
    assert correct(y, f, np.arange(8)) is None
    assert correct((np.arange(100) < 3).astype(float), f, np.arange(50)) is None

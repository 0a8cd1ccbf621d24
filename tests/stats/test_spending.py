import numpy as np
import pytest
from scipy import stats

from antehoc.stats.spending import critical_values, look_levels


def test_one_look_keeps_the_whole_level():
    assert look_levels((1.0,), 0.95, 0.5) == (0.95,)


def test_three_looks_spend_what_scipy_integrates():
    shares = np.array([0.1, 0.55, 1.0])
    z = np.array(critical_values(shares, 0.05 * shares**2))
    correlation = np.sqrt(np.minimum.outer(shares, shares) / np.maximum.outer(shares, shares))
    for looks in (2, 3):
        joint = stats.multivariate_normal(cov=correlation[:looks, :looks], seed=0)
        inside = joint.cdf(z[:looks], lower_limit=-z[:looks])
        assert 1 - inside == pytest.approx(0.05 * shares[looks - 1] ** 2, abs=5e-5)


@pytest.mark.parametrize(
    "shares", [np.geomspace(30e-6, 1, 24), np.arange(3, 13) / 12, np.array([0.5, 0.998, 0.999, 1])]
)
def test_random_walks_cross_some_bound_one_time_in_twenty(shares):
    steps = np.random.default_rng(0).standard_normal((200_000, len(shares)))
    sums = np.cumsum(steps * np.sqrt(np.diff(shares, prepend=0)), axis=1)
    z = stats.norm.ppf((1 + np.array(look_levels(tuple(shares), 0.95, 0.5))) / 2)
    assert (np.abs(sums) > z * np.sqrt(shares)).any(axis=1).mean() == pytest.approx(0.05, abs=0.0015)

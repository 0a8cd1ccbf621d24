import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from antehoc.stats.bradley_terry import Strengths, Votes


def draw(generator, skill, prompts, each, liking=0.0):
    strength = skill + generator.normal(0, liking, (prompts, len(skill)))
    cluster = np.repeat(np.arange(prompts), each)
    left = generator.integers(len(skill), size=len(cluster))
    right = (left + generator.integers(1, len(skill), size=len(cluster))) % len(skill)
    won = generator.binomial(2, expit(strength[cluster, left] - strength[cluster, right])) / 2
    return Votes(left, right, won, cluster)


def test_strengths_are_those_of_a_logistic_regression():
    votes = draw(np.random.default_rng(0), np.linspace(-2, 2, 6), 5, 100)
    sides = np.eye(6)[votes.left] - np.eye(6)[votes.right]
    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-12, max_iter=1000)
    model.fit(np.r_[sides, sides], np.repeat([1, 0], 500), np.r_[votes.won, 1 - votes.won])
    assert Strengths.of(votes).theta == pytest.approx(model.coef_[0], abs=1e-5)


def test_two_systems_have_the_variance_of_a_log_odds():
    fit = Strengths.of(Votes(np.zeros(1000, int), np.ones(1000, int), (np.arange(1000) < 750) * 1.0))
    low, high = fit.ends(0.95)
    assert fit.theta[0] == pytest.approx(np.log(3) / 2)
    assert high[0] - low[0] == pytest.approx(1.962 * np.sqrt(1 / 750 + 1 / 250), rel=2e-3)


def test_the_covariance_is_that_of_refitting_without_each_cluster():
    votes = draw(np.random.default_rng(1), np.linspace(-1, 1, 5), 13, 200, liking=0.6)
    kept = (votes.cluster != each for each in range(13))
    refits = [Strengths.of(Votes(votes.left[at], votes.right[at], votes.won[at])).theta for at in kept]
    assert np.diag(Strengths.of(votes).covariances[1]) == pytest.approx(12 * np.var(refits, axis=0), rel=0.08)


def test_intervals_cover_on_thirteen_prompts():
    generator, covered = np.random.default_rng(2), []
    for _ in range(100):
        low, high = Strengths.of(draw(generator, np.zeros(10), 13, 200, liking=0.6)).ends(0.95)
        covered.append((low < 0) & (high > 0))
    assert 0.93 <= np.mean(covered) <= 0.975


def test_an_unbeaten_system_gets_a_finite_strength_and_three_votes_prove_nothing():
    fit = Strengths.of(
        Votes(np.array([0, 0, 0, 1, 1]), np.array([1, 1, 2, 2, 2]), np.array([1, 1, 1, 1, 0.0]))
    )
    assert fit.smoothed and fit.theta.argmax() == 0
    assert fit.p_values().min() > 0.05

import numpy as np
import pytest
from scipy import stats

from antehoc.stats import Design, Mean, Quantile, Statistic
from antehoc.stats.pairwise import pair_tests
from antehoc.stats.request import UndefinedError


def p_values(scores, design=None):
    statistics = [Statistic.of(Mean(np.array(row, float))) for row in scores]
    return pair_tests(statistics, design or Design(len(scores[0]))).p


@pytest.mark.parametrize("right", [1, 100])
def test_right_wrong_scores_get_the_exact_binomial_test(right):
    scores = np.random.default_rng(0).random((5, 60)) < np.linspace(0.2, 0.8, 5)[:, None]
    p = p_values(scores * right)
    for i, j in zip(*np.nonzero(scores.sum(axis=1)[:, None] > scores.sum(axis=1)), strict=True):
        wins, losses = (scores[i] & ~scores[j]).sum(), (scores[j] & ~scores[i]).sum()
        assert p[i, j] == pytest.approx(stats.binomtest(wins, wins + losses, alternative="greater").pvalue)
        assert p[j, i] == 1


DESIGNS = {
    "plain": Design(48),
    "clusters": Design(48, cluster=np.arange(48) // 3),
    "strata": Design(48, stratum=(np.arange(48) >= 12) * 1, equal_strata=True),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("sign", [1, -1])
def test_p_is_the_tail_at_which_the_default_interval_reaches_zero(design, sign, interval, gain):
    generator = np.random.default_rng(1)
    noise = sign * (generator.exponential(size=(4, 48)) - 1)
    scores = 1e6 + 50 * generator.normal(size=48) + noise + np.arange(4)[:, None] * 0.3
    p = p_values(scores, design)
    tested = list(zip(*np.nonzero((p > 1e-11) & (p < 0.2)), strict=True))
    assert sum(p[pair] > 1e-3 for pair in tested) >= 2
    for i, j in tested:
        low = interval(gain(scores[i], scores[j]), design=design, level=1 - 2 * p[i, j]).low
        assert low == pytest.approx(0, abs=1e-5) if p[i, j] > 1e-3 else low > -1e-5


def test_crossed_seeds_are_no_sharper_than_the_default_interval(interval, gain):
    generator = np.random.default_rng(2)
    item, seed = np.divmod(np.arange(200), 5)
    scores = generator.normal(size=(2, 200)) + generator.normal(0, 0.3, (2, 5))[:, seed] + [[0], [1]]
    design = Design(200, item=item, seed=seed)
    p = p_values(scores, design)[1, 0]
    assert p_values(scores)[1, 0] < 1e-6 < p < 0.05
    assert interval(gain(scores[1], scores[0]), design=design, level=1 - 2 * p).low >= 0


def test_a_few_differences_are_judged_by_their_signs():
    old = np.tile([0.2, 0.4, 0.6, 0.8], 25)
    assert p_values([old, old + 0.2 * (np.arange(100) < 4)])[1, 0] == 1 / 16
    assert p_values([old[:5], old[:5] + 0.1])[1, 0] == 1 / 32


def test_rounding_separates_nothing():
    x = np.random.default_rng(3).random(1000)
    assert (p_values([x, x, x * 3 / 3, (x + 0.1) - 0.1]) == 1).all()


def test_the_scale_of_the_scores_does_not_matter():
    scores = np.random.default_rng(4).normal(size=(3, 30)) + np.arange(3)[:, None]
    for scale in (1e-200, 1e200):
        assert p_values(scores * scale) == pytest.approx(p_values(scores))


def test_quantiles_are_refused():
    medians = [Statistic.of(Quantile(np.arange(9.0) + step, 0.5)) for step in (0, 1)]
    with pytest.raises(UndefinedError, match="quantile"):
        pair_tests(medians, Design(9))

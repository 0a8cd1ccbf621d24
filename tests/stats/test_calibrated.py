import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from antehoc.stats import Corr, Design, Iqm, Mean, Quantile, Statistic, Var, Worst
from antehoc.stats.jackknife import student_quantile

SYMMETRIC = stats.norm.ppf((np.arange(12) + 0.5) / 12)


def median(x):
    return Quantile(x, 0.5)


def outcomes(wins, losses, n):
    return np.arange(n) < wins, np.arange(n) >= n - losses


@pytest.mark.parametrize("df", [1, 2.5, 7, 1000, 1e6])
@pytest.mark.parametrize("p", [0.6, 0.975, 0.99999])
def test_student_quantile_matches_scipy(df, p):
    assert student_quantile(p, df) == pytest.approx(stats.t.ppf(p, df), rel=1e-8)


def test_symmetric_scores_get_students_interval(interval):
    found = interval(Mean(SYMMETRIC + 3), level=0.9)
    expected = stats.ttest_1samp(SYMMETRIC + 3, 0).confidence_interval(0.9)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_skewed_scores_lengthen_the_long_side(interval):
    x = np.exp(SYMMETRIC / 2)
    found, student = interval(Mean(x)), stats.ttest_1samp(x, 0).confidence_interval()
    assert found.low == pytest.approx(student.low)
    assert found.high > student.high + 0.01


def test_copying_rows_inside_their_clusters_adds_no_certainty(interval):
    alone = interval(Mean(SYMMETRIC))
    copied = interval(Mean(np.repeat(SYMMETRIC, 5)), design=Design(60, cluster=np.arange(60) // 5))
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high))


def test_two_strata_get_welchs_interval(interval):
    small, large = 3 * SYMMETRIC[[1, 4, 7, 10]] + 50, SYMMETRIC
    design = Design(16, stratum=np.repeat([0, 1], [4, 12]), equal_strata=True)
    found = interval(Mean(np.r_[small, large]), design=design)
    welch = stats.ttest_ind(small / 2, -large / 2, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(welch))


def test_crossed_interval_matches_the_analysis_of_variance(interval):
    noise = np.random.default_rng(0).normal(size=(12, 5))
    residual = noise - noise.mean(0) - noise.mean(1, keepdims=True) + noise.mean()
    seed_effects = np.linspace(-0.5, 0.5, 5)
    scores = SYMMETRIC[:, None] + seed_effects + residual
    of_items = SYMMETRIC.var(ddof=1) / 12 - (residual**2).sum() / (11 * 4) / 60
    of_seeds = seed_effects.var(ddof=1) / 5
    reach = np.sqrt(stats.t.ppf(0.975, 11) ** 2 * of_items + stats.t.ppf(0.975, 4) ** 2 * of_seeds)
    item, seed = np.divmod(np.arange(60), 5)
    for design in (Design(60, item=item, seed=seed), Design(60, item=seed, seed=item)):
        found = interval(Mean(scores.ravel()), design=design)
        assert (found.low, found.high) == pytest.approx((-reach, reach))


@pytest.mark.parametrize(("wins", "losses", "n"), [(0, 0, 10), (3, 0, 30), (14, 5, 100), (7, 3, 10)])
def test_right_wrong_ends_are_where_the_score_test_rejects(interval, gain, wins, losses, n):
    def score(delta):
        def minus_log_likelihood(q):
            return -stats.multinomial.logpmf(
                [wins, losses, n - wins - losses], n, [q + delta, q, 1 - 2 * q - delta]
            )

        bounds = max(0, -delta), (1 - delta) / 2
        q = optimize.minimize_scalar(minus_log_likelihood, bounds=bounds, options={"xatol": 1e-10}).x
        return (abs(wins - losses - n * delta) - 0.25) / np.sqrt(n * (2 * q + delta - delta**2))

    found = interval(gain(*outcomes(wins, losses, n)))
    assert [score(found.low), score(found.high)] == pytest.approx([1.959964] * 2, abs=1e-5)


@pytest.mark.parametrize("n", [4, 6, 8, 16, 32])
def test_right_wrong_false_winners_stay_under_six_percent_exactly(interval, gain, n):
    winning = [
        (wins, losses)
        for losses, wins in itertools.combinations(range(n + 1), 2)
        if wins + losses <= n and interval(gain(*outcomes(wins, losses, n))).low > 0
    ]
    for disagree in (0.04, 0.1, 0.2, 0.35, 0.5):
        chances = [disagree / 2, disagree / 2, 1 - disagree]
        assert 2 * sum(stats.multinomial.pmf([*pair, n - sum(pair)], n, chances) for pair in winning) < 0.06


def test_a_difference_taken_row_by_row_or_in_percent_gets_the_paired_interval(interval, gain):
    new, old = outcomes(3, 0, 40)
    paired = interval(gain(new, old))
    by_row, percent = interval(Mean(1.0 * new - old, signed=True)), interval(gain(100 * new, 100 * old))
    assert (by_row.low, by_row.high) == (paired.low, paired.high)
    assert (percent.low, percent.high) == pytest.approx((100 * paired.low, 100 * paired.high))


def test_a_share_lies_between_wilsons_two_intervals(interval):
    found, test = interval(Mean(1.0 * (np.arange(50) < 35))), stats.binomtest(35, 50)
    inner, outer = (test.proportion_ci(method=method) for method in ("wilson", "wilsoncc"))
    assert outer.low < found.low < inner.low < inner.high < found.high < outer.high


def test_a_few_ones_that_may_be_wins_name_no_winner(interval):
    assert interval(Mean(1.0 * (np.arange(50) < 3))).low == 0


def test_nearly_identical_arms_are_no_surer_than_identical_ones(interval, gain):
    old = np.array([0, 0.2, 1, 1, 0.6, 0, 1, 1, 0.8, 0])
    nearly, identical = interval(gain(old + 0.2 * (np.arange(10) == 0), old)), interval(gain(old, old))
    assert nearly.high - nearly.low == pytest.approx(identical.high - identical.low)
    assert identical.high == pytest.approx(stats.binomtest(0, 10).proportion_ci().high)


@pytest.mark.parametrize(("n", "wins"), [(5, False), (6, True)])
def test_a_constant_gain_wins_when_the_sign_test_does(interval, gain, n, wins):
    old = np.arange(n) * 1.7
    assert (interval(gain(old + 0.1, old)).low > 0) == wins


def test_medians_inside_runs_of_ties_are_known_to_half_a_step(interval, gain):
    ratings = np.repeat([1, 2, 3, 4], [20, 30, 110, 40])
    found = interval(gain(ratings + 1, ratings, median))
    assert (found.value, found.low, found.high) == (1, 0.5, 1.5)


def test_a_quantile_beyond_the_data_says_how_many_units_it_takes(interval):
    assert "at least 368 units" in interval(Quantile(np.arange(100.0), 0.99)).cause


def test_a_correlation_and_a_variance_stay_in_their_ranges(interval):
    assert interval(Corr(SYMMETRIC, SYMMETRIC**3)).high == 1
    assert interval(Var(np.exp(2 * SYMMETRIC))).low == 0


def test_worst_of_many_equal_groups_covers_their_mean(interval):
    generator, by = np.random.default_rng(0), np.arange(600) % 20
    found = [interval(Worst(generator.normal(size=600), by), resamples=300) for _ in range(100)]
    assert sum(each.low < 0 < each.high for each in found) >= 93


def test_very_uneven_clusters_name_few_false_winners(interval):
    generator = np.random.default_rng(0)
    cluster = np.repeat(np.arange(10), [1, 1, 2, 2, 4, 4, 8, 16, 32, 64])
    design = Design(len(cluster), cluster=cluster)
    scores = generator.normal(size=(1000, len(cluster))) + 0.7 * generator.normal(size=(1000, 10))[:, cluster]
    found = [interval(Mean(x), design=design) for x in scores]
    assert sum(not each.low < 0 < each.high for each in found) < 60


@given(st.integers(0, 10**6), st.sampled_from([Mean, Iqm, median, Var]), st.sampled_from([0, 1, 6]))
def test_swapping_the_arms_mirrors_the_interval_and_levels_nest(interval, gain, seed, kind, digits):
    new, old = np.random.default_rng(seed).random((2, 15)).round(digits)
    forward, backward = (interval(gain(*arms, kind), resamples=200) for arms in ((new, old), (old, new)))
    assert (forward.cause is None) == (backward.cause is None)
    if forward.cause is None:
        assert (-backward.high, -backward.low) == pytest.approx((forward.low, forward.high), abs=1e-12)
        surer = interval(gain(new, old, kind), level=0.99, resamples=200)
        assert surer.low - 1e-12 <= forward.low <= forward.value <= forward.high <= surer.high + 1e-12


def test_default_is_pinned_because_records_are_audited_against_it(interval, gain, ratio):
    row = np.arange(60)
    new, old = (row * 37 % 61 / 20) ** 2, row * 11 % 17 / 4
    design = Design(60, item=row // 3, seed=row % 3, stratum=row // 39, equal_strata=True)
    statistics = [gain(new, old), gain(new > 2, old > 2), ratio(new, old), gain(new, old, median)]
    statistics += [gain(new, old, Iqm), Statistic.of(Worst(new, row % 2))]
    found = [interval(each, design=chosen) for each in statistics for chosen in (Design(60), design)]
    assert [end for each in found for end in (each.low, each.high)] == pytest.approx(PINNED, rel=1e-9)


PINNED = [
    0.2600552347, 1.8837964848, -0.25761750042, 2.462170098,
    -0.13672912363, 0.23314272429, -0.46628393589, 0.60914107875,
    1.088715743, 2.0186561352, 0.606026977, 2.5363896343,
    -0.89376723013, 1.7817768853, -3.107773567, 5.584938379,
    -0.55988064463, 1.6764634228, -2.3805274744, 4.4483587277,
    1.8876325778, 4.3683796149, 1.4346058014, 5.0227352363,
]  # fmt: skip

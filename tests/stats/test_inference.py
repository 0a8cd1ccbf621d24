"""Degenerate data give a right answer or a cause, under every method."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antehoc.errors import InputError
from antehoc.stats import Corr, Design, Iqm, Mean, Quantile, Request, Statistic, Var, Worst

METHODS = ("calibrated", "bca", "percentile")
every_method = pytest.mark.parametrize("method", METHODS)
NEW, OLD = np.random.default_rng(0).normal(5, 1, size=(2, 20))


def median(x):
    return Quantile(x, 0.5)


def has_only_a_cause(found, words):
    return found.low is None and found.high is None and words in found.cause


@every_method
def test_a_small_steady_gain_on_spread_out_scores_is_clear(interval, gain, method):
    found = interval(gain([11, 21.5, 30.5, 41, 51.2], [10, 20, 30, 40, 50]), method)
    assert 0.5 < found.low < found.value == pytest.approx(1.04)


@every_method
@pytest.mark.parametrize("scores", [(0.7, 0.7), (0.3, 0.1), (0.1 + 0.2, 0.3)])
def test_constant_scores_have_a_value_and_no_interval(interval, gain, method, scores):
    found = interval(gain([scores[0]] * 30, [scores[1]] * 30), method)
    assert found.value == pytest.approx(scores[0] - scores[1])
    assert has_only_a_cause(found, "value")


@pytest.mark.parametrize("scores", [[0] * 10, [1] * 10, [0, 1] * 5, np.linspace(0, 1, 10)])
def test_ten_agreements_do_not_show_equivalence(interval, gain, scores):
    default, *resampled = (interval(gain(scores, scores), method) for method in METHODS)
    assert default.low < -0.3 and default.high > 0.3
    assert all(has_only_a_cause(found, "no width") for found in resampled)


@every_method
def test_identical_arms_leave_other_statistics_undefined(interval, gain, ratio, method):
    logarithm = Statistic((Mean(OLD * 3 / 3), Mean(OLD)), lambda v: np.log(v[0] / v[1]))
    for statistic in (ratio(OLD, OLD), logarithm, gain(OLD, OLD, median), gain(OLD, OLD, Iqm)):
        assert has_only_a_cause(interval(statistic, method), "no width")


@pytest.mark.parametrize("method", ["bca", "percentile"])
def test_tied_medians_give_no_point_interval(interval, gain, method):
    ratings = [1, *[3] * 28, 5]
    assert has_only_a_cause(interval(gain(ratings, ratings[::-1], median), method), "compare means")


@every_method
def test_one_unit_has_a_value_and_none_has_not(interval, gain, method):
    one, none = interval(gain([3], [1]), method), interval(gain([], []), method)
    assert (one.value, one.n, none.value, none.n) == (2, 1, None, 0)
    assert has_only_a_cause(one, "one unit") and has_only_a_cause(none, "no units")


def test_two_units_name_no_winner(interval, gain):
    default, *resampled = (interval(gain([3, 7], [1, 4]), method) for method in METHODS)
    assert (default.low, default.high) == pytest.approx((2.5 - 6.353, 2.5 + 6.353), abs=1e-3)
    assert all(has_only_a_cause(found, "two units") for found in resampled)


@every_method
@pytest.mark.parametrize(
    ("design", "words"),
    [
        (Design(20, cluster=np.zeros(20, int)), "one cluster"),
        (Design(20, stratum=np.arange(20) // 19), "1 of the 2 strata"),
        (Design(20, item=np.arange(20), seed=np.zeros(20, int)), "second unit column"),
    ],
)
def test_a_factor_with_one_level_is_named(interval, gain, method, design, words):
    assert has_only_a_cause(interval(gain(NEW, OLD), method, design), words)


@every_method
def test_a_zero_denominator_has_no_value(interval, ratio, method):
    found = interval(ratio(NEW, np.zeros(20)), method)
    assert found.value is None and has_only_a_cause(found, "denominator is zero")


@every_method
@pytest.mark.parametrize("bottom", [OLD - OLD.mean() + 0.1, 1.0 * (np.arange(20) < 2)], ids=["sign", "zero"])
def test_a_denominator_that_reaches_zero_has_no_interval(interval, ratio, method, bottom):
    found = interval(ratio(NEW, bottom), method)
    assert found.value == pytest.approx(NEW.mean() / bottom.mean())
    assert has_only_a_cause(found, "denominator")


def test_a_few_undefined_resamples_widen_the_interval(interval):
    x = OLD - OLD.mean() + 2.5 * OLD.std() / np.sqrt(20)
    means = x[np.random.default_rng(0).integers(0, 20, (10_000, 20))].mean(axis=1)
    found = interval(Statistic((Mean(x),), lambda v: np.sqrt(v[0])), "percentile", draws="numpy")
    assert 20 < np.sum(means < 0) < 125
    assert found.low**2 == pytest.approx(np.quantile(means, 0.025), rel=1e-4)
    assert found.high**2 > np.quantile(means, 0.975)


@every_method
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("kind", [Mean, median, Var])
def test_a_score_that_is_no_number_is_named(interval, gain, method, bad, kind):
    assert has_only_a_cause(interval(gain([*NEW, bad], [*OLD, 1], kind), method), "not a number")


@every_method
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_tiny_and_huge_scores_scale_the_interval(interval, gain, ratio, method, scale):
    builders = [(gain, scale), (lambda *arms: gain(*arms, Iqm), scale), (ratio, 1), (Corr, 1)]
    for build, factor in builders:
        usual, scaled = (interval(build(NEW * by, OLD * by), method, resamples=500) for by in (1, scale))
        assert (scaled.low / factor, scaled.high / factor) == pytest.approx((usual.low, usual.high))


@every_method
@pytest.mark.parametrize("kind", [Mean, median, Iqm, Var])
def test_scores_near_a_trillion_keep_differences_of_one(interval, gain, method, kind):
    old = np.round(OLD * 3)
    new = old + np.resize([1, 2, 1, 0], 20)
    usual, shifted = (interval(gain(new + by, old + by, kind), method) for by in (0, 1e12))
    assert (shifted.value, shifted.low, shifted.high) == pytest.approx(
        (usual.value, usual.low, usual.high), abs=1e-12 if kind is Mean else 2e-3
    )


def test_a_value_on_the_margin_is_not_rounded_across_it(interval, gain):
    assert interval(gain(np.arange(100) < 57, np.arange(100) < 55)).value == 0.02


def test_an_exact_table_has_no_sampling_error(interval):
    weight = np.arange(20.0)
    found = interval(Mean(NEW), design=Design(20, exact=True, weight=weight))
    assert found.low == found.high == found.value == pytest.approx(np.average(NEW, weights=weight))
    assert (
        interval(median(np.array([1.0, 2, 9])), design=Design(3, exact=True, weight=np.array([1, 1, 10]))).low
        == 9
    )


@settings(max_examples=300)
@given(st.data())
def test_any_data_give_a_finite_interval_with_width_or_a_cause(interval, data):
    rows = data.draw(st.integers(1, 14))
    number = data.draw(st.sampled_from([st.integers(0, 1), st.integers(-2, 3), st.floats(allow_nan=False)]))

    def column(elements):
        return np.array(data.draw(st.lists(elements, min_size=rows, max_size=rows)))

    x, y, codes = 1.0 * column(number), 1.0 * column(number), column(st.integers(0, 3))
    kinds = [Mean, Var, Iqm, median, lambda z: Corr(z, x + 0.0), lambda z: Worst(z, codes)]
    pair = tuple(map(data.draw(st.sampled_from(kinds)), (x, y)))
    statistics = [Statistic.of(pair[1]), Statistic.difference(*pair), Statistic(pair, lambda v: v[0] / v[1])]
    row = np.arange(rows)
    designs = [
        Design(rows),
        Design(rows, cluster=codes),
        Design(rows, stratum=codes // 2, equal_strata=True),
        Design(rows, item=row // 2, seed=row % 2),
        Design(rows, item=row // 2, seed=codes, stratum=row // 7),
    ]
    method = data.draw(st.sampled_from(METHODS))
    found = interval(
        data.draw(st.sampled_from(statistics)), method, data.draw(st.sampled_from(designs)), resamples=100
    )
    assert found.value is None or np.isfinite(found.value)
    if found.cause is None:
        assert -np.inf < found.low < found.high < np.inf
    else:
        assert found.low is None and found.high is None


@pytest.mark.parametrize(
    "build",
    [
        lambda: Request(Statistic.of(Mean(NEW)), level=95),
        lambda: Request(Statistic.of(Mean(NEW)), "bcaa"),
        lambda: Quantile(NEW, 50),
        lambda: Design(2, weight=np.ones(2)),
        lambda: Design(2, exact=True, weight=np.array([1.0, -1])),
        lambda: Design(2, item=np.zeros(2, int), seed=np.arange(2), cluster=np.arange(2)).blocking,
    ],
)
def test_impossible_requests_are_refused(build):
    with pytest.raises(InputError):
        build()


@every_method
def test_a_failure_code_among_the_scores_costs_a_median_no_digits(interval, method):
    usual, coded = (interval(median(np.r_[[code] * 3, NEW[:14]]), method) for code in (-100, -1e300))
    assert (coded.value, coded.low, coded.high) == pytest.approx((usual.value, usual.low, usual.high))


def test_an_end_at_zero_is_exactly_zero_whatever_the_unit(interval):
    steps = np.array([3.0, 1, 2, -1, -2, 3, 1, 0, 2, 1, -1, 2])
    assert [interval(Mean(steps * unit), "percentile").low for unit in (1, 0.1, 0.7, 1 / 3)] == [0] * 4

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc import InputError
from antehoc.studies.shortcut import risk_coverage

TIES = st.sampled_from([-0.0, 0.0, 0.5, np.nextafter(0.5, 1), 1.0, math.inf])


@pytest.mark.parametrize("lowest", [0, None])
@pytest.mark.parametrize("weighted", [False, True])
@given(data=st.data())
def test_every_point_matches_a_direct_count(lowest, weighted, data):
    row = st.tuples(st.booleans(), TIES | st.floats(lowest, allow_nan=False), st.integers(1, 5))
    correct, confidence, weights = map(np.array, zip(*data.draw(st.lists(row, min_size=1)), strict=True))
    weights = weights if weighted else np.ones(len(correct))
    curve = risk_coverage(correct, confidence, weights=weights if weighted else None)
    assert curve.thresholds.tolist() == sorted(set(confidence), reverse=True)
    for threshold in curve.thresholds:
        covered = weights * (confidence >= threshold)
        assert curve.at(threshold) == pytest.approx(
            (covered.sum() / weights.sum(), covered @ ~correct / covered.sum())
        )


def test_risk_is_undefined_where_only_weightless_examples_are_covered():
    curve = risk_coverage([1, 0], [0.99, 0.6], weights=[0, 1])
    assert curve.at(0.9) == (0, None)
    assert curve.at(0.5) == (1, 1)


@pytest.mark.parametrize("precision", [np.float16, np.float32])
@pytest.mark.parametrize("weights", [None, [1, 1]])
def test_a_confidence_reaches_the_threshold_that_it_equals_in_its_own_precision(precision, weights):
    assert risk_coverage([1, 0], np.array([0.9, 0.6], precision), weights=weights).at(0.9) == (0.5, 0)


def test_area_is_the_mean_risk_over_coverages():
    assert risk_coverage([1, 1, 0, 0], [4, 3, 2, 1]).area == pytest.approx((0 + 0 + 1 / 3 + 2 / 4) / 4)


def test_the_callers_arrays_are_left_alone():
    table = np.array([[0.6, 2.0], [0.9, 1.0]])
    for weights in (None, table[:, 1]):
        assert risk_coverage([0, 1], table[:, 0], weights=weights).at(0.9).risk == 0
    assert table.tolist() == [[0.6, 2.0], [0.9, 1.0]]


def test_nan_is_neither_a_confidence_nor_a_threshold():
    with pytest.raises(InputError, match="confidence is missing"):
        risk_coverage([1, 0], [0.5, math.nan])
    with pytest.raises(InputError, match="threshold"):
        risk_coverage([1], [0.5]).at(math.nan)

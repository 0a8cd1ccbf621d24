import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc import InputError
from antehoc.studies.shortcut import reconstruction_error
from antehoc.studies.shortcut.superposition import spread_in_plane


@given(st.floats(0, 1))
def test_features_in_a_plane_match_their_closed_forms(p):
    # Opposite features erase each other when both are on; those at right angles do not interfere.
    for features, expected in {1: 0, 2: 2 * p**2, 3: 1.5 * p**2 * (1 + p), 4: 4 * p**2}.items():
        assert reconstruction_error(spread_in_plane(features), p) == pytest.approx(expected, abs=1e-12)


@given(st.floats(0, 1), st.integers(2, 9))
def test_each_dropped_feature_costs_its_rate(p, features):
    assert reconstruction_error(np.eye(features, 2), p) == pytest.approx((features - 2) * p, abs=1e-12)


@pytest.mark.parametrize(("features", "p", "message"), [(3, 1.5, "probability"), (40, 0.1, "1 to 18")])
def test_impossible_requests_are_refused(features, p, message):
    with pytest.raises(InputError, match=message):
        reconstruction_error(spread_in_plane(features), p)

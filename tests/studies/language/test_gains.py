import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

from antehoc.studies.language.gains import match_gain

GRID = np.geomspace(6 / 64, 6 * 64, 8)


@given(st.floats(0.1, 380), st.floats(0.2, 4), st.sampled_from([-1, 1]))
def test_a_power_law_is_matched_to_one_percent(gain, power, sign):
    found = match_gain(lambda g: sign * g**power, sign * gain**power, GRID)
    assert found.monotone
    assert (found.gain / gain) ** power == pytest.approx(1, abs=0.0101)


def test_a_grid_that_turns_back_is_noted_and_its_first_crossing_is_taken():
    found = match_gain(lambda g: -g / (1 + g**2 / 100), -2, GRID)
    assert not found.monotone
    assert found.gain == pytest.approx(25 - 525**0.5, rel=0.02)


@pytest.mark.parametrize(
    ("measure", "evaluations"),
    [(lambda g: -g / (1 + g), 8), (lambda g: float("nan"), 8), (lambda g: -10 * (g > 5), 48)],
    ids=["never crosses", "undefined", "jumps over"],
)
def test_an_unreachable_target_is_unmatched(measure, evaluations):
    found = match_gain(measure, -2, GRID)
    assert (found.gain, len(found.history)) == (None, evaluations)

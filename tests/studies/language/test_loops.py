import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc.studies.language.loops import Loop, find_loop, is_circling, repeated_share

PREAMBLE = list(range(1000, 1100))


def tails(tokens, periods, repeated):
    """Every loop, straight from the definition."""
    for start in range(len(tokens)):
        tail = tokens[start:]
        for period in range(1, len(tail) // periods + 1):
            if len(tail) - period >= repeated and tail[period:] == tail[:-period]:
                yield Loop(start, period)


@given(st.lists(st.integers(0, 1), max_size=30), st.integers(2, 3), st.integers(1, 6))
def test_the_detector_follows_its_definition(tokens, periods, repeated):
    assert find_loop(tokens, periods, repeated) == next(tails(tokens, periods, repeated), None)


@pytest.mark.parametrize(("period", "shortest"), [(1, 41), (10, 50), (30, 90)])
def test_a_loop_needs_three_periods_and_forty_repeats(period, shortest):
    tail = [place % period for place in range(shortest)]
    assert find_loop(PREAMBLE + tail) == Loop(100, period)
    assert find_loop(PREAMBLE + tail[:-1]) is None


def test_a_loop_that_the_model_left_is_not_one():
    assert find_loop([1, 2] * 50 + [3]) is None


def test_arrays_tensors_and_text_are_read_by_value():
    torch = pytest.importorskip("torch")
    tokens = [1, 2, 3] * 40
    for form in (np.array(tokens), torch.tensor(tokens), "abc" * 40):
        assert (find_loop(form), is_circling(form)) == (Loop(0, 3), True)
        assert repeated_share(form) == 114 / 117


def test_circling_allows_one_change_in_four_and_no_more():
    def counting(fixed):
        return [token for step in range(100) for token in (*range(fixed), 1000 + step)]

    assert is_circling(counting(3))
    assert not is_circling(counting(2))
    assert find_loop(counting(3)) is None


@pytest.mark.parametrize("tokens", [[], [1], PREAMBLE])
def test_text_without_repeats_scores_nothing(tokens):
    assert (find_loop(tokens), is_circling(tokens), repeated_share(tokens)) == (None, False, 0)

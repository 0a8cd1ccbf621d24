import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc.report.numerals import digits, numerals
from antehoc.verdict.outcome import Estimate

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.floats(0.0199, 0.0201)


@given(st.lists(numbers, min_size=1, max_size=3), numbers)
def test_printed_numbers_fall_on_the_same_side_of_every_mark(values, mark):
    for value, text in zip(values, digits(values, [0, 0.02, mark]), strict=True):
        for limit in (0, 0.02, mark):
            assert (float(text) < limit, float(text) > limit) == (value < limit, value > limit)


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ((0.14, 0.0312, 0.2488), ("0.140", "0.031", "0.249")),
        ((0.003, 0.0011, 0.0050004), ("0.0030000", "0.0011000", "0.0050004")),
        ((1e12 + 1, 1e12 + 0.5, 1e12 + 1.5), ("1000000000001.0", "1000000000000.5", "1000000000001.5")),
        ((2e-300, 1e-300, 3e-300), ("2.00e-300", "1.00e-300", "3.00e-300")),
        ((0.5, None, None), ("0.500", "undefined", "undefined")),
    ],
)
def test_numerals_are_as_short_as_the_verdict_allows(ends, expected):
    assert numerals(Estimate(*ends, n=9), [0, 0.005]) == expected

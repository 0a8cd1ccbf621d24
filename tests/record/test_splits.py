import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import antehoc
from antehoc import InputError


@given(st.integers(0, 2**32), st.integers(0, 10), st.integers(0, 10))
def test_split_walks_numpys_permutation(seed, first, second):
    sets = antehoc.split(
        map(str, range(40)), {"a": first, "b": second}, seed=seed, eligible=lambda row: row % 2 == 0
    )
    even = [row for row in np.random.default_rng(seed).permutation(40) if row % 2 == 0]
    assert [*sets["a"].rows, *sets["b"].rows] == even[: first + second]


def test_split_counts_a_repeated_text_once():
    with pytest.raises(InputError, match='"test" needs 1 texts, and 0'):
        antehoc.split(["One", "one "], {"fit": 1, "test": 1}, seed=0)

import numpy as np
import pytest

from antehoc.stats.ordering import random_order

STRATA = np.repeat([0, 1, 2], [60, 37, 3])


def test_every_beginning_holds_the_strata_in_proportion():
    order = random_order(STRATA, seed=1)
    assert sorted(order) == list(range(100))
    for count in range(1, 101):
        assert np.bincount(STRATA[order[:count]], minlength=3) == pytest.approx(
            count * np.array([0.6, 0.37, 0.03]), abs=1.5
        )


def test_each_block_is_as_likely_as_any_to_come_early():
    early = np.concatenate([random_order(STRATA, seed)[:20] for seed in range(2000)])
    assert np.bincount(early) / 2000 == pytest.approx(np.full(100, 0.2), abs=0.035)


def test_covering_starts_with_two_of_each_stratum():
    assert sorted(STRATA[random_order(STRATA, seed=0, cover_strata=True)[:6]]) == [0, 0, 1, 1, 2, 2]


def test_the_order_is_pinned():
    assert random_order(STRATA, seed=7)[:6].tolist() == [16, 91, 3, 73, 23, 5]

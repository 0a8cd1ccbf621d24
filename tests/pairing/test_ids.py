import numpy as np
import polars as pl
import pytest

from antehoc.pairing.ids import factor


def many_ids(levels):
    numbers = np.random.default_rng(0).integers(levels, size=3 * levels)
    return pl.Series([f"a rather long id {number}" for number in numbers])


def assert_numbered_in_order(ids, key=None):
    levels = sorted(set(ids), key=key)
    position = {level: code for code, level in enumerate(levels)}
    found = factor(ids)
    assert found.levels.to_list() == [str(level) for level in levels]
    assert found.codes.tolist() == [position[each] for each in ids]


@pytest.mark.parametrize("levels", [10, 120_000])
def test_text_ids_are_numbered_in_sorted_order(levels):
    assert_numbered_in_order(many_ids(levels))


def test_ids_with_equal_hashes_stay_apart(monkeypatch):
    real_hash = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda ids: real_hash(ids) // 2**50 * 2**50)
    assert_numbered_in_order(many_ids(120_000))


@pytest.mark.parametrize("kind", [pl.Int8, pl.Int64, pl.Int128])
def test_whole_numbers_are_numbered_by_value(kind):
    assert_numbered_in_order(pl.Series([10, -3, 9, 10, 127, -128], dtype=kind))
    assert_numbered_in_order(pl.Series([], dtype=kind))


def test_whole_numbers_in_text_are_numbered_by_value():
    assert_numbered_in_order(pl.Series(range(120_000)).shuffle(seed=0).cast(pl.String), key=int)

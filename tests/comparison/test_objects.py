import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc import InputError, compare

OLD, NEW = [10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]
IDS = list("abcde")
KINDS = {
    "list": list,
    "generator": iter,
    "array": np.array,
    "NumPy scalars": lambda scores: list(np.array(scores)),
    "dict": lambda scores: dict(zip(IDS, scores, strict=True)),
    "records": lambda scores: [{"id": i, "acc": s} for i, s in zip(IDS, scores, strict=True)],
    "columns": lambda scores: {"id": IDS, "acc": np.array(scores)},
    "Polars series": lambda scores: pl.Series(scores, dtype=pl.Float64),
    "Polars frame": lambda scores: pl.DataFrame({"id": IDS, "acc": scores}, strict=False),
    "lazy frame": lambda scores: pl.LazyFrame({"id": IDS, "acc": scores}, strict=False),
    "pandas series": pd.Series,
    "pandas series with ids": lambda scores: pd.Series(scores, IDS, dtype="Float64"),
    "pandas frame": lambda scores: pd.DataFrame({"id": IDS, "acc": scores}).sort_values(
        "acc", ascending=False
    ),
    "pandas frame by index": lambda scores: pd.DataFrame({"acc": scores}, IDS),
}


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_every_kind_of_object_gives_the_same_result(make):
    result, expected = compare(make(OLD), make(NEW)), compare(OLD, NEW)
    assert (result.verdict, result.n, result.baseline_mean) == ("SUPERIOR", 5, 30)
    assert result.value == pytest.approx(1.04)
    assert (result.low, result.high) == (expected.low, expected.high)


def test_the_percentile_interval_is_that_of_a_direct_bootstrap():
    generator = np.random.default_rng(0)
    old = generator.normal(size=200)
    new = old + generator.normal(0.1, 1, size=200)
    direct = np.quantile((new - old)[generator.integers(0, 200, (10_000, 200))].mean(axis=1), [0.025, 0.975])
    result = compare(old, new, interval="percentile")
    assert [result.low, result.high] == pytest.approx(direct, abs=0.01)


@given(st.permutations(range(5)))
def test_the_order_of_rows_changes_nothing(order):
    old, new = dict(enumerate(OLD)), {str(i): NEW[i] for i in order}
    assert compare(old, new, resamples=200).low == compare(OLD, NEW, resamples=200).low


def test_a_sorted_series_is_paired_by_its_index():
    assert compare(pd.Series(OLD), pd.Series(NEW).sort_values(ascending=False)).low == compare(OLD, NEW).low


def test_keywords_and_named_systems():
    assert compare(baseline=OLD, candidate=NEW).verdict == "SUPERIOR"
    result = compare({"a": NEW, "b": OLD, "c`d": OLD}, baseline="b")
    assert (result["a"].verdict, result["c'd"].value) == ("SUPERIOR", 0)
    assert result["a"].estimate.level == pytest.approx(0.975)
    with pytest.raises(InputError, match="several candidates"):
        _ = result.verdict


def test_lower_is_better_turns_the_verdict_and_not_the_value():
    result = compare(OLD, NEW, lower_is_better=True)
    assert (result.verdict, result.value) == ("INFERIOR", pytest.approx(1.04))


@pytest.mark.parametrize("gap", [[*NEW[:4], None], np.ma.masked_greater(NEW, 50), [*NEW[:4], np.nan]])
def test_a_missing_score_is_refused_dropped_or_filled(gap):
    with pytest.raises(InputError, match="no score for 1 of 5"):
        compare(OLD, gap)
    assert compare(OLD, gap, common=True).value == pytest.approx(1.0)
    assert compare(OLD, gap, missing=0).value == pytest.approx(-9.2)


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (NEW[:4], "paired by position, but baseline has 5, candidate has 4"),
        (dict(enumerate(NEW)), "a list with no ids"),
        (np.ones((5, 3)), "several values for each item"),
        (set(NEW), "holds no scores in order"),
        (0.5, "holds no scores in order"),
        ([], "no table|no rows"),
        (list("CICCI"), '"C" is not a number'),
    ],
)
def test_what_cannot_be_paired_is_refused(candidate, cause):
    with pytest.raises(InputError, match=cause):
        compare(OLD, candidate, common=True)

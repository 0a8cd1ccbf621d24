import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc import InputError, compare, estimate


def both(name, old, new=None):
    return [
        pl.DataFrame({"id": range(len(old)), name: scores}, strict=False)
        for scores in (old, new or old[::-1])
    ]


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("score", [7, 9, 8, -1]),
        ("score", [0.2, 0.9, 0.4, -1]),
        ("correct", [0, 1, 1, -1]),
        ("passed", [0, 1, 1, -1]),
        ("score", [0, 7, 10, -1]),
        ("rating", [1, 5, 3, 99]),
        ("latency", [0.4, 2.5, 1.0, -1]),
        ("reward", [-3.5, 2.0, 0.1, -999]),
    ],
)
def test_a_code_is_refused_until_it_is_declared(name, scores):
    code = scores[-1]
    with pytest.raises(InputError, match=f"is {code} in 2 of 8 rows.*--missing-codes.{code}.*--scale"):
        compare(*both(name, scores))
    assert compare(*both(name, scores), missing_codes=code, common=True).baseline_mean == np.mean(scores[1:3])
    assert compare(*both(name, scores), scale="any").baseline_mean == pytest.approx(np.mean(scores))


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("reward", [0.2, 0.9, 0.4, -1]),
        ("return", [3.0, 12.0, 8.0, -100]),
        ("score", [1, -1, 1, -1]),
        ("score", [1, 0, -1, 1]),
        ("score", [-0.3, 0.8, -1, 0.1]),
        ("score", [60, 85, 99, 70]),
        ("tokens", [4, 9, 12, 99]),
    ],
)
def test_ordinary_scores_are_no_codes(name, scores):
    assert compare(*both(name, scores)).baseline_mean == pytest.approx(np.mean(scores))


def test_minus_one_is_no_loss_if_only_one_system_has_it():
    old, new = [0, 1] * 6, [1, 1, 0, -1] * 3
    with pytest.raises(InputError, match="is -1 in 3 of 24 rows"):
        compare(*both("score", old, new))
    with pytest.raises(InputError, match='"new" is -1 in 3 of 24 rows'):
        estimate({"old": old, "new": new}, "mean(new) - mean(old)")
    assert compare(*both("score", old, new), scale=(-1, 1)).value == -0.25
    assert compare(*both("reward", old, new)).value == -0.25


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=30), st.sampled_from([1, 100]))
def test_scores_on_one_scale_are_never_refused(shares, scale):
    scores = [share * scale for share in shares]
    assert compare(*both("accuracy", scores), resamples=100).value == pytest.approx(0)


def test_a_declared_scale_is_held_to():
    with pytest.raises(InputError, match="is 11 in 2 of 6 rows, off its scale of 1 to 10"):
        compare(*both("score", [3, 11, 5]), scale=(1, 10))


def test_plain_arrays_are_checked_too():
    with pytest.raises(InputError, match='"a" scores from 0 to 1 and "b" up to 70'):
        estimate({"a": [0.8, 0.9, 0.7], "b": [60, 70, 62]}, "mean(b) - mean(a)")
    with pytest.raises(InputError, match=r"missing_codes = \[-1\]"):
        estimate({"a": [8, 9, -1], "b": [6, 7, 6]}, "mean(b) - mean(a)")
    assert estimate({"a": [0.8, 0.6], "b": [80, 60]}, "mean(b / 100) - mean(a)").value == pytest.approx(0)


def test_one_seed_on_another_scale_is_found_though_both_arms_have_it():
    rows = [
        {"arm": arm, "seed": seed, "id": item, "acc": (item % 2) * (100 if seed == 2 else 1)}
        for arm in ("old", "new")
        for seed in (1, 2)
        for item in range(6)
    ]
    with pytest.raises(InputError, match='seed "1" scores from 0 to 1 and arm "new", seed "2" up to 100'):
        compare(pl.DataFrame(rows), average_over="seed")


def test_rows_that_a_filter_leaves_out_are_not_checked():
    rows = pl.DataFrame(
        {"arm": arm, "id": item, "kind": kind, "score": score}
        for arm in ("old", "new")
        for item, (kind, score) in enumerate([("a", 7), ("a", 9), ("b", -1)])
    )
    found = estimate(rows, "mean(new.score) - mean(old.score)", arm="arm", unit="id", where="kind == 'a'")
    assert found.n == 2


def test_minus_one_among_a_judges_labels_is_not_taken_for_a_grade():
    rows = pl.DataFrame(
        {
            "system": arm,
            "id": item,
            "gpt": int(item % 3 > at),
            "human": int(item % 5 > at) if item % 2 else -1,
        }
        for at, arm in enumerate(["old", "new"])
        for item in range(60)
    )
    with pytest.raises(InputError, match='"human" is -1 in 60 of 120 rows'):
        compare(rows, metric="human", judge="gpt")
    blank = rows.with_columns(pl.col("human").replace(-1, None))
    coded = compare(rows, metric="human", judge="gpt", missing_codes=[-1])
    assert coded.value == compare(blank, metric="human", judge="gpt").value

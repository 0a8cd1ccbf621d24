"""Tables with no ids."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from antehoc import InputError, compare, rank

rng = np.random.default_rng(0)
TRUE = rng.integers(0, 3, 60)
OLD, NEW = (np.where(rng.random(60) < skill, TRUE, rng.integers(0, 3, 60)) for skill in (0.4, 0.8))
EXPECTED = compare(1 * (OLD == TRUE), 1 * (NEW == TRUE))


def figures(found):
    return found.n, pytest.approx(found.value), pytest.approx(found.low)


@pytest.mark.parametrize("index", [True, False])
def test_the_columns_of_a_saved_frame_are_paired_by_row(tmp_path, index):
    frame = pd.DataFrame({"y_true": TRUE, "old": OLD, "new": NEW})
    frame.to_csv(path := tmp_path / "predictions.csv", index=index)
    for given in (frame, path):
        assert figures(compare(given, baseline="old", metric="accuracy")) == figures(EXPECTED)
        assert rank(given, metric="accuracy").could_be_best == ["new"]
    apart = compare(frame[["old", "new"]], baseline="old", metric="accuracy", reference=frame.y_true)
    assert figures(apart) == figures(EXPECTED)


@pytest.mark.parametrize(
    "columns",
    [
        {"step": [1, 2, 3, 4, 5, 6]},
        {"q": [1, 1, 2, 2, 3, 3]},
        {"text": list("aabbcc")},
        {"new": [2.0, 1, 3, None, None, None]},
        {"old": [1.0, 2, 3, 4, 5, 6], "new": [1.5, 2.4, 3.5, 4.4, 5.5, 6.4]},
    ],
)
def test_rows_that_may_not_be_items_are_not_taken_for_them(columns):
    table = pl.DataFrame({"old": [3.0, 1, 2, 5, 4, 6], "new": [2.0, 1, 3, 5, 6, 4]} | columns)
    with pytest.raises(InputError, match="add --unit row"):
        compare(table, baseline="old", candidate="new")


def test_a_last_row_of_means_is_no_item():
    rows = [*zip(1.0 * (OLD == TRUE), 1.0 * (NEW == TRUE), strict=True)]
    table = pl.DataFrame([*rows, tuple(np.mean(rows, axis=0))], ["old", "new"], orient="row")
    with pytest.raises(InputError, match="--totals"):
        compare(table, baseline="old")
    assert compare(table, baseline="old", totals=[]).n == 61


def test_files_are_paired_by_row_when_asked_and_checked():
    old, new = (pl.DataFrame({"y_true": TRUE, "y_pred": given}) for given in (OLD, NEW))
    assert figures(compare(old, new, metric="accuracy", unit="row")) == figures(EXPECTED)
    for other, cause in ((new.reverse(), "different references"), (new[1:], "equally many")):
        with pytest.raises(InputError, match=cause):
            compare(old, other, metric="accuracy", unit="row", common=True)


def test_rows_are_numbered_before_any_are_filtered_out():
    old, new = (pl.DataFrame({"acc": [1.0, 5, 2, 9], "ok": ok}) for ok in ([0, 1, 1, 1], [1, 1, 1, 0]))
    found = compare(old, new, metric="acc", unit="row", where="ok == 1", common=True)
    assert (found.n, found.value) == (2, 0)


def test_a_table_of_totals_is_called_that():
    with pytest.raises(InputError, match="one row for each system"):
        compare(pl.DataFrame({"model": ["a", "b"], "accuracy": [0.81, 0.83]}))

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import antehoc

A, B = np.random.default_rng(0).lognormal(size=(2, 30))
RATIO = "mean(b) / mean(a)"


def ends(found):
    return found.value, found.low, found.high, found.n


def test_bca_agrees_with_scipy():
    found = antehoc.estimate({"a": A, "b": B}, RATIO, interval="bca", level=0.9, resamples=40_000)
    expected = stats.bootstrap(
        (A, B),
        lambda a, b, axis: b.mean(axis) / a.mean(axis),
        paired=True,
        confidence_level=0.9,
        n_resamples=40_000,
        rng=1,
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(tuple(expected), rel=0.02)


@pytest.mark.parametrize(
    "data",
    [
        {"a": list(A), "b": tuple(B)},
        {"a": pl.Series(A), "b": pl.Series(B)},
        {"a": dict(enumerate(A)), "b": {str(at): B[at] for at in reversed(range(30))}},
        {"a": pd.Series(A), "b": pd.Series(B)[::-1]},
        pd.DataFrame({"a": A, "b": B, "note": ["text"] * 29 + [None]}),
        pl.LazyFrame({"a": A, "b": B}),
        [{"a": a, "b": b} for a, b in zip(A, B, strict=True)],
    ],
)
def test_every_form_of_data_gives_one_answer(data):
    assert ends(antehoc.estimate(data, RATIO)) == pytest.approx(
        ends(antehoc.estimate({"a": A, "b": B}, RATIO))
    )


def test_tables_are_paired_by_unit(tmp_path):
    pl.DataFrame({"ID": range(30), "X": A}).reverse().write_csv(tmp_path / "a.csv")
    data = {"a": tmp_path / "a.csv", "b": pd.DataFrame({"x": B}).rename_axis("id")}
    found = antehoc.estimate(data, "mean(b.x) / mean(a.x)", unit="id")
    assert ends(found) == pytest.approx(ends(antehoc.estimate({"a": A, "b": B}, RATIO)))


def test_an_arm_that_only_says_yes_or_no_is_graded_like_one_that_says_more():
    gold = ["yes", "no", "maybe"]
    old, new = (
        pl.DataFrame({"id": range(3), "said": said, "gold": gold}) for said in (["yes", "no", "no"], gold)
    )
    value = "mean(new.said == new.gold) - mean(old.said == old.gold)"
    assert antehoc.estimate({"old": old, "new": new}, value, unit="id").value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("test", "share"), [("said == 'Yes'", 1 / 4), ("said != 'no'", 1 / 4), ("said == gold", 3 / 4)]
)
def test_a_column_of_yes_and_no_equals_those_words(test, share):
    answers = {"said": ["yes", "no", "no", "no"], "gold": ["yes", "no", "no", "maybe"]}
    assert antehoc.estimate(answers, f"mean({test})").value == share


@pytest.mark.parametrize("a", [[1, None, 3, 2], [1, np.nan, 3, 2], np.ma.masked_equal([1, 0, 3, 2], 0)])
def test_a_gap_is_refused_unless_it_may_be_dropped(a):
    with pytest.raises(antehoc.InputError, match="no score for 1 of 4"):
        antehoc.estimate({"a": a}, "mean(a)")
    assert antehoc.estimate({"a": a}, "mean(a)", missing="drop").value == 2


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ({"a": A, "b": B[:5]}, {}, '"b" has 5'),
        ({"a": A, "bb": B}, {}, 'did you mean "bb"'),
        ({"a": [[1, 2], [3]], "b": B}, {}, "several values for each item"),
        ({"a": ["x", "y"], "b": [1, 2]}, {}, "holds text"),
        ({"a": [], "b": []}, {}, "no table"),
        ({"a": dict(enumerate(A)), "b": B}, {}, "no ids to pair by"),
        (A, {}, 'no column "b"'),
        ({"a": A, "b": B}, {"level": 95}, "^level: .* write 0.95"),
        ({"a": A, "b": B}, {"clustr": "c"}, '^clustr: unknown key; did you mean "cluster"'),
    ],
)
def test_bad_input_names_its_cause(data, options, words):
    with pytest.raises(antehoc.InputError, match=words):
        antehoc.estimate(data, RATIO, **options)


def test_plain_arrays_need_no_data_frame_library():
    call = "import antehoc, sys; antehoc.estimate({'a': [1, 2, 4]}, 'mean(a)')"
    script = f"{call}; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

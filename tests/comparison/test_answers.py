"""The mean of predictions never passes for a metric, and scores are still taken as they are."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from antehoc import InputError, compare, rank

rng = np.random.default_rng(0)
LABEL, PRICE = rng.integers(0, 2, 300), rng.normal(100, 20, 300)
LOGITS = {name: gap * (LABEL - 0.5) + rng.normal(size=300) for name, gap in (("old", 1), ("new", 3))}
CHANCES = {name: 1 / (1 + np.exp(-logit)) for name, logit in LOGITS.items()}
CLASSES = {name: 1 * (logit > 0) for name, logit in LOGITS.items()}
PRICES = {name: PRICE + rng.normal(bias, 5, 300) for name, bias in (("old", 0), ("new", 9))}
RIGHT = {name: 1 * (given == LABEL) for name, given in CLASSES.items()}


def wide(systems, **others):
    return pl.DataFrame({"id": range(300), **others, **systems})


@pytest.mark.parametrize("metric", [None, "roc_auc", "precision", "rmse", "whatever"])
@pytest.mark.parametrize(
    "table",
    [
        wide(CLASSES, y_true=LABEL),
        wide(CLASSES, y=LABEL),
        wide(CHANCES, label=LABEL == 1),
        wide(LOGITS, target=np.where(LABEL, "spam", "ham")),
        wide(PRICES, actual=PRICE),
    ],
)
def test_predictions_beside_their_right_answers_are_not_averaged(table, metric):
    for asked in (lambda: compare(table, baseline="old", metric=metric), lambda: rank(table, metric=metric)):
        with pytest.raises(InputError, match=r"may be predictions of .* say --metric score"):
            asked()


def test_a_metric_of_another_name_is_pointed_to():
    for keywords in ({}, {"reference": "label"}):
        with pytest.raises(InputError, match='no metric "roc_auc"; did you mean "auc"'):
            compare(wide(CHANCES, label=LABEL), baseline="old", metric="roc_auc", **keywords)


@pytest.mark.parametrize(
    ("systems", "metric", "expected"), [(CLASSES, "f1", f1_score), (CHANCES, "auc", roc_auc_score)]
)
def test_a_metric_that_can_only_mean_predictions_is_computed(systems, metric, expected):
    board = rank(wide(systems, y_test=LABEL, column_1=range(300)), metric=metric)
    assert {each.name: each.value for each in board} == pytest.approx(
        {name: expected(LABEL, given) for name, given in systems.items()}
    )


@pytest.mark.parametrize(
    ("others", "metric"),
    [
        ({"label": LABEL}, "score"),
        ({"target": rng.integers(0, 4, 300)}, None),
        ({"gold": rng.choice(list("abc"), 300)}, None),
        ({"expected": PRICE}, "solved"),
    ],
)
def test_scores_beside_right_answers_are_averaged(others, metric):
    assert compare(wide(RIGHT, **others), baseline="old", metric=metric).baseline_mean == RIGHT["old"].mean()


@pytest.mark.parametrize(
    ("systems", "metric"), [(CLASSES, "f1"), (CLASSES, "recall"), (CHANCES, "auc"), (PRICES, "rmse")]
)
def test_predictions_without_right_answers_ask_for_them(systems, metric):
    with pytest.raises(InputError, match="give the right answers with --reference"):
        compare(systems, metric=metric)


def test_a_name_that_only_labels_the_scores_says_so():
    found = compare([0.81, 0.83, 0.8], [0.85, 0.86, 0.85], metric="roc_auc")
    assert found.title == "mean of each item's roc_auc"


def test_neither_right_answers_nor_probabilities_are_guessed_to_be_the_score():
    def frames(column, systems):
        return [wide({column: given}, y_true=LABEL) for given in systems.values()]

    with pytest.raises(InputError, match="predictions and right answers"):
        compare(*frames("y_pred", CLASSES))
    with pytest.raises(InputError, match="as with --metric auc"):
        compare(*frames("score", CHANCES))
    assert compare(*frames("score", RIGHT)).baseline_mean == RIGHT["old"].mean()


def test_successes_of_unequally_many_trials_are_not_compared():
    old, new = (
        pl.DataFrame({"id": range(6), "successes": got, "trials": of}) for got, of in ((2, 10), (1, 1))
    )
    for metric in (None, "successes"):
        with pytest.raises(InputError, match="pass@1"):
            compare(old, new, metric=metric)
    assert compare(old, new.with_columns(trials=10), metric="successes").value == -1


@pytest.mark.parametrize(("right", "wrong"), [("Pass", "FAIL"), ("Y", "n"), ("✓", "✗"), ("✔️", "❌")])
def test_grades_in_words_are_ones_and_zeros(right, wrong):
    words = {name: np.where(own, right, wrong) for name, own in RIGHT.items()}
    files = [wide({"outcome": own}) for own in words.values()]
    mixed = [files[0], wide({"outcome": RIGHT["new"]})]
    for found in (compare(wide(words), baseline="old"), compare(*files), compare(*mixed)):
        assert found.value == pytest.approx(RIGHT["new"].mean() - RIGHT["old"].mean())
    assert compare(*files, metric="pass@1").baseline_mean == pytest.approx(RIGHT["old"].mean())
    assert rank(wide(words | {"perfect": [right] * 300})).could_be_best == ["perfect"]


def test_grades_stay_words_where_one_might_be_the_worse_or_a_condition_reads_them():
    rows = wide({"error": np.where(RIGHT["old"], "pass", "fail"), "ms": PRICE})
    with pytest.raises(InputError, match="write right and wrong as 1 and 0"):
        compare(rows, rows, metric="error")
    rows = rows.rename({"error": "outcome"})
    assert compare(rows, rows, where="outcome=pass").n == RIGHT["old"].sum()
    with pytest.raises(InputError, match="holds text"):
        compare(rows, rows.with_columns(outcome=0.5), metric="outcome")

import math

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from antehoc import InputError
from antehoc.studies.shortcut import flip_rate, group_accuracy, log_loss

examples = st.lists(
    st.tuples(st.booleans(), st.sampled_from("ab"), st.integers(-1, 1), st.integers(1, 4)), min_size=1
)


@given(examples)
def test_group_accuracy_is_that_of_rows_repeated_by_their_weight(rows):
    correct, first, second, weights = zip(*rows, strict=True)
    repeated = {}
    for right, a, b, weight in rows:
        repeated.setdefault((a, b), []).extend([right] * weight)
    result = group_accuracy(correct, first, second, weights=weights)
    assert result.groups == pytest.approx({key: np.mean(values) for key, values in repeated.items()})
    assert result.shares == pytest.approx(
        {key: len(values) / sum(weights) for key, values in repeated.items()}
    )
    assert result.worst == pytest.approx(min(map(np.mean, repeated.values())))
    assert result.overall == pytest.approx(np.average(correct, weights=weights))


def test_a_group_without_weight_is_not_the_worst():
    assert group_accuracy([1, 0], ["seen", "impossible"], weights=[1, 0]).groups == {"seen": 1}


def test_series_tensors_and_single_columns_are_read_alike():
    correct = torch.tensor([[1.0], [0.0], [1.0]], dtype=torch.bfloat16, requires_grad=True)
    assert group_accuracy(correct, pl.Series(["007", "7", "7"])).groups == {"007": 1, "7": 0.5}


def test_flip_rate_weights_the_changed_predictions():
    assert flip_rate(["a", "b", "c"], ["a", "x", "c"], weights=[1, 2, 5]) == 0.25
    assert flip_rate([1, 0], [True, True]) == 0.5


@pytest.mark.parametrize("classes", [2, 5])
def test_log_loss_matches_scikit_learn(classes):
    rng = np.random.default_rng(0)
    logits, labels, weights = rng.normal(size=(50, classes)), rng.integers(classes, size=50), rng.random(50)
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    expected = pytest.approx(metrics.log_loss(labels, probabilities, sample_weight=weights))
    assert log_loss(labels, logits=logits, weights=weights) == expected
    assert log_loss(labels, probabilities=probabilities, weights=weights) == expected
    if classes == 2:
        assert log_loss(2 * labels - 1, logits=logits[:, 1] - logits[:, 0], weights=weights) == expected
        assert log_loss(labels, probabilities=probabilities[:, 1], weights=weights) == expected


def test_log_loss_is_neither_clipped_nor_overflowed():
    assert log_loss([0], logits=[5000]) == 5000
    assert log_loss([0], probabilities=[1]) == math.inf
    assert log_loss([0, 1], probabilities=[1, 1], weights=[0, 1]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: group_accuracy([3, 1], "ab"), "true or false"),
        (lambda: group_accuracy([1, 0], ["a"]), "1 values for 2 examples"),
        (lambda: group_accuracy([1, 0]), "at least one column"),
        (lambda: group_accuracy([], []), "one value per example"),
        (lambda: group_accuracy([1, None], ["a", "b"]), "missing or NaN for 1 of 2"),
        (lambda: group_accuracy([1, 0], ["a", None]), "first at index 1"),
        (lambda: group_accuracy([1, 0], ["a", math.nan]), "first at index 1"),
        (lambda: group_accuracy([1, 0], [1, 2], weights=[2, -1]), "none below zero"),
        (lambda: group_accuracy([1, 0], [1, 2], weights=[0, 0]), "at least one above"),
        (lambda: flip_rate([0.7, 0.2], [0.8, 0.1]), "look like scores"),
        (lambda: flip_rate([1, 2], ["1", "2"]), "text and the other numbers"),
        (lambda: flip_rate([("a", math.nan)], [("a", "b")]), "missing or NaN"),
        (lambda: flip_rate([1, 2], [1]), "must pair up"),
        (lambda: flip_rate([("a", "b"), ("c",)], [("a", "b"), ("c",)]), "same length"),
        (lambda: log_loss([1, 2], logits=[0.3, 0.1]), "from 0 to 1"),
        (lambda: log_loss([-1, 0, 1], logits=[0.3, 0.1, 0]), "one is -1"),
        (lambda: log_loss([0], probabilities=[[2.0, 0.3]]), "use logits="),
        (lambda: log_loss([0]), "either logits"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()

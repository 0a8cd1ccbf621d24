import numpy as np
import pytest
import torch
from sklearn.linear_model import RidgeClassifier

from antehoc import InputError
from antehoc.studies.shortcut import Layer, probe


def reading(readout, **options):
    return Layer({"hidden": lambda x: x, "output": readout}, "hidden", **options)


def sample(rng, examples, features, classes):
    labels = np.arange(examples) % classes
    return rng.normal(size=(examples, features)) + np.eye(classes, features)[labels], labels


@pytest.mark.parametrize(("features", "classes"), [(5, 2), (5, 4), (90, 3)])
def test_the_probe_is_scikit_learns_ridge_classifier(features, classes):
    rng = np.random.default_rng(0)
    train, test = sample(rng, 60, features, classes), sample(rng, 200, features, classes)
    peer = RidgeClassifier(alpha=0.1 * len(train[0]) * train[0].var(axis=0).mean()).fit(*train)
    result = probe(reading(lambda x: x[:, 0]), train, test, ridge=0.1)
    assert result.correct.tolist() == (peer.predict(test[0]) == test[1]).tolist()


@pytest.mark.parametrize("classes", [2, 4])
def test_after_removal_no_linear_readout_tells_the_classes_apart(classes):
    rng = np.random.default_rng(1)
    inputs, labels = sample(rng, 200, 6, classes)
    inputs, readout = inputs @ rng.normal(size=(6, 6)), rng.normal(size=6)
    removal = probe(reading(lambda x: x @ readout), (inputs, labels), (inputs, labels)).removal
    assert np.ptp([removal.intact[labels == c].mean() for c in range(classes)]) > 0.1
    assert np.ptp([removal.ablated[labels == c].mean() for c in range(classes)]) < 1e-9


def test_two_equally_readable_properties_differ_in_whether_they_are_used():
    states = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    layer = reading(lambda x: 2 * x[:, 0])
    used, unused = (probe(layer, (states, states[:, n]), (states, states[:, n])) for n in (0, 1))
    assert used.accuracy == unused.accuracy == 1
    assert (used.removal.movement, unused.removal.movement) == pytest.approx((2, 0))


def test_memorising_the_training_set_earns_nothing():
    rng = np.random.default_rng(2)
    train, test = ((rng.normal(size=(n, 100)), np.arange(n) % 2) for n in (40, 2000))
    layer = reading(lambda x: x[:, 0])
    assert probe(layer, train, train).accuracy == 1
    assert probe(layer, train, test).accuracy == pytest.approx(0.5, abs=0.04)


def test_the_metric_may_depend_on_the_test_examples():
    rng = np.random.default_rng(3)
    train, test = sample(rng, 30, 2, 2), sample(rng, 10, 2, 2)
    layer = reading(lambda x: x, metric=lambda logits: logits[np.arange(10), test[1]])
    assert probe(layer, train, test).removal.intact == pytest.approx(test[0][np.arange(10), test[1]])


def test_a_constant_layer_reads_at_chance_and_has_nothing_to_remove():
    data = (np.ones((4, 3)), ["a", "a", "a", "b"])
    result = probe(reading(lambda x: x[:, 0]), data, data)
    assert (result.accuracy, result.chance, result.removal.movement) == (0.75, 0.75, 0)


def test_removal_at_one_token_of_a_module_leaves_the_others():
    labels = torch.tensor([1.0, -1, 1, -1])
    tokens = labels[:, None, None].expand(4, 3, 2)
    layer = Layer(
        torch.nn.Sequential(torch.nn.Identity()), "0", metric=lambda x: x.sum(dim=(1, 2)), position=-1
    )
    assert probe(layer, (tokens, labels), (tokens, labels)).removal.ablated == pytest.approx(
        4 * labels.numpy()
    )


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ([0, 0, 0, 0], [0, 0, 0, 0], "two or more classes"),
        ([0.1, 0.2, 0.3, 0.4], [0.1, 0.2, 0.3, 0.4], "classes that recur"),
        ([0, 1, 0, 1], ["0", "1", "0", "1"], "classes that training lacks"),
        ([0, 1, 0], [0, 1, 0, 1], "3 values for 4 examples"),
    ],
)
def test_a_property_that_cannot_be_probed_is_refused(train, test, message):
    with pytest.raises(InputError, match=message):
        probe(reading(lambda x: x[:, 0]), (np.eye(4), train), (np.eye(4), test))

"""Can a property be read from a layer, and does the model use it? These are separate questions.

The probe is a ridge regression onto class indicators. Removal is the least-squares erasure of Belrose
et al. (LEACE, arXiv:2306.03819): it leaves the activations uncorrelated with the property, copies and all.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from antehoc import InputError, listed
from antehoc.studies.shortcut.batches import in_batches
from antehoc.studies.shortcut.columns import Flags, Floats, categories
from antehoc.studies.shortcut.interventions import Ablation, joined
from antehoc.studies.shortcut.layer import Activation, Layer

_NEGLIGIBLE = 1e-9  # share of a class indicator's variance below which a probe has found nothing


@dataclass(frozen=True, eq=False)
class Probing:
    """Everything here is measured on the held-out examples."""

    correct: Flags
    """Whether the probe read each example's property."""
    chance: float
    """Accuracy of always naming the commonest class."""
    removal: Ablation
    """The model's metric before and after what the probe found is erased from the layer."""

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())


@dataclass(frozen=True, eq=False)
class _LinearProbe:
    centre: Floats  # (features,)
    weights: Floats  # (features, classes)
    priors: Floats  # (classes,)
    directions: Floats  # (classes, features): how the activation moves with the probe's reading

    def predict(self, features: Floats) -> Any:
        return ((features - self.centre) @ self.weights + self.priors).argmax(axis=1)

    def erase(self, features: Floats) -> Floats:
        return features - (features - self.centre) @ self.weights @ self.directions


def probe(
    layer: Layer, train: tuple[Any, ArrayLike], test: tuple[Any, ArrayLike], *, ridge: float = 1e-3
) -> Probing:
    """Fit a linear probe on `train`, a pair of inputs and the property's class for each; judge it on `test`.

    High accuracy beside a removal that moves nothing means readable but unused. `ridge` is relative to
    the mean variance of the features. All axes but the first are features, unless the layer has a position.
    """
    if not 0 < ridge < np.inf:
        raise InputError(f"ridge must be above zero, not {ridge}")
    known, truth = categories(train[1], "the training property"), categories(test[1], "the test property")
    classes, codes = np.unique(known, return_inverse=True)
    if not 2 <= len(classes) < len(known):
        raise InputError(
            f"a probe needs two or more classes that recur, but {len(known)} examples have {len(classes)}"
        )
    if unseen := sorted(set(truth.tolist()) - set(classes.tolist())):
        raise InputError(f"the test has classes that training lacks: {listed(unseen)}")

    features = (_features(layer, layer.activation(inputs)) for inputs in in_batches(train[0]))
    fitted = _fit(features, np.equal.outer(codes, np.arange(len(classes))).astype(np.float64), ridge)
    read, intact, erased = joined(_judged(layer, fitted, inputs) for inputs in in_batches(test[0]))
    _require_count(len(read), len(truth), "the test property")
    return Probing(
        correct=classes[read.astype(int)] == truth,
        chance=float(np.unique(truth, return_counts=True)[1].max() / len(truth)),
        removal=Ablation(intact, erased),
    )


def _judged(layer: Layer, fitted: _LinearProbe, inputs: Any) -> tuple[Floats, ...]:
    """For one batch: the class that the probe reads, and the metric before and after erasure."""
    held_out = layer.read(inputs)
    features = _features(layer, held_out.activation)
    if len(features) != len(held_out.scores):
        raise InputError(
            f'a probe needs one example per row of "{layer.name}", but the metric gave '
            f"{len(held_out.scores)} and the layer's shape is {held_out.activation.shape}"
        )
    _require_width(features, len(fitted.centre))
    erased = held_out.activation.astype(np.result_type(held_out.activation, np.float32))
    region = _region(layer, erased)
    region[...] = fitted.erase(features).reshape(region.shape)
    return (
        fitted.predict(features),
        held_out.scores,
        layer.replace(inputs, layer.mask(erased, None), erased)[0],
    )


def _centred(batches: Iterable[Floats], indicators: Floats) -> tuple[Floats, Floats]:
    """The features' mean, and rows with the Gram matrix of the centred [features, indicators].

    These are the R of a running QR of [1, features, indicators], so there are never many more rows than
    columns, however many examples pass.
    """
    held: list[Floats] = []
    count = 0
    for features in batches:
        if not count:
            origin = features[0].copy()  # measured from here, a constant feature is exactly zero
        _require_width(features, len(origin))
        labels, count = indicators[count : count + len(features)], count + len(features)
        if len(labels) < len(features):
            continue  # counted, for the message
        held.append(np.column_stack([np.ones(len(features)), features - origin, labels]))
        if sum(map(len, held)) > 2 * held[0].shape[1]:
            held = [_triangle(held)]
    _require_count(count, len(indicators), "the training property")
    factor = _triangle(held)
    return origin + factor[0, 1 : 1 + len(origin)] / factor[0, 0], factor[1:, 1:]


def _triangle(blocks: list[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def _fit(batches: Iterable[Floats], indicators: Floats, ridge: float) -> _LinearProbe:
    centre, rows = _centred(batches, indicators)
    x, z, priors = rows[:, : len(centre)], rows[:, len(centre) :], indicators.mean(axis=0)
    penalty = ridge * np.square(x).sum() / x.shape[1] or 1.0  # a constant layer has no scale
    covariance = x.T @ z  # (features, classes)
    # The same solution either way; the smaller Gram matrix keeps wide layers affordable.
    if x.shape[1] <= len(x):
        weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), covariance)
    else:
        weights = x.T @ np.linalg.solve(x @ x.T + penalty * np.eye(len(x)), z)
    explained, axes = np.linalg.eigh(covariance.T @ weights)
    found = explained > _NEGLIGIBLE * len(indicators)
    inverse = (axes[:, found] / explained[found]) @ axes[:, found].T
    return _LinearProbe(centre, weights.astype(np.float64, copy=False), priors, inverse @ covariance.T)


def _require_count(examples: int, values: int, name: str) -> None:
    if examples != values:
        raise InputError(f"{name} has {values:,} values for {examples:,} examples")


def _require_width(features: Floats, width: int) -> None:
    if features.shape[1] != width:
        raise InputError(
            f"the layer has {width:,} features on some inputs and {features.shape[1]:,} on others; "
            "give the layer a position, or pad the inputs to one length"
        )


def _region(layer: Layer, activation: Activation) -> Activation:
    return activation if layer.position is None else activation[:, layer.position]


def _features(layer: Layer, activation: Activation) -> Floats:
    return _region(layer, activation).reshape(len(activation), -1).astype(np.float64)

"""Can a property be read from a layer, and does the model use it? These are separate questions.

The probe is a ridge regression onto class indicators. Removal is the least-squares erasure of Belrose
et al. (LEACE, arXiv:2306.03819): it leaves the activations uncorrelated with the property, copies and all.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from antehoc import InputError, listed
from antehoc.studies.shortcut.columns import Flags, Floats, categories
from antehoc.studies.shortcut.interventions import Ablation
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
    seen, held_out = layer.activation(train[0]), layer.read(test[0])
    known, features = _features(layer, seen), _features(layer, held_out.activation)
    if len(features) != len(held_out.scores):
        raise InputError(
            f'a probe needs one example per row of "{layer.name}", but the metric gave '
            f"{len(held_out.scores)} and the layer's shape is {held_out.activation.shape}"
        )
    if known.shape[1] != features.shape[1]:
        raise InputError(
            f'"{layer.name}" has shape {seen.shape} in training and {held_out.activation.shape} '
            "in the test; give the layer a position, or pad the inputs to one length"
        )
    classes, codes = np.unique(categories(train[1], "the training property", len(known)), return_inverse=True)
    truth = categories(test[1], "the test property", len(features))
    if not 2 <= len(classes) < len(known):
        raise InputError(
            f"a probe needs two or more classes that recur, but {len(known)} examples have {len(classes)}"
        )
    if unseen := sorted(set(truth.tolist()) - set(classes.tolist())):
        raise InputError(f"the test has classes that training lacks: {listed(unseen)}")

    fitted = _fit(known, np.equal.outer(codes, np.arange(len(classes))).astype(np.float64), ridge)
    erased = held_out.activation.astype(np.result_type(held_out.activation, np.float32))
    region = _region(layer, erased)
    region[...] = fitted.erase(features).reshape(region.shape)
    return Probing(
        correct=classes[fitted.predict(features)] == truth,
        chance=float(np.unique(truth, return_counts=True)[1].max() / len(truth)),
        removal=Ablation(held_out.scores, layer.replace(test[0], layer.mask(erased, None), erased)[0]),
    )


def _fit(features: Floats, indicators: Floats, ridge: float) -> _LinearProbe:
    centre, priors = features.mean(axis=0), indicators.mean(axis=0)
    x, z = features - centre, indicators - priors
    penalty = ridge * np.square(x).sum() / x.shape[1] or 1.0  # a constant layer has no scale
    covariance = x.T @ z  # (features, classes)
    # The same solution either way; the smaller Gram matrix keeps wide layers affordable.
    if x.shape[1] <= len(x):
        weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), covariance)
    else:
        weights = x.T @ np.linalg.solve(x @ x.T + penalty * np.eye(len(x)), z)
    explained, axes = np.linalg.eigh(covariance.T @ weights)
    found = explained > _NEGLIGIBLE * len(x)
    inverse = (axes[:, found] / explained[found]) @ axes[:, found].T
    return _LinearProbe(centre, weights, priors, inverse @ covariance.T)


def _region(layer: Layer, activation: Activation) -> Activation:
    return activation if layer.position is None else activation[:, layer.position]


def _features(layer: Layer, activation: Activation) -> Floats:
    return _region(layer, activation).reshape(len(activation), -1).astype(np.float64)

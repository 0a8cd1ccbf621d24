"""A world of eight states in which the background is a shortcut, and a logistic regression on it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from antehoc import InputError
from antehoc.studies.shortcut.columns import Floats

STATES = np.array(list(product([-1, 1], repeat=3)))
"""(8, 3): every combination of three signs."""


@dataclass(frozen=True)
class Population:
    """Label, shape and background are each ±1. Given the label, the two cues agree with it independently."""

    shape_agrees: float
    background_agrees: float

    labels = STATES[:, 0]
    cues = STATES[:, 1:]  # (8, 2): shape, background

    def __post_init__(self) -> None:
        check_rate(self.shape_agrees)
        check_rate(self.background_agrees)

    @property
    def weights(self) -> Floats:
        rates = np.array([self.shape_agrees, self.background_agrees])
        return np.where(self.cues == self.labels[:, None], rates, 1 - rates).prod(axis=1) / 2


@dataclass(frozen=True, eq=False)
class Fit:
    path: Floats
    """(steps + 1, 2): the coefficients of shape and background, before the first step and after each."""
    gradient: Floats
    """At the last coefficients."""

    @property
    def coefficients(self) -> Floats:
        return self.path[-1]


def fit_logistic(
    population: Population, steps: int, step_size: float, *, sees_background: bool = True
) -> Fit:
    """Full-gradient descent on the population's log loss, from zero and without a bias."""
    if not isinstance(steps, int) or steps < 1 or not step_size > 0:
        raise InputError(
            f"steps must be a whole number and step_size above zero, not {steps} and {step_size}"
        )
    signed = population.cues * population.labels[:, None] * [1.0, sees_background]
    pull = population.weights[:, None] * signed

    def gradient(coefficients: Floats) -> Floats:
        return -sigmoid(-signed @ coefficients) @ pull

    path = np.zeros((steps + 1, 2))
    for step in range(steps):
        path[step + 1] = path[step] - step_size * gradient(path[step])
    return Fit(path, gradient(path[-1]))


def check_rate(rate: float) -> None:
    if isinstance(rate, str) or not 0 <= rate <= 1:
        raise InputError(f"an agreement rate is a number from 0 to 1, not {rate!r}")


def predict(logits: Floats) -> Floats:
    return np.where(logits >= 0, 1, -1)


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))

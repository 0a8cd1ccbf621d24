"""A network with one hidden layer, in NumPy."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Labels = NDArray[np.int64]
Weights = dict[str, Array]


def initial(rng: np.random.Generator, hidden: int = 64) -> Weights:
    return {
        "w1": rng.normal(0, np.sqrt(2 / 64), (64, hidden)),
        "b1": np.zeros(hidden),
        "w2": rng.normal(0, np.sqrt(1 / hidden), (hidden, 10)),
        "b2": np.zeros(10),
    }


def forward(weights: Weights, images: Array) -> tuple[Array, Array]:
    """The hidden layer, and the log-probability of each digit."""
    hidden = np.maximum(images.reshape(-1, 64) @ weights["w1"] + weights["b1"], 0)
    logits = hidden @ weights["w2"] + weights["b2"]
    return hidden, logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def loss(weights: Weights, images: Array, labels: Labels) -> float:
    return float(-forward(weights, images)[1][np.arange(len(labels)), labels].mean())


def gradients(weights: Weights, images: Array, labels: Labels) -> Weights:
    hidden, log_probabilities = forward(weights, images)
    at_logits = (np.exp(log_probabilities) - np.eye(10)[labels]) / len(labels)
    at_hidden = at_logits @ weights["w2"].T * (hidden > 0)
    return {
        "w1": images.reshape(-1, 64).T @ at_hidden,
        "b1": at_hidden.sum(axis=0),
        "w2": hidden.T @ at_logits,
        "b2": at_logits.sum(axis=0),
    }

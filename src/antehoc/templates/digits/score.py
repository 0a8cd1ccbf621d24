"""Score one trained network on the held-out images."""

from collections.abc import Iterator

import network
import numpy as np

import antehoc


def main(context: antehoc.Context) -> Iterator[dict[str, int]]:
    test = np.load(context.folder("load") / "test.npz")
    weights = dict(np.load(context.folder("train", **context.cell) / "weights.npz"))
    predicted = network.forward(weights, test["images"])[1].argmax(axis=1)
    for image, correct in zip(test["ids"], predicted == test["labels"], strict=True):
        yield {"image": image, "correct": int(correct)}

"""Train one network by stochastic gradient descent, and log its validation loss."""

import argparse
from pathlib import Path

import network
import numpy as np

BATCH, LEARNING_RATE = 20, 0.2


def shifted(images: network.Array, rng: np.random.Generator) -> network.Array:
    """Move a random half of the images one pixel up, down, left or right."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    moves = [
        padded[:, row : row + 8, column : column + 8] for row, column in ((0, 1), (2, 1), (1, 0), (1, 2))
    ]
    choice = rng.integers(0, 8, len(images))
    return np.stack([*moves, *[images] * 4])[choice, np.arange(len(images))]


parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path)
parser.add_argument("--arm", choices=["plain", "shifted"])
parser.add_argument("--seed", type=int)
parser.add_argument("--epochs", type=int)
parser.add_argument("--out", type=Path)
args = parser.parse_args()

train, validation = (dict(np.load(args.data / f"{name}.npz")) for name in ("train", "validation"))
# Both arms of a seed start from the same weights and see the images in the same order.
rng, shifts = np.random.default_rng(args.seed).spawn(2)
weights = network.initial(rng)

with (args.out / "curve.csv").open("w") as curve:
    print("epoch,val_loss", file=curve)
    for epoch in range(args.epochs):
        images = shifted(train["images"], shifts) if args.arm == "shifted" else train["images"]
        rate = LEARNING_RATE * (1 - epoch / args.epochs)
        for batch in rng.permutation(len(images)).reshape(-1, BATCH):
            for name, gradient in network.gradients(weights, images[batch], train["labels"][batch]).items():
                weights[name] -= rate * gradient
        print(epoch, network.loss(weights, validation["images"], validation["labels"]), sep=",", file=curve)
np.savez(args.out / "weights.npz", **weights)

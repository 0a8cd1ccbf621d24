"""Train a small network on scikit-learn's digits, and write its accuracy on one split."""

import argparse
import json
from pathlib import Path

import numpy as np

try:
    from sklearn.datasets import load_digits
    from sklearn.neural_network import MLPClassifier
except ImportError:
    raise SystemExit(
        'this study needs scikit-learn; in a clone of antehoc, run: pip install ".[digits]"'
    ) from None

parser = argparse.ArgumentParser()
parser.add_argument("--method", choices=["sgd", "adam"])
parser.add_argument("--lr", type=float)
parser.add_argument("--seed", type=int)
parser.add_argument("--epochs", type=int)
parser.add_argument("--split", choices=["validation", "test"])
parser.add_argument("--out", type=Path)
args = parser.parse_args()

images, labels = load_digits(return_X_y=True)
train, validation, test = np.split(np.random.default_rng(0).permutation(len(labels)), [900, 1197])
scored = validation if args.split == "validation" else test

# Both methods of a seed start from the same weights and see the images in the same order.
network = MLPClassifier(
    hidden_layer_sizes=[64],
    solver=args.method,
    learning_rate_init=args.lr,
    momentum=0,
    batch_size=30,  # it divides 900: a last batch of a few images would throw SGD off at high rates
    max_iter=args.epochs,
    n_iter_no_change=args.epochs,
    random_state=args.seed,
)
network.fit(images[train] / 16, labels[train])
accuracy = network.score(images[scored] / 16, labels[scored])
(args.out / "metrics.json").write_text(json.dumps({"accuracy": accuracy}))

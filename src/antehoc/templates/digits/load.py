"""Split scikit-learn's digits into training, validation and held-out images."""

import argparse
from pathlib import Path

import numpy as np

try:
    from sklearn.datasets import load_digits
except ImportError:
    raise SystemExit(
        'this study needs scikit-learn; in a clone of antehoc, run: pip install ".[digits]"'
    ) from None

parser = argparse.ArgumentParser()
parser.add_argument("--out", type=Path)
out = parser.parse_args().out

digits = load_digits()
order = np.random.default_rng(0).permutation(len(digits.target))
for name, ids in zip(("train", "validation", "test"), np.split(order, [1000, 1197]), strict=True):
    np.savez(out / f"{name}.npz", ids=ids, images=digits.images[ids] / 16, labels=digits.target[ids])

"""Stands in for your own evaluation: it writes one simulated score for each item."""

import argparse
import csv
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--system", choices=["old", "new"])
parser.add_argument("--items", type=int)
parser.add_argument("--out", type=Path)
args = parser.parse_args()

skill = {"old": 0.60, "new": 0.64}[args.system]
difficulty, luck = random.Random("items"), random.Random(args.system)

with (args.out / "results.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["item", "score"])
    for item in range(args.items):
        table.writerow([item, skill - difficulty.gauss(0, 0.1) + luck.gauss(0, 0.1)])

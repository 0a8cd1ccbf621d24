"""`antehoc.rank` beside honestboard, and on a very large leaderboard.

    python benchmarks/ranking.py SWEBENCH.csv [--quick] [--cpu]

SWEBENCH.csv has an id, a repository, and a column of 0s and 1s for each system. Needs honestboard.
"""

import tempfile
import time
from pathlib import Path

from timing import ANTEHOC, duration, kept_input, measure, options_parser, print_header, print_row, timed

_WRITE = """
import sys, numpy as np, polars as pl
path, systems, items, trials = sys.argv[1], *map(int, sys.argv[2:])
generator = np.random.default_rng(0)
chance = 1 / (1 + np.exp(-generator.normal(size=(systems, 1)) - generator.normal(0, 1.5, items)))
scores = generator.binomial(trials, chance)
columns = {f"system-{at}": row / trials if trials > 1 else row for at, row in enumerate(scores)}
pl.DataFrame({"id": [f"item-{at}" for at in range(items)]} | columns).write_csv(path)
"""


def large(systems, items, cpu):
    print_header("Command", "Scores", "Time, memory", words=2)
    for trials, kind in ((1, "right/wrong"), (5, "shares of 5 trials")):
        path = Path(tempfile.gettempdir(), f"antehoc-ranking-{systems}-{trials}", "board.csv")
        write = [ANTEHOC[0], "-c", _WRITE, path, systems, items, trials]
        found = measure([*ANTEHOC, "rank", kept_input(path, lambda _, write=write: measure(write))], cpu=cpu)
        print_row(f"`antehoc rank`, {systems:,} systems × {items:,} items", kind, found)


def beside_honestboard(path, clock):
    import polars as pl
    from honestboard import Board

    import antehoc

    frame = pl.read_csv(path)
    board = Board(frame.columns[2:], frame[:, 2:].to_numpy().T)

    def theirs():
        board.rank_summary()
        return "not reported", board.confidence_set_best()["size"]

    def ours(given):
        found = antehoc.rank(given)
        return f"{found.separated:,}", len(found.could_be_best)

    print_header("In process", "Time", "Pairs separated", "Could be best")
    for name, work in {
        "honestboard, from its matrix": theirs,
        "antehoc, from a frame": lambda: ours(frame),
        "antehoc, from the file": lambda: ours(path),
    }.items():
        seconds, found = timed(work, repeats=5, clock=clock)
        print_row(name, duration(seconds), *found)


def main():
    parser = options_parser(__doc__, cpu=True)
    parser.add_argument("swebench", type=Path)
    options = parser.parse_args()
    large(*((50, 500) if options.quick else (1000, 10_000)), options.cpu)
    print()
    beside_honestboard(options.swebench, time.process_time if options.cpu else time.perf_counter)


if __name__ == "__main__":
    main()

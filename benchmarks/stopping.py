"""What stopping early saves, and what it loses, on random pairs of a leaderboard's systems.

    python benchmarks/stopping.py LEADERBOARD.csv [--pairs 300] [--only savings rivals release ways]
    python benchmarks/stopping.py --only time

The file has a row for each item and a column of 0s and 1s for each system, whose names sort by date, as
in the SWE-bench Verified table of docs/sequential.md. The later system of a pair is the candidate, and
its history is the ten systems just before it. `rivals` needs `pip install ville`.
"""

import time
from functools import partial

import numpy as np
import polars as pl
from replaying import WINNERS, Stop, analysis, full_run, replayed, waiting
from timing import duration, options_parser, print_header, print_row, timed

import antehoc

CLOSE = 0.05
PARTS = ("savings", "rivals", "release", "ways", "time")


class Leaderboard:
    def __init__(self, path, pairs):
        table = pl.read_csv(path).select(pl.selectors.numeric())
        self.scores = table.select(sorted(table.columns)).to_numpy().T.astype(float)
        means = self.scores.mean(axis=1)
        every = np.transpose(np.triu_indices(len(means), 1))
        gaps = np.abs(means[every[:, 0]] - means[every[:, 1]])
        draw = partial(np.random.default_rng(1).choice, size=pairs)
        self.any, self.close = draw(every), draw(every[gaps <= CLOSE + 1e-9])
        self.equal = draw(every[gaps <= 0.005 + 1e-9])

    def history(self, baseline, candidate, count=10):
        earlier = [system for system in range(candidate) if system != baseline][-count:]
        return self.scores[earlier].mean(axis=0) if earlier and count else None

    def stops(self, pairs, history=10, **options):
        return [
            replayed(self.scores[old], self.scores[new], seed, self.history(old, new, history), **options)
            for seed, (old, new) in enumerate(pairs)
        ]

    def full(self, pairs, rules=None):
        return np.array([full_run(*self.scores[pair], rules).verdict for pair in pairs])


def table(board, ways):
    """`ways` maps a name to a function from pairs to their stops."""
    print_header("", "Items used", "Same verdict", "Winners lost", "Close: items used", "Close: winners kept")
    fulls = board.full(board.any), board.full(board.close)
    for name, way in ways.items():
        figures = []
        for pairs, full in zip((board.any, board.close), fulls, strict=True):
            stops = way(pairs)
            same = np.array([stop.verdict for stop in stops]) == full
            figures.append(
                (np.mean([stop.share for stop in stops]), same.mean(), same[np.isin(full, WINNERS)].mean())
            )
        (used, same, kept), (close_used, _, close_kept) = figures
        print_row(name, *(f"{each:.1%}" for each in (used, same, 1 - kept, close_used, close_kept)))
    shares = (np.isin(full, WINNERS).mean() for full in fulls)
    print("\nThe full run names a winner for {:.0%} of all pairs and {:.0%} of close ones.\n".format(*shares))


def savings(board):
    for seed, (old, new) in enumerate(board.close[:3]):
        earlier = [board.scores[each] for each in range(new) if each != old][-10:]
        watch = antehoc.Sequential(baseline=board.scores[old], history=earlier, seed=seed)
        for item in watch:
            watch.add(item, board.scores[new, item])
        stop = replayed(*board.scores[[old, new]], seed, board.history(old, new))
        assert np.isclose(watch.result.low, stop.low), "the replay is not what Sequential does"
    table(board, {"The baseline and ten earlier systems known": board.stops})


def rivals(board):
    import ville

    def betting(pairs, **options):
        stops = []
        for seed, pair in enumerate(pairs):
            old, new = board.scores[pair]
            gains = (new - old)[np.argsort(waiting(old, seed).order.place)]
            rejected = ville.BettingTest(0.0, (-1, 1), **options).fit(gains).e_values_ >= 20
            used = rejected.argmax() + 1 if rejected.any() else len(gains)
            label = WINNERS[int(gains[:used].sum() < 0)] if rejected.any() else "INCONCLUSIVE"
            stops.append(Stop(label, used / len(gains), np.nan, np.nan))
        return stops

    ways = {
        "ville, betting (its defaults)": betting,
        "ville, betting with bets up to 0.9": partial(betting, c=0.9),
    }
    table(board, ways)


def release(board):
    print_header("Systems within half a point", "Items used", "Passes", "The full run passes")
    for preset, label in (("non_inferiority", "NON_INFERIOR"), ("equivalence", "EQUIVALENT")):
        for margin in (0.03, 0.05, 0.1):
            rules = analysis(margin, preset)
            stops = board.stops(board.equal, rules=rules)
            passes = np.mean([stop.verdict == label for stop in stops])
            shares = (
                np.mean([stop.share for stop in stops]),
                passes,
                np.mean(board.full(board.equal, rules) == label),
            )
            print_row(f"{label} at {margin:g}", *(f"{share:.0%}" for share in shares))
    print()


def ways(board):
    """Less known beforehand; and other settings, in search of half the items on close pairs."""
    settings = {
        "As above": {},
        "Only the baseline known": {"history": 0},
        "Nothing known": {"history": 0, "known": False},
        "futility=0.03": {"futility": 0.03},
        "futility=0.18": {"futility": 0.18},
        "40 earlier systems": {"history": 40},
    }
    table(board, {name: partial(board.stops, **each) for name, each in settings.items()})


def times(quick, clock):
    rng = np.random.default_rng(0)

    def scores(items):
        """Two systems that are exactly as good, so that every look is taken."""
        hardness = rng.random(items)
        old = (rng.random(items) < hardness).astype(float)
        new, swapped = old.copy(), np.flatnonzero(rng.random(items) < 0.3)
        new[swapped] = rng.permutation(old[swapped])
        return old, new, hardness

    old, new, hardness = scores(2500)
    seconds = []
    for seed in range(50):
        pair = waiting(old, seed, hardness, looks=(1000,))
        *early, last = pair.due()
        for row in early:
            pair.put(row, new[row])
        seconds.append(timed(partial(pair.put, last, new[last]), 1, clock=clock)[0])
    print(
        f"A look at 1,000 units: {duration(np.median(seconds))}, and at most {duration(max(seconds[1:]))}\n"
    )

    def whole(old, new, hardness):
        watch, new = antehoc.Sequential(baseline=old, history=[hardness], futility=0), new.tolist()
        for item in watch:
            watch.add(item, new[item])
        return watch

    print_header("Items", "Looks", "Whole procedure", "For each item", words=0)
    for items in (1000, 10_000) if quick else (1000, 10_000, 100_000, 1_000_000):
        took, watch = timed(partial(whole, *scores(items)), patience=3, clock=clock)
        print_row(
            f"{watch.used:,}", len(watch.course.looks), duration(took), f"{took / watch.used * 1e6:.1f} µs"
        )


if __name__ == "__main__":
    parser = options_parser(__doc__, cpu=True)
    parser.add_argument("leaderboard", nargs="?")
    parser.add_argument("--pairs", type=int, default=300)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["savings"])
    options = parser.parse_args()
    if replays := [part for part in options.only if part != "time"]:
        if not options.leaderboard:
            parser.error(f"{replays[0]} needs a leaderboard's file")
        board = Leaderboard(options.leaderboard, 20 if options.quick else options.pairs)
        for part in replays:
            {"savings": savings, "rivals": rivals, "release": release, "ways": ways}[part](board)
    if "time" in options.only:
        times(options.quick, time.process_time if options.cpu else time.perf_counter)

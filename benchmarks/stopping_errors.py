"""How often stopping early names a false winner, and how often its last interval covers the truth.

    python benchmarks/stopping_errors.py [--runs 100] [--only NAME ...]

Each run draws 500 new items. The baseline's scores are known, and so is the history where there is one.
Both arms have the same true mean for the first column, and differ by about two standard errors of the full
run for the second, which takes a fifth as many runs.
"""

import zlib

import numpy as np
from replaying import WINNERS, Stop, replayed, waiting
from timing import options_parser, print_header, print_row

ITEMS = 500


def right_wrong(rng, differ, low=0.1, high=0.85, gain=0.055):
    """Each maker gives the baseline's and the candidate's scores, the true gain, and options."""
    ease, gain = rng.uniform(low, high, ITEMS), gain * differ
    old, new = (rng.random((2, ITEMS)) < [ease, ease + gain]).astype(float)
    return old, new, gain, {"history": rng.binomial(10, ease) / 10}


def without_history(rng, differ):
    return *right_wrong(rng, differ)[:3], {"known": False}


def nearly_always_right(rng, differ):
    return right_wrong(rng, differ, 0.92, 0.975, 0.025)


def rare_disagreements(rng, differ):
    old, _, _, options = right_wrong(rng, False, 0.1, 0.9)
    flipped = rng.random(ITEMS) < np.where(old, 0.04 - 0.02 * differ, 0.04 + 0.02 * differ)
    return old, np.where(flipped, 1 - old, old), 0.02 * differ, options


def useless_history(rng, differ):
    return *right_wrong(rng, differ)[:3], {"history": rng.random(ITEMS)}


def misleading_history(rng, differ):
    """It foretells the candidate exactly on nine items in ten, and says the opposite on the rest."""
    old, new, gain, _ = right_wrong(rng, differ)
    return old, new, gain, {"history": np.where(rng.random(ITEMS) < 0.9, new, 1 - new)}


def flattering_history(rng, differ):
    """Earlier systems were right wherever the baseline is wrong."""
    old, new, gain, options = right_wrong(rng, differ)
    return old, new, gain, {"history": np.maximum(1 - old, options["history"])}


def log_normal(rng, differ):
    size, factor = rng.normal(0, 0.7, ITEMS), 1 + 0.14 * differ
    old, new, earlier = np.exp(size + rng.normal(0, 0.7, (3, ITEMS)))
    return old, factor * new, (factor - 1) * np.exp(0.49), {"history": earlier}


def skewed_differences(rng, differ):
    old = rng.normal(size=ITEMS)
    return old, old + rng.exponential(size=ITEMS) - 1 + 0.09 * differ, 0.09 * differ, {}


def clustered(rng, differ, clusters=100):
    """Each arm finds some clusters easier than the other does, and the clusters differ in size."""
    cluster = np.concatenate([np.arange(clusters), rng.integers(clusters, size=ITEMS - clusters)])
    ease, gain = rng.uniform(0.25, 0.55, clusters), differ * (0.07 if clusters > 50 else 0.12)
    chances = (ease + rng.uniform(-0.25, 0.25, (2, clusters)) + [[0], [gain]])[:, cluster]
    old, new = (rng.random((2, ITEMS)) < chances).astype(float)
    return old, new, gain, {"cluster": cluster, "history": rng.binomial(10, ease[cluster]) / 10}


def few_clusters(rng, differ):
    return clustered(rng, differ, 15)


def wrong_answers_first(rng, differ):
    """All items start at once, and those that the candidate gets wrong finish sooner."""
    old, new, gain, options = right_wrong(rng, differ)
    return old, new, gain, options | {"finish": np.argsort(rng.exponential(1 + 9 * new))}


CASES = {
    "right/wrong": right_wrong,
    "right/wrong, nothing known": without_history,
    "right 95% of the time": nearly_always_right,
    "4% disagree": rare_disagreements,
    "log-normal scores": log_normal,
    "exponential differences": skewed_differences,
    "100 clusters": clustered,
    "15 clusters": few_clusters,
    "useless history": useless_history,
    "history right on nine items in ten": misleading_history,
    "history that flatters": flattering_history,
    "wrong answers finish first": wrong_answers_first,
}


def run(name, differ, number):
    """How one run stopped, and the truth."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), differ, number])
    old, new, truth, options = CASES[name](rng, differ)
    if (finish := options.pop("finish", None)) is None:
        return replayed(old, new, number, **options), truth
    pair = waiting(old, number, **options)
    for row in finish.tolist():
        pair.put(row, new[row])
    return Stop.of(pair), truth


if __name__ == "__main__":
    parser = options_parser(__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, metavar="NAME")
    options = parser.parse_args()
    numbers = range(10 if options.quick else options.runs)
    print_header("Scores", "False winners", "Covers a true gain")
    for name in options.only:
        false = np.mean([run(name, False, number)[0].verdict in WINNERS for number in numbers])
        stops = (run(name, True, number) for number in numbers[::5])
        print_row(
            name, f"{false:.1%}", f"{np.mean([stop.low <= truth <= stop.high for stop, truth in stops]):.1%}"
        )

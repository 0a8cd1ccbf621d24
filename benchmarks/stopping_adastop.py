"""Stopping early over seeds, beside AdaStop (Mathieu et al. 2024), with up to 12 seeds an arm for both.

    python benchmarks/stopping_adastop.py [--runs 100] [--check RUNS]

The package is too slow for many studies, so its test is restated here in NumPy. `--check` needs
`pip install adastop==0.1.3`, and says how often the two agree on the first RUNS.
"""

import zlib
from functools import cache, partial
from itertools import combinations

import numpy as np
from stopping_seeds import DESIGNS, SEEDS, draw, figures, ours
from timing import options_parser, print_header, print_row

PERMUTATIONS = 10_000  # the package's default
# Alpha, and the seeds an arm between looks. With 0.025 it errs 5% of the time on unpaired runs, and with 0.09
# on these paired ones.
SETTINGS = ((0.05, 4), (0.025, 4), (0.025, 6), (0.09, 4))


@cache
def splits(step):
    """For each way to deal a batch's runs to the two arms, the weights of its difference of means."""
    runs = range(2 * step)
    return np.array([np.where(np.isin(runs, arm), 1, -1) for arm in combinations(runs, step)]) / step


def restated(old, new, alpha, step):
    """Whether it names a winner, and the seeds an arm that it used. It does not pair runs.

    As in the package, the size of the difference is held against the upper tail of the signed ones, so
    each tail gets all of `alpha`.
    """
    rng, sums, ways, spent = np.random.default_rng(zlib.crc32(old.tobytes())), np.zeros(1), 1, 0.0
    for count in range(step, SEEDS + 1, step):
        moves = splits(step) @ np.concatenate([old[count - step : count], new[count - step : count]])
        if len(moves) ** (count // step) < PERMUTATIONS:
            sums, ways = np.sort(np.add.outer(sums, moves), axis=None), ways * len(moves)
        else:
            sums = np.sort(sums + rng.choice(moves, len(sums)))
        tails = np.arange(len(sums))[::-1] / ways
        first = np.argmax(spent + tails <= alpha * count / SEEDS)
        if (
            count / step * abs(old[:count].mean() - new[:count].mean()) > sums[first] + 1e-12
        ):  # a tie is no win
            return True, count
        sums, spent = sums[np.abs(sums) <= sums[first]], spent + tails[first]
    return False, SEEDS


def packaged(old, new, alpha, step):
    from adastop import MultipleAgentsComparator

    test = MultipleAgentsComparator(n=step, K=SEEDS // step, alpha=alpha, seed=zlib.crc32(old.tobytes()))
    for count in range(step, SEEDS + 1, step):
        test.partial_compare({"old": old[:count], "new": new[:count]}, verbose=False)
        if test.is_finished:
            break
    return "equal" not in test.decisions.values(), count


def agreement(old, new, effect, alpha, step):
    studies = (pair for times in (0, 1, 2) for pair in zip(old, new + times * effect, strict=True))
    return np.mean([restated(*pair, alpha, step) == packaged(*pair, alpha, step) for pair in studies])


if __name__ == "__main__":
    parser = options_parser(__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--check", type=int, default=0, metavar="RUNS")
    options = parser.parse_args()
    print_header("Design", "Method", "No effect", "The planned effect", "Twice that", words=2)
    for design, paired in DESIGNS.items():
        old, new, effect = draw(5 if options.quick else options.runs, paired, seed=17)
        print_row(design, "antehoc", *figures(partial(ours, paired=paired), old, new, effect))
        patient = partial(ours, paired=paired, futility=0.03)
        print_row(design, "antehoc, futility 0.03", *figures(patient, old, new, effect))
        for alpha, step in SETTINGS:
            name = f"AdaStop, alpha {alpha}, {step} at a time"
            if few := options.check:
                name += f" (agrees in {agreement(old[:few], new[:few], effect, alpha, step):.1%})"
            print_row(design, name, *figures(partial(restated, alpha=alpha, step=step), old, new, effect))

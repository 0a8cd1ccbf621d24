"""A judge corrected by a few labels: coverage, and what a label is worth, beside ppi-python and evalstats.

    python benchmarks/judges.py [--data nq301.csv] [--studies N] [--rivals NAME …] [--quick]

A study draws 1,000 questions for a pair of systems, and labels the first few. The truth is the pair's
difference in the labels of all their questions. `--data` has the columns system, item, human and gpt4
(Kamalloo et al. 2023; github.com/ehsk/OpenQA-eval); without it, such grades are made up. "Noise" shuffles
the judge's scores. Rivals that are not installed are left out.
"""

import warnings
from importlib.util import find_spec
from itertools import combinations, cycle, islice
from pathlib import Path

import numpy as np
from timing import options_parser, print_header, print_row

from antehoc import InputError, read_sheet, stats
from antehoc.expression.parser import parse
from antehoc.verdict.judged import judged_estimate
from antehoc.verdict.outcome import Estimate
from antehoc.verdict.sample import Sample, scores_in

UNITS, LABELS = 1000, (30, 50, 100, 300)
GAIN = parse("mean(new.human) - mean(old.human)")
TRUE, JUDGED = scores_in(GAIN), scores_in(parse("mean(new.judge) - mean(old.judge)"))


def pairs_of(path):
    """For each pair of systems, (true or judged, new or old, questions)."""
    if path is None:
        true = np.random.default_rng(0).random((2, 300)) < [[0.7], [0.6]]
        return [1.0 * np.array([true, true ^ (np.random.default_rng(1).random((2, 300)) < [[0.1], [0.15]])])]
    systems = read_sheet(path).sort("system", "item").partition_by("system")
    joined = (new.join(old, on="item", maintain_order="left") for new, old in combinations(systems, 2))
    columns = ("human", "human_right", "gpt4", "gpt4_right")
    return [1.0 * rows.select(columns).to_numpy().T.reshape(2, 2, -1) for rows in joined]


def paired(scores):
    request = stats.Request(stats.Statistic.difference(*map(stats.Mean, scores)))
    [found] = stats.intervals([request], stats.Design(scores.shape[1]), stats.Resampling())
    return found.value, found.low, found.high


def blanked(true, n):
    return np.where(np.arange(UNITS) < n, true, np.nan)


def antehoc(true, judge, n):
    scores = dict(zip([*TRUE, *JUDGED], [*blanked(true, n), *judge], strict=True))
    sample = Sample(stats.Design(UNITS), scores, judged=dict(zip(TRUE, JUDGED, strict=True)))
    found = judged_estimate(Estimate(None, None, None, 0), GAIN, sample, stats.Resampling())
    return found.value, found.low, found.high


def ppi_python(true, judge, n):
    from ppi_py import ppi_mean_ci

    y, f = np.subtract(*true), np.subtract(*judge)
    low, high = (end.item() for end in ppi_mean_ci(y[:n], f[:n], f[n:], alpha=0.05))
    return (low + high) / 2, low, high


def evalstats(true, judge, n):
    from evalstats import judge_debias_mean_ci

    found = judge_debias_mean_ci(np.subtract(*judge), blanked(np.subtract(*true), n), rng=0)
    return found.mean, found.ci_low, found.ci_high


def figures(method, pairs, n, noise, studies):
    """Coverage, mean width, mean squared error, and how many studies were refused."""
    generator, found = np.random.default_rng(n), []
    for pair in islice(cycle(pairs), studies):
        true, judge = pair[..., generator.integers(pair.shape[2], size=UNITS)]
        truth = np.subtract(*pair[0]).mean()
        try:
            value, low, high = method(true, generator.permutation(judge, axis=1) if noise else judge, n)
        except InputError:
            continue
        found.append((low <= truth <= high, high - low, (value - truth) ** 2))
    return *np.mean(found, axis=0), studies - len(found)


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--data", type=Path, metavar="FILE")
    parser.add_argument("--studies", type=int, default=132, help="for each row")
    parser.add_argument("--rivals", nargs="*", default=["ppi-python", "evalstats"], help="evalstats is slow")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # evalstats warns at every call
    pairs, studies = pairs_of(options.data), 10 if options.quick else options.studies
    methods = {"labels alone": lambda true, _, n: paired(true[:, :n]), "antehoc": antehoc}
    rivals = {"ppi-python": ("ppi_py", ppi_python), "evalstats": ("evalstats", evalstats)}
    methods |= {
        name: method
        for name, (module, method) in rivals.items()
        if name in options.rivals and find_spec(module)
    }

    print(f"The judge alone covers {figures(lambda _, f, __: paired(f), pairs, 0, False, studies)[0]:.1%}.\n")
    print_header(
        "Judge", "Labels", "Method", "Coverage", "Width", "Worth by width", "by error", "Refused", words=3
    )
    for noise in (False, True):
        for n in LABELS:
            rows = {name: figures(method, pairs, n, noise, studies) for name, method in methods.items()}
            _, alone, alone_error, _ = rows["labels alone"]
            for name, (covered, width, error, refused) in rows.items():
                worth = f"{(alone / width) ** 2:.2f}", f"{alone_error / error:.2f}"
                print_row(
                    "noise" if noise else "real", n, name, f"{covered:.1%}", f"{width:.3f}", *worth, refused
                )


if __name__ == "__main__":
    main()

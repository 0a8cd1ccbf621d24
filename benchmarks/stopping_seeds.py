"""Stopping early over seeds: false winners on real runs, and the runs used beside a fixed design.

    python benchmarks/stopping_seeds.py [--runs 100] [--seeds FILE.csv COLUMN ...]

`--seeds` names a table of many runs of one set-up, so that any split of them is a true null. Otherwise
scores are normal, and the effect is that for which 12 seeds an arm have 80% power, or twice it.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl
from replaying import WINNERS
from scipy import optimize, stats
from timing import options_parser, print_header, print_row

from antehoc.plan.analysis import Analysis
from antehoc.plan.sequential import Stopping
from antehoc.verdict.batches import gather
from antehoc.verdict.looks import Monitor
from antehoc.verdict.schedule import FIRST_SEED, Schedule

SEEDS = 12
DESIGNS = {"paired": True, "unpaired": False}


@cache
def monitor(seeds, paired, **stopping):
    analysis = Analysis.model_validate(
        {
            "results": {"arm": "arm", "unit": "seed"} | ({} if paired else {"paired": False}),
            "contrast": {"gain": {"value": "mean(new.score) - mean(old.score)"}},
            "verdict": {"main": {"preset": "equivalence", "on": "gain", "better": "higher"}},
        }
    )
    return Monitor(analysis, Schedule.of(seeds, Stopping(**stopping), first=FIRST_SEED))


@cache
def batch(seeds, paired):
    """How a table of so many seeds is paired, or is not. Its scores are the rows' own numbers."""
    arms, ids = np.repeat(["old", "new"], seeds), np.tile(np.arange(seeds), 2)
    rows = pl.DataFrame({"arm": arms, "seed": ids, "score": np.arange(2 * seeds)})
    return next(gather(monitor(SEEDS, paired).analysis, {"results": rows}, {}, {}))


def ours(old, new, paired, **stopping):
    """Whether it names a winner, and the seeds an arm that it used. The looks are a plan's."""
    looking = monitor(len(old), paired, **stopping)
    for number, count in enumerate(looking.schedule.counts, 1):
        rows, scores = batch(count, paired), np.concatenate([old[:count], new[:count], [np.nan]])
        own = {key: scores[np.nan_to_num(at, nan=-1).astype(int)] for key, at in rows.sample.scores.items()}
        if (look := looking.look(number, [(rows.formulas, replace(rows.sample, scores=own))], {})).stopped:
            break
    return look.outcome.verdicts["main"].label in WINNERS, count


def planned_effect(paired):
    """In standard deviations of the difference of two runs."""
    freedom = SEEDS - 1 if paired else 2 * SEEDS - 2
    critical = stats.t.ppf(0.975, freedom)
    return optimize.brentq(lambda effect: stats.nct.sf(critical, freedom, effect * SEEDS**0.5) - 0.8, 0.1, 2)


def draw(runs, paired, seeds=SEEDS, seed=0):
    """Both arms' scores with no effect, as (runs, seeds), and the planned effect on their scale."""
    shared = 0.5 if paired else 0.0  # of a run's variance, the share that its seed fixes for both arms
    common, *own = np.random.default_rng(seed).standard_normal((3, runs, seeds))
    old, new = (shared**0.5 * common + (1 - shared) ** 0.5 * each for each in own)
    return old, new, planned_effect(paired) * (2 * (1 - shared)) ** 0.5


def figures(method, old, new, effect):
    """With none, one and two times the effect: how often a winner is named, and the seeds that are used."""
    found = (np.mean(list(map(method, old, new + times * effect)), axis=0) for times in (0, 1, 2))
    return [f"{wins:.1%}, {used:.1f}" for wins, used in found]


def savings(runs):
    print_header("Design", "Method", "No effect", "As planned", "Twice that", words=2)
    for design, paired in DESIGNS.items():
        old, new, effect = draw(runs, paired, seeds=14)
        sequential = partial(ours, paired=paired)
        methods = {
            "fixed, 12 seeds": (partial(sequential, looks=1), np.s_[:, :SEEDS]),
            "sequential, up to 12": (sequential, np.s_[:, :SEEDS]),
            "sequential, up to 14": (sequential, np.s_[:, :]),
        }
        for name, (method, part) in methods.items():
            print_row(design, name, *figures(method, old[part], new[part], effect))


def false_winners(runs, path, columns):
    table = pl.read_csv(path)
    table = table.filter(pl.first().str.contains(r"\d"))  # the rows below the runs sum them up
    sizes = (6, SEEDS)
    print_header("Design", "Score", *(f"Up to {size} seeds" for size in sizes), words=2)
    for design, paired in DESIGNS.items():
        for column in columns:
            rng, scores = np.random.default_rng(0), table[column].to_numpy()
            splits = ([rng.choice(scores, (2, size), replace=False) for _ in range(runs)] for size in sizes)
            rates = (np.mean([ours(*split, paired)[0] for split in each]) for each in splits)
            print_row(design, column, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    parser = options_parser(__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seeds", nargs="+", metavar=("FILE", "COLUMN"))
    options = parser.parse_args()
    runs = 5 if options.quick else options.runs
    if options.seeds:
        false_winners(runs, options.seeds[0], options.seeds[1:])
    else:
        savings(runs)

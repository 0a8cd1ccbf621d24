"""How often the default interval names a false winner on unpaired runs, and on the figures of runs.

    python benchmarks/designs.py [--studies N] [--seeds bert_100_seeds.csv] [--quick]

Each study has no true difference. `--seeds` adds random splits of the runs in that file, which come from
one set-up (McCoy et al. 2020; github.com/tommccoy1/hans).
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from timing import options_parser, print_header, print_row

from antehoc import read_sheet, stats
from antehoc.stats.improvement import ProbHigher

SIZES = [(2, 2), (3, 3), (5, 3), (3, 10), (10, 10), (20, 8)]
RESAMPLING = stats.Resampling(resamples=1000)


@dataclass(frozen=True)
class Case:
    """`draw(generator, arm, task)` gives a score for each run."""

    name: str
    aggregate: str
    draw: object
    tasks: int = 1


def normal(ratio):
    """The second arm's standard deviation is `ratio` times the first's."""
    return lambda generator, arm, task: (generator.normal(size=len(arm)) * ratio**arm + task) * (1 + task % 3)


def skewed(generator, arm, task):
    return generator.lognormal(size=len(arm)) * (1 + task % 3)


def collapsing(generator, arm, _):
    """One run in ten fails."""
    return generator.normal(size=len(arm)) - 10 * (generator.random(len(arm)) < 0.1)


def right_wrong(generator, arm, _):
    return 1.0 * (generator.random(len(arm)) < 0.3)


def curve_area(generator, arm, _):
    """Each run learns at a pace of its own, and the second arm's evaluations are noisier."""
    steps = np.geomspace(0.01, 1, 20)
    curves = 1 - np.exp(-generator.lognormal(1.5, 0.4, (len(arm), 1)) * steps)
    curves += generator.normal(size=curves.shape) * 0.1 * 4.0 ** arm[:, None]
    return (curves[:, 1:] + curves[:, :-1]) / 2 @ np.diff(steps)


def opposed(generator, arm, task):
    """Each arm is better on half of the tasks."""
    return generator.normal(size=len(arm)) + 2 * arm * (-1) ** task


CASES = [
    Case("normal", "mean", normal(1)),
    Case("sd 1 against 4", "mean", normal(4)),
    Case("sd 4 against 1", "mean", normal(1 / 4)),
    Case("log-normal", "mean", skewed),
    Case("a run in ten collapses", "mean", collapsing),
    Case("right/wrong", "mean", right_wrong),
    Case("areas under curves", "mean", curve_area),
    Case("10 tasks, sd 1 against 4", "mean", normal(4), 10),
    Case("sd 1 against 4", "iqm", normal(4)),
    Case("10 tasks, log-normal", "iqm", skewed, 10),
    Case("normal", "prob_higher", normal(1)),
    Case("sd 1 against 4", "prob_higher", normal(4)),
    Case("sd 4 against 1", "prob_higher", normal(1 / 4)),
    Case("10 tasks, sd 1 against 4", "prob_higher", normal(4), 10),
    Case("10 tasks, half won by each", "prob_higher", opposed, 10),
]


def splits(path):
    """Any of the file's scores, on runs that are dealt to the two arms at random."""
    runs = read_sheet(path)
    runs = runs.filter(runs["Run"].str.contains(r"^Run \d+$")).drop("Run").cast(float).to_numpy()

    def draw(generator, arm, _):
        return generator.permutation(runs[:, generator.integers(runs.shape[1])])[: len(arm)]

    return [
        Case(f"splits of {len(runs)} BERT seeds", aggregate, draw)
        for aggregate in ("mean", "iqm", "prob_higher")
    ]


def false_winners(case, sizes, studies):
    arm = np.repeat([0, 1], np.multiply(sizes, case.tasks))
    task = np.arange(len(arm)) % case.tasks
    by_task = {"stratum": task, "equal_strata": True} if case.tasks > 1 else {}
    design, generator, wrong = stats.Design(len(arm), arm=arm, **by_task), np.random.default_rng(sizes), 0
    for _ in range(studies):
        x = case.draw(generator, arm, task)
        if case.aggregate == "prob_higher":
            statistic = stats.Statistic(
                (ProbHigher.of(x, arm, design),), lambda p: p[0] - 0.5, (1,), arms=((0, 1),)
            )
        else:
            parts = tuple(
                {"mean": stats.Mean, "iqm": stats.Iqm}[case.aggregate](x[arm == each]) for each in (1, 0)
            )
            statistic = stats.Statistic(parts, lambda v: v[0] - v[1], (1, -1), arms=((1,), (0,)))
        [found] = stats.intervals([stats.Request(statistic)], design, RESAMPLING)
        wrong += found.cause is None and not found.low <= 0 <= found.high
    return wrong / studies


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--studies", type=int, default=300, help="for each figure")
    parser.add_argument("--seeds", type=Path, metavar="FILE")
    options = parser.parse_args()
    print_header("Aggregate", "Scores", *(f"{a} v {b}" for a, b in SIZES), words=2)
    for case in [*CASES, *(splits(options.seeds) if options.seeds else ())]:
        rates = (false_winners(case, sizes, 10 if options.quick else options.studies) for sizes in SIZES)
        print_row(f"`{case.aggregate}`", case.name, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main()

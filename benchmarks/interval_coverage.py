"""How often intervals name a false winner and cover the truth, and how wide they are.

    python benchmarks/interval_coverage.py [--quick] [--metrics] [--only NAME ...]

Prints the tables of docs/intervals.md, or with `--metrics` those of docs/metrics.md,
and exits with 1 if the default breaks one of its promises.
`--quick` is too small to judge by, so it checks none.
"""

import sys
import warnings
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
from metric_populations import METRIC_POPULATIONS, delong_width
from populations import MEAN, Batch, Population
from populations import POPULATIONS as MEAN_POPULATIONS
from scipy import optimize, stats
from timing import options_parser, print_header, print_row

from antehoc.stats import Request, Resampling, intervals

POPULATIONS = MEAN_POPULATIONS | METRIC_POPULATIONS
UNITS = (6, 8, 16, 32, 100, 1000)
METRIC_UNITS = (8, 32, 100, 400)
RESAMPLES = 1000
BATCH = 250  # experiments that share a seed for their resamples


@dataclass(frozen=True)
class Score:
    """Shares are of all experiments: one with no interval neither covers nor misses."""

    missed: float
    undefined: float
    width: float  # the mean over those with an interval

    @classmethod
    def of(cls, ends, truth):
        low, high = np.concatenate(ends).T
        defined = np.isfinite(high - low)
        missed = defined & ((low > truth + 1e-12) | (high < truth - 1e-12))
        return cls(
            missed.mean(), 1 - defined.mean(), (high - low)[defined].mean() if defined.any() else np.nan
        )

    @property
    def covered(self):
        return 1 - self.missed - self.undefined


@dataclass(frozen=True)
class Run:
    default: Score
    peers: list[Score]  # SciPy's percentile and BCa
    reference_width: float  # NaN where there is no textbook interval
    ideal_width: float  # of the central 95% of the estimates


def simulate(name: str, units: int, differ: bool, experiments: int, peer_experiments: int = 0) -> Run:
    population = POPULATIONS[name]
    generator = np.random.default_rng([zlib.crc32(name.encode()), units, differ])
    found, peers, reference = [], [], []
    for done in range(0, experiments, BATCH):
        batch = population.draw(generator, min(BATCH, experiments - done), units, differ)
        found.append(default_intervals(population, batch, seed=done))
        reference.append(reference_width(population.reference, batch))
        if done < peer_experiments and population.contrast.direct:
            peers.append(scipy_intervals(population, batch, seed=done))
    return Run(
        Score.of([each[:, 1:] for each in found], batch.truth),
        [Score.of(ends, batch.truth) for ends in zip(*peers, strict=True)],
        np.mean(reference),
        np.ptp(np.quantile(np.concatenate(found)[:, 0], [0.025, 0.975])),
    )


def default_intervals(population: Population, batch: Batch, seed: int):
    resampling = Resampling(RESAMPLES, seed)
    requests = (Request(population.contrast.statistic(*columns)) for columns in batch.scores)
    answers = (intervals([request], batch.design, resampling)[0] for request in requests)
    return np.array([(each.value, each.low, each.high) for each in answers], float)


def gains(batch: Batch):
    """(experiments, blocks): each unit's or cluster's mean difference."""
    rows = batch.scores[:, 0] - batch.scores[:, 1:].sum(axis=1)
    sizes = batch.design.blocking.block_rows
    return np.add.reduceat(rows, np.cumsum(sizes) - sizes, axis=1) / sizes


def scipy_intervals(population: Population, batch: Batch, seed: int):
    """Strata go in as separate samples. SciPy knows no clusters or seeds, so it gets their means."""
    layout = batch.design.blocking
    if population.contrast is MEAN:
        samples = np.split(gains(batch), layout.starts[1:], axis=1)

        def statistic(*strata, axis):
            return sum(stratum.mean(axis) for stratum in strata) / len(strata)
    else:
        samples, statistic = list(batch.scores.transpose(1, 0, 2)), population.contrast.direct
    options = {"paired": population.contrast is not MEAN, "axis": -1, "batch": 1 + 2000 // layout.blocks}
    with warnings.catch_warnings(action="ignore"):
        first = stats.bootstrap(
            samples, statistic, n_resamples=RESAMPLES, method="percentile", rng=seed, **options
        )
        second = stats.bootstrap(samples, statistic, n_resamples=0, bootstrap_result=first, **options)
    return [np.column_stack(result.confidence_interval) for result in (first, second)]


def reference_width(kind: str | None, batch: Batch) -> float:
    if kind is None:
        return np.nan
    if kind == "DeLong":
        return delong_width(batch)
    if kind == "Tango":
        # Unequal weights make n rows worth fewer: Kish's effective number.
        weights = batch.design.blocking.row_weights
        n = weights.sum() ** 2 / (weights**2).sum()
        wins, losses = ((side * gains(batch) > 0) @ weights * n / weights.sum() for side in (1, -1))
        return np.mean([-tango_low(b, c, n) - tango_low(c, b, n) for b, c in zip(wins, losses, strict=True)])
    # Student's t on the units' or clusters' means; Welch's where there are strata.
    strata = np.split(gains(batch), batch.design.blocking.starts[1:], axis=1)
    sizes = np.array([[stratum.shape[1]] for stratum in strata])
    variances = np.array([stratum.var(axis=1, ddof=1) for stratum in strata]) / sizes / len(strata) ** 2
    df = variances.sum(axis=0) ** 2 / (variances**2 / (sizes - 1)).sum(axis=0)
    return np.mean(2 * stats.t.ppf(0.975, df) * np.sqrt(variances.sum(axis=0)))


@cache
def tango_low(wins: float, losses: float, n: float) -> float:
    """The lower end of Tango's 95% interval, with no continuity correction."""

    def excess(delta):
        b = -wins - losses + (2 * n - wins + losses) * delta
        q = (np.sqrt(max(0, b * b + 8 * n * losses * delta * (1 - delta))) - b) / (4 * n)
        return wins - losses - n * delta - 1.959964 * np.sqrt(n * max(0, 2 * q + delta * (1 - delta)))

    return -1.0 if losses > n - 1e-6 else optimize.brentq(excess, -1, (wins - losses) / n - 1e-9)


def broken_promises(name: str, units: int, same: Run, different: Run) -> list[str]:
    population = POPULATIONS[name]
    widest = max(run.default.width / run.reference_width for run in (same, different))
    fewest, allowed = (100, 1.1) if population.reference == "DeLong" else (30, 1.15)
    checks = [
        (same.default.missed > 0.06, f"false winners {same.default.missed:.1%}"),
        (
            units >= 30 and different.default.covered < population.least_coverage,
            f"coverage {different.default.covered:.1%}",
        ),
        (units >= fewest and widest > allowed, f"{widest:.2f} times as wide as {population.reference}"),
    ]
    return [f"{name}, {units} units: {words}" for broken, words in checks if broken]


def beside_peers(run: Run, show) -> str:
    return f"**{show(run.default)}** " + " ".join(map(show, run.peers)).replace("nan", "–")


def relative_width(same: Run, different: Run) -> str:
    ideal = f"{different.default.width / different.ideal_width:.2f}" if different.ideal_width > 0 else "–"
    widest = max(run.default.width / run.reference_width for run in (same, different))
    return ideal if np.isnan(widest) else f"{ideal} **{widest:.2f}**"


def no_interval(same: Run, different: Run) -> str:
    share = max(same.default.undefined, different.default.undefined)
    return f"{100 * share:.2f}" if share else ""


TABLES = {
    "False winners, %": lambda same, _: beside_peers(same, lambda score: f"{100 * score.missed:.1f}"),
    "Coverage, %": lambda _, different: beside_peers(different, lambda score: f"{100 * score.covered:.1f}"),
    "Mean width": lambda _, different: beside_peers(different, lambda score: f"{score.width:.3g}"),
    "Width ÷ ideal, and ÷ textbook": relative_width,
    "No interval, %": no_interval,
}


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=POPULATIONS, metavar="NAME")
    parser.add_argument("--metrics", action="store_true", help="the named metrics, in place of means")
    arguments = parser.parse_args()
    arguments.only = arguments.only or (METRIC_POPULATIONS if arguments.metrics else MEAN_POPULATIONS)
    sizes = (8, 32) if arguments.quick else METRIC_UNITS if arguments.metrics else UNITS
    grid = {}
    for name in arguments.only:
        print(name, file=sys.stderr)
        for units in sizes:
            population = POPULATIONS[name]
            if units in population.skipped:
                continue
            experiments = 50 if arguments.quick else population.experiments
            counts = experiments, 0 if arguments.metrics else 1500 if units < 1000 else 250
            same = simulate(name, units, False, *counts)
            different = same if population.shifts else simulate(name, units, True, *counts)
            grid[name, units] = same, different
    for title, cell in TABLES.items():
        print(f"\n### {title}\n")
        print_header("Units", *(f"{units:,}" for units in sizes), words=1 + len(sizes))
        for name in arguments.only:
            if any(cells := [cell(*grid[name, units]) if (name, units) in grid else "" for units in sizes]):
                print_row(name, *cells)
    if arguments.quick:
        return 0
    broken = [each for key, runs in grid.items() for each in broken_promises(*key, *runs)]
    print("", *broken, sep="\n")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())

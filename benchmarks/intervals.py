"""Speed of `antehoc.estimate` beside foostrap and SciPy, at 10,000 resamples.

    pip install foostrap
    python benchmarks/intervals.py [--quick]

antehoc and foostrap both use NUMBA_NUM_THREADS threads; SciPy has no threads. Every call has a new
seed, so that no draws are reused, and each time is the median of up to 15 calls after a warm-up.
"""

import itertools
import statistics
import subprocess
import sys

import numba
import numpy as np
from foostrap import foostrap
from scipy import stats
from timing import options_parser, print_header, print_row, timed

import antehoc

RESAMPLES = 10_000
SEEDS = itertools.count()


def median_timed(call):
    """The median time of a call that takes a seed, and its last answer."""
    return timed(lambda: call(next(SEEDS)), 15, patience=1.5, summary=statistics.median)


def ours(columns, expression, interval):
    def call(seed):
        found = antehoc.estimate(columns, expression, interval=interval, resamples=RESAMPLES, seed=seed)
        return found.low, found.high

    call(0)
    return median_timed(call)


def by_foostrap(scores):
    foostrap(scores, boot_samples=100)
    return median_timed(lambda seed: foostrap(scores, boot_samples=RESAMPLES, random_state=seed).ci)


def by_scipy(a, b):
    seconds, found = median_timed(
        lambda seed: stats.bootstrap(
            (a, b),
            lambda a, b, axis: b.mean(axis) / a.mean(axis),
            paired=True,
            n_resamples=RESAMPLES,
            method="BCa",
            batch=max(1, 50_000 // len(a)),  # the fastest that we tried; the default needs gigabytes
            rng=seed,
        )
    )
    return seconds, found.confidence_interval


def row(title, n, columns, expression, peer, peer_result):
    seconds, ends = ours(columns, expression, "bca")
    default_seconds, default_ends = ours(columns, expression, "calibrated")
    peer_seconds, peer_ends = peer_result
    for other in (peer_ends, default_ends):
        np.testing.assert_allclose(other, ends, rtol=0, atol=0.1 * (ends[1] - ends[0]))
    ratios = f"{peer_seconds / seconds:.1f}×", f"{default_seconds / seconds:.2f}"
    print_row(title, f"{n:,}", f"{1e3 * seconds:,.1f}", peer, f"{1e3 * peer_seconds:,.0f}", *ratios)


def speed_table(sizes):
    print_header("Statistic", "Units", "antehoc BCa, ms", "Peer", "Peer, ms", "Faster by", "Default ÷ BCa")
    generator = np.random.default_rng(0)
    for n in sizes:
        x = generator.normal(size=n)
        row("mean", n, {"x": x}, "mean(x)", "foostrap", by_foostrap(x))
    for n in sizes:
        a, b = generator.lognormal(0, 0.5, size=(2, n))
        row("ratio of means", n, {"a": a, "b": b}, "mean(b) / mean(a)", "SciPy", by_scipy(a, b))
    for n in sizes:
        a = 1.0 * (generator.random(n) < 0.7)
        b = np.where(generator.random(n) < 0.2, 1 - a, a)
        peer = by_foostrap(b - a)
        row("right/wrong, 20% disagree", n, {"a": a, "b": b}, "mean(b) - mean(a)", "foostrap", peer)


def peak_memory(units):
    script = f"""
import antehoc, numpy as np
a, b = np.random.default_rng(0).lognormal(size=(2, {units}))
for interval in ("bca", "calibrated"):
    assert antehoc.estimate({{"a": a, "b": b}}, "mean(b) / mean(a)", interval=interval, resamples=1000).low
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    kibibytes = int(subprocess.check_output([sys.executable, "-c", script]))
    print(
        f"\nPeak memory for a ratio of means on {units:,} units, 1,000 resamples: {kibibytes / 1024:.0f} MiB."
    )


if __name__ == "__main__":
    quick = options_parser(__doc__).parse_args().quick
    speed_table([1000] if quick else [1000, 10_000, 100_000])
    peak_memory(10_000 if quick else 1_000_000)
    print(f"Threads: {numba.config.NUMBA_NUM_THREADS}.")

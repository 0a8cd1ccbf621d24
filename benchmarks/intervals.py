"""Speed of `antehoc.estimate` beside foostrap and SciPy, at 10,000 resamples.

    pip install foostrap pandas
    python benchmarks/intervals.py [--quick]

antehoc and foostrap both use NUMBA_NUM_THREADS threads; SciPy has no threads. Every call has a new
seed, so that no draws are reused, and each time is the median of up to 15 calls after a warm-up.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np
from foostrap import foostrap
from scipy import stats

import antehoc

RESAMPLES = 10_000
SEEDS = itertools.count()


def timed(call, seconds=1.5):
    """The median time of a call that takes a seed, and its last answer."""
    times = []
    while not times or (sum(times) < seconds and len(times) < 15):
        start = time.perf_counter()
        answer = call(next(SEEDS))
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def ours(columns, expression, interval):
    def call(seed):
        found = antehoc.estimate(columns, expression, interval=interval, resamples=RESAMPLES, seed=seed)
        return found.low, found.high

    call(0)
    return timed(call)


def by_foostrap(scores):
    foostrap(scores, boot_samples=100)
    return timed(lambda seed: foostrap(scores, boot_samples=RESAMPLES, random_state=seed).ci)


def by_scipy(a, b):
    seconds, found = timed(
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
    print(
        f"| {title} | {n:,} | {1e3 * seconds:,.1f} | {peer} | {1e3 * peer_seconds:,.0f} "
        f"| {peer_seconds / seconds:.1f}× | {default_seconds / seconds:.2f} |",
        flush=True,
    )


def speed_table(sizes):
    print("| Statistic | Units | antehoc BCa, ms | Peer | Peer, ms | Faster by | Default ÷ BCa |")
    print("|---|--:|--:|---|--:|--:|--:|")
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
        row(
            "right/wrong, 20% disagree",
            n,
            {"a": a, "b": b},
            "mean(b) - mean(a)",
            "foostrap",
            by_foostrap(b - a),
        )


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


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("old.csv", "new.csv")]
        for file, scores in zip(files, np.random.default_rng(0).random((2, 100)), strict=True):
            file.write_text("id,score\n" + "".join(f"{i},{score}\n" for i, score in enumerate(scores)))
        nothing_compiled = os.environ | {"NUMBA_CACHE_DIR": folder}

        def process(*arguments):
            command = [sys.executable, *arguments]
            return timed(lambda _: subprocess.check_output(command, env=nothing_compiled), seconds=4)[0]

        compare = process("-m", "antehoc", "compare", *files)
        imports = process("-c", "import scipy.stats, pandas")
    print(f"`compare` on two 100-item files: {compare:.2f} s; `import scipy.stats, pandas`: {imports:.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs only")
    quick = parser.parse_args().quick
    speed_table([1000] if quick else [1000, 10_000, 100_000])
    peak_memory(10_000 if quick else 1_000_000)
    start_up()
    print(f"Threads: {numba.config.NUMBA_NUM_THREADS}.")

"""The interquartile mean and the probability of improvement, beside rliable: values, intervals and time.

    python benchmarks/runs.py [--quick] [--cpu]

Two systems have 10 runs on each of 26 tasks. Both tools draw 2,000 resamples for a percentile interval;
for the probability, rliable draws 100 and its time is scaled up. rliable needs pandas below 3.
"""

import time

import numpy as np
import polars as pl
from rliable import library, metrics
from timing import duration, options_parser, print_header, print_row, timed

import antehoc

DESIGN = {"arm": "system", "paired": False, "strata": "task", "strata_weight": "equal", "scale": "any"}


def main():
    options = options_parser(__doc__, cpu=True).parse_args()
    clock, resamples = time.process_time if options.cpu else time.perf_counter, 100 if options.quick else 2000
    old, new = np.random.default_rng(0).gamma(2, [[[0.4]], [[0.5]]], (2, 10, 26)).round(2)
    rows = pl.DataFrame(
        {
            "system": np.repeat(["old", "new"], old.size),
            "task": np.arange(2 * old.size) % 26,
            "x": np.ravel([old, new]),
        }
    )
    cases = {
        "iqm(new.x) - iqm(old.x)": (lambda x, y: metrics.aggregate_iqm(x) - metrics.aggregate_iqm(y), 1),
        "prob_higher(new.x, old.x)": (metrics.probability_of_improvement, 20),
    }
    print_header("Contrast", "Tool", "Value", "Interval", "Time", words=2)
    for value, (function, fewer) in cases.items():

        def ours(value=value):
            return antehoc.estimate(rows, value, interval="percentile", resamples=resamples, **DESIGN)

        def theirs(function=function, reps=resamples // fewer):
            return library.get_interval_estimates({"": (new, old)}, function, reps=reps)

        seconds, found = timed(ours, clock=clock)
        print_row(
            f"`{value}`",
            "antehoc",
            f"{found.value:.9f}",
            f"{found.low:.3f} to {found.high:.3f}",
            duration(seconds),
        )
        seconds, (values, ends) = timed(theirs, 1, clock=clock)
        low, high = ends[""].ravel()
        print_row("", "rliable", f"{values['']:.9f}", f"{low:.3f} to {high:.3f}", duration(seconds * fewer))


if __name__ == "__main__":
    main()

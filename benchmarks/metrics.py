"""Intervals for BLEU, AUC and macro-F1 at 10,000 resamples, beside sacreBLEU and SciPy over scikit-learn.

    python benchmarks/metrics.py [--data FOLDER] [--times 1 100] [--quick] [--cpu]

FOLDER holds ted_en_de.csv and frank.csv; without it, inputs of their sizes are simulated. A larger input
is so many changed copies. Every time starts from columns in memory, so ours includes pairing and counting.
A rival that would take minutes is timed on fewer resamples and scaled up, which "~" marks.
"""

import logging
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score
from timing import duration, options_parser, print_header, print_row, timed

import antehoc

RESAMPLES = 10_000


def translations(folder, times):
    if folder:
        rows = pl.read_csv(folder / "ted_en_de.csv")
        old, new = (rows.filter(system=name) for name in ("Nemo", "Online-W"))
        columns = old["hypothesis"], new["hypothesis"], old["reference"]
    else:
        generator = np.random.default_rng(0)
        meant = [generator.zipf(1.3, size) for size in generator.integers(4, 30, 529)]
        said = [
            [np.where(generator.random(len(x)) < right, x, 0) for x in meant] for right in (0.65, 0.68, 1)
        ]
        columns = [[" ".join(f"w{word}" for word in x) for x in texts] for texts in said]
    # Each copy gets a word of its own, or both sides' caches would do the work.
    return [[f"{text} c{copy}" if copy else text for copy in range(times) for text in x] for x in columns]


def scores(folder, times):
    generator = np.random.default_rng(0)
    if folder:
        old, new, true = pl.read_csv(folder / "frank.csv")["factcc", "qags", "label"].to_numpy().T
    else:
        true = generator.random(2246) < 0.36
        old, new = 1 / (1 + np.exp(0.5 - generator.normal(true, size=(2, 2246))))
    copy = np.repeat(np.arange(times), len(true))
    return (
        np.tile(old, times) + 1e-9 * copy,
        np.tile(new, times) + 1e-9 * copy,
        np.tile(true, times).astype(int),
    )


def forget_tokens():
    for tokenizer in (Tokenizer13a, TokenizerRegexp):
        tokenizer.__call__.cache_clear()


def ours(name, interval, old, new, reference):
    forget_tokens()
    return antehoc.compare(old, new, metric=name, reference=reference, interval=interval)


def sacrebleu_seconds(clock, old, new, reference):
    """Its draws for a large input do not fit in memory. Counting is timed whole, and resampling scaled."""

    def test(resamples):
        forget_tokens()
        os.environ["SACREBLEU_SEED"] = "1"
        metrics = {"BLEU": BLEU(references=[reference])}
        PairedTest([("old", old), ("new", new)], metrics, None, test_type="bs", n_samples=resamples)()

    if len(old) < 1000:
        return timed(partial(test, RESAMPLES), clock=clock)[0], ""
    counting, some = (timed(partial(test, count), 1, clock=clock)[0] for count in (2, 502))
    return counting + (some - counting) * RESAMPLES / 500, "~"


def scipy_seconds(clock, metric, old, new, true):
    """BCa calls the statistic once for each resample and once for each row left out."""

    def gain(old, new, true):
        return metric(true, new) - metric(true, old)

    calls = max(10, 500_000 // len(true))
    options = {"paired": True, "vectorized": False, "method": "percentile", "n_resamples": calls, "rng": 0}
    seconds, _ = timed(partial(stats.bootstrap, (old, new, true), gain, **options), 1, clock=clock)
    return seconds / calls * (RESAMPLES + len(true)), "~"


def main():
    parser = options_parser(__doc__, cpu=True)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    parser.add_argument("--times", type=int, nargs="+", default=[1], help="sizes, as multiples of the files'")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    logging.disable(logging.WARNING)
    print_header("Metric", "Interval", "Units", "antehoc", "Rival", "Ratio", words=2)
    for times in options.times:
        old, new, true = scores(options.data, times)
        cases = [
            ("bleu", "calibrated", translations(options.data, times), sacrebleu_seconds),
            ("auc", "bca", (old, new, true), lambda clock, *x: scipy_seconds(clock, roc_auc_score, *x)),
            (
                "macro_f1",
                "bca",
                (1 * (old > 0.5), 1 * (new > 0.5), true),
                lambda clock, *x: scipy_seconds(clock, partial(f1_score, average="macro"), *x),
            ),
        ]
        for name, interval, columns, rival in cases:
            columns = [x[:100] for x in columns] if options.quick else columns
            seconds, _ = timed(partial(ours, name, interval, *columns), 5, patience=5, clock=clock)
            theirs, mark = rival(clock, *columns)
            cells = duration(seconds), mark + duration(theirs), f"{mark}{theirs / seconds:,.1f}×"
            print_row(name, interval, f"{len(columns[0]):,}", *cells)


if __name__ == "__main__":
    main()

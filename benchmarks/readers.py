"""Reading result files: against Inspect's own reader, at ten million rows, and at start-up.

    python benchmarks/readers.py [--quick] [--inspect-python PATH]

Inspect's reader runs in the Python that has `inspect-ai` (by default, this one). Inputs are generated
once and kept in the temporary folder. Each figure comes from a fresh process; reading times leave
out imports.
"""

import json
import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from timing import (
    ANTEHOC,
    Measure,
    kept_input,
    measure,
    median_measure,
    options_parser,
    print_header,
    print_row,
)

INPUTS = Path(tempfile.gettempdir()) / "antehoc-readers-benchmark"
TEMPLATE = Path(__file__).resolve().parents[1] / "tests/inputs/fixtures/inspect/strong.json"

# Inspect itself writes the log: copies of a real sample, with its messages and events.
WRITE_LOG = """
import sys
from inspect_ai.log import read_eval_log, write_eval_log
template, target, count = sys.argv[1:]
log = read_eval_log(template)
sample = log.samples[0]
log.samples = []
for n in range(1, int(count) + 1):
    scores = sample.scores | {"match": sample.scores["match"].model_copy(update={"value": "CCI"[n % 3]})}
    log.samples.append(sample.model_copy(update={"id": n, "input": f"{n} + {n}", "scores": scores}))
log.eval.config.limit, log.reductions = None, None
log.eval.dataset.sample_ids = [sample.id for sample in log.samples]
log.eval.dataset.samples = log.results.total_samples = log.results.completed_samples = len(log.samples)
correct = sum(sample.scores["match"].value == "C" for sample in log.samples)
log.results.scores[0].metrics["accuracy"].value = correct / len(log.samples)
write_eval_log(log, target)
"""
WRITE_TABLE = """
import sys, numpy as np, polars as pl
target, units = sys.argv[1], int(sys.argv[2]) // 2
generator = np.random.default_rng(0)
ids = np.concatenate([np.arange(units), generator.permutation(units)])
gain = np.repeat([0.0, 0.25], units)
table = pl.DataFrame({"id": ids, "gain": gain, "score": (generator.normal(size=units)[ids] + gain).round(4)})
table = table.select(
    id=pl.format("item-{}", "id"),
    model=pl.when(pl.col("gain") > 0).then(pl.lit("new")).otherwise(pl.lit("old")),
    score="score",
)
(table.write_csv if target.endswith(".csv") else table.write_parquet)(target)
"""
TIMED = """
import json, sys, time
{imports}
path = sys.argv[1]
start = time.perf_counter()
answer = {work}
print(json.dumps([answer, time.perf_counter() - start]))
"""
READ = TIMED.format(imports="from antehoc import read_rows", work="read_rows(path)['match'].mean()")
PAIR = TIMED.format(imports="from antehoc import compare", work="compare(path, resamples=100).value")
PEER = "from statistics import mean\nfrom inspect_ai.log import *"
SCORE = "mean(float(sample.scores['match'].value == 'C') for sample in {})"
READ_LOG = TIMED.format(imports=PEER, work=SCORE.format("read_eval_log(path).samples"))
READ_SUMMARIES = TIMED.format(imports=PEER, work=SCORE.format("read_eval_log_sample_summaries(path)"))


class Reading(NamedTuple):
    answer: float
    cost: Measure


def main():
    parser = options_parser(__doc__)
    parser.add_argument("--inspect-python", default=sys.executable)
    options = parser.parse_args()
    shrink = 100 if options.quick else 1
    INPUTS.mkdir(exist_ok=True)

    print_header("Job", "Alternative", "Its time, peak memory", "antehoc", "Ratio", words=2)
    for row in (*inspect_rows(options.inspect_python, 10_000 // shrink), *table_rows(10_000_000 // shrink)):
        print_row(*row)
    print_row(*start_up_row(repeats=1 if options.quick else 5))


def inspect_rows(python, samples):
    def log(count, suffix):
        return generated(f"log-{count}{suffix}", lambda to: [python, "-c", WRITE_LOG, TEMPLATE, to, count])

    job, path = f"Scores from an `.eval` log of {samples:,} samples", log(samples, ".eval")
    ours = read(sys.executable, READ, path)
    yield against(job, ours, "`read_eval_log`", read(python, READ_LOG, path))
    yield against(job, ours, "`read_eval_log_sample_summaries`", read(python, READ_SUMMARIES, path))
    yield scaling(job, ours, read(sys.executable, READ, log(samples // 10, ".eval")))

    job, path = f"Scores from a `.json` log of {samples:,} samples", log(samples, ".json")
    yield against(job, read(sys.executable, READ, path), "`read_eval_log`", read(python, READ_LOG, path))


def table_rows(rows):
    for name, suffix in (("Parquet", ".parquet"), ("CSV", ".csv")):
        whole, tenth = (read(sys.executable, PAIR, table(count, suffix)) for count in (rows, rows // 10))
        assert math.isclose(whole.answer, 0.25, abs_tol=1e-4), whole
        yield scaling(
            f"`compare` on {rows:,} rows of {name}: text ids, shuffled, 100 resamples", whole, tenth
        )


def start_up_row(repeats):
    files = [INPUTS / "old.csv", INPUTS / "new.csv"]
    for step, file in enumerate(files, 3):
        file.write_text("id,score\n" + "".join(f"{n},{math.sin(step * n):.4f}\n" for n in range(100)))
    ours = median_measure([*ANTEHOC, "compare", *files], repeats)
    theirs = median_measure([sys.executable, "-c", "import scipy.stats, pandas"], repeats)
    job = "`antehoc compare` on two 100-item files, whole process"
    return job, "`import scipy.stats, pandas`", theirs, ours, f"{theirs.seconds / ours.seconds:.1f}×"


def table(rows, suffix):
    return generated(f"table-{rows}{suffix}", lambda to: [sys.executable, "-c", WRITE_TABLE, to, rows])


def generated(name, command):
    return kept_input(INPUTS / name / name, lambda path: measure(command(path)))


def read(python, script, path):
    process = measure([python, "-c", script, path])
    answer, seconds = json.loads(process.printed)
    return Reading(answer, replace(process, seconds=seconds))


def against(job, ours, peer, theirs):
    assert math.isclose(ours.answer, theirs.answer), (ours, theirs)
    return job, peer, theirs.cost, ours.cost, f"{theirs.cost.seconds / ours.cost.seconds:.1f}×"


def scaling(job, whole, tenth):
    ratio = f"{whole.cost.seconds / tenth.cost.seconds:.1f}× as long"
    return job, "antehoc on a tenth", tenth.cost, whole.cost, ratio


if __name__ == "__main__":
    main()

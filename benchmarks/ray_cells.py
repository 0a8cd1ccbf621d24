"""What a cell costs on a Ray cluster, beside a trial of Ray Tune.

    scripts/two-node-ray python benchmarks/ray_cells.py

Needs `ray[tune]`. Each cell or trial writes one row of results. The cost of one is the difference between
a large run and a small one, divided by the difference in their sizes, so connecting does not count.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import ANTEHOC, duration, measure, options_parser, print_header, print_row

WORK = """
import sys


def work(seed, out):
    with open(f"{out}/results.csv", "w") as file:
        file.write(f"score\\n{seed}\\n")


if __name__ == "__main__":
    work(*sys.argv[1:])
"""
PLAN = '[[stage]]\nname = "work"\nrun = "python work.py {{seed}} {{out}}"\nmatrix = {{ seed = {seeds} }}'
TUNE = """
import os, subprocess, sys
import ray
from ray import cloudpickle, tune
import work

cloudpickle.register_pickle_by_value(work)
cells, reuse, in_a_process = map(int, sys.argv[1:])
script = work.__file__


def trial(config):
    if in_a_process:
        subprocess.run([sys.executable, script, str(config["seed"]), "."], check=True)
    else:
        work.work(config["seed"], ".")
    return {"score": config["seed"]}


ray.init("auto")
results = tune.Tuner(
    trial,
    param_space={"seed": tune.grid_search(list(range(cells)))},
    tune_config=tune.TuneConfig(reuse_actors=bool(reuse)),
    run_config=tune.RunConfig(storage_path=os.path.abspath("results"), verbose=0),
).fit()
assert (len(results), results.num_errors) == (cells, 0)
"""


def antehoc(folder, cells):
    (folder / "plan.toml").write_text(PLAN.format(seeds=list(range(cells))))
    subprocess.run([*ANTEHOC, "freeze", folder, "--by", "benchmark"], check=True, capture_output=True)
    return measure([*ANTEHOC, "run", folder, "--executor", "ray"]).seconds


def tune(reuse, in_a_process):
    def run(folder, cells):
        (folder / "sweep.py").write_text(TUNE)
        return measure([sys.executable, "sweep.py", cells, int(reuse), int(in_a_process)], folder).seconds

    return run


def seconds(run, cells):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "work.py").write_text(WORK)
        return run(Path(folder), cells)


def main():
    quick = options_parser(__doc__).parse_args().quick
    ways = {
        "`antehoc run --executor ray`: a process each": (antehoc, 200),
        "Ray Tune by default: a process each": (tune(False, False), 12),
        "Ray Tune, `reuse_actors`, starting the same command": (tune(True, True), 60),
        "Ray Tune, `reuse_actors`, calling a function in a shared process": (tune(True, False), 60),
    }
    print_header("", "Cells", "For each", "For two")
    for name, (run, cells) in ways.items():
        cells = 2 + cells // 5 if quick else cells
        few, many = seconds(run, 2), seconds(run, cells)
        print_row(name, cells, duration((many - few) / (cells - 2)), duration(few))


if __name__ == "__main__":
    main()

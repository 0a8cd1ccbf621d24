"""Every command and its Python twin, on a small input and on one 100 times larger.

    python benchmarks/commands.py [--quick] [--cpu]

A command's time is its whole process, printing for a person. Its twin's is one call in a fresh process
that has made the same call on another small input, so imports are left out. Memory is the process's peak.
`unloop` has a benchmark of its own.
"""

import json
import math
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from sweep import check_verdict, write_sweep
from timing import ANTEHOC, measure, median_measure, options_parser, print_header, print_row, write_noise

# In the small input.
ITEMS, RUNS, POINTS, CELLS, ROWS_PER_CELL, MEGABYTES = 10_000, 20, 500, 10, 200, 2
SYSTEMS = 20
UNITS = CELLS // 2 * ROWS_PER_CELL
STUDY = f"{CELLS} cells, {CELLS * ROWS_PER_CELL:,} rows, {MEGABYTES} MB of data"
CURVES = f"{RUNS} CSV logs of {POINTS} points"

TWIN = """
import os, sys, time
from antehoc import *
def until_clear():
    scores = dict(read_rows("old.csv").iter_rows())
    watch = Sequential(baseline=scores, futility=0)
    for at, item in enumerate(watch):
        watch.add(item, scores[item] + (-1) ** at / 10)
def now():
    return {now}
for folder, effect in zip(sys.argv[1::2], map(float, sys.argv[2::2])):
    os.chdir(os.path.join(folder, {folder!r}))
    start = now()
    {call}
    seconds = now() - start
print(seconds)
"""


@dataclass(frozen=True)
class Step:
    command: str
    call: str
    small_input: str
    folder: str = "."


# In the order of a study's life, since each step works on what the ones before it left.
STEPS = [
    Step("compare old.csv new.csv", "compare('old.csv', 'new.csv')", f"2 CSV files of {ITEMS:,} items"),
    Step(
        "compare old.csv new.csv --metric score --metric correct --by task --margin 0.02 --non-inferior",
        "compare('old.csv', 'new.csv', metric=['score', 'correct'], by='task', "
        "margin=0.02, non_inferior=True)",
        "a release check of the same: 2 metrics, 20 slices",
        folder="release",
    ),
    Step("draw old.csv new.csv --count 100", "draw('old.csv', 'new.csv', count=100)", "the first 2 files"),
    Step("rank board.csv", "rank('board.csv')", f"{SYSTEMS} systems on {ITEMS // 10:,} items"),
    Step("", "until_clear()", f"`Sequential` on {ITEMS:,} items that never separate"),
    Step("gate runs", "gate('runs')", CURVES),
    Step("calibrate runs", "calibrate('runs')", CURVES),
    Step("power --effect {effect} --sd 1", "power(effect=effect, sd=1)", "an effect that needs 200 units"),
    Step("init fresh", "Study.create('fresh')", "the blank template, in both sizes"),
    Step("seal test.bin", "seal('test.bin')", f"{MEGABYTES} MB"),
    Step("check study", "Study('study').check()", f"{STUDY}, a rehearsal of {UNITS:,} units"),
    Step("try study", "Study('study').try_out()", "the same study"),
    Step("approve study --key key", "Study('study').approve('key')", "the same"),
    Step("freeze study", "Study('study').freeze()", "the same"),
    Step("run study", "Study('study').run()", "the same"),
    Step("status study", "Study('study').status()", "the same"),
    Step("audit study", "Study('study').audit()", "the same"),
    Step("report study", "Study('study').report()", "the same"),
    Step("report study --format tex", "Study('study').report(format='tex')", "the same, as LaTeX"),
    Step("pack study", "Study('study').pack()", "the same"),
    Step("amend study --reason margin", "Study('study').amend('margin')", "the same, with a wider margin"),
]


@dataclass(frozen=True)
class Inputs:
    folder: Path
    scale: int

    @property
    def effect(self):
        """The units that a comparison needs grow with the inverse square of its effect."""
        return 0.2 / math.sqrt(self.scale)

    def write(self):
        study = write_sweep(self.folder / "study", CELLS * self.scale, ROWS_PER_CELL)
        with (study / "plan.toml").open("a") as plan:
            plan.write(f"\n[rehearsal]\nunits = {UNITS * self.scale}\neffect = 1\nsd = 1\n")
        for path in (study / "data.bin", self.folder / "test.bin"):
            write_noise(path, MEGABYTES * self.scale)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / "key"], check=True)
        self._write_scores()
        self._write_release()
        self._write_board()
        self._write_curves()
        return self

    def copy(self, name):
        return replace(self, folder=shutil.copytree(self.folder, self.folder.with_name(name)))

    def widen_margin(self):
        plan = self.folder / "study" / "plan.toml"
        plan.write_text(plan.read_text().replace("[-0.1, 0.1]", "[-0.2, 0.2]"))

    def check(self):
        status = json.loads(measure([*ANTEHOC, "status", "study", "--json"], self.folder).printed)
        check_verdict(status, UNITS * self.scale)

    def _write_scores(self):
        for name, mean in (("old", 0.6), ("new", 0.65)):
            draw = random.Random(name).gauss
            with (self.folder / f"{name}.csv").open("w") as file:
                file.write("id,score\n")
                file.writelines(f"item-{n},{draw(mean, 0.1):.4f}\n" for n in range(ITEMS * self.scale))

    def _write_release(self):
        (self.folder / "release").mkdir()
        for name in ("old", "new"):
            draw = random.Random(name).random
            with (self.folder / "release" / f"{name}.csv").open("w") as file:
                file.write("id,task,score,correct\n")
                for n in range(ITEMS * self.scale):
                    file.write(f"item-{n},task-{n % 20},{draw():.4f},{draw() < 0.7:d}\n")

    def _write_board(self):
        draw = random.Random(0).random
        with (self.folder / "board.csv").open("w") as file:
            print("id", *(f"system-{n}" for n in range(SYSTEMS)), sep=",", file=file)
            for item in range(ITEMS // 10 * self.scale):
                print(item, *(int(draw() < 0.5 + n / 100) for n in range(SYSTEMS)), sep=",", file=file)

    def _write_curves(self):
        (self.folder / "runs").mkdir()
        for run in range(RUNS * self.scale):
            draw = random.Random(run).gauss
            points = (f"{step},{draw(0.3 + 2 / (step + 1), 0.001):.4f}\n" for step in range(POINTS))
            path = self.folder / "runs" / f"config{run // 5}-seed{run % 5}.csv"
            path.write_text("step,val_loss\n" + "".join(points))


def by_command(step, inputs, cpu):
    arguments = shlex.split(step.command.format(effect=inputs.effect))
    return measure([*ANTEHOC, *arguments], inputs.folder / step.folder, cpu=cpu) if arguments else ""


def by_call(step, warm_up, inputs, cpu):
    now = "time.process_time() + sum(os.times()[2:4])" if cpu else "time.perf_counter()"
    script = TWIN.format(now=now, call=step.call, folder=step.folder)
    found = measure(
        [sys.executable, "-c", script, warm_up.folder, warm_up.effect, inputs.folder, inputs.effect]
    )
    return replace(found, seconds=float(found.printed))


def main():
    options = options_parser(__doc__, cpu=True).parse_args()
    scale, cpu = 2 if options.quick else 100, options.cpu

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ANTEHOC_KEYS"] = str(Path(scratch, "keys"))
        small, large = (Inputs(Path(scratch, f"command-{size}"), size).write() for size in (1, scale))
        twins = [
            (small.copy(f"warm-up-{each.scale}"), each.copy(f"twin-{each.scale}")) for each in (small, large)
        ]
        everything = [small, large, *twins[0], *twins[1]]

        print_header(
            "Command", "Small input", "Process", f"… at {scale}×", "Python", f"… at {scale}×", words=2
        )
        for word in ("--help", "schema"):
            print_row(f"`{word}`", "none; median of 5", median_measure([*ANTEHOC, word], cpu=cpu), "", "", "")
        for step in STEPS:
            name = step.command.partition(" ")[0] or "Sequential"
            for inputs in everything if name == "amend" else ():
                inputs.widen_margin()
            # The calls go first, and leave the bytecode cached for the commands.
            calls = [by_call(step, warm_up, inputs, cpu) for warm_up, inputs in twins]
            commands = [by_command(step, inputs, cpu) for inputs in (small, large)]
            print_row(f"`{name}`", step.small_input, *commands, *calls)
            for inputs in everything if name == "run" else ():
                inputs.check()


if __name__ == "__main__":
    main()

"""What antehoc adds to a study's own work.

    python benchmarks/overhead.py [PART ...] [--peers BIN] [--quick] [--cpu]

    dvc, snakemake   200 trivial cells, beside the same matrix in that tool (`pip install dvc snakemake`)
    cells            the cost of a cell among 200 and among 10,000
    files            freezing 20,000 files, beside `git add`; a cell among them, beside one among a few
    file             freezing a 5 GB file, beside sha256sum

Times are of whole processes, and antehoc's is `freeze` plus `run`. The others only run the cells, so
antehoc is timed both doing just that and going on to a verdict. DVC runs one stage at a time; tuned, it
has no git, cache or run cache. Tuned Snakemake has its greedy scheduler and no limit on jobs a second.
"""

import json
import os
import random
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sweep import check_verdict, write_sweep
from timing import ANTEHOC, Measure, measure, options_parser, print_header, print_row, write_noise

WARM_UP_CELLS = 20  # each tool first runs so many untimed, to fill its caches


@dataclass(frozen=True)
class Bench:
    scratch: Path
    peers: Path
    cpu: bool
    cells: int
    many_cells: int
    megabytes: int
    files: int

    def sweep(self, cells, tool="antehoc"):
        return write_sweep(Path(tempfile.mkdtemp(dir=self.scratch), "sweep"), cells, tool=tool)

    def measure(self, command, folder=None):
        return measure(command, folder, cpu=self.cpu)

    def study(self, cells, jobs, verdict=True):
        folder = self.sweep(cells, "antehoc" if verdict else "antehoc, cells alone")
        frozen = self.measure([*ANTEHOC, "freeze"], folder)
        ran = self.measure([*ANTEHOC, "run", "--jobs", jobs, "--json"], folder)
        assert len(list(folder.glob("work/score/*/results.csv"))) == cells
        if verdict:
            check_verdict(json.loads(ran.printed), units=cells // 2)
        return Measure(frozen.seconds + ran.seconds, max(frozen.peak, ran.peak), ran.printed)

    def peer(self, tool, arguments, cells):
        folder = self.sweep(cells, tool)
        (folder / "out").mkdir()
        found = self.measure([self.peers / tool, *arguments], folder)
        assert len(list(folder.glob("out/*.csv"))) == cells
        return found

    def race(self, name, settings, arguments, jobs):
        tool = name.lower()
        version = self.measure([self.peers / tool, "--version"], self.scratch).printed.strip()
        self.peer(tool, arguments, WARM_UP_CELLS)
        theirs = self.peer(tool, arguments, self.cells)
        task = f"{self.cells} cells, {jobs} at a time"
        for verdict, extent in ((False, ""), (True, "; antehoc also gives the verdict")):
            show(
                task + extent, f"{name} {version}, {settings}", theirs, self.study(self.cells, jobs, verdict)
            )


def show(task, alternative, theirs, ours):
    print_row(task, alternative, theirs, ours, f"{theirs.seconds / ours.seconds:.1f}×")


def dvc(bench):
    bench.race("DVC", "tuned", ["repro", "--quiet", "--no-run-cache"], jobs=1)


def snakemake(bench):
    bench.race("Snakemake", "its defaults", ["--cores", 1, "--quiet", "all"], jobs=1)
    tuned = ["--scheduler", "greedy", "--max-jobs-per-timespan", "100000/1s", "--quiet", "all"]
    for jobs in (1, 2):
        bench.race("Snakemake", "tuned", ["--cores", jobs, *tuned], jobs)


def cells(bench):
    def per_cell(count):
        whole = bench.study(count, jobs=1)
        return Measure(whole.seconds / count, whole.peak, whole.printed)

    few, many = per_cell(bench.cells), per_cell(bench.many_cells)
    show(f"One cell among {bench.many_cells:,}", f"antehoc, one among {bench.cells}", few, many)


def files(bench):
    def project(cells, count):
        """A tenth of the files are code, which is scanned and copied. The rest are data, of 2 kB each."""
        folder, luck = bench.sweep(cells, "antehoc, cells alone"), random.Random(0)
        code = Path(random.__file__).read_text()
        for number in range(count):
            is_code, start = number % 10 == 0, luck.randrange(len(code) - 4000)
            path = (
                folder
                / ("src" if is_code else "data")
                / f"{number // 500}/{number}.{'py' if is_code else 'bin'}"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(
                f"# {number}\n{code[start : start + 4000]}".encode() if is_code else luck.randbytes(2000)
            )
        bench.measure(["git", "init", "-q"], folder)
        return folder

    def one_more_cell(count):
        runs = []
        for cells in (2, 2 + 2 * bench.cells):
            folder = project(cells, count)
            bench.measure([*ANTEHOC, "freeze"], folder)
            os.sync()  # or the ledger's syncs would wait for the files that were just made
            runs.append(bench.measure([*ANTEHOC, "run"], folder))
        return Measure((runs[1].seconds - runs[0].seconds) / (2 * bench.cells), runs[1].peak, ""), runs[0]

    folder = project(2, bench.files)
    theirs = bench.measure(["git", "add", "."], folder)
    show(f"Freezing {bench.files:,} files", "`git add`", theirs, bench.measure([*ANTEHOC, "freeze"], folder))
    (few, bare), (many, start) = one_more_cell(0), one_more_cell(bench.files)
    show(f"One more cell, with {bench.files:,} files", "antehoc, with two files", few, many)
    show(f"A run of two cells, with {bench.files:,} files", "antehoc, with two files", bare, start)


def file(bench):
    def freeze(megabytes):
        folder = bench.sweep(2)
        write_noise(folder / "data.bin", megabytes)
        return folder, bench.measure([*ANTEHOC, "freeze"], folder)

    folder, ours = freeze(bench.megabytes)
    task = f"Freezing a {bench.megabytes / 1000:g} GB file, in the page cache"
    for command in (["sha256sum"], ["openssl", "dgst", "-sha256", "-r"]):
        if shutil.which(command[0]):
            theirs = bench.measure([*command, "data.bin"], folder)
            assert theirs.printed[:64] in (folder / "record/v1/frozen.json").read_text()
            show(task, f"`{' '.join(command[:3])}`", theirs, ours)
    _, small = freeze(bench.megabytes // 100)
    print_row(task, "antehoc, a hundredth of the file", small, ours, "")


PARTS = {part.__name__: part for part in (dvc, snakemake, cells, files, file)}


def main():
    parser = options_parser(__doc__, cpu=True)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--peers", type=Path, default=Path(sys.executable).parent, metavar="BIN")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")

    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": scratch, "XDG_CACHE_HOME": scratch}
        sizes = (20, 200, 200, 2000) if options.quick else (200, 10_000, 5000, 20_000)
        bench = Bench(Path(scratch), options.peers.absolute(), options.cpu, *sizes)
        bench.study(WARM_UP_CELLS, jobs=1)
        print_header("Task", "Alternative", "Its time, peak memory", "antehoc", "Speed-up", words=2)
        for part in options.parts or PARTS:
            PARTS[part](bench)


if __name__ == "__main__":
    main()

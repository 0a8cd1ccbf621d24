"""What the benchmarks share: options, timing a call or a process, keeping inputs, and printing a table.

Only the standard library is imported here, since a child's peak memory starts at its parent's.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

ANTEHOC = [sys.executable, "-m", "antehoc"]
_MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Measure:
    seconds: float
    peak: int
    """Bytes that the largest process held."""
    printed: str

    def __str__(self):
        return f"{duration(self.seconds)}, {self.peak / 2**20:,.0f} MiB"


def options_parser(description, *, cpu=False):
    """Every benchmark takes `--quick`. With `cpu`, it takes that too."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it works")
    if cpu:
        parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    return parser


def timed(work, repeats=3, *, patience=float("inf"), clock=time.perf_counter, summary=min):
    """The best or another `summary` of some calls' times, and the last result.

    No call starts after `patience` seconds.
    """
    seconds = []
    while len(seconds) < repeats and sum(seconds) < patience:
        start = clock()
        result = work()
        seconds.append(clock() - start)
    return summary(seconds), result


def measure(command, folder=None, *, cpu=False):
    """Run a command that must succeed. With `cpu`, count its and its children's CPU time."""
    # An installed program has its bytecode cached.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        streams = {"stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(map(str, command), cwd=folder, env=env, **streams) as child:
            printed = child.stdout.read().decode()
            _, status, used = os.wait4(child.pid, 0)
        seconds = used.ru_utime + used.ru_stime if cpu else time.perf_counter() - start
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{printed[-2000:]}{errors.read().decode()[-2000:]}")
    return Measure(seconds, used.ru_maxrss * _MAXRSS_UNIT, printed)


def median_measure(command, repeats=5, *, cpu=False):
    measures = [measure(command, cpu=cpu) for _ in range(repeats)]
    return sorted(measures, key=lambda each: each.seconds)[repeats // 2]


def kept_input(path, write):
    """A file or folder that `write(path)` makes the first time, and again if that was cut short."""
    if not (path.parent / "complete").exists():
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir(parents=True)
        write(path)
        (path.parent / "complete").touch()
    return path


def write_noise(path, megabytes):
    """A file that neither compresses nor has holes, flushed and read back into the page cache."""
    block = os.urandom(10**6)
    with path.open("wb") as file:
        file.writelines(block for _ in range(megabytes))
        file.flush()
        os.fsync(file.fileno())
    with path.open("rb") as file:
        while file.read(2**20):
            pass


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"


def print_header(*titles, words=1):
    """Start a Markdown table whose columns, after the first `words`, hold figures."""
    print_row(*titles)
    print("|---" * words + "|--:" * (len(titles) - words) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)

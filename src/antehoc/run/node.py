"""A cell on another machine. It and `run` talk through files in the attempt's folder.

`python -m antehoc.run.node ATTEMPT` is the program of a batch job.
"""

import json
import os
import signal
import sys
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from antehoc.record.paths import LOG, write_durably
from antehoc.run.guardian import MARK, guarded
from antehoc.run.process import Ending, Job, began_at, execute

SECONDS_HIDDEN = 90.0
"""How long a new file may stay unseen on another machine. NFS remembers for 60 s that it was absent."""
ENDING = "ending.json"
_JOB, _GO = "node.json", "go"


@dataclass(frozen=True)
class Receipt:
    """How a cell ended, and what it left."""

    ending: Ending
    sizes: dict[str, int]
    """By path, the files that must show here before the cell is judged."""

    @classmethod
    def of(cls, job: Job, ending: Ending) -> Self:
        sizes = {}
        for top in filter(None, (job.attempt, job.out)):
            for folder, _, names in os.walk(top):
                for path in (Path(folder, name) for name in names):
                    with suppress(FileNotFoundError):
                        sizes[str(path)] = path.lstat().st_size
        return cls(ending, sizes)

    @classmethod
    def read(cls, attempt: Path) -> Self | None:
        try:
            stored = json.loads((attempt / ENDING).read_bytes())
        except FileNotFoundError:
            return None
        return cls(Ending(**stored["ending"]), stored["sizes"])

    def settled(self, since: float) -> Ending | None:
        """The ending, once every file shows or it is too late for that. `since` is a monotonic time."""
        for name, size in list(self.sizes.items()):
            with suppress(FileNotFoundError):
                if Path(name).lstat().st_size >= size:
                    del self.sizes[name]
                    continue
            if not is_overdue(since):
                return None
            cause = f"its file {Path(name).name} is missing or cut short here; is the file system shared?"
            return replace(self.ending, failure=self.ending.failure or cause)
        return self.ending


def lost(attempt: Path, cause: str) -> Ending:
    """The ending of a cell that left no receipt. It ran at least until it last wrote to its log."""
    began = began_at(attempt)
    if began is None or not (attempt / LOG).exists():
        return Ending(time.time(), 0, cause)
    return Ending(began, max(0, (attempt / LOG).stat().st_mtime - began), cause)


def is_overdue(since: float) -> bool:
    return time.monotonic() - since > SECONDS_HIDDEN


def command(job: Job, own: set[str]) -> list[str]:
    """Write a job down, and give the command that runs it. `own` names the variables that its stage sets."""
    inherited = {name: os.environ.get(name, "") for name in job.env.keys() - own if name.endswith("PATH")}
    write_durably(job.attempt / _JOB, json.dumps([asdict(job), inherited], default=str).encode())
    return [sys.executable, "-P", "-m", __name__, str(job.attempt)]


def allow(attempt: Path) -> None:
    """Let a job begin. One whose id never reached the record must not, since its cell is submitted anew."""
    (attempt / _GO).touch()


def _load(attempt: Path) -> Job:
    stored, inherited = json.loads((attempt / _JOB).read_bytes())
    # What `module load` added to a search path here goes in front, but behind the snapshot's hook.
    for name, before in inherited.items():
        known = {"", *before.split(os.pathsep)}
        added = [each for each in os.environ.get(name, "").split(os.pathsep) if each not in known]
        if added and stored["env"][name]:
            entries, place = stored["env"][name].split(os.pathsep), int(name == "PYTHONPATH")
            stored["env"][name] = os.pathsep.join([*entries[:place], *added, *entries[place:]])
    paths = {key: Path(stored[key]) for key in ("folder", "attempt", "out") if stored[key]}
    return Job(**stored | paths)


def main(attempt: Path) -> None:
    """Exits with 0 only if it has left a receipt."""
    cancelled, since = threading.Event(), time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: cancelled.set())
    while not (attempt / _GO).exists():
        if cancelled.wait(0.1) or is_overdue(since):
            sys.exit(f"{attempt}: `antehoc run` never confirmed this job, or this node cannot see the folder")
    job, mark = _load(attempt), uuid.uuid4().hex
    with guarded(mark, None):
        ending = execute(replace(job, env=job.env | {MARK: mark}), cancelled)
    if cancelled.is_set():
        ending = replace(ending, failure="its job was cancelled, or reached its time limit")
    write_durably(attempt / ENDING, json.dumps(asdict(Receipt.of(job, ending))).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))

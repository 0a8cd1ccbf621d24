"""An executor of another package's, written from the protocol alone."""

import os
import subprocess
import time

import pytest

from antehoc.extending import Ending
from antehoc.run import executors


class Died(BaseException):
    """Stands for the end of `run`'s process."""


class Detached:
    width, outlives_run, dies = 2, True, False

    def __init__(self, jobs, mark):
        self.jobs = {}

    def submit(self, cell, job, stage):
        env = {name: value for name, value in (os.environ | job.env).items() if value is not None}
        script = '("$@"; touch "$0/done") >/dev/null 2>&1 & echo $!'
        arguments = ["sh", "-c", script, job.attempt, *job.arguments]
        return subprocess.check_output(arguments, cwd=job.folder, env=env, text=True).strip()

    def attach(self, cell, job, job_id):
        self.jobs[cell] = job.attempt / "done"

    def collect(self):
        if self.dies:
            raise Died
        time.sleep(0.05)
        ended = [cell for cell, done in self.jobs.items() if done.exists()]
        return {cell: Ending(self.jobs.pop(cell).stat().st_mtime, 0.01) for cell in ended}

    def running_since(self):
        return []

    def cancel(self):
        raise AssertionError


def test_run_reattaches_to_any_executor_whose_jobs_outlive_it(study, tmp_path, monkeypatch):
    monkeypatch.setattr(executors.EXECUTORS, "get_or_refuse", {"detached": Detached}.__getitem__)
    wait = "sh -c 'until [ -e ../go ]; do sleep 0.1; done; cp frozen.txt copy.txt'"
    made = study(
        f'unpinned = "../go"\nfreeze = ["frozen.txt"]\n[[stage]]\nname = "wait"\nrun = "{wait}"',
        files={"frozen.txt": "as frozen"},
    )
    made.freeze()
    with monkeypatch.context() as first, pytest.raises(Died):
        first.setattr(Detached, "dies", True)
        made.run(executor="detached")
    assert made.status().state == "running"
    (tmp_path / "go").touch()
    assert [stage.attempts for stage in made.run().stages] == [1, 2]
    assert ((made.paths.work / "wait/copy.txt").read_text(), made.audit().problems) == ("as frozen", ())

"""Against a real Slurm under `scripts/one-node-slurm`; otherwise against stand-ins for its commands."""

import os
import signal
import subprocess

import pytest

from antehoc import RefusedError, Study
from antehoc.record import events

pytest.importorskip("submitit")
REAL = "ANTEHOC_TEST_SLURM" in os.environ
STAND_INS = {
    "sbatch": 'setsid sh -c \'SLURM_JOB_ID=$$ exec bash "$0"\' "$1" >/dev/null 2>&1 &\n'
    'echo $! >> "$0.jobs"; echo "Submitted batch job $!"',
    "srun": 'while [ "${1#--}" != "$1" ]; do [ $1 = --unbuffered ] || shift; shift; done\n'
    'SLURM_NTASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_JOB_NUM_NODES=1 exec "$@"',
    "squeue": 'for job in $(cat "${0%/*}/sbatch.jobs"); do '
    'grep -qs "^State:.[RSD]" /proc/$job/status && echo $job; done; true',
    "scancel": "for job; do kill -TERM -$job; done",
}
WAITING = (
    'unpinned = ["../pid", "../go"]\n'
    '[[stage]]\nname = "wait"\nrun = "sh -c \'echo $PPID > ../pid; until [ -e ../go ]; do sleep 0.1; done\'"'
)


@pytest.fixture(autouse=True)
def cluster(tmp_path, monkeypatch):
    if not REAL:
        (tmp_path / "bin").mkdir()
        for name, script in STAND_INS.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setattr("antehoc.run.slurm._SECONDS_BETWEEN_QUERIES", 0.3)


def jobs(study):
    return [event.job for event in study.record().history.events if isinstance(event, events.Submitted)]


def queue():
    return subprocess.run(["squeue", "--me", "-h", "-o", "%i"], capture_output=True, text=True).stdout.split()


def test_run_reattaches_after_its_parent_is_killed(study, tmp_path, start_run, wait_for):
    made = study(WAITING)
    made.freeze()
    with start_run(made, "--executor", "slurm") as run:
        wait_for((tmp_path / "pid").exists)
        run.kill()
    assert made.status().state == "running"
    with pytest.raises(RefusedError, match="still on the cluster"):
        made.amend("Too early")
    (tmp_path / "go").touch()
    status = made.run()
    assert (status.verdicts["primary"].label, [stage.attempts for stage in status.stages]) == (
        "SUPERIOR",
        [1, 2],
    )
    assert (len(jobs(made)), made.audit().problems) == (3, ())


def test_ctrl_c_cancels_the_jobs(study, tmp_path, start_run, wait_for):
    made = study(WAITING)
    made.freeze()
    with start_run(made, "--executor", "slurm") as run:
        wait_for((tmp_path / "pid").exists)
        run.send_signal(signal.SIGINT)
    wait_for(lambda: not queue())
    assert (made.status().state, made.status().stages[0].failed) == ("unfinished", 1)


def test_job_that_vanishes_fails_its_cell(study):
    made = study('[[stage]]\nname = "die"\nrun = "sh -c \'kill -9 $PPID\'"')
    made.freeze()
    with pytest.raises(RefusedError, match="ended without a result"):
        made.run(executor="slurm")


@pytest.mark.slow
def test_digits_gives_one_verdict_however_it_is_run(tmp_path, start_run, wait_for):
    outcomes = []
    for index, options in enumerate((["--jobs", "1"], ["--jobs", "2"], ["--executor", "slurm"])):
        made = Study.create(tmp_path / f"digits {index}", "digits")
        made.freeze()
        with start_run(made, *options) as run:
            wait_for(lambda made=made: len(made.record().history.complete) > 3)
            run.kill()
        with start_run(made, *options) as run:
            assert run.wait() == 0
        assert made.audit().problems == ()
        outcomes.append(made.status().outcome)
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert (len(jobs(made)), outcomes[0].contrasts["gain"].n) == (21, 600)

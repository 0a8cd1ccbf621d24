"""Against a real Slurm under `scripts/one-node-slurm`; otherwise against stand-ins for its commands."""

import os
import shlex
import signal
import subprocess
import sys
import threading

import pytest

from antehoc import RefusedError, Study
from antehoc.record import events

REAL = "ANTEHOC_TEST_SLURM" in os.environ
real_only = pytest.mark.skipif(not REAL, reason="needs scripts/one-node-slurm")
STAND_INS = {
    "sbatch": 'for script; do :; done; setsid bash "$script" >/dev/null 2>&1 &\n'
    'echo "$*" >> "$0.options"; echo $! >> "$0.jobs"; echo "$!;cluster"',
    "squeue": '[ -n "$SQUEUE_ACCOUNT" ] || for job in $(cat "${0%/*}/sbatch.jobs"); do '
    'grep -qs "^State:.[RSD]" /proc/$job/status && echo $job RUNNING; done; true',
    "scancel": '[ -n "$SCANCEL_ACCOUNT" ] || for job; do kill -TERM -$job; done',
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


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("antehoc.run.node.SECONDS_HIDDEN", 1)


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


def test_ctrl_c_cancels_the_jobs(study, tmp_path, start_run, wait_for, monkeypatch):
    monkeypatch.setenv("SCANCEL_ACCOUNT", "another")
    made = study(WAITING)
    made.freeze()
    with start_run(made, "--executor", "slurm") as run:
        wait_for((tmp_path / "pid").exists)
        run.send_signal(signal.SIGINT)
    assert not queue()
    assert (made.status().state, made.status().stages[0].failed) == ("unfinished", 1)


def test_job_that_vanishes_fails_its_cell(study, impatient):
    made = study('[[stage]]\nname = "die"\nrun = "sh -c \'kill -9 $PPID\'"')
    made.freeze()
    with pytest.raises(RefusedError, match="ended without a result"):
        made.run(executor="slurm")


def only(command, keys=""):
    return f'[[stage]]\nname = "only"\nrun = "{command}"\n{keys}'


def test_filters_for_squeue_do_not_hide_a_running_job(write_study, tmp_path, monkeypatch, impatient):
    monkeypatch.setenv("SQUEUE_ACCOUNT", "another")
    made = write_study(tmp_path / "study", only("sleep 3"))
    made.freeze()
    assert [stage.attempts for stage in made.run(executor="slurm").stages] == [1, 2]


@pytest.mark.parametrize("hidden", ["work/.antehoc/attempts/wait/1/ending.json", "work/wait/late.txt"])
def test_files_that_show_late_are_waited_for(study, tmp_path, start_run, wait_for, hidden):
    made = study(WAITING.replace("done'", "done; echo > $0/late.txt' {out}"))
    made.freeze()
    with start_run(made, "--executor", "slurm") as run:
        wait_for((tmp_path / "pid").exists)
        run.kill()
    (tmp_path / "go").touch()
    wait_for(lambda: not queue())
    away = (made.folder / hidden).rename(tmp_path / "hidden")
    threading.Timer(60 if REAL else 3, away.rename, [made.folder / hidden]).start()
    assert [stage.attempts for stage in made.run().stages] == [1, 2]
    assert list(made.record().history.complete["wait"].outputs) == ["late.txt"]


def test_cell_runs_in_the_snapshot_with_what_setup_adds(study, tmp_path, monkeypatch):
    site = tmp_path / "modules" / "site-packages"
    site.mkdir(parents=True)
    (site / "loaded.py").touch()
    (site / "loaded-tool").symlink_to("/bin/true")
    setup = f'slurm.setup = ["export PYTHONPATH={site}:$PYTHONPATH PATH={site}:$PATH"]'
    script = "import loaded, subprocess; subprocess.run('loaded-tool'); open('notes.txt')"
    made = study(only("python read.py", setup), files={"read.py": script})
    made.freeze()
    (made.folder / "notes.txt").touch()
    monkeypatch.setenv("PATH", f"{made.folder}/.venv/bin:{os.environ['PATH']}")
    with pytest.raises(RefusedError, match=r"it needs notes\.txt, which is not frozen"):
        made.run(executor="slurm")


@pytest.mark.skipif(REAL, reason="reads the stand-in's arguments")
@pytest.mark.parametrize("keys", ["cpus = 4\ngpus = 2", "slurm = { cpus = 4, gpus = 2 }"])
def test_a_stage_asks_for_its_cpus_and_gpus(study, tmp_path, keys):
    made = study(only("true", keys))
    made.freeze()
    made.run(executor="slurm")
    first, *rest = (tmp_path / "bin/sbatch.options").read_text().splitlines()
    assert {"--cpus-per-task=4", "--gpus-per-node=2", "--time=60"} <= set(first.split())
    assert "--gpus" not in "".join(rest)


@real_only
def test_run_inside_a_job_passes_nothing_of_that_job_on(study, tmp_path):
    check = "sh -c '[ $SLURM_JOB_NAME = antehoc-only -a -z \\\"$SLURM_MEM_PER_CPU$SLURM_STEP_ID\\\" ]'"
    made = study(only(check, 'slurm.memory = "500MiB"'))
    made.freeze()
    run = shlex.join([sys.executable, "-m", "antehoc", "run", str(made.folder), "--executor", "slurm"])
    output = tmp_path / "outer.txt"
    subprocess.run(["sbatch", "--wait", "--mem-per-cpu=100", f"--output={output}", f"--wrap=srun {run}"])
    assert made.status().state == "decided", output.read_text()


@real_only
def test_cell_has_all_of_its_time(study):
    made = study(only("sleep 80", 'slurm.time = "2m"'))
    made.freeze()
    assert made.run(executor="slurm").state == "decided"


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

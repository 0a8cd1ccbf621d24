"""Against a real cluster of two nodes, under `scripts/two-node-ray`."""

import os
import shutil
import signal

import psutil
import pytest

from antehoc import RefusedError, Study

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("ANTEHOC_TEST_RAY" not in os.environ, reason="needs scripts/two-node-ray"),
]
WAITING = """
unpinned = ["../pids", "../go"]
[[stage]]
name = "wait"
run = "sh wait.sh"
"""
WAIT = {"wait.sh": "[ -e ../go ] && exit; setsid sleep 600 & echo $PPID $$ $! > ../pids; wait"}


@pytest.fixture
def pids(tmp_path, wait_for):
    """Of the waiting cell's worker, the cell, and a process that has left the cell's session."""

    def read():
        wait_for(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
        return list(map(int, (tmp_path / "pids").read_text().split()))

    return read


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kept(study):
    """The record's events and their files, less the times and the order in which cells ended."""
    timing = {"time", "usage", "spent"}
    return sorted(event.model_dump_json(exclude=timing) for event in study.record().history.events)


def test_record_is_that_of_a_local_run(study, tmp_path):
    made = study(
        '[[stage]]\nname = "call"\ncall = "work:main"\nmatrix = { n = [1, 2, 3] }',
        files={"work.py": "def main(context):\n    open('left.txt', 'w').write(str(context.cell))"},
    )
    made.freeze()
    twin = Study(shutil.copytree(made.folder, tmp_path / "twin"))
    made.run(executor="ray")
    twin.run()
    assert kept(made) == kept(twin)
    assert (made.status().verdicts["primary"].label, made.audit().problems) == ("SUPERIOR", ())


def test_cells_get_their_nodes_gpus_and_the_users_environment(study, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    monkeypatch.setenv("DATA", "here")
    stage = '[[stage]]\nname = "{}"\nrun = "sh look.sh {{out}}"\nmatrix = {{ n = [1, 2] }}\n'
    meet = "until [ $(ls $1/../*/seen | wc -l) = 2 ]; do sleep 0.1; done"
    script = f'echo "$CUDA_VISIBLE_DEVICES $DATA" > $1/seen; {meet}'
    made = study(stage.format("with") + "gpus = 1\n" + stage.format("without"), files={"look.sh": script})
    made.freeze()
    made.run(executor="ray")
    seen = {
        name: {path.read_text() for path in made.paths.work.glob(f"{name}/*/seen")}
        for name in ("with", "without")
    }
    assert seen == {"with": {"3 here\n", "5 here\n"}, "without": {" here\n"}}


def test_cell_runs_in_the_snapshot(study):
    made = study('[[stage]]\nname = "read"\nrun = "python read.py"', files={"read.py": "open('notes.txt')"})
    made.freeze()
    (made.folder / "notes.txt").touch()
    with pytest.raises(RefusedError, match=r"it needs notes\.txt, which is not frozen"):
        made.run(executor="ray")


@pytest.mark.parametrize("blow", ["worker", "run", "ctrl-c"])
def test_no_process_is_left_and_the_next_run_carries_on(study, tmp_path, start_run, wait_for, pids, blow):
    made = study(WAITING, files=WAIT)
    made.freeze()
    with start_run(made, "--executor", "ray") as run:
        worker, *cell = pids()
        if blow == "worker":
            os.kill(worker, signal.SIGKILL)
        else:
            run.send_signal(signal.SIGKILL if blow == "run" else signal.SIGINT)
        run.wait(45)
    if blow == "run":
        wait_for(lambda: not any(map(is_alive, cell)))
    assert not any(map(is_alive, cell))
    assert made.status().reason == (
        "wait: Ray lost its worker (WorkerCrashedError)" if blow == "worker" else ""
    )
    (tmp_path / "go").touch()
    status = made.run(executor="ray")
    assert (status.state, [stage.attempts for stage in status.stages]) == ("decided", [2, 2])
    assert made.audit().problems == ()


def test_plan_retries_a_cell_whose_worker_died(study, tmp_path, start_run, pids):
    made = study(WAITING + "on_failure = { retries = 1 }", files=WAIT)
    made.freeze()
    with start_run(made, "--executor", "ray") as run:
        worker = pids()[0]
        (tmp_path / "go").touch()
        os.kill(worker, signal.SIGKILL)
    assert (run.returncode, made.status().stages[0].attempts, made.audit().problems) == (0, 2, ())


def test_budget_ends_a_task(study, pids):
    made = study(WAITING + '[budget]\nwall = "2s"', files=WAIT)
    made.freeze()
    assert made.run(executor="ray").reason == 'the budget of 2s ran out in stage "wait"'
    assert not any(map(is_alive, pids()[1:]))

"""Kill `run` at seeded moments, fill its disk and tear its ledger; the next `run` must not mind."""

import errno
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter

import psutil
import pytest

import antehoc
from antehoc import Study
from antehoc.record import events
from antehoc.record.ledger import read_lines, split_torn

PLAN = """
unpinned = ["../starts"]
[budget]
wall = "1h"
[sealed]
test = "test.txt.age"
[[stage]]
name = "train"
run = "sh train.sh {out}"
matrix = { seed = [1, 2, 3] }
[[stage]]
name = "converged"
gate = { curves = "train" }
[[stage]]
name = "peek"
run = "sh -c 'sleep 0.1; wc -c < $0' {test}"
opens = ["test"]
"""
# Each cell leaves a process behind, outside its own session.
TRAIN = "echo $1 >> ../starts; setsid sleep 500 & sleep 0.05; cp curve.csv $1"
CURVE = "step,val_loss\n" + "".join(f"{step},{1 / (step + 1)}\n" for step in range(8))


@pytest.fixture(scope="module")
def frozen(write_study, tmp_path_factory):
    """A frozen study, and the status and number of events of an undisturbed run of it."""
    root = tmp_path_factory.mktemp("recovery")
    made = write_study(
        root / "frozen", PLAN, files={"train.sh": TRAIN, "curve.csv": CURVE, "test.txt": "held out"}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTEHOC_KEYS", str(tmp_path_factory.getbasetemp() / "keys"))
        antehoc.seal(made.folder / "test.txt", remove=True)
        made.freeze()
        undisturbed = Study(shutil.copytree(made.folder, root / "undisturbed"))
        return made.folder, undisturbed.run(), len(undisturbed.record().hashes)


@pytest.fixture
def fresh(frozen, tmp_path):
    return Study(shutil.copytree(frozen[0], tmp_path / "study"))


def ledger(study):
    return (study.paths.record / "ledger.jsonl").read_bytes()


def processes_in(folder):
    found = psutil.process_iter(["cwd", "status"])
    inside = (each for each in found if (each.info["cwd"] or "").startswith(f"{folder}/"))
    return [each for each in inside if each.info["status"] != "zombie"]


def assert_recovers(study, undisturbed):
    before = split_torn(ledger(study))[0]
    spent = max((getattr(event, "spent", 0) for event, _ in read_lines(before)), default=0)
    status = study.run()
    assert (status.state, status.outcome) == ("decided", undisturbed.outcome)
    assert ledger(study).startswith(before)
    assert status.spent >= spent
    history = study.record().history
    ended = [event for event in history.events if isinstance(event, events.Finished)]
    assert Counter(event.cell for event in ended) == history.attempts
    assert set(Counter(event.cell for event in ended if event.result == "complete").values()) == {1}
    starts = Counter(
        line.rpartition("/work/")[2] for line in (study.folder.parent / "starts").read_text().split()
    )
    assert len(starts) == 3
    assert all(count <= history.attempts[cell] for cell, count in starts.items())
    assert not list(study.paths.work.rglob("test.txt"))
    assert not processes_in(study.folder)
    assert study.audit().problems == ()


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 200))]
)
def test_killed_run_resumes_to_the_same_verdict(frozen, fresh, start_run, wait_for, seed):
    luck = random.Random(seed)
    lines, delay = luck.randint(1, frozen[2] - 1), luck.expovariate(30)
    with start_run(fresh, "--jobs", luck.choice([1, 2])) as run:
        wait_for(lambda: (fresh.paths.private / "mark").exists() or run.poll() is not None)
        wait_for(lambda: ledger(fresh).count(b"\n") >= lines)
        time.sleep(delay)
        run.send_signal(signal.SIGINT if seed % 2 else signal.SIGKILL)
    wait_for(lambda: not processes_in(fresh.folder))
    # Unlike `rglob`, `os.walk` does not mind a folder that is removed as it looks.
    wait_for(lambda: not any(files for _, _, files in os.walk(fresh.paths.clear)))
    assert_recovers(fresh, frozen[1])


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_time_used_by_a_killed_cell_stays_on_the_clock(study, start_run, wait_for, signal_number):
    made = study('unpinned = "../go"\n[[stage]]\nname = "wait"\nrun = "sh -c \'[ -e ../go ] || sleep 500\'"')
    made.freeze()
    clock = made.paths.private / "clock.json"
    with start_run(made) as run:
        wait_for(lambda: clock.exists() and float(clock.read_text().strip("[").split(",")[0]) > 0.5)
        run.send_signal(signal_number)
    (made.folder.parent / "go").touch()
    made.run()
    first = next(event for event in made.record().history.events if isinstance(event, events.Finished))
    assert (first.result, first.spent > 0.5) == ("interrupted", True)


def test_amendment_after_an_interrupted_cell_wrote_something_is_post_hoc(study, start_run, wait_for, edit):
    made = study('[[stage]]\nname = "peek"\nrun = "sh -c \'touch $0/accuracy; sleep 500\' {out}"')
    made.freeze()
    with start_run(made) as run:
        wait_for((made.paths.work / "peek/accuracy").exists)
        run.send_signal(signal.SIGINT)
    edit(made.paths.plan, '"higher"', '"lower"')
    assert made.amend("Turn the claim round").post_hoc


@pytest.mark.parametrize(
    "write", [2, 7, 13, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 4, 5, 6, 8, 9, 10, 11, 12))]
)
def test_full_disk_loses_nothing(frozen, fresh, monkeypatch, cli, write):
    writes, sync = iter(range(1, 1000)), os.fsync

    def fill(descriptor):
        if next(writes) >= write:  # the write that hits the limit lands only in part
            os.ftruncate(descriptor, max(0, os.fstat(descriptor).st_size - 40))
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill)
        answer = cli("run", fresh.folder)
    assert (answer.code, "No space left" in answer.err) == (2, True)
    assert_recovers(fresh, frozen[1])


@pytest.mark.parametrize("cut", [1, 2, 150])
def test_torn_last_line_is_named_by_audit_and_mended_by_run(frozen, fresh, cut):
    fresh.run()
    (fresh.paths.record / "ledger.jsonl").write_bytes(ledger(fresh)[:-cut])
    assert "its last line is incomplete" in fresh.audit().problems[0]
    assert_recovers(fresh, frozen[1])


@pytest.mark.slow
@pytest.mark.parametrize("pages", range(1, 30, 2))
def test_really_full_disk_loses_nothing(frozen, tmp_path, cli, pages):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        made = Study(shutil.copytree(frozen[0], disk / "study"))
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - pages * 4096))
        cli("run", made.folder)
        (disk / "filler").unlink()
        assert_recovers(made, frozen[1])
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_ctrl_c_says_how_to_go_on(fresh, monkeypatch, cli):
    monkeypatch.setattr("antehoc.run.runner._run_stages", lambda _: signal.default_int_handler(0, None))
    assert "`antehoc run` resumes" in cli("run", fresh.folder).err

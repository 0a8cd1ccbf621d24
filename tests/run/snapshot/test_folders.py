"""What a cell writes where it starts is its own: never lost, and never seen by another."""

import signal

import pytest

from antehoc import RefusedError
from antehoc.run.snapshot import baseline


@pytest.mark.parametrize("jobs", [1, 3])
def test_files_written_in_the_working_folder_become_the_cells_outputs(probe, jobs):
    script = (
        "cat a notes ../b > $2/saw 2>&1; mkdir logs; for f in a notes ../b logs/c saw; do echo $1 >> $f; done"
    )
    made = probe(
        "",
        files={"w.sh": script, "notes": "0\n"},
        run="sh w.sh {n} {out}",
        extra="matrix = { n = [1, 2, 3] }",
    )
    made.run(jobs=jobs)
    outs = sorted((made.paths.work / "probe").iterdir())
    for n, out in enumerate(outs, start=1):
        written = [(out / name).read_text() for name in ("a", "notes", "_up/b", "logs/c", "cwd/saw")]
        assert written == [f"{n}\n", f"0\n{n}\n", f"{n}\n", f"{n}\n", f"{n}\n"]
    assert len({(out / "saw").read_text() for out in outs}) == 1
    assert ((made.folder / "notes").read_text(), made.audit().problems) == ("0\n", ())
    assert not (made.paths.private / "snapshot").exists()


def test_killed_cell_resumes_from_the_checkpoint_in_its_working_folder(probe, tmp_path, start_run, wait_for):
    script = f"if [ -e step ]; then echo 2 >> step; else echo 1 > step; touch {tmp_path}/began; sleep 500; fi"
    made = probe("", files={"w.sh": script}, run="sh w.sh", extra="resumable = true")
    with start_run(made) as run:
        wait_for((tmp_path / "began").exists)
        run.send_signal(signal.SIGKILL)
    made.run()
    assert (made.paths.work / "probe/step").read_text() == "1\n2\n"


@pytest.mark.parametrize("run", ["touch data/cache", "python probe.py {out}"])
def test_writing_among_shared_data_is_refused_unless_unpinned(probe, monkeypatch, run):
    monkeypatch.setattr("antehoc.run.snapshot.folders.MOST_ENTRIES", 10)
    files = {f"data/{n}": "" for n in range(20)}
    made = probe("open('data/cache', 'w'); seen = 0", files=files, run=run)
    with pytest.raises(RefusedError, match=r'unpinned = \["data/cache"\]'):
        made.run()
    made.paths.plan.write_text('unpinned = ["data/cache"]\n' + made.paths.plan.read_text())
    made.amend("A cache")
    assert (made.run().state, (made.folder / "data/cache").exists()) == ("decided", True)


def test_checks_after_a_cell_do_not_grow_with_the_frozen_files(write_study, tmp_path, monkeypatch):
    looked, stamp_of = [], baseline.stamp_of
    monkeypatch.setattr(baseline, "stamp_of", lambda path: looked.append(path) or stamp_of(path))
    monkeypatch.setattr(baseline, "_CELL_TO_CHECK", 1e9)
    counts = []
    for cells in (1, 11):
        stage = f'[[stage]]\nname = "idle"\nrun = "true {{n}}"\nmatrix = {{ n = {list(range(cells))} }}'
        made = write_study(tmp_path / f"s{cells}", stage, files={f"data/{n}": "" for n in range(1100)})
        made.freeze()
        looked.clear()
        made.run()
        counts.append(len(looked))
    assert (counts[1] - counts[0]) / 10 < 20

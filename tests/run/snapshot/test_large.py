"""A large file is copied once for all cells, if there is room."""

import errno
import os

import pytest

from antehoc import RefusedError
from antehoc.run.snapshot import large

FILES = {"data/rows": "1" * 5000}


@pytest.fixture(autouse=True)
def _small_is_large(tmp_path, monkeypatch):
    monkeypatch.setattr("antehoc.run.snapshot.tree.LARGEST_COPY", 4000)
    monkeypatch.setattr("antehoc.run.snapshot.folders.MOST_BYTES", 4000)
    monkeypatch.setenv("LIVE", str(tmp_path))


def test_edit_neither_reaches_a_cell_nor_costs_it(probe, seen):
    code = (
        "os.system('echo 2 > $LIVE/study/data/rows; touch data/cache')\nseen = open('data/rows', 'r+').read()"
    )
    made = probe(code, files=FILES)
    assert seen(made) == FILES["data/rows"]
    assert (made.paths.work / "probe/data/cache").exists()


@pytest.mark.parametrize(
    "write",
    ["open('data/rows', 'w')", "open('data/rows', 'r+b', 0).write(b'2')", "os.system('echo >> data/rows')"],
)
def test_cell_that_writes_to_it_fails_and_spares_the_original(probe, write):
    made = probe(f"{write}; seen = 0", files=FILES)
    with pytest.raises(RefusedError, match="data/rows was written among frozen files"):
        made.run()
    assert (made.folder / "data/rows").read_text() == FILES["data/rows"]


def test_change_before_the_run_is_refused(probe):
    made = probe("seen = 0", files=FILES)
    (made.folder / "data/rows").write_text("2" * 5000)
    with pytest.raises(RefusedError, match="data/rows was changed after freezing"):
        made.run()


@pytest.mark.parametrize("lack", ["room", "quota"])
def test_without_room_it_is_read_where_it_lies(probe, seen, monkeypatch, lack):
    def exceed(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(large, "_clone", exceed if lack == "quota" else lambda *_: False)
    monkeypatch.setattr(large, "MOST_BYTES", 4999)
    made = probe("seen = os.path.realpath('data/rows')", files=FILES)
    assert seen(made) == os.path.realpath(made.folder / "data/rows")

import importlib.util
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import antehoc

STORES = pytest.mark.parametrize("store", ["mlruns", "mlflow.db"])

# MLflow's own application, on a free port of the loopback interface.
SERVE = """
from mlflow.server import app
from werkzeug.serving import make_server

server = make_server("127.0.0.1", 0, app)
print("port", server.server_port, flush=True)
server.serve_forever()
"""


def assert_read_as_reported(result, reported):
    curves = {run.run: run.values for run in result.runs}
    assert curves.keys() == reported.keys()
    for name in ("falls", "nan", "stepless", "tied"):
        np.testing.assert_array_equal(curves[name], reported[name])
    assert curves["resumed"].tolist() == [value for value in reported["resumed"] if value != 99]
    assert curves["inf"][-1] == np.inf
    assert result.tally == {"PASS": 4, "WARNING": 0, "FAIL": 2, "ERROR": 0}
    assert 'Every seed of "lr=9" fails' in result.notes[0]


def snapshot(folder):
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


@STORES
def test_a_store_gives_what_the_client_gives_and_is_left_untouched(logs, reported, store):
    before = snapshot(logs)
    assert_read_as_reported(antehoc.gate(logs / store), reported[store])
    assert snapshot(logs) == before


def test_a_database_in_write_ahead_mode_is_read_live_and_gains_no_files_at_rest(logs):
    with closing(sqlite3.connect(logs / "mlflow.db", isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("UPDATE metrics SET value = 50 WHERE step = 7")
        assert antehoc.gate(logs / "mlflow.db", name="falls").runs[0].values[-1] == 50
    before = snapshot(logs)
    assert antehoc.gate(f"sqlite:///{logs / 'mlflow.db'}", name="falls").status == "FAIL"
    assert snapshot(logs) == before


@STORES
def test_runs_are_filtered_by_experiment_and_name(logs, store):
    assert len(antehoc.gate(logs / store, experiment="smoke: größe").runs) == 6
    assert sorted(run.run for run in antehoc.gate(logs / store, name="*ed").runs) == ["resumed", "tied"]
    with pytest.raises(antehoc.InputError, match="no run matches"):
        antehoc.gate(logs / store, experiment="abandoned")


@STORES
def test_calibration_takes_only_finished_finite_runs(logs, store):
    calibration = antehoc.calibrate(logs / store, min_points=8)
    reasons = {skip.name: skip.reason for skip in calibration.skipped}
    assert len(calibration.runs) == 4
    assert "FAILED" in reasons["inf"]
    assert "NaN" in reasons["nan"]


@pytest.fixture
def run_folder(logs):
    return next(tag.parents[1] for tag in logs.glob("mlruns/*/*/tags/*runName") if tag.read_text() == "falls")


def test_half_written_point_is_ignored_and_a_damaged_one_is_named(run_folder, reported):
    metric = run_folder / "metrics" / "val" / "loss"
    metric.write_text(metric.read_text() + "1800000000000 0.")
    assert antehoc.gate(run_folder).runs[0].values.tolist() == reported["mlruns"]["falls"]
    metric.write_text(metric.read_text() + "x 8\n")
    with pytest.raises(antehoc.InputError, match="loss, line 9"):
        antehoc.gate(run_folder)


def test_points_of_an_old_store_without_steps_are_all_kept(run_folder):
    (run_folder / "metrics" / "val" / "loss").write_text("".join(f"{t} {9 - t}\n" for t in range(6)))
    assert antehoc.gate(run_folder).runs[0].values.tolist() == [9, 8, 7, 6, 5, 4]


def test_a_run_that_died_before_logging_holds_the_gate(run_folder):
    dead = shutil.copytree(
        run_folder, run_folder.with_name("f" * 32), ignore=shutil.ignore_patterns("metrics")
    )
    meta = (dead / "meta.yaml").read_text()
    (dead / "meta.yaml").write_text(
        meta.replace("status: 3", "status: 1").replace(run_folder.name, dead.name)
    )
    result = antehoc.gate(run_folder.parent, name="falls")
    assert (result.decision, result.worst.run, result.status) == ("HOLD", "falls #ffffffff", "ERROR")


@pytest.mark.parametrize(("stopped", "points"), [(6, 7), (7, 8)])
def test_the_restored_epoch_that_autolog_appends_is_no_point(run_folder, stopped, points):
    (run_folder / "metrics" / "stopped_epoch").write_text(f"1 {stopped} 0\n")
    (run_folder / "metrics" / "restored_epoch").write_text("1 3 0\n")
    assert antehoc.gate(run_folder).runs[0].points == points


def test_a_damaged_database_is_named(logs):
    (logs / "mlflow.db").write_bytes((logs / "mlflow.db").read_bytes()[:5000])
    with pytest.raises(antehoc.InputError, match="not a readable MLflow store"):
        antehoc.gate(logs / "mlflow.db")


@pytest.fixture
def server(logs):
    if not all(importlib.util.find_spec(name) for name in ("mlflow", "flask", "sqlalchemy")):
        pytest.skip("MLflow's server is not installed")
    environment = os.environ | {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "_MLFLOW_SERVER_FILE_STORE": (logs / "mlruns").as_uri(),
        "_MLFLOW_SERVER_ARTIFACT_ROOT": (logs / "artifacts").as_uri(),
    }
    command = [sys.executable, "-c", SERVE]
    with subprocess.Popen(command, env=environment, cwd=logs, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = next(match[1] for line in process.stdout if (match := re.match(r"port (\d+)", line)))
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def test_a_tracking_server_is_read_and_its_password_is_never_shown(server, reported, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert_read_as_reported(antehoc.gate(f"http://{server}"), reported["mlruns"])
    with pytest.raises(antehoc.InputError, match="check the address") as raised:
        antehoc.gate(f"http://me:secret@{server}/nowhere")
    assert "secret" not in str(raised.value)

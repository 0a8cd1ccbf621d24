import json

import numpy as np
import pytest

import antehoc
from antehoc.inputs.training.logs import search
from antehoc.inputs.training.logs.log import LOG_READERS
from antehoc.inputs.training.stage_logs import cell_runs
from antehoc.plan.gate import Gate
from antehoc.registry import Registry

FALLING = [6, 5, 4, 3, 2, 1]
GATE = Gate(curves="train", metric="val_loss")
PLUGIN = """
import numpy as np
from antehoc.gating import Log, LogReader, Points

def read(folder, names):
    for name in names:
        steps, losses = np.load(folder.path / name)
        yield Log(folder.name_of(name), ["val_loss"], lambda metric: Points(losses, steps))

READER = LogReader(lambda folder, names: [name for name in names if name.endswith(".npy")], read)
"""


def statuses(folder):
    return {run.run: run.status for run in antehoc.gate(folder).runs}


def test_files_that_are_no_logs_are_passed_over(write, tmp_path):
    write("run/history.csv", FALLING)
    write("run/config.json", json.dumps({"loss": "mse", "epochs": 6, "betas": [0.9, 0.99]}))
    write("run/eval_results.json", json.dumps({"epoch": 6, "eval_loss": 1}))
    write("run/predictions.csv", "id,test_loss\n" + "".join(f"{i},{i}\n" for i in range(9)))
    write("run/stdout.log", "Epoch 1: loss 0.5, val_loss 0.6\n")
    write("run/stderr.log", "")
    write("summary.csv", "run,epoch,val_loss\na,6,1\nb,6,2\n")
    write(".trash/history.csv", FALLING[::-1])
    (tmp_path / "latest").symlink_to(tmp_path / "run")
    (tmp_path / "run" / "up").symlink_to(tmp_path)
    assert statuses(tmp_path) == {"run/history.csv": "PASS"}


@pytest.mark.parametrize(
    "content",
    ["", "epoch,val_loss\n", "epoch,loss\n0,1\n", "epoch,val_loss\n0,1,2\n", "epoch,val_loss\n0,oops\n"],
)
def test_a_broken_run_among_good_ones_holds_the_gate(write, tmp_path, content):
    write("seed1.csv", FALLING)
    write("seed2.csv", content)
    assert statuses(tmp_path) == {"seed1.csv": "PASS", "seed2.csv": "ERROR"}


def test_train_and_val_files_are_one_run(write, tmp_path):
    write("a/train.csv", "step,loss\n" + "".join(f"{i},{i + 1}\n" for i in range(6)))
    write("a/val.csv", "step,loss\n" + "".join(f"{i},{6 - i}\n" for i in range(6)))
    assert statuses(tmp_path) == {"a": "PASS"}


def test_they_are_one_run_also_when_their_series_are_named_for_the_split(write, tmp_path):
    write("a/train.csv", "step,train_loss\n0,1\n1,2\n")
    write("a/val.csv", FALLING)
    assert statuses(tmp_path) == {"a": "PASS"}


@pytest.mark.parametrize(
    ("names", "values", "count"),
    [
        (("scalars.csv", "20260101.csv"), FALLING, 1),
        (("run/log.csv", "run_copy/log.csv"), FALLING, 1),
        (("lr1/log.csv", "lr2/log.csv"), FALLING, 2),
        (("adam-seed1.csv", "sgd-seed1.csv"), FALLING, 2),
        (("adam.csv", "sgd.csv"), [2, "nan"], 2),
        (("adam.csv", "sgd.csv"), [2] * 6, 2),
    ],
)
def test_equal_logs_are_copies_unless_they_are_numbered_or_died_alike(write, tmp_path, names, values, count):
    for name in names:
        write(name, values)
    assert len(statuses(tmp_path)) == count


@pytest.mark.parametrize(
    ("content", "count"),
    [("step,val_loss\n0,2\n", 1), ("step,test_loss\n0,2.5\n", 1), ("step,val_loss\n0,7\n", 2)],
)
def test_a_log_that_only_scores_a_checkpoint_is_no_run(write, tmp_path, content, count):
    write("version_0/metrics.csv", "step,loss,val_loss\n" + "".join(f"{i},1,{6 - i}\n" for i in range(6)))
    write("version_1/metrics.csv", content)
    assert len(statuses(tmp_path)) == count


def test_a_piece_that_could_carry_on_either_of_two_runs_hides_neither(write, tmp_path):
    write("version_0/metrics.csv", [*FALLING, "nan"])
    write("version_2/metrics.csv", "epoch,val_loss\n4,2.5\n5,1.5\n6,1.25\n")
    assert statuses(tmp_path) == {"version_0/metrics.csv": "PASS"}
    write("version_1/metrics.csv", [9, 8, 7, 6, 5, 4])
    assert list(statuses(tmp_path).values()) == ["FAIL", "PASS", "ERROR"]


def test_a_file_uri_may_have_escapes(write, tmp_path):
    folder = write("my runs/größe #1 100%/log.csv", FALLING).parent
    assert statuses(folder.as_uri()) == statuses(f"file://{folder}") == {"log.csv": "PASS"}


def test_another_package_adds_a_format(write, tmp_path, monkeypatch):
    write("site/my_logs-1.dist-info/METADATA", "Name: my-logs\nVersion: 1\n")
    write("site/my_logs-1.dist-info/entry_points.txt", "[antehoc.log_readers]\nnpy = my_logs:READER\n")
    write("site/my_logs.py", PLUGIN)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(search, "LOG_READERS", Registry(LOG_READERS.kind, LOG_READERS.built_in))
    (tmp_path / "runs").mkdir()
    np.save(tmp_path / "runs/a.npy", [[*range(7), 5], [*FALLING[:5], 9, 9, 1]])
    assert [run.values.tolist() for run in antehoc.gate(tmp_path / "runs").runs] == [FALLING]


def test_a_run_called_test_does_not_make_its_training_loss_held_out(write, tmp_path):
    write("test.csv", "step,loss\n" + "".join(f"{i},{6 - i}\n" for i in range(6)))
    with pytest.raises(antehoc.InputError, match="held-out"):
        antehoc.gate(tmp_path)


def test_a_run_reached_by_two_paths_counts_once(write, tmp_path):
    path = write("runs/a/log.csv", FALLING)
    assert len(antehoc.gate([tmp_path, tmp_path / "runs", path]).runs) == 1


@pytest.mark.parametrize(
    "layout",
    [
        "{}-seed{}.csv",
        "{}_s{}.csv",
        "runs/{}/seed_{}/version_0/metrics.csv",
        "{}/Seed={}.csv",
        "seed{1}_{0}/log.csv",
    ],
)
def test_configuration_and_seed_come_from_the_path(write, tmp_path, layout):
    cells = {(configuration, seed) for configuration in ("res18", "vits16") for seed in ("1", "20")}
    for cell in cells:
        write(layout.format(*cell), FALLING)
    assert {(run.configuration, run.seed) for run in antehoc.gate(tmp_path).runs} == cells


def test_a_missing_or_empty_folder_is_named(tmp_path):
    with pytest.raises(antehoc.InputError, match="no such file or folder"):
        antehoc.gate(tmp_path / "absent")
    with pytest.raises(antehoc.InputError, match="found no training log"):
        antehoc.gate(tmp_path)


def test_a_cells_own_log_comes_before_any_other(write, tmp_path):
    write("other.csv", FALLING[::-1])
    write(
        "curves.jsonl", "".join(f'{{"step": {i}, "val_loss": {v}, "lr": 1}}\n' for i, v in enumerate(FALLING))
    )
    assert [run.series.values.tolist() for run in cell_runs(tmp_path, Gate(curves="train"))] == [FALLING]


def test_a_cells_final_result_is_no_curve(write, tmp_path):
    write("logs/history.csv", FALLING)
    write("results.csv", [1])
    assert [run.series.values.tolist() for run in cell_runs(tmp_path, GATE)] == [FALLING]


@pytest.mark.parametrize("content", [None, '{"step": 1, "val_loss": }\n', '{"step": 1, "loss": 2}\n'])
def test_a_cells_problem_names_no_absolute_path(write, tmp_path, content):
    if content:
        write("curves.jsonl", content)
    with pytest.raises(antehoc.InputError) as raised:
        cell_runs(tmp_path, GATE)
    assert str(tmp_path) not in str(raised.value)

import json

import pytest

import antehoc
from antehoc.inputs.training.stage_logs import cell_runs
from antehoc.plan.gate import Gate

FALLING = [6, 5, 4, 3, 2, 1]
GATE = Gate(curves="train", metric="val_loss")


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

"""What the real tools leave when a run overfits, breaks, resumes or is run twice."""

import shutil

import numpy as np
import pytest

import antehoc


def assert_curves(result, *expected):
    assert len(result.runs) == len(expected)
    for run, values in zip(sorted(result.runs, key=lambda run: -run.points), expected, strict=True):
        np.testing.assert_allclose(run.values, values, rtol=1e-6)


@pytest.mark.parametrize(
    ("habit", "folders"),
    [
        ("trainer_overfits", ["out", "out/runs", "out/trainer_state.json", "mlruns", "wandb"]),
        ("trainer_nan", ["out", "out/runs", "out/trainer_state.json", "mlruns", "wandb"]),
        ("lightning_overfits", ["lightning_logs", "events", "mlruns", "wandb"]),
        ("lightning_resumed", ["lightning_logs", "events"]),
        ("trainer_resumed", ["out/runs"]),
        ("dvclive_runs", ["dvclive", "dvclive/plots", "dvclive/plots/metrics"]),
    ],
)
def test_every_log_of_a_run_gives_what_training_saw_and_together_they_count_once(
    habits, seen, habit, folders
):
    for folder in (".", *folders):
        assert_curves(antehoc.gate(habits / habit / folder), seen[habit])


@pytest.mark.parametrize("folder", ["out", "out/runs"])
def test_a_reused_output_folder_holds_two_runs(habits, seen, folder):
    assert_curves(antehoc.gate(habits / "trainer_twice" / folder), *seen["trainer_twice"])


def test_add_hparams_adds_no_run_and_no_point(habits, seen):
    falling = np.array(seen["tensorboard_hparams"])
    assert_curves(antehoc.gate(habits / "tensorboard_hparams"), 3 - falling, falling)


def test_mlflows_data_sets_are_told_apart(habits, seen):
    rising = np.array(seen["mlflow_datasets"])
    assert_curves(antehoc.gate(habits / "mlflow_datasets/mlruns", name="two"), rising)
    # The database does not keep a point's data set.
    options = {"curves": habits / "mlflow_datasets/mlflow.db", "name": "two", "metric": "loss"}
    with pytest.raises(antehoc.InputError, match="--restart run if they are different runs or data sets"):
        antehoc.gate(**options)
    assert_curves(antehoc.gate(**options, restart="run"), rising, 3 - rising)


@pytest.mark.parametrize(
    ("place", "name"),
    [
        ("mlflow_datasets/mlruns", "raised"),
        ("mlflow_datasets/mlflow.db", "raised"),
        ("wandb_runs", "raised"),
        ("sacred_runs", "2"),
    ],
)
def test_a_run_that_raised_fails_though_its_loss_fell(habits, place, name):
    result = antehoc.gate(habits / place, name=name)
    assert (result.status, result.rel_decrease > 0.4) == ("FAIL", True)
    assert "FAILED" in result.reason
    assert antehoc.gate(habits / place, name=name, rule="plain").status == "PASS"


def test_a_copy_without_the_trackers_state_does_not_hide_it(habits, seen, write, tmp_path):
    write("a.csv", seen["sacred_runs"])
    shutil.copytree(habits / "sacred_runs/2", tmp_path / "z")
    assert [run.status for run in antehoc.gate(tmp_path).runs] == ["FAIL"]


def test_sacred_gives_values_at_their_steps(habits, seen):
    (run,) = antehoc.gate(habits / "sacred_runs/1/metrics.json").runs
    assert (run.steps.tolist(), run.values.tolist()) == (list(range(0, 400, 50)), seen["sacred_runs"])


def test_wandb_runs_keep_their_names_seeds_and_nan(habits, seen):
    runs = {run.run: run for run in antehoc.gate(habits / "wandb_runs").runs}
    assert runs["falls"].values.tolist() == runs["resumed"].values.tolist() == seen["wandb_runs"]
    assert (len(runs), runs["nan"].seed, runs["nan"].status) == (4, "2", "FAIL")


def test_a_wandb_file_is_read_as_far_as_it_is_written_and_damage_is_noticed(habits, seen, tmp_path):
    whole = next(habits.glob("wandb_runs/*/*/run-a.wandb")).read_bytes()
    path, lengths = tmp_path / "run-a.wandb", []
    for size in range(22_000, len(whole), 5003):
        path.write_bytes(whole[:size])
        values = antehoc.gate(path).runs[0].values.tolist()
        assert values == seen["wandb_runs"][: len(values)]
        lengths.append(len(values))
        path.write_bytes(whole[:size] + bytes([whole[size] ^ 1]) + whole[size + 1 :])
        with pytest.raises(antehoc.InputError, match="damaged"):
            antehoc.gate(path)
    assert set(lengths) >= set(range(2, 8))

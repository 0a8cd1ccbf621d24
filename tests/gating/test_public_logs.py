"""Logs from public repositories, against figures that were computed without antehoc."""

import csv

import numpy as np
import pytest

import antehoc


@pytest.fixture(scope="module")
def curves(shared_data):
    return shared_data / "curves"


@pytest.fixture(scope="module")
def expected(curves):
    with (curves / "expected.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_every_expected_figure_is_reproduced(curves, expected):
    assert len(expected) > 200
    for row in expected:
        path, _, run_id = row["file_or_run"].partition("#")
        (run,) = antehoc.gate(curves / path, metric=row["series"], name=run_id).runs
        figures = {
            "n_points": run.points,
            "first3_mean": run.initial,
            "last3_mean": run.final,
            "minimum": np.nanmin(run.values),
            "rel_decrease": run.rel_decrease,
        }
        if row["note"] == "non_finite":
            assert (run.status, run.points) == ("FAIL", int(row["n_points"]))
        else:
            wanted = {key: pytest.approx(float(row[key]), rel=1e-7) if row[key] else None for key in figures}
            assert figures == wanted, row


@pytest.mark.parametrize(
    ("folder", "metrics"),
    [
        ("mlflow_sqlite", ["validation_loss"] * 3),
        ("mlflow_short", ["val/box_loss"] * 4),
        ("tensorboard_pytorch", ["val_loss_epoch"]),
        ("tensorboard_keras", ["validation/epoch_loss"]),
        ("lightning_cifar", ["val_loss_epoch"] * 2),
        ("lightning_sparse", ["val_loss"]),
        ("hf_roberta", ["eval_loss"]),
        ("keras_csv", ["val_loss"] * 2),
    ],
)
def test_a_folder_needs_no_options(curves, folder, metrics):
    assert [run.metric for run in antehoc.gate(curves / folder).runs] == metrics


@pytest.mark.parametrize(
    ("folder", "candidate"),
    [
        ("hf_train_only", '"loss"'),
        ("mlflow_repeated_steps", '"loss"'),
        ("hf_overfit", '"eval_g5_loss"'),
        ("ultralytics", '"val/dfl_loss"'),
        ("mlflow_yolo", '"val/dfl_loss"'),
    ],
)
def test_candidates_are_listed_when_no_series_is_clearly_held_out(curves, folder, candidate):
    with pytest.raises(antehoc.InputError, match=candidate):
        antehoc.gate(curves / folder)


def test_overfitting_fails_on_all_six_series_though_two_end_lower(curves):
    runs = antehoc.gate(curves / "hf_overfit", metric="eval_*_loss").runs
    assert [run.status for run in runs] == ["FAIL"] * 6
    assert sum(run.rel_decrease > 0 for run in runs) == 2


def test_calibration_on_150_runs(curves, expected):
    rows = [row for row in expected if row["file_or_run"].startswith("ano/") and row["note"] != "non_finite"]
    scores = [float(row["rel_decrease"]) for row in rows]
    calibration = antehoc.calibrate(curves / "ano")
    assert (len(calibration.runs), len(calibration.skipped), len(calibration.worsened)) == (149, 1, 33)
    assert calibration.distribution["P10"] == pytest.approx(np.percentile(scores, 10))
    assert (calibration.cutoffs.passing, calibration.cutoffs.warning) == (0, 0)

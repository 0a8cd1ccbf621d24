"""Runs that died where the held-out curve does not show it."""

import json
from math import inf, nan

import pytest

import antehoc
from antehoc import InputError

FALLING = [2.0, 1.6, 1.3, 1.1, 1.0, 0.9, 0.85]


def history(after, during=FALLING):
    """As Trainer logs it, with these training losses after the last evaluation."""
    records = []
    for at, (trained, held_out) in enumerate(zip(during, FALLING, strict=True), 1):
        records += [{"step": 100 * at, "loss": trained}, {"step": 100 * at, "eval_loss": held_out}]
    return records + [{"step": 710 + 10 * at, "loss": loss} for at, loss in enumerate(after)]


@pytest.fixture(params=["trainer", "csv", "mlflow"])
def logged(request, write, tmp_path):
    def save(records):
        if request.param == "trainer":
            write("trainer_state.json", json.dumps({"log_history": records}))
        elif request.param == "csv":
            rows = (
                f"{each['step']},{each.get('loss', '')},{each.get('eval_loss', '')}\n" for each in records
            )
            write("metrics.csv", "step,loss,eval_loss\n" + "".join(rows))
        else:
            write("meta.yaml", "artifact_uri: x\nexperiment_id: '1'\nlifecycle_stage: active\nstatus: 3\n")
            for key in ("loss", "eval_loss"):
                lines = (
                    f"{at} {each[key]} {each['step']}\n" for at, each in enumerate(records) if key in each
                )
                write(f"metrics/{key}", "".join(lines))
        return tmp_path

    return save


@pytest.mark.parametrize("after", [[nan], [0.8, inf], [7.0, 0.0, 0.0]])
def test_training_that_broke_down_after_its_last_evaluation_holds(logged, after):
    for metric in (None, "eval_loss"):
        result = antehoc.gate(logged(history(after)), metric=metric)
        assert result.decision == "HOLD" and f'"loss" ends in {after[-1]:g}' in result.notes[0]


@pytest.mark.parametrize(
    "records",
    [
        history([0.8]),
        history([nan, 0.8]),
        history([], [*FALLING[:-1], nan]),
        history([0, 0], [2, 1, 1, 0, 0, 0, 0]),
    ],
)
def test_one_that_recovered_or_was_evaluated_since_goes_on(logged, records):
    result = antehoc.gate(logged(records))
    assert result.decision == "GO" and result.runs[0].values.tolist() == FALLING


def test_a_breakdown_that_was_resumed_from_a_checkpoint_goes_on(write):
    resumed = [{"step": 710, "loss": 0.8}, {"step": 800, "loss": 0.7}, {"step": 800, "eval_loss": 0.8}]
    log = write("metrics.jsonl", "".join(json.dumps(each) + "\n" for each in history([nan] * 12) + resumed))
    assert antehoc.gate(log).decision == "GO"


@pytest.mark.parametrize("left", [{}, {"config.yaml": "lr: 1\n"}, {"train.log": "CUDA out of memory\n"}])
def test_a_named_folder_without_a_log_holds(write, tmp_path, left):
    folders = [write(f"seed{seed}/log.csv", [seed * each for each in FALLING]).parent for seed in (1, 2)]
    (tmp_path / "seed3").mkdir()
    for name, text in left.items():
        write(f"seed3/{name}", text)
    result = antehoc.gate([*folders, tmp_path / "seed3"])
    assert result.decision == "HOLD" and result.tally["ERROR"] == 1 and result.worst.run.endswith("seed3")
    assert antehoc.gate([*folders, tmp_path / "seed3"], name="seed1").decision == "GO"


def test_folders_that_overlap_have_their_logs(write, tmp_path):
    inner = write("runs/one/log.csv", FALLING).parent
    (tmp_path / "latest").symlink_to(inner)
    for places in ([inner, inner.parent], [inner.parent, inner], [inner, tmp_path / "latest"]):
        assert antehoc.gate(places).tally == {"PASS": 1, "WARNING": 0, "FAIL": 0, "ERROR": 0}


def test_an_empty_path_is_not_the_working_folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(write("log.csv", FALLING).parent)
    with pytest.raises(InputError, match="a path is empty"):
        antehoc.gate("")


def test_a_bare_assert_cannot_pass():
    with pytest.raises(TypeError, match='decision == "GO"'):
        assert antehoc.gate(FALLING[::-1])

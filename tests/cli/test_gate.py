import numpy as np
import pytest

SMOKE = {
    "A3": (10, {42: -0.01868, 43: -0.01329, 123: -0.01358}),
    "B0": (50, {42: 0.03007, 43: 0.02972, 123: 0.01825}),
    "B2": (10, {42: 0.00121, 43: 0.00975, 123: 0.00504}),
}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Nine curves with known relative decreases, in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "runs").mkdir()
    for configuration, (points, scores) in SMOKE.items():
        for seed, score in scores.items():
            losses = [1, 1, *np.linspace(1, 1 - score, points - 4), 1 - score, 1 - score]
            rows = "".join(f"{epoch},{0.4 * loss}\n" for epoch, loss in enumerate(losses))
            (tmp_path / "runs" / f"{configuration}-seed{seed}.csv").write_text("epoch,val_loss\n" + rows)
    return "runs"


def test_nine_runs_hold_with_a_note_on_the_failing_configuration(cli, runs):
    answer = cli("gate", runs, "--json")
    assert (answer.code, answer.json["decision"]) == (1, "HOLD")
    assert answer.json["tally"] == {"PASS": 5, "WARNING": 1, "FAIL": 3, "ERROR": 0}
    assert [note[:24] for note in answer.json["notes"]] == ['Every seed of "A3" fails']
    for run in answer.json["runs"]:
        points, scores = SMOKE[run["configuration"]]
        assert (run["points"], run["rel_decrease"]) == (points, pytest.approx(scores[int(run["seed"])]))


def test_the_matrix_has_a_row_for_each_configuration_and_a_column_for_each_seed(cli, runs):
    lines = [" ".join(line.split()) for line in cli("gate", runs).out.splitlines()]
    assert "configuration seed 42 seed 43 seed 123" in lines
    assert lines[lines.index("B2 WARN +0.00121 PASS +0.00975 PASS +0.00504") + 1].startswith("███")
    assert lines[-1] == "HOLD PASS 5, WARNING 1, FAIL 3"


@pytest.mark.parametrize(
    ("options", "code"),
    [(["--max-failed", 3], 0), (["--name", "B"], 0), (["--metric", "loss"], 2), (["--cutoffs", "absent"], 2)],
)
def test_exit_codes(cli, runs, options, code):
    assert cli("gate", runs, *options).code == code


def test_gate_uses_what_calibrate_wrote(cli, runs):
    answer = cli("calibrate", runs, "--name", "B0")
    assert "pass 0.02054, warning 0.0194" in answer.out
    tally = cli("gate", runs, "--cutoffs", "calibration/cutoffs.json", "--json").json["tally"]
    assert (tally["PASS"], tally["FAIL"]) == (2, 7)
    assert "for block 3, not 2" in cli("gate", runs, "--cutoffs", "calibration", "--block", 2).err
    assert len(cli("gate", ".", "--json").json["runs"]) == 9


def test_a_runs_name_is_shown_as_plain_text(cli, runs, tmp_path):
    (tmp_path / "runs" / "A3-seed42.csv").rename(tmp_path / "[bold]x.csv")
    assert "[bold]x.csv" in cli("gate", "[bold]x.csv").out

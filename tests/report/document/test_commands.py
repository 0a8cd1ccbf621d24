"""`--report` on compare and gate."""

import re

import pytest


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shift in {"old": 0, "new": 1, "worse": -1}.items():
        rows = "".join(f"{item},{item + shift * (1 + item % 3 / 10)}\n" for item in range(30))
        (tmp_path / f"{name}.csv").write_text("id,score\n" + rows)
    (tmp_path / "runs").mkdir()
    for name, losses in {"good": "4 4 4 3 3 3", "lost": "4 4 4 3 nan 3", "short": "4 3"}.items():
        rows = "".join(f"{step},{loss}\n" for step, loss in enumerate(losses.split()))
        (tmp_path / "runs" / f"{name}.csv").write_text("step,val_loss\n" + rows)


def test_a_comparison_is_called_exploratory_wherever_it_may_be_quoted(cli, parse, tmp_path):
    answer = cli("compare", "old.csv", "new.csv", "--margin", 0.5, "--report", "out.html", "--json")
    shown = parse((tmp_path / "out.html").read_text("utf-8"))
    assert answer.json["contrasts"][0]["verdict"] == "SUPERIOR"
    assert "How does new compare with old on score? SUPERIOR" in shown.first_screen
    assert "new − old = 1.100, 95% interval" in shown.first_screen
    assert "exploratory" in shown.first_screen
    assert "Methods This comparison is exploratory" in shown.text
    assert r"\caption{Differences in score from old. Exploratory" in shown.text


def test_several_candidates_share_an_axis_and_the_report_outlives_expect(cli, parse, tmp_path):
    answer = cli("compare", "old.csv", "new.csv", "worse.csv", "--expect", "SUPERIOR", "--report", "out.html")
    shown = parse((tmp_path / "out.html").read_text("utf-8"))
    assert answer.code == 1
    assert re.match(r"new 15.6 1.0\d+ to 1.1\d+ SUPERIOR", shown.rows[2])
    assert re.match(r"worse 13.4 −1.1\d+ to −1.0\d+ INFERIOR", shown.rows[3])
    assert "hold together at 95% (Bonferroni)" in shown.text


def test_a_gate_that_holds_reports_every_run(cli, parse, tmp_path):
    assert cli("gate", "runs", "--report", "out.html").code == 1
    shown = parse((tmp_path / "out.html").read_text("utf-8"))
    assert "HOLD PASS 1, WARNING 0, FAIL 1, ERROR 1 2 of 3 runs failed" in shown.first_screen
    assert shown.rows[1].startswith("short.csv 2 ERROR too few points")
    assert shown.rows[2:] == [
        "lost.csv 6 FAIL the value at step 4 is NaN",
        "good.csv 6 +0.25000 PASS improved by 25%",
    ]
    assert "× marks a value that is not a number" in shown.text


@pytest.mark.parametrize("command", [("compare", "new.csv", "worse.csv"), ("gate", "runs")])
def test_an_input_taken_for_the_reports_name_survives(cli, tmp_path, command):
    before = (tmp_path / "old.csv").read_text()
    answer = cli(command[0], "--report", "old.csv", *command[1:])
    assert (answer.code, answer.out) == (2, "")
    assert (tmp_path / "old.csv").read_text() == before

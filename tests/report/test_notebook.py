import json
import re
from dataclasses import replace

import numpy as np
import pytest

import antehoc

NAME = "<script>new</script>"
SCORES = {"old": [0, 1, 0, 0] * 10, NAME: [1, 1, 0, 1] * 10}
CURVES = {f"run{at}": np.linspace(2, 1 - at / 50, 20) for at in range(8)}
RESULTS = {
    "comparison": lambda: antehoc.compare(SCORES),
    "release check": lambda: antehoc.compare(SCORES, metric=["score"]),
    "ranking": lambda: antehoc.rank(SCORES),
    "estimate": lambda: antehoc.estimate({"x": [1.0, 2, 4, 3]}, "mean(x)"),
    "gate": lambda: antehoc.gate(CURVES),
    "calibration": lambda: antehoc.calibrate(CURVES),
    "power": lambda: antehoc.power(effect=1, sd=1),
}


def assert_table_and_picture(result):
    cell = result._repr_html_()
    assert "<table" in cell and "<svg" in cell and "<script" not in cell
    return cell


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_result_shows_itself_and_styles_nothing_else(make):
    [style] = re.findall(r"<style>(.*)</style>", assert_table_and_picture(make()), re.DOTALL)
    depths = np.cumsum([(each == "{") - (each == "}") for each in style.strip()])
    assert "& {" in style and ":root" not in style
    assert style.strip().startswith(".antehoc {") and depths[len(".antehoc {") : -1].min() > 0


def test_a_study_shows_itself_at_each_step_with_its_cautions(study):
    planned = study(after="[rehearsal]\nunits = 30\nsd = 0.1\neffect = 0.5\nsimulations = 100")
    assert_table_and_picture(planned.check())
    assert "Not frozen yet" in planned.status()._repr_html_()
    planned.freeze()
    status = planned.run()
    assert "SUPERIOR" in assert_table_and_picture(status)
    assert "Post hoc" in replace(status, post_hoc=True)._repr_html_().partition("<details")[0]
    assert "trust: self-consistent" in assert_table_and_picture(planned.audit())
    (planned.paths.record / "v1/outcome.json").write_text("{}")
    failed = planned.audit()._repr_html_()
    assert "Audit failed" in failed and "SUPERIOR" not in failed


@pytest.mark.parametrize("command", ["compare", "rank"])
def test_python_prints_and_reports_what_the_command_does(cli, tmp_path, command):
    (path := tmp_path / "scores.json").write_text(json.dumps({"id": list(range(40)), **SCORES}))
    options = {"baseline": "old"} if command == "compare" else {}
    answer = cli(command, path, *["--baseline", "old"] * bool(options), "--report", tmp_path / "command.html")
    result = getattr(antehoc, command)(path, **options)
    assert re.findall(r"\w+", str(result)) == re.findall(r"\w+", answer.out)
    assert result.report(tmp_path / "python.html").read_text() == (tmp_path / "command.html").read_text()

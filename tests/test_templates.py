"""The templates for other tools, run with those tools."""

import json
import shutil
from collections import Counter

import pytest

from antehoc import Study


def finished(cli, folder, template):
    Study.create(folder, template)
    assert cli("freeze", folder, "--by", "The lab").code == 0
    answer = cli("run", folder, "--json")
    assert answer.code == 0, answer.err
    assert cli("audit", folder).code == 0
    return answer.json["contrasts"]["gain"]["value"]


@pytest.mark.slow
def test_the_inspect_template_gives_the_difference_of_inspects_own_totals(cli, tmp_path):
    logs = pytest.importorskip("inspect_ai.log")
    gain = finished(cli, tmp_path, "inspect")
    headers = (logs.read_eval_log(path, header_only=True) for path in tmp_path.glob("work/evaluate/*/*.eval"))
    totals = {log.eval.model: log.results.scores[0].metrics["accuracy"].value for log in headers}
    assert gain == pytest.approx(totals["mockllm/new"] - totals["mockllm/old"])
    assert gain > 0


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("lm_eval"), reason="lm-evaluation-harness is not installed")
def test_the_harness_template_gives_the_difference_of_the_harnesss_own_totals(cli, tmp_path):
    gain = finished(cli, tmp_path, "harness")
    summaries = (json.loads(path.read_text()) for path in tmp_path.glob("work/evaluate/*/*/results_*.json"))
    totals = {each["model_name"]: each["results"]["next_number"]["acc,none"] for each in summaries}
    assert gain == pytest.approx(totals["openai-community/gpt2"] - totals["distilbert/distilgpt2"])


@pytest.mark.slow
def test_the_tuning_template_retrains_each_methods_best_rate_and_stops_early(cli, tmp_path):
    pytest.importorskip("sklearn")
    finished(cli, tmp_path, "tuning")
    status = Study(tmp_path).status()
    for choice in status.selections["best"]:
        totals = Counter()
        for path in tmp_path.glob(f"work/tune/*method={choice.by['method']}/metrics.json"):
            totals[path.parent.name.split(",")[0]] += json.loads(path.read_text())["accuracy"]
        assert totals[f"lr={choice.chosen.values['lr']}"] == pytest.approx(max(totals.values()))
    assert status.course.looks[-1].stopped in ("decided", "futile")
    assert status.stages[-1].complete < status.stages[-1].cells

"""The files in fixtures/harness were written by lm-evaluation-harness."""

import json
from pathlib import Path

import pytest

from antehoc import InputError, read_rows
from antehoc.inputs.reading import read_source

RUNS = sorted((Path(__file__).parent / "fixtures" / "harness").iterdir())


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
@pytest.mark.parametrize(
    ("task", "metric", "answer_filter"),
    [
        ("count_on", "exact_match", "first"),
        ("count_on", "exact_match", "last"),
        ("pick_next", "acc", "none"),
        ("pick_next", "acc_norm", "none"),
    ],
)
def test_rows_have_the_mean_that_the_harness_reports(folder, task, metric, answer_filter):
    reported = json.loads(next(folder.glob("results_*.json")).read_text())["results"][task]
    rows = read_rows(folder).filter(model=folder.name, task=task, filter=answer_filter)
    assert rows["doc_id"].n_unique() == rows.height == reported["sample_len"]
    assert rows[metric].mean() == pytest.approx(reported[f"{metric},{answer_filter}"])


def test_a_metric_of_the_whole_task_is_not_offered_item_by_item():
    log = read_source(next(RUNS[0].glob("samples_pick_next_*"))).log
    assert (log.metrics, list(log.unusable)) == (("acc", "acc_norm"), ["brier_score"])


def test_what_is_logged_as_perplexity_is_a_log_likelihood(tmp_path):
    sample = {"doc_id": 0, "filtered_resps": [], "perplexity": -2.5, "acc": 1}
    (tmp_path / "renamed.jsonl").write_text(json.dumps(sample))
    source = read_source(tmp_path / "renamed.jsonl")
    assert source.rows["loglikelihood"].to_list() == [-2.5]
    assert source.log.metrics == ("loglikelihood", "acc")


def test_the_summary_points_to_the_samples():
    with pytest.raises(InputError, match="only totals; give the samples_"):
        read_rows(next(RUNS[0].glob("results_*.json")))


def run_with(folder, scores, summary):
    stamp = "2027-01-02T09-24-43.235794"
    samples = [{"doc_id": at, "filtered_resps": [], "toxic": score} for at, score in enumerate(scores)]
    path = folder / f"samples_chat_{stamp}.jsonl"
    path.write_text("".join(json.dumps(sample) + "\n" for sample in samples))
    (folder / f"results_{stamp}.json").write_text(json.dumps({"n-shot": {}} | summary))
    (folder / "results_2027-01-01T00-00-00.000000.json").write_text("another run's")
    return read_source(path)


def test_the_summary_of_the_same_run_gives_the_direction(tmp_path):
    summary = {"results": {"chat": {"toxic,none": 50.0}}, "higher_is_better": {"chat": {"toxic": False}}}
    source = run_with(tmp_path, [0, 1], summary)
    assert (source.declared.better, source.log.unusable) == ({"toxic": "lower"}, {})


def test_a_metric_whose_samples_do_not_give_the_total_is_set_aside(tmp_path):
    source = run_with(tmp_path, [0, 1, -1, -1], {"results": {"chat": {"toxic,none": 0.5}}})
    assert "average -0.25, but the tool reports 0.5" in source.log.unusable["toxic"]
    assert "toxic" not in source.rows.columns
    assert source.rows["toxic.mean"].to_list() == [0, 1, -1, -1]


def test_a_file_that_lacks_samples_is_unfinished(tmp_path):
    summary = {"results": {"chat": {"toxic,none": 0.6}}, "n-samples": {"chat": {"effective": 5}}}
    assert run_with(tmp_path, [0, 1], summary).declared.unfinished == "it has 2 of 5 planned samples"

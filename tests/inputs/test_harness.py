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

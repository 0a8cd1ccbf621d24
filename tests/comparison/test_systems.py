import shutil

import pytest

from antehoc import InputError, compare

TABLE = "id,score\na,1\nb,2\nc,4\n"


def names(result):
    return [result.contrasts[0].baseline, *(each.candidate for each in result)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["v1.5.csv", "v2.tsv"], ["v1.5", "v2"]),
        (["a/out/scores.csv", "b/out/scores.csv"], ["a", "b"]),
        (["a/x.csv", "a/y.csv", "b/x.csv"], ["a/x.csv", "a/y.csv", "b/x.csv"]),
        (["x.csv", "x.csv"], ["x.csv (1)", "x.csv (2)"]),
    ],
)
def test_systems_get_the_shortest_names_that_differ(tmp_path, files, expected):
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(TABLE)
    assert names(compare(*(tmp_path / file for file in files))) == expected


def test_a_folder_has_a_system_in_each_subfolder(tmp_path):
    for system in ("augmented", "baseline"):
        (tmp_path / system).mkdir()
        (tmp_path / system / "config.json").write_text('{"lr": 0.1}')
        (tmp_path / system / "metrics.json").write_text('{"accuracy": 0.1}')
        for seed in (1, 2):
            (tmp_path / system / f"seed{seed}.csv").write_text(TABLE)
    with pytest.raises(InputError, match="--average-over file"):
        compare(tmp_path)
    result = compare(tmp_path, average_over="file")
    assert (names(result), result.n) == (["baseline", "augmented"], 3)
    assert "metrics.json: this holds totals" in result.notes[0]


def test_epochs_are_averaged_and_models_named_from_inside(logs):
    result = compare(logs / "inspect/weak.eval", logs / "inspect/strong.eval", metric="match")
    assert (names(result), result.n, result.verdict) == (["mockllm/weak", "mockllm/strong"], 12, "SUPERIOR")
    assert result.value == pytest.approx(31 / 36 - 8 / 36)


def test_a_condition_reads_a_dotted_name_as_one_column(logs):
    files = logs / "inspect/weak.eval", logs / "inspect/strong.eval"
    assert compare(*files, metric="match", where="metadata.group != 'g2'").n == 9


def test_an_errored_sample_is_missing(logs):
    files = logs / "inspect/weak.eval", logs / "inspect/crashing.eval"
    with pytest.raises(InputError, match=r'no score for 1 of 12 units \(id "7"\)'):
        compare(*files, metric="match")
    assert compare(*files, metric="match", common=True).n == 11


def test_a_shuffled_data_set_is_not_paired_by_its_ids(logs):
    files = logs / "inspect/strong.eval", logs / "inspect/shuffled.eval"
    with pytest.raises(InputError, match=r"different question.*--unit question_hash"):
        compare(*files, metric="style.length")
    by_question = compare(*files, metric="total_tokens", unit="question_hash", lower_is_better=False)
    by_id = compare(*files, metric="total_tokens", trust_ids=True, lower_is_better=False)
    assert (by_question.contrasts[0].estimate.not_worse, by_id.contrasts[0].estimate.not_worse) == (1, 0.5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, 'could be "exact_match", "acc", "acc_norm"'),
        ({"metric": "exact_match"}, '"pick_next" has no "exact_match" at all'),
        ({"where": "task=count_on"}, r'several filters \("first", "last"\)'),
        ({"where": "task=count"}, 'its task is "count_on", "pick_next"'),
        ({"metric": "brier_score"}, "cannot be compared item by item"),
    ],
)
def test_tasks_and_filters_are_never_mixed(logs, options, cause):
    with pytest.raises(InputError, match=cause):
        compare(logs / "harness", **options)


def test_a_harness_folder_or_its_files_give_the_reported_means(logs):
    for paths in (
        [logs / "harness"],
        sorted(logs.glob("harness/*")),
        sorted(logs.glob("harness/*/samples*")),
    ):
        result = compare(*paths, metric="exact_match,first")
        assert (result.n, result.baseline_mean, result.candidate_mean) == pytest.approx(
            (120, 49 / 120, 109 / 120)
        )
        assert 'Tasks left out: "pick_next".' in result.notes


def test_each_task_has_ids_of_its_own(logs, tmp_path):
    for file in logs.glob("harness/*/samples_pick_next*"):
        (tmp_path / file.parent.name).mkdir()
        for task in ("one", "two"):
            shutil.copy(file, tmp_path / file.parent.name / file.name.replace("pick_next", task))
    result = compare(tmp_path, metric="acc")
    assert (result.n, result.design.strata) == (200, "task")

    files = next(tmp_path.glob("distil*/samples_one*")), next(tmp_path.glob("openai*/samples_two*"))
    with pytest.raises(InputError, match="share no task"):
        compare(*files, metric="acc", common=True)
    assert compare(*files, metric="acc", trust_ids=True).n == 100


def test_a_table_among_logs_is_left_out_but_can_be_named(logs, tmp_path):
    for name in ("weak.eval", "strong.eval"):
        shutil.copy(logs / "inspect" / name, tmp_path)
    (tmp_path / "people.csv").write_text("id,match\n" + "".join(f"{n},1\n" for n in range(1, 13)))
    result = compare(tmp_path, metric="match")
    assert names(result) == ["mockllm/strong", "mockllm/weak"]
    assert "people.csv" in result.notes[0]
    assert compare(tmp_path / "weak.eval", tmp_path / "people.csv", metric="match").value == pytest.approx(
        28 / 36
    )

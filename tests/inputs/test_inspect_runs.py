"""Logs that Inspect writes while the tests run, checked against its own figures."""

import os
import shutil
import statistics
from pathlib import Path

import polars as pl
import pytest

from antehoc import InputError, compare, estimate, read_rows
from antehoc.inputs.reading import read_files, read_source

inspect_ai = pytest.importorskip("inspect_ai")
from inspect_ai import Epochs, Task, task  # noqa: E402
from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.log import read_eval_log, write_eval_log  # noqa: E402
from inspect_ai.scorer import Score, accuracy, at_least, metric, score_reducer, scorer, stderr  # noqa: E402
from inspect_ai.solver import solver  # noqa: E402

GRADES = ["CCC", "CIC", "IPC", "III", "PPI", "IIC"]  # of each item's three epochs
FIXTURES = Path(__file__).parent / "fixtures" / "inspect"
CRASH = "SAMPLE_TO_CRASH"  # in the environment, since a retry imports this file afresh


@solver
def fragile():
    async def solve(state, _):
        if os.environ.get(CRASH) == str(state.sample_id):
            raise RuntimeError(f"the sandbox of {os.environ.pop(CRASH)} went away")
        return state

    return solve


@metric
def any_scored():
    return lambda scores: float(len(scores) > 0)


@scorer(metrics=[accuracy(), stderr(cluster="passage")])
def grade():
    async def score(state, _):
        return Score(value=GRADES[state.sample_id - 1][state.epoch - 1])

    return score


@score_reducer
def last():
    return lambda scores: scores[-1]


@task
def graded(**options):
    samples = [Sample(f"q{n}", metadata={"passage": n // 2}) for n in range(len(GRADES))]
    return Task(**{"dataset": samples, "solver": fragile(), "scorer": grade()} | options)


def run(folder, given=None, model="a", **options):
    (log,) = inspect_ai.eval(given or graded(), f"mockllm/{model}", log_dir=str(folder), **QUIET | options)
    return log


QUIET = {"display": "none", "log_realtime": False, "max_samples": 1}
REDUCERS = ["pass_at_2", "mean", "max", "mode", "median", "at_least_2", "pass_k_2"]


@pytest.fixture(scope="module")
def reduced(tmp_path_factory):
    reducers = [*REDUCERS, at_least(3, value=0.5), last()]
    return run(tmp_path_factory.mktemp("logs"), epochs=Epochs(3, reducers))


@pytest.mark.parametrize("form", ["eval", "json", "memory"])
def test_every_reducer_gives_the_total_that_inspect_reports(reduced, form, tmp_path):
    given = reduced if form == "memory" else reduced.location
    if form == "json":
        write_eval_log(read_eval_log(given), given := tmp_path / "log.json")
    assert len(reduced.results.scores) == len(REDUCERS) + 2
    for at, score in enumerate(reduced.results.scores):
        column = f"grade.{score.reducer}" if at else "grade"
        options = {"unit": "id", "average_over": "epoch", "cluster": "metadata.passage"}
        found = estimate(given, f"mean(`{column}`)", **options)
        assert found.value == pytest.approx(score.metrics["accuracy"].value), column


def test_the_header_declares_the_cluster_the_reducer_and_the_size(reduced):
    declared = read_source(Path(reduced.location)).declared
    said = (declared.cluster["grade"], declared.reducer["grade"], declared.better["grade"])
    assert said == ("metadata.passage", "pass_at_2", "higher")
    assert (declared.status, declared.planned, declared.unfinished) == ("success", 18, None)


def test_a_metric_that_is_no_mean_is_set_aside(tmp_path):
    source = read_source(Path(run(tmp_path, graded(metrics=[any_scored()])).location))
    assert "the tool reports 1," in source.log.unusable["grade"]
    assert source.rows["grade.mean"].mean() == pytest.approx(2.5 / 6)


def test_a_questions_hash_covers_its_choices_its_target_and_all_of_its_text(tmp_path):
    long = "a" * 6000
    samples = [
        Sample("q", ["x", "y"], "A"),
        Sample("q", ["y", "x"], "B"),  # the same, with its choices shuffled
        Sample("q", ["x", "y"], "B"),
        Sample("q", ["x", "z"], "A"),
        Sample(long + "1"),
        Sample(long + "2"),
    ]
    log = run(tmp_path, graded(dataset=samples, metrics=[accuracy()]))
    write_eval_log(read_eval_log(log.location), tmp_path / "log.json")
    first, *hashes = read_rows(log.location).sort("id")["question_hash"]
    assert (first, len(set(hashes))) == (hashes[0], 5)
    assert read_rows(tmp_path / "log.json")["question_hash"].to_list() == [first, *hashes]


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_folder_with_failed_attempts_reads_as_the_last_retry(tmp_path, log_format):
    os.environ[CRASH] = "1"
    log = run(tmp_path, log_format=log_format)
    os.environ[CRASH] = "4"
    for status in ("error", "success"):
        (log,) = inspect_ai.eval_retry(log, log_dir=str(tmp_path), log_format=log_format, **QUIET)
        ((match, source),) = read_files(f"*.{log_format}", tmp_path)
        assert (match.path.name, source.declared.status) == (Path(log.location).name, status)
        assert bool(source.declared.unfinished) == (status == "error")
    assert len(list(tmp_path.iterdir())) == 3
    assert read_rows(tmp_path).sort("id")["grade"].to_list() == [1, 1, 0, 0, 0.5, 0]


def test_an_eval_set_that_retried_is_compared_from_its_folder_or_from_memory(tmp_path):
    os.environ[CRASH] = "3"
    options = {"retry_wait": 0.001, "retry_cleanup": False, "max_tasks": 1, **QUIET}
    _, logs = inspect_ai.eval_set(graded(), str(tmp_path), model=["mockllm/a", "mockllm/b"], **options)
    assert len(list(tmp_path.glob("*.eval"))) == 3
    for given in (tmp_path, logs):
        (contrast,) = compare(given).to_json()["contrasts"]
        assert (contrast["value"], contrast["n"]) == (0, 6)


def test_a_success_with_errors_gives_way_to_its_retry(tmp_path):
    os.environ[CRASH] = "4"
    inspect_ai.eval_retry(run(tmp_path, fail_on_error=False), log_dir=str(tmp_path), **QUIET)
    assert len(list(tmp_path.iterdir())) == 2
    assert read_rows(tmp_path).sort("id")["grade"].to_list() == [1, 1, 0, 0, 0.5, 0]


def test_two_successful_runs_are_both_kept(tmp_path):
    for name in ("weak.eval", "strong.eval"):
        shutil.copy(FIXTURES / name, tmp_path)
    shutil.copy(FIXTURES / "weak.eval", tmp_path / "again.eval")
    assert read_rows(tmp_path).height == 3 * 36


def test_logs_in_memory_compare_as_their_files_do():
    files = [FIXTURES / "weak.eval", FIXTURES / "strong.eval"]
    expected = compare(*files, metric="match").to_json()["contrasts"][0]
    found = compare(*map(read_eval_log, files), metric="match").to_json()["contrasts"][0]
    assert [found[key] for key in ("value", "low", "high")] == [
        expected[key] for key in ("value", "low", "high")
    ]


def test_a_failed_log_in_memory_is_refused(tmp_path):
    os.environ[CRASH] = "4"
    with pytest.raises(InputError, match='status "error"'):
        compare(run(tmp_path), run(tmp_path, model="b"), common=True)


@pytest.fixture
def frame(reduced):
    pytest.importorskip("pyarrow")
    from inspect_ai.analysis import samples_df

    return samples_df(reduced.location, quiet=True)


def mean_of(frame, column):
    options = {"unit": "id", "average_over": "epoch", "cluster": "metadata_passage"}
    return estimate(frame, f"mean({column})", **options).value


@pytest.mark.parametrize("column", ["grade", "score_grade"])
def test_a_samples_frame_is_scored_as_its_log_declares(frame, column):
    pass_at_2 = [1, 1, 2 / 3, 0, 0, 2 / 3]
    assert mean_of(frame, column) == pytest.approx(statistics.mean(pass_at_2))
    assert mean_of(frame[frame["id"] != "1"], column) == pytest.approx(statistics.mean(pass_at_2[1:]))
    with pytest.raises(InputError, match="the frame lacks some"):
        mean_of(frame[frame["epoch"] > 1], column)


def test_scores_that_were_changed_in_a_samples_frame_are_not_read_from_the_log(frame):
    frame["score_grade"] = (frame["score_grade"] == "P").astype(float)
    assert mean_of(frame, "score_grade") == pytest.approx(3 / 18)
    with pytest.raises(InputError, match="differs from the log's scores"):
        mean_of(frame, "grade")


def test_an_item_that_lacks_an_epoch_has_no_reduced_score(tmp_path):
    os.environ[CRASH] = "2"
    rows = read_rows(run(tmp_path, epochs=Epochs(3, "max"), fail_on_error=False).location)
    assert rows.filter(pl.col("grade").is_null())["id"].to_list() == [2, 2, 2]
    assert rows["grade.mean"].null_count() == 1


def test_each_task_may_have_its_own_reducer_if_all_systems_ran_it(tmp_path):
    reported = [
        run(tmp_path / model, graded(name=reducer, epochs=Epochs(3, reducer)), model).results.scores[0]
        for model in "ab"
        for reducer in ("max", "mean")
    ]
    result = compare(tmp_path / "a", tmp_path / "b")
    assert result.baseline_mean == pytest.approx(
        statistics.mean(s.metrics["accuracy"].value for s in reported)
    )
    best, usual = next((tmp_path / "a").glob("*_max_*")), next((tmp_path / "b").glob("*_mean_*"))
    with pytest.raises(InputError, match="more than one reducer"):
        compare(best, usual, trust_ids=True)


def test_a_reduced_score_is_not_shown_as_one_epochs(reduced):
    logs = reduced.location, reduced.location
    assert compare(*logs, metric="grade").contrasts[0].estimate.effects == {}
    assert list(compare(*logs, metric="grade.mean").contrasts[0].estimate.effects) == ["epoch"]
    for options in ({"where": "epoch=1"}, {"by": "epoch"}, {"unit": ["id", "epoch"]}):
        for metric_name in ("grade", "grade.max"):
            with pytest.raises(InputError, match=r'single epochs, name "grade\.mean"'):
                compare(*logs, metric=metric_name, **options)
    with pytest.raises(InputError, match="epochs merged already"):
        estimate(logs[0], "mean(grade)", unit="id", where="epoch == 1")
    first = estimate(logs[0], "mean(`grade.mean`)", unit="id", where="epoch == 1")
    assert first.value == pytest.approx(2.5 / 6)


def test_a_model_that_crashed_before_any_score_is_not_passed_over(tmp_path):
    for model in "ab":
        run(tmp_path, model=model)
    os.environ[CRASH] = "1"
    assert run(tmp_path, model="c", max_samples=1, limit=1).status == "error"
    with pytest.raises(InputError, match=r"it has no score.*--ignore-declared status"):
        compare(tmp_path, baseline="a")
    assert compare(tmp_path, baseline="a", ignore_declared=["status"]).doubts
    assert not compare(tmp_path, baseline="a", candidate="b").doubts
    run(tmp_path, model="c")
    assert len(compare(tmp_path, baseline="a").contrasts) == 2

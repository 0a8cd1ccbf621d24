"""The files in fixtures/promptfoo were written by promptfoo."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest

from antehoc import InputError, compare, read_rows

FILES = Path(__file__).parent / "fixtures" / "promptfoo"
PROMPTS = json.loads(gzip.decompress((FILES / "prompts.json.gz").read_bytes()))


@pytest.mark.parametrize("name", ["prompts.json.gz", "prompts.jsonl.gz"])
def test_each_prompt_has_the_totals_that_promptfoo_reports(name):
    rows = read_rows(FILES / name)
    for prompt in PROMPTS["results"]["prompts"]:
        sums = rows.filter(model=prompt["label"]).select("success", "score", "namedScores.polite").sum()
        totals = prompt["metrics"]
        assert sums.row(0) == (totals["testPassCount"], totals["score"], totals["namedScores"]["polite"])


def test_the_repeats_of_a_test_are_one_unit(cli):
    answer = cli(
        "compare", FILES / "prompts.json.gz", "--metric", "success", "--baseline", "Shout {{word}}", "--json"
    )
    (contrast,) = answer.json["contrasts"]
    assert (contrast["n"], contrast["value"]) == (6, pytest.approx(4 / 6))


@pytest.mark.parametrize("name", ["errors.json.gz", "errors.jsonl.gz"])
def test_a_failed_call_has_no_score_rather_than_zero(name):
    rows = read_rows(FILES / name)
    assert rows["testIdx"].to_list() == list(range(9))
    assert rows.filter(pl.col("score").is_null())["testIdx"].to_list() == [2, 8]


def saved(path, keep):
    results = [result for result in PROMPTS["results"]["results"] if keep(result)]
    path.write_text("".join(json.dumps(result) + "\n" for result in results))
    return path


def test_a_grader_that_gave_no_grade_gives_no_score(tmp_path):
    result = PROMPTS["results"]["results"][0]
    failed = {"gradingResult": {"componentResults": [{"metadata": {"graderError": True}}]}, "testIdx": 99}
    (tmp_path / "out.jsonl").write_text(f"{json.dumps(result)}\n{json.dumps(result | failed)}\n")
    assert read_rows(tmp_path / "out.jsonl")["success"].to_list() == [result["success"], None]


def test_tests_that_moved_are_not_paired_by_their_place(tmp_path):
    old = saved(tmp_path / "old.jsonl", lambda r: r["promptIdx"] == 0 and r["vars"]["word"] != "w5")
    new = saved(tmp_path / "new.jsonl", lambda r: r["promptIdx"] == 1 and r["vars"]["word"] != "w0")
    with pytest.raises(InputError, match="different question"):
        compare(old, new, metric="score")


def stopped(path, results, stats, tests):
    """As `promptfoo export` writes a run that was killed: with no time, and with its last saved totals."""
    document = {"results": {"results": results, "stats": stats}, "config": {"tests": tests}}
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    ("counted", "tests", "cause"),
    [(8, PROMPTS["config"]["tests"], "4 of 6 tests"), (1, "file://tests.csv", "totals for only 1 of its 8")],
)
def test_a_run_that_was_killed_is_unfinished_but_a_filtered_one_is_whole(tmp_path, counted, tests, cause):
    first = [result for result in PROMPTS["results"]["results"] if result["testIdx"] < 4]
    with pytest.raises(InputError, match=f"is unfinished, as it has {cause}"):
        compare(stopped(tmp_path / "out.json", first, {"failures": counted}, tests), metric="score")
    filtered = stopped(tmp_path / "out.json", first, {"failures": 8, "durationMs": 619}, tests)
    assert not any("unfinished" in note for note in compare(filtered, metric="score").notes)


def test_a_run_that_a_provider_ended_is_unfinished(tmp_path):
    *results, last = PROMPTS["results"]["results"]
    last = last | {"failureReason": 2, "response": {"error": "no key", "metadata": {"http": {"status": 401}}}}
    (tmp_path / "out.jsonl").write_text("".join(json.dumps(result) + "\n" for result in [*results, last]))
    with pytest.raises(InputError, match="given up when a provider answered 401"):
        compare(tmp_path / "out.jsonl", metric="score", common=True)

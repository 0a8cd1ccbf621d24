"""Ordinary accidents in CI, none of which may let a worse candidate through."""

import numpy as np
import polars as pl
import pytest

import antehoc
from antehoc import InputError

GATE = ("--metric", "correct", "--margin", "0.03", "--non-inferior", "--expect", "NON_INFERIOR")
ITEMS = pl.int_range(2000)
OLD = pl.select(id=ITEMS, correct=(ITEMS % 5 > 0).cast(int), ms=200.0 + ITEMS % 7, logprob=-1.0 - ITEMS % 3)
WORSE = OLD.with_columns(correct=pl.col("correct") * (ITEMS % 20 != 1))  # by five points


def blanked(rows, column, count=100):
    return rows.with_columns(pl.when(count <= ITEMS).then(column))


@pytest.fixture
def gate(cli, tmp_path):
    def run(old, new, *options):
        old.write_csv(tmp_path / "main.csv")
        new.write_csv(tmp_path / "branch.csv")
        return cli("compare", tmp_path / "main.csv", tmp_path / "branch.csv", *GATE, *options)

    return run


def test_items_that_the_baseline_never_ran_do_not_count_as_its_failures(gate):
    assert gate(OLD, WORSE).code == 1
    answer = gate(OLD[:1800], WORSE, "--missing", "correct=0", "--json")
    assert answer.json["contrasts"][0]["verdict"] == "NON_INFERIOR"
    assert answer.code == 1 and '"main" has no row for 200 units' in answer.json["unmet"][0]


def test_items_that_the_baseline_failed_on_do(gate):
    answer = gate(blanked(OLD, "correct", 200), WORSE, "--missing", "0")
    assert answer.code == 0 and "Gaps in correct count as 0: 200 of main." in answer.out


@pytest.mark.parametrize(
    ("metric", "is_lower", "good", "bad"),
    [("correct", False, 1, 0), ("ms", True, 1, 900), ("logprob", False, 0, -9)],
)
def test_a_gap_may_beat_the_average_answer_only_by_name(metric, is_lower, good, bad):
    asked = {"metric": metric, "lower_is_better": is_lower}
    doubts = [
        antehoc.compare(OLD, blanked(OLD, metric), missing=missing, **asked).doubts
        for missing in (good, {metric: good}, bad)
    ]
    assert list(map(len, doubts)) == [1, 0, 0] and f"counts as {good}, which rewards it" in doubts[0][0]


def test_stopping_early_refuses_to_reward_a_crash():
    losses = dict(enumerate(np.linspace(1, 2, 200).tolist()))
    with pytest.raises(InputError, match="rewards it"):
        antehoc.Sequential(baseline=losses, lower_is_better=True, missing=0)
    for missing in (9, {"score": 0}):
        watch = antehoc.Sequential(baseline=losses, lower_is_better=True, missing=missing)
        for item in watch:
            watch.add(item, None)
        assert watch.result.verdict == ("INFERIOR" if missing == 9 else "SUPERIOR")


@pytest.mark.parametrize("candidate", ["main.csv", ""])
def test_the_baseline_does_not_pass_as_its_own_candidate(cli, tmp_path, monkeypatch, candidate):
    monkeypatch.chdir(tmp_path)
    OLD.write_csv("main.csv")
    answer = cli("compare", "main.csv", candidate, *GATE)
    assert answer.code == 1 and "main.csv is read for both" in answer.err


def test_a_candidate_with_the_same_rows_passes_and_is_pointed_out(gate):
    answer = gate(OLD, OLD, "--json")
    assert answer.code == 0 and answer.json["unmet"] == [] and "very same rows" in answer.json["notes"][0]
    assert gate(OLD, WORSE, "--json").json["notes"] == []


def test_a_refusal_names_its_metric_and_ends_the_summary(gate, tmp_path):
    asked = ("--metric", "ms", "--lower", "ms", "--margin", "ms=5", "--summary", tmp_path / "summary.md")
    assert gate(OLD, OLD, *asked).code == 0
    assert gate(OLD, blanked(OLD, "ms"), *asked).code == 2
    first, last = (tmp_path / "summary.md").read_text().split("### Not compared")
    assert "**Passed.**" in first and '**Failed.** on ms, "branch" has no score for 100' in last


@pytest.mark.parametrize("metric", ["correct", ["correct"]])
def test_a_bare_assert_cannot_pass(metric):
    with pytest.raises(TypeError, match="unmet"):
        assert antehoc.compare(OLD, WORSE, metric=metric)

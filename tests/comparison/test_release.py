import numpy as np
import polars as pl
import pytest

import antehoc
from antehoc import InputError

GATE = ("--margin", "0.03", "--non-inferior", "--expect", "NON_INFERIOR")


def runs(seed=0, tasks=20, items=100, broken=None):
    """Two runs that are alike but for noise, and for the task that is broken."""
    generator, count = np.random.default_rng(seed), tasks * items
    task = np.repeat([f"t{at}" for at in range(tasks)], items)
    old = generator.random(count) < 0.66
    new = np.where(generator.random(count) < 0.05, generator.random(count) < 0.66, old)
    new &= (task != broken) | (generator.random(count) < 0.6)
    ids = [f"q{at}" for at in range(count)]
    return [pl.DataFrame({"id": ids, "task": task, "correct": scores * 1}) for scores in (old, new)]


@pytest.fixture
def saved(tmp_path):
    def save(*frames):
        paths = [tmp_path / f"{name}.csv" for name in ("main", "branch", *range(len(frames)))]
        return [frame.write_csv(path) or path for frame, path in zip(frames, paths, strict=False)]

    return save


def test_a_regression_in_one_slice_of_twenty_comes_first_with_its_items_and_fails(cli, saved):
    old, new = runs(broken="t7")
    paths = saved(old, new)
    assert cli("compare", *paths, *GATE).code == 0
    answer = cli("compare", *paths, *GATE, "--by", "task", "--json")
    first, *others = answer.json["slices"]
    assert answer.code == 1 and 'task "t7"' in answer.err
    assert (first["slice"], first["metric"], first["n"], first["verdict"]) == (
        "t7",
        "correct",
        100,
        "INFERIOR",
    )
    assert len(others) == 19 and "INFERIOR" not in {each["verdict"] for each in others}
    assert [each["value"] for each in others] == sorted(each["value"] for each in others)
    fell = old.filter((old["correct"] > new["correct"]) & (old["task"] == "t7"))["id"]
    assert {each["id"] for each in first["flips"]["fell"]} == set(fell)
    assert len(answer.json["contrasts"][0]["flips"]["rose"]) == (old["correct"] < new["correct"]).sum()
    assert (
        f"correct in t7 fell on {len(fell)} items: {min(fell)}" in cli("compare", *paths, "--by", "task").out
    )


def test_slices_that_are_merely_small_pass(cli, saved):
    answer = cli("compare", *saved(*runs()), *GATE, "--by", "task", "--json")
    assert answer.code == 0 and "INCONCLUSIVE" in {each["verdict"] for each in answer.json["slices"]}


def test_every_metric_is_judged_by_its_own_direction_and_margin(cli, saved):
    generator = np.random.default_rng(0)
    old, new = (
        run.with_columns(latency=generator.normal(ms, 5, 2000))
        for run, ms in zip(runs(), (100, 110), strict=True)
    )
    asked = ("compare", *saved(old, new), "--metric", "latency", "--metric", "correct", *GATE)
    failed = cli(*asked, "--lower", "latency", "--json")
    assert failed.code == 1
    assert [(each["metric"], each["verdict"], each["level"]) for each in failed.json["contrasts"]] == [
        ("latency", "INFERIOR", 0.975),
        ("correct", "NON_INFERIOR", 0.975),
    ]
    assert failed.json["contrasts"][0]["flips"] is None
    assert cli(*asked, "--lower", "latency", "--margin", "latency=20").code == 0
    for wrong in (
        ["--higher-is-better"],
        ["--lower-is-better"],
        ["--lower", "latnecy"],
        ["--margin", "1"],
        [],
    ):
        assert cli(*asked, *wrong).code == 2


def test_tasks_may_have_different_scorers_but_each_needs_one():
    task, score = pl.col("task"), pl.col("correct")
    suite = [
        run.select(
            "id", "task", match=pl.when(task == "t0").then(score), f1=pl.when(task == "t1").then(score)
        )
        for run in runs(tasks=3, broken="t1")
    ]
    check = antehoc.compare(*(run.filter(task != "t2") for run in suite), metric=["match", "f1"], by="task")
    assert [(each.slice, each.difference.metric, each.regressed) for each in check.slices] == [
        ("t1", "f1", True),
        ("t0", "match", False),
    ]
    with pytest.raises(InputError, match="no score for"):
        antehoc.compare(*suite, metric=["match", "f1"], by="task")


def test_a_task_that_only_the_candidate_did_not_score_is_refused():
    old, new = (run.with_columns(f1="correct") for run in runs(tasks=2))
    with pytest.raises(InputError, match="no score for"):
        antehoc.compare(
            old, new.with_columns(f1=pl.when(pl.col("task") == "t0").then("f1")), metric=["correct", "f1"]
        )


def test_slices_come_from_either_file_and_none_is_lost():
    old, new = runs(tasks=3)
    blanked = old.with_columns(topic=pl.when(pl.col("task") != "t0").then("task"), size=pl.int_range(300) % 2)
    check = antehoc.compare(blanked, new[:200], metric="correct", by=["topic", "size"], common=True)
    units = {each.slice: each.difference.n for each in check.slices}
    assert units == {"topic=(blank)": 100, "topic=t1": 100, "topic=t2": 0, "size=0": 100, "size=1": 100}
    with pytest.raises(InputError, match="each item belongs to one slice"):
        antehoc.compare(old.with_columns(mood=pl.lit("a")), new.with_columns(mood=pl.lit("b")), by="mood")


def test_unpaired_runs_are_sliced_by_their_own_rows():
    old = pl.DataFrame({"game": ["x", "y"] * 4, "reward": [10, 20, 11, 21, 12, 22, 11, 20]})
    new = pl.DataFrame({"game": ["y", "x"] * 3, "reward": [5, 11, 6, 12, 5, 10]})
    check = antehoc.compare(old, new, unpaired=True, strata="game", by="game")
    assert [(each.slice, each.regressed) for each in check.slices] == [("y", True), ("x", False)]
    assert check.to_json()["slices"][0]["flips"] is None


def test_a_summary_of_two_systems_fits_a_screen_and_is_appended(cli, saved, tmp_path):
    old, new = runs(tasks=30)
    paths, summary = saved(old, new.with_columns(correct=0)), tmp_path / "summary"
    summary.write_text("Earlier step")
    assert cli("compare", *paths, *GATE, "--by", "task", "--summary", summary).code == 1
    earlier, _, *lines = summary.read_text().splitlines()
    assert earlier == "Earlier step" and len(lines) <= 24 and "**Failed.**" in lines[2]
    assert cli("compare", *paths, "--summary", paths[0]).code == 2
    assert pl.read_csv(paths[0]).equals(old)


def test_any_summary_fits_a_comment_and_keeps_names_as_text(cli, tmp_path):
    odd = "@team <&> | " * 200
    old, _ = runs(tasks=4, items=30)
    frames = [
        old.with_columns(
            model=pl.lit(f"{odd}{at}"), task=odd + pl.col("task"), correct=pl.col("correct") * (not at)
        )
        for at in range(15)
    ]
    pl.concat(frames).write_csv(tmp_path / "all.csv")
    cli("compare", tmp_path / "all.csv", "--by", "task", "--summary", tmp_path / "summary.md", "--json")
    text = (tmp_path / "summary.md").read_text()
    assert len(text) < 65_536 and "<&" not in text and " @team" not in text


def test_a_baseline_that_leads_is_compared_at_the_level_of_all_pairs():
    generator = np.random.default_rng(0)
    scores = {f"m{at}": generator.normal(size=50) for at in range(20)}
    order = sorted(scores, key=lambda name: scores[name].mean())
    for baseline, lower, pairs in ((order[-1], False, 190), (order[0], True, 190), (order[5], False, 19)):
        found = antehoc.compare(scores, baseline=baseline, lower_is_better=lower)
        assert found.contrasts[0].estimate.level == pytest.approx(1 - 0.05 / pairs)
        assert any("antehoc rank" in note for note in found.notes) == (pairs == 190)


@pytest.mark.parametrize("wide", [False, True])
def test_a_leader_is_known_among_the_systems_that_were_not_chosen(wide):
    generator = np.random.default_rng(0)
    scores = {f"m{at}": generator.normal(size=50) for at in range(6)}
    *_, third, second, first = sorted(scores, key=lambda name: scores[name].mean())
    table = pl.DataFrame({"id": range(50), "tokens": range(500, 550), **scores}) if wide else scores
    for baseline, pairs in ((first, 15), (second, 1)):
        found = antehoc.compare(table, baseline=baseline, candidate=third, lower_is_better=False)
        assert found.contrasts[0].estimate.level == pytest.approx(1 - 0.05 / pairs)


@pytest.mark.parametrize("gaps", [["--common"], ["--missing", "0"]])
@pytest.mark.parametrize("left", [0, 3])
def test_a_slice_that_vanished_fails_though_the_whole_holds(cli, saved, tmp_path, gaps, left):
    old = runs()[0].with_columns(
        task=pl.when(pl.int_range(2000) < 30).then(pl.lit("rare")).otherwise(pl.lit("bulk"))
    )
    paths, summary = saved(old, old[30 - left :]), tmp_path / "summary.md"
    assert cli("compare", *paths, *GATE, *gaps).code == 0
    answer = cli("compare", *paths, *GATE, *gaps, "--by", "task", "--summary", summary, "--json")
    assert answer.code == 1 and 'task "rare"' in answer.err and answer.json["slices"][0]["slice"] == "rare"
    assert "No regression is shown." not in summary.read_text() and "--unit" not in answer.out


def test_a_new_slice_and_a_few_dropped_items_pass(cli, saved):
    old = runs()[0]
    new = pl.concat([old[2:], old[:10].with_columns(id="new" + pl.col("id"), task=pl.lit("added"))])
    assert cli("compare", *saved(old, new), *GATE, "--common", "--by", "task").code == 0


def test_slices_that_are_the_clusters_are_judged_by_their_items():
    old, new = runs(broken="t7")
    clustered, plain = (antehoc.compare(old, new, by="task", cluster=name) for name in ("task", None))
    assert (
        clustered.slices[0].regressed
        and clustered.slices[0].difference.high == plain.slices[0].difference.high
    )


def test_gaps_that_count_as_no_latency_pass_only_if_that_is_asked_by_name(cli, saved):
    old = runs()[0].with_columns(latency=100.0 + pl.int_range(2000) % 7)
    new = old.with_columns(latency=pl.when(pl.int_range(2000) % 2 == 0).then(1.5 * pl.col("latency")))
    asked = ("compare", *saved(old, new), "--metric", "correct", "--metric", "latency", "--lower", "latency")
    asked += (*GATE, "--missing", "0")
    answer = cli(*asked)
    assert answer.code == 1 and "--missing latency=SCORE" in answer.err
    assert cli(*asked, "--missing", "latency=0").code == 0
    assert cli(*asked, "--missing", "latency=900", "--json").json["contrasts"][1]["verdict"] == "INFERIOR"


def test_an_expected_label_is_matched_whole_and_must_be_possible():
    old, new = runs()
    for by in ((), "task"):
        found = antehoc.compare(old, new.with_columns(correct=0), by=by, margin=0.03, non_inferior=True)
        assert found.unmet("NON_INFERIOR") == found.unmet(["non-inferior"]) != []
        with pytest.raises(InputError, match="never gives"):
            found.unmet("EQUIVALENT")

import numpy as np
import polars as pl
import pytest

from antehoc import InputError, compare

IDS = [f"q{n}" for n in range(6)]
OLD, NEW = [1.0, 2, 3, 4, 5, 6], [2.0, 3.1, 3.9, 5, 6.2, 6.8]


def pair(old=(), new=(), **shared):
    """Two frames with scores, and whichever other columns a test wants."""
    return [pl.DataFrame(shared | {"acc": scores} | dict(own)) for scores, own in ((OLD, old), (NEW, new))]


@pytest.mark.parametrize(
    ("frames", "unit"),
    [
        (pair(id=IDS, passage_id=[1, 1, 2, 2, 3, 3]), "id"),
        (pair(seed=range(6)), "seed"),
        (pair(filename=IDS, label=[0, 1] * 3, prediction=[1] * 6), "filename"),
        (pair({"uuid": list("abcdef")}, {"uuid": list("ghijkl")}, item=IDS), "item"),
        (pair({"Doc ID": IDS}, {"doc_id": IDS}, seed=[0] * 6), "Doc ID"),
    ],
)
def test_the_only_possible_columns_are_guessed(frames, unit):
    result = compare(*frames)
    assert (result.design.unit, result.metric, result.value) == ((unit,), "acc", pytest.approx(1))


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (pair(), "same order, add --unit row"),
        (pair(column_1=range(6)), "same order, add --unit row"),
        (pair({"name": IDS}, {"name": IDS[::-1]}, index=range(6)), "pair the rows differently"),
        (pair(id=IDS, latency=OLD), 'could be "latency", "acc"'),
        (pair(id=IDS, grade=[*"11001", "crash"]), 'could be "grade", "acc"'),
        (pair({"task": ["math"] * 6}, {"task": ["code"] * 6}, id=IDS), "share no task"),
        (pair({"question": IDS}, {"question": list("uvwxyz")}, id=range(6)), "a different question"),
        (pair(new={"id": [*IDS[:5], None]}, id=IDS), 'candidate, data row 6: "id" is blank'),
        (pair(id=IDS[:3] * 2, seed=[1, 1, 1, 2, 2, 2]), "Add --average-over seed"),
    ],
)
def test_a_second_reading_is_never_guessed_away(frames, cause):
    with pytest.raises(InputError, match=cause):
        compare(*frames)


def test_a_score_that_only_one_system_has_is_refused():
    old, new = pair(id=IDS)
    with pytest.raises(InputError, match='"candidate" has no "acc" at all'):
        compare(old, new.rename({"acc": "accuracy"}), metric="acc")


def test_repeats_are_averaged_crossed_stratified_or_filtered_as_asked():
    frames = pair(id=IDS[:3] * 2, seed=[1, 1, 1, 2, 2, 2])
    assert compare(*frames, average_over="seed").n == 3
    assert compare(*frames, unit=["id", "seed"]).n == 3
    assert compare(*frames, strata="seed").n == 6
    for where in ("seed=2", "seed > 1", {"Seed": [2, 3]}, {"seed": np.int64(2)}):
        assert compare(*frames, where=where).baseline_mean == 5


@pytest.mark.parametrize("where", ["leaked=no", "leaked != 'yes'", "not leaked"])
def test_a_condition_reads_yes_and_no_as_they_were_written(where):
    assert compare(*pair(id=IDS, leaked=["yes"] * 2 + ["no"] * 4), where=where).baseline_mean == 4.5


def test_a_long_table_finds_its_baseline_in_any_order():
    old, new = pair({"model": ["old"] * 6}, {"model": ["new"] * 6}, id=IDS)
    result = compare(pl.concat([new, old]))
    assert (result["new"].baseline, result.value) == ("old", pytest.approx(1))
    assert compare(pl.concat([new, old]), arm="model", baseline="new").value == pytest.approx(-1)


def test_a_wide_table_is_compared_by_naming_the_baseline_column():
    assert compare(pl.DataFrame({"id": IDS, "b": NEW, "a": OLD}), baseline="a")["b"].value == pytest.approx(1)


def test_a_wide_table_keeps_its_other_columns():
    wide = pl.DataFrame({"id": IDS, "level": [1, 1, 1, 2, 2, 2], "Old": OLD, "New": NEW})
    result = compare(wide, baseline="old", candidate="new", where="level > 1")
    assert (result.n, result.baseline_mean) == (3, 5)
    assert compare(wide, baseline="old", strata="Level").design.strata == "level"


def test_a_wide_table_with_percent_signs_in_one_column_is_refused():
    with pytest.raises(InputError, match='"new" has values above 1 and no % sign'):
        compare(pl.DataFrame({"id": ["a", "b"], "old": ["80%", "70%"], "new": [80, 70]}), baseline="old")


def test_a_row_whose_system_is_nan_is_refused():
    old, new = pair({"size": [1.0] * 6}, {"size": [2.0] * 5 + [np.nan]}, id=IDS)
    with pytest.raises(InputError, match='"size" is blank in 1 rows'):
        compare(pl.concat([old, new]), arm="size")


@pytest.mark.parametrize(
    "name",
    [
        "val_loss",
        "WER",
        "testMAE",
        "latency (ms)",
        "brier_score",
        "error_free",
        "refused",
        "attack_success",
        "x7",
    ],
)
def test_a_score_of_unknown_direction_is_only_higher_or_lower(name):
    old, new = [10, 20, 30, 40, 50], [11.0, 21.5, 30.5, 41.0, 51.2]
    frames = [pl.DataFrame({"id": range(5), name: scores}) for scores in (old, new)]
    assert (compare(*frames).verdict, compare(*reversed(frames)).verdict) == ("HIGHER", "LOWER")
    assert compare(*frames, margin=2).contrasts[0].decision.qualifier == "small"
    with pytest.raises(InputError, match="--higher-is-better or --lower-is-better"):
        compare(*frames, margin=2, non_inferior=True)
    assert compare(*frames, lower_is_better=True).verdict == "INFERIOR"
    assert compare(*frames, lower_is_better=False).verdict == "SUPERIOR"


@pytest.mark.parametrize(
    ("results", "options"),
    [
        ([pl.Series("wer", [1, 2]), pl.Series("wer", [2, 4])], {}),
        ([{"old_wer": [1, 2], "new_wer": [2, 4]}], {}),
        ([pl.DataFrame({"id": [1, 2], "old_wer": [1, 2], "new_wer": [2, 4]})], {"baseline": "old_wer"}),
        ([pl.DataFrame({"id": [1, 2], "metric": "wer", "value": [1, n]}) for n in (2, 4)], {}),
    ],
)
def test_a_cost_is_noticed_wherever_it_is_named(results, options):
    found = compare(*results, **options)
    assert found.rules.better is None
    assert any('wer" is better' in note for note in found.notes)


def test_systems_named_after_their_losses_need_no_direction():
    assert compare(dict(zip(("ce_loss", "focal_loss"), pair(id=IDS), strict=True))).value == pytest.approx(1)


def test_shares_beside_percentages_are_refused_unless_the_scores_may_really_differ_so():
    with pytest.raises(InputError, match='"baseline" scores from 0 to 1 and "candidate" up to 90'):
        compare([0.5, 0.7, 0.9], [50, 70, 90], metric="accuracy")
    assert "same scale" in compare([0.5, 0.7, 0.9], [50, 70, 90], metric="reward").notes[0]


def test_grades_in_words_do_not_let_another_column_win():
    rows = pl.DataFrame({"id": ["a", "b", "c"], "result": ["pass", "fail", "pass"], "length": [5, 6, 7]})
    with pytest.raises(InputError, match='could be "result", "length"'):
        compare(rows, rows)
    assert compare(rows, rows, metric="result").baseline_mean == pytest.approx(2 / 3)


def test_a_row_number_is_not_taken_for_the_id():
    old = pl.DataFrame({"patient": [7, 3, 9, 5], "acc": [0.1, 0.2, 0.3, 0.4]})
    with pytest.raises(InputError, match='"index", "patient" could each identify'):
        compare(old.with_row_index(), old.reverse().with_row_index(), metric="acc")
    seeds = pl.concat(old.with_columns(seed=seed) for seed in (1, 2)).rename({"patient": "item"})
    with pytest.raises(InputError, match='"index", "item" could each identify'):
        compare(seeds.with_row_index(), seeds.with_row_index())


@pytest.mark.parametrize("ids", [["1.0", "2", "3.0"], [" 1", "2 ", "3"]])
def test_ids_match_whatever_their_padding(ids):
    result = compare({1: 0, 2: 0, 3: 0}, dict(zip(ids, [1, 2, 6], strict=True)), common=True)
    assert (result.n, result.value) == (3, 3)


def test_ids_that_differ_only_in_spaces_stay_apart():
    assert compare({"a": 0, " a": 0}, {" a": 1, "a": 2}).n == 2


def test_a_condition_may_leave_out_arms_of_a_long_table_but_not_a_whole_file():
    old, new = pair({"model": ["old"] * 6}, {"model": ["new"] * 6}, id=IDS, size=["small"] * 6)
    large = new.with_columns(model=pl.lit("huge"), size=pl.lit("large"))
    assert compare(pl.concat([old, new, large]), where="size=small").value == pytest.approx(1)
    with pytest.raises(InputError, match='no row of "candidate 2"'):
        compare(old, new, large, where="size=small")


def test_a_column_whose_name_looks_like_a_pattern_is_only_a_column():
    old, new = (frame.rename({"acc": "*"}) for frame in pair(id=IDS))
    assert compare(old, new).value == pytest.approx(1)

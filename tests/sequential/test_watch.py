import numpy as np
import pandas as pd
import polars as pl
import pytest

import antehoc
from antehoc import InputError, RefusedError, Sequential
from antehoc.report.document.comparison import comparison_document
from antehoc.report.document.markdown import to_markdown
from antehoc.stats.spending import look_levels


def systems(gain, items=400, seed=0):
    """A baseline, a candidate and three earlier systems, right or wrong on items that differ in ease."""
    rng = np.random.default_rng(seed)
    ease = rng.beta(0.5, 0.5, items)
    old, new, *earlier = (rng.random((5, items)) < ease + np.array([[0], [gain], [0], [0], [0]])).astype(
        float
    )
    return old, new, earlier


def finished(watch, scores):
    for item in watch:
        watch.add(item, scores[item])
    return watch


def latest(watch):
    [estimate] = watch.course.looks[-1].outcome.contrasts.values()
    return estimate


def test_clear_gain_stops_early_with_the_full_runs_verdict():
    old, new, earlier = systems(0.3)
    watch, full = finished(Sequential(baseline=old, history=earlier), new), antehoc.compare(old, new)
    assert (watch.stopped, watch.result.verdict) == ("decided", full.verdict) == ("decided", "SUPERIOR")
    assert watch.used == watch.result.n < 160
    assert watch.result.low < full.value < watch.result.high
    assert watch.result.baseline_mean == pytest.approx(old.mean())
    assert f"Stopped early at look {len(watch.course.looks)} of 24" in watch.result.notes[0]
    assert "at each look" in watch._repr_html_()
    paper = to_markdown(comparison_document(watch.result), {}).split("## For a paper")[1]
    assert all("Stopped early" in " ".join(part.split()) for part in paper.split("### Table"))


def test_no_gain_is_given_up_unless_futility_is_off():
    old = systems(0)[0]
    new = np.roll(old, 1)
    hopeless = finished(Sequential(baseline=old), new)
    assert (hopeless.stopped, hopeless.result.verdict) == ("futile", "INCONCLUSIVE")
    whole = finished(Sequential(baseline=old, futility=0), new)
    assert (whole.stopped, whole.used) == ("exhausted", 400)
    assert whole.result.high > antehoc.compare(old, new).high


def test_one_look_is_compare():
    old, new, earlier = systems(0.05)
    found = finished(Sequential(baseline=old, history=earlier, looks=1), new).result
    full = antehoc.compare(old, new)
    assert (found.value, found.low, found.high) == pytest.approx((full.value, full.low, full.high))


def test_each_look_is_compare_at_its_level_on_the_items_so_far():
    old = systems(0, items=500)[0]
    new = np.roll(old, 1)
    watch, seen = Sequential(range(500), looks=[100, 200, 300, 400], futility=0), []
    for batch, level in zip(watch.batches(), look_levels((0.2, 0.4, 0.6, 0.8, 1.0), 0.95, 0.25), strict=True):
        for item in batch:
            watch.add(item, baseline=old[item], candidate=new[item])
        seen += batch
        assert latest(watch).low == pytest.approx(antehoc.compare(old[seen], new[seen], level=level).low)


def test_margin_and_direction_are_obeyed():
    old = np.random.default_rng(0).normal(5, 1, 2000)
    same = old + np.random.default_rng(1).normal(0, 0.1, 2000)

    def verdict(scores, **options):
        return finished(Sequential(baseline=old, **options), scores).result.verdict

    assert verdict(same, margin=0.05) == "EQUIVALENT"
    assert verdict(same, margin=0.05, non_inferior=True) == "NON_INFERIOR"
    assert verdict(same - 1, lower_is_better=True) == "SUPERIOR"
    assert verdict(same - 1, metric="zork") == "LOWER"


def test_scores_may_come_in_any_order_within_a_batch():
    old, new, _ = systems(0.1)
    watch = Sequential(baseline=old)
    for batch in watch.batches():
        for item in sorted(batch, key=new.__getitem__):
            watch.add(item, new[item])
    assert watch.course == finished(Sequential(baseline=old), new).course


def test_every_form_of_baseline_gives_the_same_looks_and_the_callers_own_ids(tmp_path):
    old, new, earlier = systems(0.2)
    frame = pl.DataFrame({"item": range(400), "correct": old}).sample(fraction=1, shuffle=True, seed=1)
    frame.write_csv(tmp_path / "main.csv")
    pl.DataFrame({"id": range(399, 5, -1), "correct": earlier[0][:5:-1]}).write_csv(tmp_path / "older.csv")
    forms = [old, dict(enumerate(old)), pd.Series(old), frame, tmp_path / "main.csv"]
    found = [finished(Sequential(baseline=form, history=tmp_path / "older.csv"), new) for form in forms]
    assert len({(watch.used, round(watch.result.low, 12)) for watch in found}) == 1
    named = {str(item): score for item, score in enumerate(old)}
    assert {type(item) for item in next(Sequential(baseline=named).batches())} == {str}
    assert set(next(Sequential(range(100, 200), baseline=named).batches())) < set(range(100, 200))


def test_history_narrows_the_interval():
    old, new, _ = systems(0)
    widths = []
    for history in ([], {"nearly the same": np.where(np.arange(400) % 20, new, 1 - new)}):
        watch = Sequential(baseline=old, history=history, looks=[100])
        for item in next(watch.batches()):
            watch.add(item, new[item])
        widths.append(latest(watch).high - latest(watch).low)
    assert widths[1] < 0.85 * widths[0]


def test_clusters_come_whole_and_strata_in_proportion():
    items = pl.DataFrame({"id": range(600)}).with_columns(
        passage=pl.col("id") // 3, topic=pl.col("id") // 450
    )
    first = next(Sequential(items, unit="id", cluster="passage", strata="topic", looks=[40]).batches())
    assert len(first) == 120 == 3 * len({item // 3 for item in first})
    assert sum(item >= 450 for item in first) == 30


@pytest.mark.parametrize(("weight", "truth"), [("equal", 1.5), ("size", 1 + 6 / 306)])
def test_a_small_stratum_counts_as_declared(weight, truth):
    rng = np.random.default_rng(0)
    columns = {"task": ["a"] * 300 + ["b"] * 6, "id": [*range(300), *range(6)], "score": rng.normal(size=306)}
    frame = pl.DataFrame(columns)
    new = {(task, item): old + 1 + (task == "b") + rng.normal(0, 0.1) for task, item, old in frame.rows()}
    watch = finished(Sequential(baseline=frame, unit="id", strata="task", strata_weight=weight), new)
    assert (watch.stopped, watch.result.value) == ("decided", pytest.approx(truth, abs=0.1))
    assert weight == "equal" or watch.used == 30


def test_misuse_is_refused_and_changes_nothing():
    old, new, _ = systems(0.3)
    watch, clean = Sequential(baseline=old), finished(Sequential(baseline=old), new)
    batch = next(watch.batches())
    watch.add(batch[0], new[batch[0]])
    late = next(item for item in range(400) if item not in batch)
    for arguments, error, message in [
        ((late, 1), RefusedError, "out of turn"),
        ((batch[0], 0), RefusedError, "has a score already"),
        ((batch[1], float("nan")), InputError, "missing=0"),
        ((batch[1], None), InputError, "missing=0"),
        ((batch[1], float("inf")), InputError, "no mean"),
        ((batch[1], "C"), InputError, "one number"),
        ((batch[1], [1, 0]), InputError, "one number"),
        ((batch[1],), InputError, r"add\(item, score\)"),
        ((400, 1), InputError, "there is no item 400"),
    ]:
        with pytest.raises(error, match=message):
            watch.add(*arguments)
    with pytest.raises(RefusedError, match="no result before the stop"):
        _ = watch.result
    with pytest.raises(RefusedError, match="still waits for"):
        list(watch)
    assert finished(watch, new).course == clean.course
    with pytest.raises(RefusedError, match="after the stop"):
        watch.add(late, 1)


def test_missing_scores_and_codes_count_as_stated():
    old, new, _ = systems(0.3)
    gaps = [score or (None, -1)[item % 2] for item, score in enumerate(new)]
    filled = finished(Sequential(baseline=old, missing=0, missing_codes=-1), gaps)
    assert filled.course == finished(Sequential(baseline=old), new).course


@pytest.mark.parametrize("spoil", [lambda new: 100 * new, lambda new: np.where(np.arange(400) % 5, new, -1)])
def test_scores_that_compare_refuses_give_no_verdict(spoil):
    old, new, _ = systems(0)
    with pytest.raises(InputError):
        antehoc.compare(old, spoil(new), metric="correct")
    watch = Sequential(baseline=old, metric="correct")
    with pytest.raises(InputError):
        finished(watch, spoil(new))
    with pytest.raises(InputError):
        _ = watch.result


def test_a_terminal_is_shown_each_look_and_the_saving(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    old, new, _ = systems(0.3)
    watch = finished(Sequential(baseline=old), new)
    shown = capsys.readouterr().err
    assert "look 1 of 24 (30 of 400 items): +0." in shown
    assert f"decided: {100 * (400 - watch.used) // 400}% saved" in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give the baseline's scores"),
        ({"items": [1, 2, 2, 3]}, "listed twice"),
        ({"items": 500}, r"range\(500\)"),
        ({"items": [1, 500], "baseline": [0, 1] * 50}, "no score for 1 of the 2 items"),
        ({"baseline": [0, 1] * 50, "history": [[0, 1] * 10]}, r"history\[0\].* 20 of the 100"),
        ({"baseline": [0, 1] * 50, "margin": 2}, "covers every possible result"),
        ({"baseline": [0, 1] * 50, "looks": [50, 200]}, "no look after 200"),
        ({"baseline": [0, 1] * 50, "futility": 3}, "futility"),
        ({"baseline": [0, 1] * 50, "clusters": "a"}, 'did you mean "cluster"'),
    ],
)
def test_bad_setup_is_refused_before_anything_is_scored(options, message):
    with pytest.raises(InputError, match=message):
        Sequential(**options)


def test_the_saving_is_in_items_though_looks_count_clusters():
    sizes = np.random.default_rng(0).integers(1, 30, 80)
    baseline = pl.DataFrame({"passage": np.repeat(np.arange(80), sizes)}).with_row_index("id")
    watch = Sequential(baseline=baseline.with_columns(correct=pl.col("id") % 2), cluster="passage")
    finished(watch, np.arange(sizes.sum()) % 10 > 0)
    assert watch.stopped == "decided" and watch.course.saved == pytest.approx(1 - watch.used / sizes.sum())

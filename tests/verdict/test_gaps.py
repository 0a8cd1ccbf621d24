"""What cells that count as missing do to a verdict."""

from itertools import product

import polars as pl
import pytest

from antehoc.plan.analysis import Analysis
from antehoc.verdict.decision import decide
from antehoc.verdict.gaps import Gaps, decide_with_gaps

OTHERS = ("EQUIVALENT", "INCONCLUSIVE", "INFERIOR")


def analysis(**table):
    return Analysis.model_validate(
        {
            "results": {"arm": "arm", "missing": "drop"} | table,
            "contrast": {"gain": {"value": "mean(b.score) - mean(a.score)"}},
            "verdict": {"main": {"preset": "equivalence", "on": "gain", "better": "higher", "margin": 0.01}},
        }
    )


def rows_of(seeds, items=1):
    return pl.DataFrame(
        {
            "arm": arm,
            "seed": seed,
            "item": item,
            "score": 2 + (arm == "b") + (seed * 7 + item * 3) % 11 / 20 * (arm == "a"),
        }
        for arm, seed, item in product("ab", range(seeds), range(items))
    )


def without(plan, rows, cells, traceable=True):
    for cell in cells:
        rows = rows.remove(**cell)
    gaps = Gaps(tuple(cells), set(cells[0]), traceable)
    outcome = decide_with_gaps(plan, {"results": rows}, {}, {}, {"results": gaps})
    return outcome.contrasts["gain"], outcome.verdicts["main"]


def both_arms(seed):
    return [{"arm": arm, "seed": seed} for arm in "ab"]


@pytest.mark.parametrize(
    ("table", "items"),
    [({"unit": "seed"}, 1), ({"unit": ["item", "seed"]}, 20), ({"unit": "seed", "paired": False}, 1)],
)
@pytest.mark.parametrize("seeds", [5, 40])
def test_seed_that_every_arm_lacks_gives_what_the_worst_scores_would(table, items, seeds):
    plan, rows = analysis(**table), rows_of(seeds, items)
    gain, verdict = without(plan, rows, both_arms(0))
    rest = rows.remove(seed=0)
    assert (gain.low, verdict.label) == (decide(plan, {"results": rest}).contrasts["gain"].low, "SUPERIOR")
    assert gain.dropped
    worst = pl.when(pl.col("arm") == "a").then(rest["score"].max()).otherwise(rest["score"].min())
    by_hand = rows.with_columns(score=pl.when(pl.col("seed") == 0).then(worst).otherwise("score"))
    label = decide(plan, {"results": by_hand}).verdicts["main"].label
    assert verdict.worst_filling == tuple({label} - {"SUPERIOR"})
    assert bool(verdict.short_of(["SUPERIOR"])) == (seeds == 5)


def test_declared_scale_bounds_a_gap_and_not_the_scores_that_were_seen():
    assert without(analysis(unit="seed"), rows_of(40), both_arms(0))[1].worst_filling == ()
    assert without(analysis(unit="seed", scale=[0, 50]), rows_of(40), both_arms(0))[1].worst_filling


@pytest.mark.parametrize(("lost", "stands"), [(1, True), (3, False)])
def test_missing_seeds_that_are_averaged_over_drop_no_item(lost, stands):
    cells = [cell for seed in range(lost) for cell in both_arms(seed)]
    gain, verdict = without(analysis(unit="item", average_over="seed"), rows_of(5, 20), cells)
    assert (gain.n, verdict.label, verdict.worst_filling == ()) == (20, "SUPERIOR", stands)


def test_score_for_gaps_is_given_to_a_seed_that_every_arm_lacks():
    gain, _ = without(analysis(unit="seed", missing=0), rows_of(5), both_arms(0))
    assert (gain.n, gain.means["b"]) == (5, pytest.approx(3 * 4 / 5))


def test_shard_that_every_arm_lacks_could_have_given_any_label():
    rows = rows_of(1, 60).with_columns(shard=pl.col("item") // 3)
    shard = [{"arm": arm, "shard": 0} for arm in "ab"]
    assert without(analysis(unit="item"), rows, shard[:1])[1].worst_filling == ()
    assert without(analysis(unit="item"), rows, shard)[1].worst_filling == OTHERS
    assert without(analysis(unit="item"), rows, shard[:1], traceable=False)[1].worst_filling == OTHERS


def test_filter_keeps_the_blank_rows_that_it_would_have_kept():
    rows = pl.concat(rows_of(5).with_columns(split=pl.lit(split)) for split in ("val", "test"))
    gain, verdict = without(analysis(unit="seed", where={"split": "test"}), rows, both_arms(0))
    assert (gain.dropped, verdict.worst_filling) == (1, ("INCONCLUSIVE",))
    assert (
        without(analysis(unit="seed", where="score > 0"), rows_of(40), both_arms(0))[1].worst_filling
        == OTHERS
    )


@pytest.mark.parametrize("arms", ["aaaa", "aabb"])
def test_verdict_is_undefined_if_no_unit_is_left(arms):
    cells = [{"arm": arm, "seed": seed} for seed, arm in enumerate(arms)]
    gain, verdict = without(analysis(unit="seed"), rows_of(4), cells)
    assert gain.cause
    assert verdict.label == "INCONCLUSIVE"
    assert "SUPERIOR" in verdict.worst_filling

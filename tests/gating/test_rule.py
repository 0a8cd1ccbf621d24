import json
import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import antehoc
from antehoc.inputs.training.series import Run, Series
from antehoc.plan.gate import Rule
from antehoc.verdict.gate.decision import judge_runs


def blocks(*means):
    return [mean for mean in means for _ in range(3)]


@pytest.mark.parametrize(
    ("values", "status", "reason"),
    [
        (blocks(10_000, 9983), "PASS", "improved by 0.17%"),
        (blocks(10_000, 9984), "WARNING", "under the pass cut-off"),
        ([0.1, 0.2, 0.3, 0.3, 0.2, 0.1], "WARNING", "improved by 0%"),
        (blocks(10_000, 10_001), "FAIL", "worsened by 0.01%"),
        ([3, math.nan], "FAIL", "step 1 is NaN"),
        ([*blocks(2, 1), -math.inf], "FAIL", "step 6 is infinite"),
        ([5, 4, 3, 2, 1], "ERROR", "--block 2"),
        ([], "ERROR", "log more often"),
        (blocks(0, -1), "ERROR", "--signed"),
        ([1, 9, 9, 1.6, 1.6, 1.6], "FAIL", "divergence"),
        ([1, 9, 9, 1.5, 1.5, 1.5], "PASS", "improved"),
        (blocks(100, 3, 90), "FAIL", "giving back 90%"),
        (blocks(100, 4, 52), "WARNING", "giving back 50%"),
        (blocks(100, 4, 6), "PASS", "improved"),
        (blocks(1, -1, -2), "PASS", "improved by 300%"),
        ([4, None, 4, 4, None, 3, 3, 3], "PASS", "improved by 25%"),
    ],
)
def test_status_and_reason(values, status, reason):
    result = antehoc.gate({"run": values})
    assert result.status == status
    assert reason in result.reason


@pytest.mark.parametrize(
    ("values", "options", "status", "reason"),
    [
        ([2.302585] * 10, {}, "FAIL", "constant"),
        ([2.3025851, 2.3025849] * 5, {}, "FAIL", "constant"),
        ([0] * 6, {}, "FAIL", "constant"),
        ([0.1] * 6, {"higher_is_better": True}, "FAIL", "constant"),
        ([2.3, 2.1, 2, 1.9, 2.6, 7.9, 0, 0, 0], {}, "FAIL", "collapse: at step 6"),
        ([2.3, 2.1, 2, 1.9, 1.8, 1.7, 0], {}, "FAIL", "collapse"),
        ([2.3, 0, 0], {}, "FAIL", "collapse"),
        ([2.3, 1, 0.1, 0.01, 0.001, 0.0001, 0, 0], {}, "PASS", "improved"),
        ([6, 5, 4, 3, 2, 1, 0], {}, "PASS", "improved"),
        ([3, 2, 1, 0, 0.5, 0, 0], {}, "PASS", "improved"),
        ([0.5, 0.3, 0.2, 0.1, 0.1, 0, 0], {"metric": "val_error"}, "PASS", "improved"),
        (blocks(0.1, 0.9, 0.11), {"higher_is_better": True}, "FAIL", "it fell to 0.11"),
        (blocks(0.5, 0.7, 0.52), {"higher_is_better": True}, "FAIL", "giving back 90%"),
        (blocks(0.1, 0.9, 0.85), {"higher_is_better": True}, "PASS", "improved"),
        (blocks(0.9, 0.93, 0.91), {"higher_is_better": True}, "PASS", "improved"),
        (blocks(0.1, 0.9, 0.11), {"higher_is_better": True, "rebound": False}, "PASS", "improved"),
        (blocks(-1, -9, -2), {"signed": True}, "FAIL", "rebound"),
    ],
)
def test_dead_runs_fail_and_their_healthy_neighbours_do_not(values, options, status, reason):
    result = antehoc.gate(values, **options)
    assert result.status == status
    assert reason in result.reason


def test_the_plain_rule_reports_divergence_and_counts_only_the_decrease():
    values = [0.2, 0.64, 0.64, 0.5, 0.4, 0.4, 0.35, 0.33, 0.32, 0.31]
    (checked,), (plain,) = (antehoc.gate(values, rule=rule).runs for rule in ("checked", "plain"))
    assert (checked.status, plain.status, checked.diverged, plain.diverged) == ("FAIL", "PASS", True, True)
    assert plain.rel_decrease == pytest.approx(1 - 0.96 / 1.48)
    assert "not counted: divergence" in plain.reason
    others = {
        "rebound": blocks(100, 3, 90),
        "collapse": blocks(2, 0),
        "flat": blocks(2, 2),
        "nan": [math.nan],
    }
    assert [run.status for run in antehoc.gate(others, rule="plain").runs] == [
        "PASS",
        "PASS",
        "WARNING",
        "FAIL",
    ]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6))
def test_block_means_are_exact(values):
    (run,) = antehoc.gate(values, signed=True).runs
    assert (run.initial, run.final) == (statistics.mean(values[:3]), statistics.mean(values[3:]))


def test_rebound_can_be_turned_off():
    result = antehoc.gate(blocks(100, 3, 90), rebound=False)
    assert (result.status, result.rel_decrease) == ("PASS", 0.1)


@pytest.mark.parametrize(
    ("values", "option", "score"),
    [
        (blocks(0.5, 0.9), "higher_is_better", 0.8),
        (blocks(-200, -50), "higher_is_better", 0.75),
        (blocks(0, 4, 3), "higher_is_better", 0.75),
        (blocks(-2, -3), "signed", 0.5),
        (blocks(-2, -1), "signed", -0.5),
    ],
)
def test_scores_and_signed_losses_are_scaled_by_their_start(values, option, score):
    result = antehoc.gate(values, **{option: True})
    assert result.rel_decrease == pytest.approx(score)
    assert result.status == ("PASS" if score > 0 else "FAIL")


def test_max_failed_allows_some_failures_but_never_all():
    runs = {"good": blocks(2, 1), "bad": blocks(1, 2), "short": [1]}
    assert [antehoc.gate(runs, max_failed=n).decision for n in (0, 1, 2)] == ["HOLD", "HOLD", "GO"]
    assert antehoc.gate(blocks(1, 2), max_failed=5).decision == "HOLD"
    assert judge_runs([], Rule()).decision == "HOLD"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"block": 0}, "block"),
        ({"rule": "plane"}, "plain"),
        ({"restart": "again"}, "retry"),
        ({"idle": 1}, "--watch"),
        ({"cutoffs": {"pass": 0, "warning": 1}}, "must not be above"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(antehoc.InputError, match=cause):
        antehoc.gate(blocks(2, 1), **options)


@given(st.lists(st.floats(0.01, 100), min_size=8, max_size=30), st.integers(1, 4), st.integers(-20, 20))
def test_score_follows_the_formula_in_any_unit(values, block, exponent):
    result = antehoc.gate(values, block=block)
    assert result.rel_decrease == pytest.approx(
        1 - np.mean(values[-block:]) / np.mean(values[:block]), abs=1e-9
    )
    assert antehoc.gate(np.array(values) * 2.0**exponent, block=block).status == result.status


@given(st.lists(st.floats(), max_size=9), st.booleans())
def test_recorded_points_are_judged_alike_and_give_strict_json(values, signed):
    series = Series.counted("loss", values)
    copy = Series.from_json(json.loads(json.dumps(series.to_json(), allow_nan=False)))
    results = [judge_runs([Run.of_cell("a", {"seed": 1}, s)], Rule(signed=signed)) for s in (series, copy)]
    first, second = (json.dumps(result.to_json(), allow_nan=False) for result in results)
    assert first == second

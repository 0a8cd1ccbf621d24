"""When a look may stop, under any rules."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from antehoc import Sequential
from antehoc.plan.analysis import Analysis
from antehoc.plan.sequential import Stopping
from antehoc.verdict.looks import Monitor
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import judge
from antehoc.verdict.schedule import Order, Schedule

PRESET = {"preset": "equivalence", "on": "gain", "better": "higher"}
ROBUST = {"not_worse": 0.9, "worst_leave_one_out": 0.1, "top_share": 0.1}


def monitor(verdicts, family="separate", **stopping):
    contrasts = {name: {"value": f"mean(b.{name}) - mean(a.{name})"} for name in ("gain", "other")}
    plan = {"results": {"arm": "arm", "unit": "item"}, "contrast": contrasts, "verdict": verdicts}
    schedule = Schedule.of(10_000, Stopping(**{"looks": (1000, 7000)} | stopping))
    return Monitor(Analysis.model_validate(plan | {"family": family}), schedule)


def stopped(looking, number=1, **ends):
    contrasts = {
        name: Estimate((low + high) / 2, low, high, looking.schedule.counts[number - 1], **ROBUST)
        for name, (low, high) in ends.items()
    }
    facts = {"seals_intact": True}
    return looking.read(number, Outcome(contrasts, judge(looking.analysis, contrasts, facts)), facts).stopped


def rule(when):
    return {"rules": [{"when": when, "label": "YES"}, {"label": "NO"}]}


@pytest.mark.parametrize(
    ("verdict", "ends", "expected"),
    [
        (PRESET, (0.01, 0.2), "decided"),
        (PRESET, (-0.01, 0.2), None),
        (PRESET | {"margin": 0.1}, (-0.09, 0.08), "decided"),
        (PRESET | {"margin": 0.1, "preset": "non_inferiority"}, (-0.09, 0.5), "decided"),
        (rule("gain.low > 0"), (0.01, 0.2), "decided"),
        (rule("gain.low > 0"), (-0.2, -0.01), "decided"),
        (rule("gain.low > 0"), (-0.2, 0.2), None),
        (rule("gain.value > 0"), (-0.1, 0.5), None),
        (rule("gain.value > 0"), (0.1, 0.5), "decided"),
        (rule("abs(gain.value) > 0.1"), (-0.2, 0.9), None),
        (rule("gain.low <= 0 and gain.high >= 0"), (-0.2, 0.2), None),
        (rule("gain.n >= 5000 and gain.low > 0"), (0.1, 0.2), None),
        ({"preset": "robust_gain", "on": "gain"}, (0.1, 0.2), None),
        ({"preset": "robust_gain", "on": "gain"}, (-0.2, -0.1), "decided"),
        (PRESET | {"requires": [{"when": "gain.value < 1", "otherwise": "A leak."}]}, (0.1, 1.5), None),
        (PRESET | {"requires": [{"when": "later", "otherwise": "Not yet."}]}, (0.1, 0.2), None),
    ],
)
def test_only_what_the_whole_interval_bears_out_stops_early(verdict, ends, expected):
    assert stopped(monitor({"main": verdict}), gain=ends) == expected


def test_every_verdict_must_be_settled():
    looking = monitor({"main": PRESET, "second": PRESET | {"on": "other"}})
    assert stopped(looking, gain=(1, 2), other=(-1, 1)) is None
    assert stopped(looking, gain=(1, 2), other=(1, 2)) == "decided"
    assert stopped(looking, 2, gain=(1, 2), other=(-1, 1)) == "futile"
    assert stopped(looking, 3, gain=(1, 2), other=(-1, 1)) == "exhausted"


@pytest.mark.parametrize("z", [0.3, 0.9, 1.4])
def test_futility_is_the_predictive_chance_of_a_winner(z):
    now, last = stats.norm.ppf((1 + np.array(monitor({}).schedule.levels(0.95)[1:])) / 2)
    chance = stats.norm.sf((last * 0.7**0.5 - np.array([z, -z])) / 0.3**0.5).sum()
    for futility, expected in ((chance + 0.015, "futile"), (max(chance - 0.015, 0), None)):
        looking = monitor({"main": PRESET}, futility=float(futility))
        assert stopped(looking, 2, gain=(z - now, z + now)) == expected


def test_a_margin_within_reach_keeps_the_run_going():
    assert stopped(monitor({"main": PRESET | {"margin": 0.9}}), 2, gain=(-1, 1)) is None
    assert stopped(monitor({"main": PRESET | {"margin": 0.3}}), 2, gain=(-1, 1)) == "futile"


@pytest.mark.parametrize(("margin", "expected"), [(0.1, None), (0.01, "futile")])
def test_a_dropped_seed_does_not_make_a_close_match_look_futile(margin, expected):
    """Two differences of ±0.033 give a vast interval, though seven such would lie well within 0.1."""
    analysis = monitor({"main": PRESET | {"margin": [-margin, margin]}}).analysis
    looking = Monitor(analysis, Schedule.of(8, Stopping(looks=(3,), futility=0.2)))
    reach = 0.033 * stats.t.ppf((1 + looking.schedule.levels(0.95)[0]) / 2, df=1)
    contrasts = {"gain": Estimate(0, -reach, reach, 2, dropped=1, **ROBUST)}
    assert looking.read(1, Outcome(contrasts, judge(analysis, contrasts, {})), {}).stopped == expected


def test_a_simultaneous_family_shares_the_error_rate_of_all_looks():
    looking = monitor({"main": PRESET, "second": PRESET | {"on": "other"}}, "simultaneous")
    levels = [looking.analysis_at(number).contrast["gain"].level for number in (1, 2, 3)]
    assert tuple(levels) == looking.schedule.levels(0.975)
    assert 1 - levels[0] == pytest.approx(0.025 * 0.1 / 4)


def test_large_clusters_count_as_fewer_and_may_hold_most_of_what_is_to_come():
    order = Order(np.repeat([2, 0, 3, 1], [1, 1, 7, 1]))
    assert (order.effective(3), order.effective(4)) == pytest.approx((3, 100 / 52))
    assert (order.information(3), order.information(4)) == pytest.approx((0.3, 1))
    even = Order(np.repeat(np.arange(4), 5))
    assert (even.effective(3), even.information(3)) == pytest.approx((3, 0.75))


@pytest.mark.parametrize("seed", range(8))
def test_one_large_cluster_does_not_make_a_clear_gain_look_futile(seed):
    cluster = np.repeat(np.arange(12), [230, 75, 45, 35, 30, 22, 22, 19, 10, 8, 2, 2])
    old, new = np.random.default_rng(0).random((2, 500)) < [[0.4], [0.55]]
    rows = pl.DataFrame({"id": range(500), "repo": cluster, "score": old.astype(float)})
    watch = Sequential(baseline=rows, cluster="repo", seed=seed)
    for item in watch:
        watch.add(item, new[item])
    assert watch.result.verdict == "SUPERIOR"

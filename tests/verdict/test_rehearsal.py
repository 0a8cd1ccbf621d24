import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from antehoc.errors import InputError
from antehoc.rehearsal.scenarios import Rehearsed, rehearse
from antehoc.rehearsal.simulation import Simulator
from antehoc.verdict.decision import decide

QUICK = {"simulations": 40}


def rates(rehearsed, verdict="primary"):
    return {scenario.name: scenario.rates[verdict] for scenario in rehearsed.scenarios}


def crossed(rng, items=60, seeds=5, effect=0.5):
    difference = effect + 0.5 * rng.normal(size=(items, 1)) + 0.15 * rng.normal(size=seeds)
    item, seed = np.divmod(np.arange(items * seeds), seeds)
    arms = {"new": (difference + 2 * rng.normal(size=(items, seeds))).ravel(), "old": np.zeros(items * seeds)}
    return pl.concat(
        pl.DataFrame({"arm": arm, "item": item, "seed": seed, "x": x}) for arm, x in arms.items()
    )


def test_rates_agree_with_the_noncentral_t(plan):
    rehearsed = rehearse(plan(primary={"margin": 0.4}, rehearsal={"units": 100, "effect": 0.25, "sd": 1}))
    found, slack = rates(rehearsed), 2.5 * rehearsed.simulation_error
    expected = stats.nct.sf(stats.t.ppf(0.975, 99), 99, 0.25 * 10)
    assert found["as expected"]["SUPERIOR"] == pytest.approx(expected, abs=slack)
    assert found["no difference"]["EQUIVALENT"] > 0.85
    assert found["at the margin"]["EQUIVALENT"] < 0.04
    assert rehearsed.warnings == []
    assert Rehearsed.from_json(json.loads(json.dumps(rehearsed.to_json()))) == rehearsed


def test_rates_agree_with_real_repetitions_on_right_wrong_scores(plan, long):
    rng, wins = np.random.default_rng(5), 0
    analysis = plan(rehearsal={"units": 200, "accuracies": [0.7, 0.77], "disagreement": 0.21})
    for _ in range(300):
        old, new = rng.choice([(1, 1), (0, 1), (1, 0), (0, 0)], 200, p=[0.63, 0.14, 0.07, 0.16]).T
        wins += decide(analysis, {"results": long(new=new, old=old)}).verdicts["primary"].label == "SUPERIOR"
    assert rates(rehearse(analysis))["as expected"]["SUPERIOR"] == pytest.approx(wins / 300, abs=0.09)


def test_a_crossed_pilot_gives_the_spread_of_real_repetitions(plan):
    analysis = plan(table={"unit": ["item", "seed"]}, rehearsal={"pilot": "pilot.csv", "units": [60, 5]})
    world = Simulator(analysis, analysis.rehearsal, crossed(np.random.default_rng(0), 60, 20)).world
    draw, formula = world.at({}), world.batches[0]["gain"]
    values = [draw((60, 5), number)[0].value(formula) for number in range(400)]
    assert np.std(values) == pytest.approx(np.sqrt(0.5**2 / 60 + 0.15**2 / 5 + 2**2 / 300), rel=0.15)


@pytest.mark.parametrize(
    ("value", "binary", "truths"),
    [
        ("mean(new.x) - mean(old.x)", False, [0, -0.7]),
        ("mean(new.x) - mean(old.x)", True, [0, 0.25]),
        ("mean(new.x) / mean(old.x)", False, [1, 0.8]),
        ("median(old.x) - median(new.x)", False, [0, 0.3]),
    ],
)
def test_a_pilot_is_moved_to_each_true_value(plan, long, value, binary, truths):
    rng = np.random.default_rng(2)
    old = rng.lognormal(size=300)
    new = old * rng.lognormal(0.3, 0.4, size=300)
    analysis = plan(value, rehearsal={"pilot": "pilot.csv"})
    pilot = long(new=new > 1, old=old > 1) if binary else long(new=new, old=old)
    world = Simulator(analysis, analysis.rehearsal, pilot).world
    for truth in truths:
        [sample] = world.at({"gain": truth})((200_000,), 0)
        assert sample.value(world.batches[0]["gain"]) == pytest.approx(truth, abs=0.02)
        assert all(set(x) == {0, 1} for x in sample.scores.values()) == binary


def test_a_contrast_that_links_two_earlier_ones_is_moved_too(plan, long):
    values = {"other": "mean(d.x) - mean(c.x)", "link": "mean(new.x) - mean(d.x)"}
    analysis = plan(
        contrast={name: {"value": value} for name, value in values.items()},
        verdict={name: {"preset": "equivalence", "on": name, "better": "higher"} for name in values},
        family="separate",
        rehearsal={"pilot": "pilot.csv"},
    )
    scores = np.random.default_rng(4).normal([[1], [2], [5], [9]], 0.1, size=(4, 50))
    pilot = long(**dict(zip(["old", "new", "c", "d"], scores, strict=True)))
    world = Simulator(analysis, analysis.rehearsal, pilot).world
    [sample] = world.at(dict.fromkeys(["gain", *values], 0))((2000,), 0)
    assert [sample.value(each) for each in world.batches[0].values()] == pytest.approx([0, 0, 0], abs=0.02)


@pytest.mark.parametrize("design", [{"cluster": "group"}, {"strata": "group", "strata_weight": "equal"}])
def test_a_pilot_is_drawn_in_its_own_design(plan, long, design):
    rng = np.random.default_rng(3)
    pilot = long(new=np.repeat(rng.normal(size=10), 4), old=np.zeros(40)).with_columns(
        group=pl.col("item") // 4
    )
    analysis = plan(table=design, rehearsal={"pilot": "pilot.csv", "units": 80})
    [sample] = Simulator(analysis, analysis.rehearsal, pilot).world.at({})((80,), 0)
    groups = sample.design.cluster if "cluster" in design else sample.design.stratum
    new = next(iter(sample.scores.values()))
    assert (sample.design.n, len(set(groups))) == (80, 20 if "cluster" in design else 10)
    assert all(np.ptp(new[groups == group]) == 0 for group in groups)


def test_with_no_difference_every_claim_is_false(plan, long):
    scores = np.random.default_rng(4).normal([[3], [0], [1]], size=(3, 50))
    analysis = plan(
        contrast={"other": {"value": "mean(new.x) - mean(third.x)"}},
        verdict={"second": {"preset": "robust_gain", "on": "other"}},
        family="separate",
        rehearsal={"pilot": "pilot.csv", **QUICK},
    )
    found = rates(rehearse(analysis, long(new=scores[0], old=scores[1], third=scores[2])), "second")
    assert found["no difference"]["NOT_ESTABLISHED"] >= 0.85
    assert found["as in the pilot"]["SUPPORTED"] >= 0.85


@pytest.mark.parametrize(("interval", "warned"), [("bca", True), ("calibrated", False)])
def test_bca_on_eight_units_is_warned_of(plan, interval, warned):
    rehearsed = rehearse(plan(inference={"interval": interval}, rehearsal={"units": 8, "effect": 2, "sd": 1}))
    assert any("false winners" in warning for warning in rehearsed.warnings) == warned


def test_a_hopeless_plan_is_told_so(plan):
    rehearsed = rehearse(
        plan(primary={"margin": 0.01}, rehearsal={"units": 20, "effect": 0.1, "sd": 1, **QUICK})
    )
    unreachable, undecided = rehearsed.warnings
    assert "can hardly reach EQUIVALENT" in unreachable
    assert "most likely end undecided" in undecided


def test_a_verdict_on_unknown_facts_is_left_out_until_they_are_assumed(plan):
    primary = {"requires": [{"when": "converged", "otherwise": "It did not converge."}]}
    rehearsal = {"units": 20, "effect": 3, "sd": 1, **QUICK}
    assert 'reads "converged"' in rehearse(plan(primary=primary, rehearsal=rehearsal)).notes[0]
    assumed = rehearse(plan(primary=primary, rehearsal=rehearsal | {"facts": {"converged": True}}))
    assert rates(assumed)["as expected"]["SUPERIOR"] == 1


def test_a_ratio_needs_a_pilot(plan):
    with pytest.raises(InputError, match="needs a pilot"):
        rehearse(plan("mean(new.x) / mean(old.x)", rehearsal={"units": 20, "effect": 1.1, "sd": 1}))


def test_nothing_to_draw_from_gives_no_rehearsal(plan):
    assert rehearse(plan()) is None


def test_threads_change_no_rate(plan, monkeypatch):
    planned = plan(
        primary={"margin": 0.4}, rehearsal={"units": 100, "effect": 0.25, "sd": 1, "simulations": 100}
    )
    alone = rehearse(planned)
    monkeypatch.setattr("antehoc.rehearsal.simulation._THREADED_FROM", 0)
    assert rehearse(planned) == alone

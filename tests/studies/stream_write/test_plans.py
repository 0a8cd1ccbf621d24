"""The decision rules live in the templates' plans; made-up tables must reach every label."""

from importlib.resources import files
from itertools import product

import numpy as np
import polars as pl
import pytest

from antehoc import InputError
from antehoc.plan.reading import read_plan
from antehoc.studies.stream_write import Replay, Sensor, Tuning
from antehoc.studies.stream_write.settings import ROUND_THREE, RoundThreeSettings, Settings
from antehoc.verdict.decision import decide
from antehoc.verdict.rules import holds

CLEAR = np.linspace(0.04, 0.06, 8)
GAINS = {
    "SUPPORTED": CLEAR,
    "PARTIAL": np.array([0.5, *[0.02] * 7]),  # one room gives most of the gain
    "NOT_ESTABLISHED": CLEAR - CLEAR.mean(),
    "HARMFUL": -CLEAR,
}
NONE = GAINS["NOT_ESTABLISHED"]
CONTROLS = {"write": "OFF", "stream": "NO_STREAM", "beyond_clamp": "OFF_CLAMP3"}


def plan_of(template):
    return read_plan(files("antehoc") / "templates" / template / "plan.toml")


@pytest.fixture(scope="module")
def one():
    return plan_of("stream-write")


@pytest.fixture(scope="module")
def two():
    return plan_of("stream-write-two")


@pytest.fixture(scope="module")
def three():
    return plan_of("stream-write-three")


def table(plan, excess):
    """Rows in which each policy's AbsRel is 0.3 plus its `excess` in that room."""
    seeds = plan.stages[1].matrix["seed"]
    return pl.DataFrame(
        {"policy": policy, "scene": scene, "seed": seed, "role": role, "query": query, "delta1": 0.5}
        | {"absrel": 0.3 + gains[scene]}
        for (policy, gains), scene, seed, role, query in product(
            excess.items(), range(8), seeds, "AB", (0, 1)
        )
    )


def labels(plan, best, seals_intact=True, **excess):
    """The verdicts when every policy is clearly worse than `best`, unless `excess` says otherwise."""
    excess = dict.fromkeys(plan.params.get("policies", ROUND_THREE), CLEAR) | {best: np.zeros(8)} | excess
    outcome = decide(plan, {"development": table(plan, excess)}, {"seals_intact": seals_intact})
    return {name: verdict.label for name, verdict in outcome.verdicts.items()}


@pytest.mark.parametrize("status", GAINS)
@pytest.mark.parametrize("verdict", CONTROLS)
def test_each_control_reaches_every_status_and_sets_the_branch(one, verdict, status):
    got = labels(one, "ALL", **{CONTROLS[verdict]: GAINS[status]})
    assert {name: got[name] for name in CONTROLS} == dict.fromkeys(CONTROLS, "SUPPORTED") | {verdict: status}
    assert got["branch"] == ("A" if status == "SUPPORTED" else "C" if verdict == "write" else "B")


def test_writes_that_work_in_any_room_end_in_branch_b(one):
    got = labels(one, "ALL", ALL_WRONG_SCENE=NONE)
    assert (got["specificity"], got["branch"]) == ("NOT_ESTABLISHED", "B")


def test_a_broken_seal_supports_nothing(one):
    got = labels(one, "ALL", seals_intact=False)
    assert (got["write"], got["branch"]) == ("PARTIAL", "C")


@pytest.mark.parametrize(("weak_seed", "label"), [(None, "QUALIFIED"), (20260930, "UNQUALIFIED")])
def test_one_weak_carrier_keeps_the_queries_sealed(one, weak_seed, label):
    rows = table(one, {"CARRIER": np.zeros(8), "CONSTANT": CLEAR})
    weak = (pl.col("policy") == "CARRIER") & pl.col("seed").eq_missing(weak_seed)
    outcome = decide(one, {"validation": rows.with_columns(pl.col("absrel") + 0.05 * weak)})
    assert (outcome.verdicts["qualification"].label, outcome.verdicts["branch"].label) == (
        label,
        "INCONCLUSIVE",
    )
    (opening,) = (stage for stage in one.stages if stage.opens)
    assert (opening.opens, holds(opening.when, outcome, {})) == (("queries",), label == "QUALIFIED")


@pytest.mark.parametrize(
    ("excess", "branch"),
    [
        ({}, "WRITES_WIN"),
        ({"REPROJECT": -CLEAR}, "REPROJECTION_WINS"),
        ({"REPROJECT": -CLEAR, "ALL": -3 * CLEAR}, "OPEN"),
        ({"REPROJECT": NONE}, "OPEN"),
        ({"GRADIENT_WRONG_SCENE": NONE}, "OPEN"),
        *(({control: NONE}, "OPEN") for control in CONTROLS.values()),
    ],
)
def test_round_two_reaches_every_branch(two, excess, branch):
    assert labels(two, "GRADIENT", **excess)["branch"] == branch


def test_round_two_judges_the_learned_rule_apart(two):
    got = labels(two, "ALL", ALL_WRONG_SCENE=NONE, GRADIENT=2 * CLEAR)
    assert (got["learned_write"], got["learned_specificity"], got["write"]) == (
        "SUPPORTED",
        "NOT_ESTABLISHED",
        "HARMFUL",
    )


@pytest.mark.parametrize(
    ("best", "excess", "branch"),
    [
        ("SURFACES", {}, "SURFACES_WIN"),
        ("SURFACES", {"REPROJECT_PLANES": GAINS["PARTIAL"]}, "OPEN"),
        *(
            ("SURFACES", {rival: NONE}, "OPEN")
            for rival in ("REPROJECT_PLANES", "TSDF", "REPROJECT_HARMONIC")
        ),
        ("REPROJECT_PLANES", {}, "REPROJECTION_WINS"),
        *(("REPROJECT_PLANES", {learned: NONE}, "OPEN") for learned in ("SURFACES", "LONG", "VOXELS")),
    ],
)
def test_round_three_reaches_every_branch(three, best, excess, branch):
    assert labels(three, best, **excess)["branch"] == branch


@pytest.mark.parametrize(
    ("best", "verdicts"),
    [
        ("LONG", {"long_write", "long_specificity", "long_against_reprojection"}),
        ("VOXELS", {"growing_bounds", "voxels_against_points", "voxels_against_reprojection"}),
    ],
)
def test_round_three_credits_each_kind_of_write_with_its_own_verdicts(three, best, verdicts):
    assert {
        name for name, label in labels(three, best).items() if label in {"SUPPORTED", "SUPERIOR"}
    } == verdicts


def test_the_defaults_in_python_are_round_threes_settings(three):
    params = RoundThreeSettings.read(three.params)
    assert Tuning(**params.reprojection.model_dump()) == Tuning()
    assert Sensor(**params.sensor.model_dump()) == Sensor()
    assert params.replay(params.long_writes, seed=0) == Replay()


def test_round_three_refuses_what_it_does_not_run(three):
    with pytest.raises(InputError, match='no "GRADIENT"'):
        RoundThreeSettings.read(three.params | {"pictured": ["GRADIENT"]})
    with pytest.raises(InputError, match=r"params\.rule_steps: Extra"):
        RoundThreeSettings.read(three.params | {"rule_steps": 10})


def test_the_rounds_share_no_room(one, two, three):
    assert len({plan.params["scene_seed"] for plan in (one, two, three)}) == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sequence": "data"}, r"params\.sequence: Extra"),
        ({"frames": 9}, r"params\.frames.*11"),
        ({"carrier_views": [7, 2]}, "fewest views first"),
        ({"policies": ["OF"]}, 'no "OF"'),
        ({"pictured": ["REPROJECT"]}, r"params\.pictured"),
        ({"policies": ["GRADIENT"], "pictured": []}, "needs gradient_writes"),
    ],
)
def test_a_bad_parameter_is_named(one, change, message):
    with pytest.raises(InputError, match=message):
        Settings.read(one.params | change)

"""The templates' own rules, driven down each branch by the real runner and by scripted stages."""

import json
import tomllib
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import bootstrap

import antehoc
from antehoc.plan.reading import read_plan
from antehoc.verdict.decision import decide

TEMPLATES = Path(str(files("antehoc"))) / "templates"
FACTS = {
    "preflight": {"preflight_passed": True},
    "loops": {"effect_A_at_P": -5, "effect_A_at_P_L": -0.1, "u_dot_b": 2},
    "estimate": {"C_exists": True, "cosine_C_u": 0.3, "cosine_C_B": 0.4},
    "match": {"matched_C_at_P": True},
    "evaluate": {"predicted_A_to_C": 2, "predicted_B_to_C": 1},
}
SCRIPTED = """
import json, time
from pathlib import Path

def __getattr__(name):
    def stage(context):
        script = json.loads(Path("script.json").read_text())
        stage = context.out.parent.name if context.cell else context.out.name
        for fact, value in script["facts"].get(stage, {}).items():
            context.fact(fact, value)
        if stage == "pilot":
            for later, cost in script["forecasts"].items():
                context.forecast(later, **cost)
        if stage == "estimate":
            context.fact("problems", context.params["estimation_problems"])
            context.write("arms", [{"arm": "A"}])
        if stage == "generate":
            time.sleep(script["sleep"])
        anything = {"set": "s", "id": "i", "text_hash": "h", "kernels": "k", "arm": "A"}
        return script["rows"].get(stage, [anything])
    return stage
"""


def scores(cost=0.5, effect=1.0, noise=0.05, effect_noise=0.02):
    """Rows in which C's KL per squared effect, and its effect, are about these multiples of A's."""
    random = np.random.default_rng(0)
    kl, change = random.lognormal(0, 0.3, 32), -random.uniform(4, 6, 32)
    wobble = np.tile([1, -1], 16)
    arms = {"A": (kl, change), "D": (kl, change)}
    arms["C"] = kl * cost * effect**2 * (1 + noise * wobble), change * effect * (1 + effect_noise * wobble)
    return [
        {
            "point": point,
            "arm": arm,
            "place": place,
            "kl": k,
            "effect": e,
            "productive_change": 0,
            "loop_kl": k,
        }
        for point in ("P", "P_L")
        for arm, columns in arms.items()
        for place, (k, e) in enumerate(zip(*columns, strict=True))
    ]


@pytest.fixture(scope="module")
def plan():
    return read_plan(TEMPLATES / "dual-edit" / "plan.toml")


@pytest.fixture
def outcome(plan):
    def of(rows, **changes):
        facts = {name: value for reported in FACTS.values() for name, value in reported.items()} | changes
        return decide(plan, {"P": pl.DataFrame(rows), "P_L": pl.DataFrame(rows)}, facts)

    return of


@pytest.mark.parametrize(
    ("shape", "label", "reading"),
    [
        ({"cost": 0.5}, "SUPERIOR", "disturbs productive text less"),
        ({"cost": 1}, "EQUIVALENT", "good enough"),
        ({"cost": 2}, "INFERIOR", "does not refute the local theory"),
        ({"cost": 1, "noise": 0.99}, "INCONCLUSIVE", "allow both"),
        ({"effect": 1.7}, "INCONCLUSIVE", "the effects differ"),
        ({"effect": 1.2, "effect_noise": 0.5}, "INCONCLUSIVE", "the match could not be confirmed"),
    ],
)
def test_each_verdict_and_reading(outcome, shape, label, reading):
    primary = outcome(scores(**shape)).verdicts["primary"]
    assert primary.label == label
    assert reading in primary.reading


@pytest.mark.parametrize(
    ("fact", "reading"), [("C_exists", "estimator failed"), ("matched_C_at_P", "No gain")]
)
def test_without_a_matched_c_nothing_is_concluded(outcome, fact, reading):
    verdicts = outcome([row for row in scores() if row["arm"] != "C"], **{fact: False}).verdicts
    assert (verdicts["primary"].label, verdicts["local"].label) == ("INCONCLUSIVE", "NOT_EVALUABLE")
    assert reading in verdicts["primary"].reading


def test_the_interval_is_scipys_bca_on_the_log_exponentiated(outcome):
    rows = pl.DataFrame(scores(noise=0.5)).filter(point="P")
    columns = [rows.filter(arm=arm)[column].to_numpy() for arm in "CA" for column in ("kl", "effect")]

    def r(c_kl, c_effect, a_kl, a_effect, axis):
        return np.log(
            c_kl.mean(axis) / c_effect.mean(axis) ** 2 / (a_kl.mean(axis) / a_effect.mean(axis) ** 2)
        )

    expected = bootstrap(columns, r, paired=True, n_resamples=10_000, rng=np.random.default_rng(20261105))
    found = outcome(scores(noise=0.5)).contrasts["cost_ratio"]
    assert (found.low, found.high) == pytest.approx(np.exp(expected.confidence_interval), rel=1e-9)


@pytest.mark.parametrize(
    ("changes", "verdict", "label"),
    [
        ({}, "local", "HOLDS"),
        ({"predicted_A_to_C": 3}, "local", "DOES_NOT_HOLD"),
        ({"effect_A_at_P_L": 0.1}, "local", "NOT_EVALUABLE"),
        ({"u_dot_b": 0}, "sign", "WRONG_SIGN"),
        ({}, "degeneracy", "DISTINCT"),
        ({"cosine_C_u": 0.96}, "degeneracy", "LIKE_A"),
        ({"cosine_C_B": 0.96}, "degeneracy", "LIKE_B"),
    ],
)
def test_descriptive_readings(outcome, changes, verdict, label):
    assert outcome(scores(), **changes).verdicts[verdict].label == label


@pytest.mark.parametrize("name", ["dual-edit-small", "dual-edit-quick"])
def test_the_smaller_templates_keep_the_rules(name):
    full, small = (
        tomllib.loads((TEMPLATES / each / "plan.toml").read_text("utf-8")) for each in ("dual-edit", name)
    )
    assert [stage for stage in small["stage"] if stage["name"] != "derive"] == full["stage"]
    assert (small["verdict"], small["inference"]) == (full["verdict"], full["inference"])
    assert all(
        each == full["contrast"][name] for name, each in small["contrast"].items() if "gamma" not in name
    )


@pytest.fixture
def run(tmp_path):
    """Run the full template with each stage scripted. Gives its status, and the stages that ran."""

    def scripted(facts=None, forecasts=None, cost=0.5, pool="40h", sleep=0):
        folder = tmp_path / "study"
        folder.mkdir()
        text = (TEMPLATES / "dual-edit" / "plan.toml").read_text("utf-8")
        text = text.replace("antehoc.studies.dual_edit.stages:", "scripted:").replace('"40h"', f'"{pool}"')
        lines = [line for line in text.splitlines() if not line.startswith(("freeze_packages", "gpu_"))]
        (folder / "plan.toml").write_text("\n".join(lines), "utf-8")
        (folder / "scripted.py").write_text(SCRIPTED)
        answer = {
            "sample": 0,
            "correct": True,
            "tokens": 9,
            "truncated": False,
            "whitespace_truncated": False,
            "looped": False,
        }
        script = {
            "facts": {stage: known | (facts or {}).get(stage, {}) for stage, known in FACTS.items()},
            "forecasts": {"generate": {"seconds": 0.1}} | (forecasts or {}),
            "rows": {"evaluate": scores(cost), "generate": [answer | {"id": id} for id in "abc"]},
            "sleep": sleep,
        }
        (folder / "script.json").write_text(json.dumps(script))
        study = antehoc.Study(folder)
        study.freeze()
        status = study.run()
        assert study.audit().ok
        return status, {path.name for path in (folder / "work").iterdir()}

    return scripted


def test_a_superior_verdict_leads_to_generation(run):
    status, ran = run()
    assert (status.state, status.verdicts["primary"].label) == ("decided", "SUPERIOR")
    assert {"match_local", "sensitivity", "cross_fit", "generate"} <= ran
    assert status.contrasts["accuracy"].value == 0


@pytest.mark.parametrize(
    ("facts", "reason", "next_stage"),
    [
        ({"preflight": {"preflight_passed": False}}, "fail the preflight", "pilot"),
        ({"loops": {"effect_A_at_P": 0.2}}, "does not lower R at P", "estimate"),
    ],
)
def test_stop_rules(run, facts, reason, next_stage):
    status, ran = run(facts)
    assert status.state == "stopped"
    assert reason in status.reason
    assert next_stage not in ran


def test_the_wrong_sign_at_the_local_point_skips_only_its_matching_and_another_verdict_skips_generation(run):
    status, ran = run({"loops": {"effect_A_at_P_L": 0.1}}, cost=1)
    assert [status.verdicts[name].label for name in ("primary", "local")] == ["EQUIVALENT", "NOT_EVALUABLE"]
    assert not {"match_local", "generate"} & ran


@pytest.mark.parametrize(
    ("rate", "left", "problems"), [(80, {"cross_fit"}, 64), (100, set(), 64), (200, set(), 32)]
)
def test_each_shrink_step_and_a_generation_that_the_pool_cannot_afford(run, rate, left, problems):
    forecasts = {"estimate": {"per": {"estimation_problems": rate}}, "generate": {"seconds": 41 * 3600}}
    status, ran = run(
        forecasts=forecasts | {name: {"seconds": 1500} for name in ("sensitivity", "cross_fit")}
    )
    assert ran & {"sensitivity", "cross_fit", "generate"} == left
    assert (status.facts["problems"], status.verdicts["primary"].label) == (problems, "SUPERIOR")


def test_a_forecast_that_cannot_be_shrunk_to_fit_stops_the_study(run):
    status, ran = run(forecasts={"estimate": {"per": {"estimation_problems": 300}}})
    assert status.state == "stopped"
    assert "estimate" not in ran


def test_generation_cut_short_gives_no_number_and_leaves_the_verdict(run):
    status, ran = run(pool="12s", sleep=600)
    assert "generate" in ran
    assert (status.state, status.verdicts["primary"].label) == ("stopped", "SUPERIOR")
    assert "accuracy" not in status.contrasts

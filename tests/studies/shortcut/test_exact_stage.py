import json
import math
import subprocess
import sys
import tomllib
from importlib.resources import files
from types import SimpleNamespace

import pytest
from pytest import approx

from antehoc import InputError
from antehoc.studies.shortcut.exact_stage import demonstrate

PLAN = files("antehoc") / "templates/shortcut/plan.toml"


def demonstrated(**changes):
    """The stage's tables and its curve, under the template's parameters with some changed."""
    tables = {"curve": []}
    demonstrate(
        SimpleNamespace(
            params=tomllib.loads(PLAN.read_text("utf-8"))["params"] | changes,
            write=lambda name, rows: tables.update({name: list(rows)}),
            log=lambda step, **values: tables["curve"].append({"step": step, **values}),
        )
    )

    def pick(table, column, **where):
        return [row[column] for row in tables[table] if where.items() <= row.items()]

    return pick


@pytest.fixture(scope="module")
def pick():
    return demonstrated()


def log_odds(p):
    return math.log(p / (1 - p))


def test_descent_reaches_the_bayes_optimum(pick):
    assert pick("fits", "shape_weight") == approx([math.log(4)] * 3)
    assert pick("fits", "background_weight") == approx([math.log(19), 0, 0])
    assert pick("fits", "shape_gradient") + pick("fits", "background_gradient") == approx([0] * 6, abs=1e-9)
    losses = pick("curve", "original_loss")
    assert (losses[0], losses[-1], pick("curve", "step")[-1]) == approx(
        (math.log(2), 0.159641, 2000), abs=1e-6
    )


def test_the_original_model_follows_the_background(pick):
    assert pick("scores", "accuracy", model="original") == approx([0.95, 0.5, 0.05])
    assert pick("scores", "flip_rate", model="original") == approx([1] * 3)
    assert pick("scores", "log_loss", model="original") == approx([0.159641, 1.158395, 2.157148], abs=1e-6)
    assert pick("groups", "accuracy", model="original", environment="same") == [0, 1, 0, 1]
    assert pick("states", "prediction", model="original") == pick("states", "background", model="original")


@pytest.mark.parametrize("model", ["balanced", "shape_only"])
def test_the_other_models_follow_the_shape(pick, model):
    for column, expected in {
        "accuracy": 0.8,
        "worst_group": 0.8,
        "flip_rate": 0,
        "log_loss": 0.500402,
    }.items():
        assert pick("scores", column, model=model) == approx([expected] * 3, abs=1e-6)


def test_confidence_misleads_once_the_background_is_reversed(pick):
    at_90 = {"model": "original", "threshold": 0.9}
    assert pick("selective", "coverage", **at_90) == approx([0.77, 0.5, 0.23])
    assert pick("selective", "risk", **at_90) == approx([1 / 77, 0.2, 19 / 23])
    assert set(pick("selective", "coverage", threshold=0.99)) == {0}
    assert set(pick("selective", "risk", threshold=0.99)) == {None}


@pytest.mark.parametrize(("shape", "background"), [(0.6, 0.9), (0.9, 0.7), (0.75, 0.1)])
def test_other_agreement_rates_match_the_closed_forms(shape, background):
    pick = demonstrated(
        shape_agrees=shape,
        models={"original": {"background_agrees": background, "sees_background": True}},
        environments={"test": 0.3},
    )
    ws, wb = log_odds(shape), log_odds(background)
    assert pick("fits", "shape_weight") + pick("fits", "background_weight") == approx([ws, wb])
    follows_shape = ws > abs(wb)
    assert pick("scores", "accuracy") == approx([shape if follows_shape else 0.3 if wb > 0 else 0.7])
    assert pick("scores", "worst_group") == approx([shape if follows_shape else 0])
    assert pick("scores", "flip_rate") == approx([0 if follows_shape else 1])
    cases = [
        (ps * pb, s + b) for ps, s in [(shape, ws), (1 - shape, -ws)] for pb, b in [(0.3, wb), (0.7, -wb)]
    ]
    assert pick("scores", "log_loss") == approx(
        [sum(p * math.log1p(math.exp(-margin)) for p, margin in cases)]
    )


def test_a_logit_of_zero_predicts_plus_one():
    pick = demonstrated(
        shape_agrees=0.5, models={"original": {"background_agrees": 0.5, "sees_background": True}}
    )
    assert set(pick("states", "logit")) == {0}
    assert set(pick("states", "prediction")) == {1}
    assert set(pick("interventions", "recovery")) == {None}


def test_each_copy_of_the_background_carries_half(pick):
    ws, wb = math.log(4), math.log(19)
    assert pick("interventions", "clean_logit") == approx([ws + wb] * 6)
    assert pick("interventions", "changed_logit") == approx([ws - wb] * 6)
    assert pick("interventions", "recovery") == approx([0, 0, 0.5, 0.5, 1, 0])
    assert pick("interventions", "zeroed_logit") == approx(
        [ws + wb, wb, ws + wb / 2, ws + wb / 2, ws, ws + wb]
    )
    assert pick("interventions", "units", some_input_gives_it=False) == ["1", "2"]


def test_the_tag_is_as_readable_as_the_cues_but_unused(pick):
    assert pick("probes", "accuracy") == [1, 1, 1]
    assert pick("probes", "logit_movement") == approx([math.log(4), math.log(19), 0])


def test_superposition_pays_only_for_rare_features(pick):
    assert pick("superposition", "shared_error") == approx([0.0039375, 0.072, 0.5625, 3])
    assert pick("superposition", "dropped_error") == approx([0.05, 0.2, 0.5, 1])
    four = demonstrated(features=4, feature_rates=[0.1])
    assert four("superposition", "shared_error") + four("superposition", "dropped_error") == approx(
        [0.04, 0.2]
    )


def test_agreement_is_not_truth(pick):
    assert pick("entropy", "string_entropy") == approx([math.log(4), math.log(4), math.log(2)])
    assert pick("entropy", "semantic_entropy") == approx([0, 0, math.log(2)])
    assert pick("entropy", "share_right") == [1, 0, 0.5]


def test_claims_name_their_source(pick):
    assert pick("claims", "status") == ["supported", "contradicted", "unknown"]
    assert pick("claims", "source") == ["notice", "notice", None]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape_agrees": 80}, "from 0 to 1"),
        ({"steps": 0}, "steps must be"),
        ({"unit_sets": [[4]]}, "from 0 to 3"),
        ({"models": {"mine": {"background_agrees": 0.9, "sees_background": True}}}, '"original"'),
    ],
)
def test_impossible_parameters_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        demonstrated(**changes)


def test_the_stage_loads_no_extra():
    script = "import sys, json, antehoc.studies.shortcut.exact_stage; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )
    assert not {"torch", "sklearn", "matplotlib", "transformers"} & set(loaded)


def test_the_template_runs_to_its_verdicts(cli, tmp_path):
    study = tmp_path / "s"
    assert cli("init", study, "--from", "shortcut").code == 0
    assert cli("freeze", study).code == 0
    outcome = cli("run", study, "--json").json
    assert {name: contrast["value"] for name, contrast in outcome["contrasts"].items()} == approx(
        {
            "accuracy_same": 0.95,
            "accuracy_reversed": 0.05,
            "flip_rate": 1,
            "worst_group_gain": 0.8,
            "risk_same": 1 / 77,
            "risk_reversed": 19 / 23,
            "risk_at_99": None,
            "recovery_one_copy": 0.5,
            "recovery_both_copies": 1,
            "tag_read": 1,
            "tag_used": 0,
            "superposition_ratio": 1.5 * 0.05 * 1.05,
            "wrong_string_entropy": math.log(4),
            "wrong_semantic_entropy": 0,
            "claims_supported": 1 / 3,
        }
    )
    labels = {verdict["label"] for verdict in outcome["verdicts"].values()}
    assert labels == {"SHORTCUT", "HELPS", "MISLEADS", "READABLE_UNUSED"}
    assert cli("audit", study, "--json").json["ok"]

import json
import re

import pytest

from antehoc.errors import InputError
from antehoc.plan.analysis import Analysis
from antehoc.plan.faults import validated
from antehoc.plan.section import PlanError

TABLE = {"arm": "arm", "unit": "item"}
GAIN = {"value": "mean(new.x) - mean(old.x)"}
RATIO = {"value": "mean(new.x) / mean(old.x)"}
PRIMARY = {"preset": "equivalence", "on": "gain", "better": "higher", "margin": 0.1}


def analysis(**changes):
    return validated(
        Analysis, {"results": TABLE, "contrast": {"gain": GAIN}, "verdict": {"primary": PRIMARY}} | changes
    )


def ruled(when):
    return {"rules": [{"when": when, "label": "A"}, {"label": "B"}]}


def refused(*words):
    return pytest.raises(InputError, match="(?s)" + ".*".join(map(re.escape, words)))


@pytest.mark.parametrize(
    "verdict",
    [
        PRIMARY,
        PRIMARY | {"preset": "non_inferiority"},
        {"preset": "robust_gain", "on": "gain"},
        ruled("gain.low > 0"),
    ],
)
def test_an_expanded_plan_reads_back_unchanged(verdict):
    first = analysis(verdict={"primary": verdict}, results=TABLE | {"where": {"split": ["a", "b"]}})
    frozen = json.loads(json.dumps(first.model_dump(mode="json")))
    assert Analysis.model_validate(frozen) == first
    assert frozen["verdict"]["primary"]["rules"][-1]["when"] is None


def test_a_frozen_preset_keeps_its_own_rules():
    frozen = analysis().model_dump(mode="json")
    frozen["verdict"]["primary"]["rules"][0]["when"] = "gain.low > 5"
    assert Analysis.model_validate(frozen).verdict["primary"].rules[0].when == "gain.low > 5"


@pytest.mark.parametrize(
    ("value", "null"),
    [
        (RATIO["value"], 1),
        ("exp(mean(log(new.x)) - mean(log(old.x)))", 1),
        ("100 * mean(new.x) / mean(old.x)", 100),
        ("log(mean(new.x) / mean(old.x))", 0),
        ("(mean(new.x) - mean(old.y)) / mean(old.y)", 0),
        ("mean(new.x) - mean(old.x) - 0.01", 0),
    ],
)
def test_no_effect_follows_from_the_formula(value, null):
    plan = analysis(contrast={"gain": {"value": value}}, verdict={"primary": PRIMARY | {"margin": None}})
    assert plan.verdict["primary"].null == null


def test_a_ratio_of_unlike_scores_must_state_its_null():
    with refused("verdict.primary.null"):
        analysis(contrast={"gain": {"value": "mean(new.after) / mean(new.before)"}})


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("primary == 'SUPERIR'", 'did you mean "SUPERIOR"'),
        ("primary in ['SUPERIOR', 'equivalent']", 'did you mean "EQUIVALENT"'),
        ("primry == 'SUPERIOR'", 'did you mean "primary"'),
        ("primary == SUPERIOR", "in quotes"),
        ("primary", "a verdict is a label"),
        ("primary.low > 0", "only its label"),
        ("gian.low > 0", 'did you mean "gain"'),
        ("gain.lo > 0", 'did you mean "low"'),
        ("gain > 0", "add .value"),
        ("gain.low", "not true or false"),
        ("gain.low > 0 and 1", "not true or false"),
        ("gain.low == 'A'", "not text"),
        ("seal_intact", 'did you mean "seals_intact"'),
        ("mean(new.x) > 0", "belongs in a contrast"),
        ("__import__('os')", "no function"),
    ],
)
def test_a_rule_that_cannot_mean_what_it_says_is_refused(when, words):
    with refused("verdict.branch.rules[0].when", words):
        analysis(verdict={"primary": PRIMARY, "branch": ruled(when)}, family="separate")


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("meen(new.x)", 'did you mean "mean"'),
        ("new.x - old.x", "write mean(new.x)"),
        ("mean(x)", "write ARM.x"),
        ("mean(mean(new.x))", "cannot stand inside"),
        ("quantile(new.x, 90)", "from 0 to 1"),
        ("quantile(new.x)", "number of arguments"),
        ("worst(new.x, 1 + new.g)", "one column"),
        ("mean(new.x) > 0", "belongs inside an aggregate"),
        ("mean(new.x + old.x == 'a')", "compared with a column"),
        ("2 + 2", "needs an aggregate"),
        ("gain + 1", "depends on itself"),
    ],
)
def test_a_malformed_contrast_is_refused(value, words):
    with refused("contrast.gain", words):
        analysis(contrast={"gain": {"value": value}})


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        ({"rules": [{"when": "gain.low > 0", "label": "A"}]}, ("rules:", "catch-all")),
        ({"rules": [{"label": "A"}, {"label": "B"}]}, ("rules[0]:", "must be last")),
        (PRIMARY | ruled("true"), ("rules:", "not both")),
        (PRIMARY | {"on": "gian"}, ("on:", 'did you mean "gain"')),
        (PRIMARY | {"better": None}, ("better:", "which way")),
        (PRIMARY | {"margin": [0.8, 1.25]}, ("margin:", "must contain no effect")),
        (PRIMARY | {"margin": [0.1, -0.1]}, ("margin:", "lower end first")),
        (PRIMARY | {"on": "ratio"}, ("margin:", "both ends")),
        (PRIMARY | {"readings": {"SUPPORTED": "…"}}, ("readings.SUPPORTED:", "no rule gives")),
        (PRIMARY | {"preset": "non_inferiority", "margin": None}, ("margin:", "largest loss")),
        ({"preset": "robust_gain", "on": "ratio"}, ("on:", "difference of means")),
        ({"preset": "robust_gain", "on": "gain", "better": "lower"}, ("better:", "turn the contrast round")),
        (ruled("ratio.top_share < 0.5"), ("rules[0].when:", "no gains")),
    ],
)
def test_a_malformed_verdict_is_refused(verdict, words):
    with refused(f"verdict.primary.{words[0]}", words[1]):
        analysis(contrast={"gain": GAIN, "ratio": RATIO}, verdict={"primary": verdict})


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ({"unit": []}, "unit"),
        ({"unit": ["a", "b", "c"]}, "unit"),
        ({"strata": "task"}, "strata_weight"),
        ({"average_over": "item"}, "average_over"),
        ({"weight": "w"}, "weight"),
        ({"missing": "zero"}, "missing"),
        ({"missing": True}, "missing"),
        ({"where": "split = 'test'"}, "where"),
    ],
)
def test_a_malformed_table_is_refused(table, key):
    with refused(f"results.{key}:"):
        analysis(results=TABLE | table)


@pytest.mark.parametrize(
    ("rehearsal", "words"),
    [
        ({"units": 10}, "give one of"),
        ({"units": 10, "effect": 1}, "go together"),
        ({"effect": 1, "sd": 1}, "how many units"),
        ({"units": 10, "accuracies": [0.5, 0.7], "disagreement": 0.1}, "at least 0.2"),
        ({"units": 10, "accuracies": [80, 83], "disagreement": 0.1}, "write 80% as 0.8"),
    ],
)
def test_a_rehearsal_must_describe_possible_data(rehearsal, words):
    with refused("rehearsal", words):
        analysis(rehearsal=rehearsal)


def test_verdicts_may_not_read_each_other_in_a_circle():
    with refused("depends on itself", "reads"):
        analysis(verdict={"one": ruled("two == 'A'"), "two": ruled("one == 'A'")})


def test_contrasts_that_double_each_other_cannot_grow_without_end():
    doubling = {f"c{at}": {"value": f"c{at - 1} + c{at - 1}"} for at in range(1, 60)}
    with refused("parts"):
        analysis(contrast={"gain": GAIN, "c0": GAIN} | doubling)


def test_several_claims_must_name_their_family():
    with refused("family:", "simultaneous"):
        analysis(verdict={"primary": PRIMARY, "second": ruled("gain.low > 1")})
    assert analysis(verdict={"primary": PRIMARY, "branch": ruled("primary == 'SUPERIOR'")}).family is None


def test_needs_follows_verdicts_and_contrasts_to_tables_and_facts():
    plan = analysis(
        results={"early": TABLE, "late": TABLE},
        contrast={
            "gain": {"value": "mean(new.x) / scale", "table": "early"},
            "other": GAIN | {"table": "late"},
        },
        verdict={"primary": PRIMARY, "branch": ruled("primary == 'SUPERIOR' and converged and seals_intact")},
    )
    needs = plan.needs("branch == 'A' and affordable")
    assert (needs.tables, needs.verdicts) == ({"early"}, {"primary", "branch"})
    assert needs.facts == {"scale", "converged", "affordable"}
    assert plan.facts_read() == ["converged", "scale"]
    assert plan.descriptive() == ["other"]


def test_arms_and_facts_are_checked_once_they_are_known():
    plan = analysis(verdict={"primary": ruled("convergd")})
    with pytest.raises(PlanError, match='did you mean "olde"'):
        plan.check_arms("results", ["new", "olde"])
    with pytest.raises(PlanError, match='did you mean "converged"') as refusal:
        plan.check_facts(["converged"])
    assert refusal.value.key == ("verdict", "primary", "rules", 0, "when")


def test_columns_are_listed_by_their_names_in_the_files():
    plan = analysis(
        results=TABLE | {"rename": {"doc": "item", "acc": "x"}, "where": "split == 'test'", "keep": "note"},
        contrast={"gain": {"value": "worst(new.x, group) - mean(old.grade == 'C')"}},
    )
    assert plan.columns("results").labels >= {"arm", "doc", "split", "note", "group", "grade"}
    assert plan.columns("results").scores == {"acc"}

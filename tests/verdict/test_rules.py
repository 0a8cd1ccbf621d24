from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import holds, judge

UNDEFINED = Estimate(None, None, None, 0, cause="no rows")
ROBUST = Estimate(2, 1, 3, 8, not_worse=0.75, worst_leave_one_out=1, top_share=0.5)


def between(low, value, high):
    return {"gain": Estimate(value, low, high, 10)}


def ruled(when):
    return {"rules": [{"when": when, "label": "A"}, {"label": "B"}]}


@pytest.mark.parametrize(
    ("ends", "label", "qualifier"),
    [
        ((0.5, 1, 2), "SUPERIOR", "substantial"),
        ((0.1, 0.5, 1), "SUPERIOR", "small"),
        ((0.1, 0.9, 2), "SUPERIOR", None),
        ((-1, -0.5, -0.1), "INFERIOR", "small"),
        ((-3, -2, -0.1), "INFERIOR", None),
        ((0, 0.5, 1), "EQUIVALENT", None),
        ((-1, 0, 1), "EQUIVALENT", None),
        ((-1, 0, 1 + 1e-15), "INCONCLUSIVE", None),
        ((0, 2, 4), "INCONCLUSIVE", None),
    ],
)
def test_equivalence_is_strict_at_no_effect_and_not_at_the_margin(plan, ends, label, qualifier):
    verdict = judge(plan(primary={"margin": 1}), between(*ends), {})["primary"]
    assert (verdict.label, verdict.qualifier) == (label, qualifier)
    assert "no difference" not in verdict.reading


@given(
    st.lists(st.integers(-3, 3), min_size=3, max_size=3), st.sampled_from(["equivalence", "non_inferiority"])
)
def test_lower_is_better_mirrors_higher_is_better(plan, ends, preset):
    low, value, high = sorted(ends)
    up = judge(plan(primary={"preset": preset, "margin": [-1, 2]}), between(low, value, high), {})
    mirrored = plan(primary={"preset": preset, "margin": [-2, 1], "better": "lower"})
    down = judge(mirrored, between(-high, -value, -low), {})
    assert replace(up["primary"], trace=()) == replace(down["primary"], trace=())


@pytest.mark.parametrize(
    ("ends", "label"),
    [((-0.9, 0, 9), "NON_INFERIOR"), ((-1, 0, 1), "INCONCLUSIVE"), ((-3, -2, -1.1), "INFERIOR")],
)
def test_non_inferiority_compares_with_the_worse_end(plan, ends, label):
    analysis = plan(primary={"preset": "non_inferiority", "margin": 1})
    assert judge(analysis, between(*ends), {})["primary"].label == label


@pytest.mark.parametrize(
    ("change", "sealed", "label", "words"),
    [
        ({}, True, "SUPPORTED", ""),
        ({"top_share": 0.51}, False, "PARTIAL", "failed: gain.top_share <= 0.5, seals_intact."),
        ({"not_worse": 0.74}, True, "PARTIAL", "failed: gain.not_worse >= 0.75."),
        ({"low": 0, "top_share": None}, True, "NOT_ESTABLISHED", ""),
        ({"low": -3, "value": -2, "high": -1, "top_share": None}, True, "HARMFUL", ""),
    ],
)
def test_robust_gain_names_the_checks_that_failed(plan, change, sealed, label, words):
    analysis = plan(primary={"preset": "robust_gain"})
    verdict = judge(analysis, {"gain": replace(ROBUST, **change)}, {"seals_intact": sealed})["primary"]
    assert verdict.label == label
    assert verdict.reading.endswith(words)


def test_the_first_precondition_that_fails_gives_the_reading(plan):
    requires = [
        {"when": "solved", "otherwise": "Not solved."},
        {"when": "matched", "otherwise": "Not matched."},
    ]
    analysis = plan(
        primary={"requires": requires, "readings": {"SUPERIOR": "Cheaper."}, "next": {"SUPERIOR": "Ship."}}
    )
    failed = judge(analysis, {"gain": UNDEFINED}, {"solved": False})["primary"]
    assert (failed.label, failed.reading, failed.cause) == ("INCONCLUSIVE", "Not solved.", None)
    passed = judge(analysis, between(1, 2, 3), {"solved": True, "matched": True})["primary"]
    assert (passed.reading, passed.next) == ("Cheaper.", "Ship.")
    assert [step.held for step in passed.trace] == [True, True, True]


def test_an_undefined_value_never_falls_through_to_the_catch_all(plan):
    analysis = plan(verdict={"last": ruled("branch != 'A'"), "branch": ruled("primary == 'SUPERIOR'")})
    verdicts = judge(analysis, {"gain": UNDEFINED}, {})
    assert {(each.label, each.cause) for each in verdicts.values()} == {
        ("INCONCLUSIVE", "gain is undefined: no rows")
    }


@pytest.mark.parametrize(
    ("when", "facts", "words"),
    [
        ("convergd", {"converged": True}, 'never reported; did you mean "converged"?'),
        ("converged", {"converged": "false"}, "not true or false"),
        ("residual < 1", {"residual": float("nan")}, "is nan"),
        ("residual < 1", {"residual": "0.1"}, "not a number"),
        ("kernel == 'plain'", {"kernel": 3}, "cannot be compared"),
        ("1 / steps > 0", {"steps": 0}, "the denominator steps is zero"),
    ],
)
def test_a_fact_that_cannot_be_read_is_a_named_cause(plan, when, facts, words):
    verdict = judge(plan(verdict={"check": ruled(when)}), between(1, 2, 3), facts)["check"]
    assert verdict.label == "INCONCLUSIVE"
    assert words in verdict.cause


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("primary == 'SUPERIOR' and cheap", True),
        ("gain.high < 0 and unknown", False),
        ("cheap and unknown", None),
        ("lost.value > 0", None),
        ("defined(lost) or defined(unknown)", False),
    ],
)
def test_a_stage_condition_is_read_only_as_far_as_needed(plan, when, expected):
    contrasts = between(1, 2, 3) | {"lost": UNDEFINED}
    assert holds(when, Outcome(contrasts, judge(plan(), contrasts, {})), {"cheap": True}) is expected

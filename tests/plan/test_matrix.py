"""Lists of matrices, and random searches."""

import math
import runpy
from pathlib import Path

import pytest
from scipy import stats

from antehoc import InputError
from antehoc.plan.reading import parse_plan
from antehoc.plan.search import Search
from antehoc.record.snapshot import Snapshot, plan_document

VERIFIER = runpy.run_path(str(Path(__file__).parents[1] / "audit/verifier.py"))
SPACE = {
    "lr": {"log_uniform": (1e-4, 1)},
    "drop": {"uniform": (0, 0.5)},
    "layers": {"integer": (1, 4)},
    "act": {"choice": ("relu", "gelu", "tanh")},
}


def plan_of(lines, run="train"):
    return parse_plan(f'[[stage]]\nname = "tune"\nrun = "{run}"\n{lines}'.encode(), "plan.toml")


def values(lines, run="train"):
    return [cell.values for cell in plan_of(lines, run).cells["tune"]]


def test_each_table_of_a_list_gives_its_own_combinations():
    assert values('matrix = [{ m = "a", lr = [1, 2] }, { m = "b", beta = [0.9], lr = 3 }]') == [
        {"m": "a", "lr": 1},
        {"m": "a", "lr": 2},
        {"m": "b", "beta": 0.9, "lr": 3},
    ]


def test_parameter_stands_in_for_a_key_that_some_tables_lack():
    matrix = 'matrix = [{ m = "a" }, { m = "b", beta = 0.9 }]'
    with pytest.raises(InputError, match=r"only some cells have \{beta}"):
        values(matrix, "train {beta}")
    assert len(values(f"{matrix}\nparams = {{ beta = 0 }}", "train {beta}")) == 2


def test_draws_never_change():
    assert Search(trials=3, seed=7).settings(SPACE) == [
        {"lr": 0.000253025, "drop": 0.0970234, "layers": 3, "act": "tanh"},
        {"lr": 0.100626, "drop": 0.382093, "layers": 2, "act": "tanh"},
        {"lr": 0.000129298, "drop": 0.127602, "layers": 4, "act": "tanh"},
    ]


def test_draws_follow_their_distributions():
    drawn = Search(trials=1500).settings(SPACE)
    lr, drop, layers, act = ([each[key] for each in drawn] for key in SPACE)
    assert stats.kstest(lr, stats.loguniform(1e-4, 1).cdf).pvalue > 0.01
    assert stats.kstest(drop, stats.uniform(0, 0.5).cdf).pvalue > 0.01
    assert stats.chisquare([layers.count(each) for each in (1, 2, 3, 4)], [375] * 4).pvalue > 0.01
    assert stats.chisquare([act.count(each) for each in SPACE["act"]["choice"]], [500] * 3).pvalue > 0.01
    assert stats.pearsonr(list(map(math.log, lr)), drop).pvalue > 0.01


def test_more_trials_or_another_key_move_no_draw():
    few = Search(trials=5).settings({"lr": SPACE["lr"]})
    assert few == [{"lr": each["lr"]} for each in Search(trials=9).settings(SPACE)[:5]]
    assert few != Search(trials=5, seed=1).settings({"lr": SPACE["lr"]})


def test_search_survives_freezing_and_is_what_the_format_says():
    plan = plan_of(
        """search = { trials = 4, seed = 3 }
        matrix = [
            { m = "a", lr = { log_uniform = [1e-5, 10] }, on = { choice = [true, 1.0, "x"] }, seed = [1, 2] },
            { m = "b", n = { integer = [-1, 2] } },
            { m = "c", p = { uniform = [0.99, 0.9999] } },
            { m = "d" },
        ]"""
    )
    cells = plan.cells["tune"]
    assert len({cell.name for cell in cells}) == 8 + 4 + 4 + 1
    assert Snapshot.load(Snapshot.of(plan, {}).stored.get, 2).plan.cells["tune"] == cells
    assert list(VERIFIER["points_of"](plan_document(plan)["stage"][0])) == [cell.values for cell in cells]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("matrix = [{ a = [1, 2] }, { a = 2 }]", "matrix: two of its tables have a = 2"),
        ("matrix = [{ a = 1 }, { a = [] }]", r"matrix\[1\].a: needs at least one value"),
        ("matrix = [1, 2]", "must be a table, or a list of tables"),
        ("matrix = { a = { uniform = [0, 1] } }", "search: say how often"),
        ("matrix = { a = [1] }\nsearch = { trials = 2 }", "nothing to draw"),
        ("matrix = { a = { loguniform = [1, 2] } }", 'did you mean "log_uniform"'),
        ("matrix = { a = { log_uniform = [-5, -1] } }", "not their exponents"),
        ("matrix = { a = { uniform = [2, 1] } }", "the lowest and the highest"),
        ("matrix = { a = { integer = [0.5, 3] } }", "two integers"),
        (
            "matrix = { a = { integer = [1, 3] } }\nsearch = { trials = 4 }",
            "trials: there are only 3 settings",
        ),
        ('on_failure = { then = "missing" }', "the stage has one cell"),
    ],
)
def test_mistake_is_named(lines, message):
    with pytest.raises(InputError, match=message):
        plan_of(lines)

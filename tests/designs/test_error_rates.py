"""Seeded slices of benchmarks/designs.py and judges.py, with room for their larger simulation error."""

import runpy
from pathlib import Path

import pytest


def benchmark(name):
    folder = Path(__file__).parents[2] / "benchmarks"
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return runpy.run_path(str(folder / name))


@pytest.mark.parametrize(
    ("aggregate", "scores"),
    [
        ("mean", "sd 1 against 4"),
        ("prob_higher", "sd 1 against 4"),
        ("prob_higher", "10 tasks, sd 1 against 4"),
    ],
)
def test_five_runs_against_three_seldom_name_a_false_winner(aggregate, scores):
    designs = benchmark("designs.py")
    [case] = (each for each in designs["CASES"] if (each.aggregate, each.name) == (aggregate, scores))
    assert designs["false_winners"](case, (5, 3), 600) <= 0.07


@pytest.mark.slow
@pytest.mark.parametrize("noise", [False, True])
def test_a_judge_keeps_coverage_and_costs_little_if_it_is_noise(shared_data, noise):
    judges = benchmark("judges.py")
    pairs = judges["pairs_of"](shared_data / "judged" / "nq301.csv")
    covered, width, _, refused = judges["figures"](judges["antehoc"], pairs, 50, noise, 660)
    _, alone, *_ = judges["figures"](lambda true, _, n: judges["paired"](true[:, :n]), pairs, 50, noise, 660)
    assert covered >= 0.93
    assert refused <= 3
    assert width <= alone * (1.03 if noise else 1.5**-0.5)

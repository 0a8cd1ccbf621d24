"""A seeded slice of benchmarks/interval_coverage.py, with room for its larger simulation error."""

import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def simulate():
    folder = Path(__file__).parents[2] / "benchmarks"
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return runpy.run_path(str(folder / "interval_coverage.py"))["simulate"]


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("normal", 8),
        ("heavy tails", 8),
        ("log ratio", 8),
        ("cost ratio", 6),
        ("IQM, normal", 8),
        ("median, normal", 8),
        ("clustered, right/wrong", 16),
        ("stratified, normal", 6),
        ("3 seeds, normal", 100),
    ],
)
def test_exchangeable_arms_seldom_have_a_winner(simulate, name, units):
    run = simulate(name, units, differ=False, experiments=1000)
    assert run.default.missed <= 0.065
    assert run.default.undefined == 0


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("right/wrong, 4% disagree", 0.93),
        ("exponential", 0.93),
        ("log-normal", 0.9),
        ("5 seeds, right/wrong", 0.93),
    ],
)
def test_a_true_difference_is_covered(simulate, name, least):
    assert simulate(name, 32, differ=True, experiments=1000).default.covered >= least


@pytest.mark.parametrize("name", ["normal", "right/wrong, 20% disagree", "right/wrong, 4% disagree"])
def test_safety_does_not_come_from_width(simulate, name):
    run = simulate(name, 32, differ=True, experiments=500)
    assert run.default.width <= 1.15 * run.reference_width


def test_the_simulation_catches_an_interval_that_breaks_its_promise(simulate):
    percentile, bca = simulate("normal", 8, differ=False, experiments=1000, peer_experiments=1000).peers
    assert min(percentile.missed, bca.missed) > 0.08


@pytest.mark.parametrize(
    ("name", "units"), [("bleu", 8), ("auc", 32), ("balanced_accuracy, opposed", 100), ("auc, opposed", 100)]
)
def test_arms_that_a_metric_ties_seldom_have_a_winner(simulate, name, units):
    assert simulate(name, units, differ=False, experiments=250).default.missed <= 0.07

"""The rehearsal of a plan with a sequential stage."""

import pytest

from antehoc.plan.reading import parse_plan
from antehoc.rehearsal.power import reassumed
from antehoc.rehearsal.scenarios import rehearse

PLAN = """
[[stage]]
name = "train"
run = "train {arm} {seed} {out}"
matrix = { arm = ["a", "b"], seed = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] }
sequential = { over = "seed" }
[results]
from = "train"
arm = "arm"
unit = "seed"
[contrast.gain]
value = "mean(b.score) - mean(a.score)"
[verdict.main]
preset = "equivalence"
on = "gain"
better = "higher"
[rehearsal]
units = 12
effect = 1.8
sd = 1
simulations = 40
"""
CROSSED = PLAN.replace('unit = "seed"', 'unit = ["item", "seed"]').replace("units = 12", "units = [20, 12]")
CROSSED = CROSSED.replace("simulations = 40", "simulations = 120")  # 40 are too few to judge its error rate
UNPAIRED = PLAN.replace('unit = "seed"', 'unit = "seed"\npaired = false').replace("1.8", "2.6")
ITEMS = PLAN.replace('over = "seed"', 'items = "ids.txt", looks = 5').replace("{seed}", "{items}")
ITEMS = ITEMS.replace('unit = "seed"', 'unit = "item"').replace("12\neffect = 1.8", "400\neffect = 0.4")


def plan(text):
    return parse_plan(text.encode(), "plan.toml")


@pytest.mark.parametrize(
    "text", [PLAN, CROSSED, UNPAIRED, ITEMS], ids=["seeds", "crossed", "unpaired", "items"]
)
def test_a_large_effect_costs_less_than_none(text):
    rehearsed = rehearse(plan(text))
    none, expected = rehearsed.scenarios
    assert expected.rates["main"]["SUPERIOR"] > 0.9 and none.rates["main"]["INCONCLUSIVE"] > 0.8
    assert 0.05 < expected.cost < 0.7 and 0.4 < none.cost < 0.9
    assert not rehearsed.warnings


def test_another_number_of_seeds_than_the_stages_is_pointed_out():
    assert '12 values of "seed", not 6' in rehearse(reassumed(plan(PLAN), {}, 6)).warnings[0]


def test_check_shows_the_cost(cli, tmp_path):
    (tmp_path / "plan.toml").write_text(PLAN.replace('"train {', '"echo {'))
    assert "units used, on average" in cli("check", tmp_path).out


@pytest.mark.slow
def test_power_gives_the_cost(cli):
    found = cli("power", "--effect", 2, "--sd", 1, "--units", 12, "--sequential", "--json").json
    assert found["planned"]["power"] > 0.95 and 0.4 < found["planned"]["cost"] < 0.65

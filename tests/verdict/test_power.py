import numpy as np
import pytest
from scipy import stats

import antehoc
from antehoc.rehearsal.power import plan_power, reassumed


def paired_t_units(effect, power):
    n = np.arange(3, 5000)
    return n[np.argmax(stats.nct.sf(stats.t.ppf(0.975, n - 1), n - 1, effect * np.sqrt(n)) >= power)]


@pytest.mark.parametrize("effect", [0.2, pytest.param(0.8, marks=pytest.mark.slow)])
def test_units_agree_with_the_paired_t_test(cli, effect):
    found = cli("power", "--effect", 2 * effect, "--sd", 2, "--json").json
    assert found["labels"] == ["SUPERIOR"]
    for need in found["needs"]:
        assert need["units"] == pytest.approx(paired_t_units(effect, need["power"]), rel=0.15)


def test_right_wrong_units_agree_with_mcnemars_test():
    z = stats.norm.ppf([0.975, 0.8])
    units = round((z[0] * np.sqrt(0.2) + z[1] * np.sqrt(0.2 - 0.1**2)) ** 2 / 0.1**2)  # Connor's formula
    found = antehoc.power(accuracies=(0.7, 0.8), disagreement=0.2, units=np.int64(units))
    assert found.units_for(0.8) == pytest.approx(units, rel=0.15)
    assert found.planned.power == pytest.approx(0.8, abs=0.05)


def test_with_no_effect_the_aim_is_equivalence(cli):
    answer = cli("power", "--effect", 0, "--sd", 1, "--margin", 0.5)
    assert "To reach EQUIVALENT" in answer.out
    units = int(answer.out.split("80% power takes ")[1].split()[0])
    assert units == pytest.approx(paired_t_units(0.5, 0.9), rel=0.15)  # each end must clear 90% of the time


@pytest.mark.slow
def test_items_cannot_make_up_for_seeds(plan):
    rehearsal = {"units": [50, 3], "effect": 0.1, "sd": 1, "seed_sd": 0.5}
    found = plan_power(plan(table={"unit": ["item", "seed"]}, rehearsal=rehearsal))
    assert (found.units_for(0.8), found.seeds) == (None, 3)


def test_options_replace_only_what_they_name_in_a_plan(plan):
    analysis = plan(table={"unit": ["item", "seed"]}, rehearsal={"units": [50, 3], "effect": 0.1, "sd": 1})
    changed = reassumed(analysis, {"effect": 0.3}, units=80).rehearsal
    assert (changed.units, changed.effect, changed.sd) == ((80, 3), 0.3, 1)
    assert reassumed(analysis, {"accuracies": (0.5, 0.6), "disagreement": 0.2}, None).rehearsal.sd is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "give --effect and --sd"),
        ("--effect 1", "sd: effect and sd go together"),
        ("--effect 1 --sd 0", "sd: must be greater than 0"),
        ("--effect nan --sd 1", "effect: must be a finite number"),
        ("--effect 0 --sd 1", "give a margin"),
        ("--effect 1 --sd 1 --level 95", "write 0.95"),
        ("--accuracies 70 80 --disagreement 0.2", "between 0 and 1, so write 70% as 0.7"),
        ("--accuracies 0.7 0.8 --disagreement 0.2 --margin 2", "two points of accuracy are 0.02"),
        (". --margin 1", "the plan sets it"),
    ],
)
def test_bad_options_are_refused_with_the_fix(cli, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    answer = cli("power", *options.split())
    assert answer.code == 2
    assert words in answer.err


def test_a_study_is_sized_from_its_pilot(cli, long, tmp_path):
    differences = stats.norm.ppf((np.arange(200) + 0.5) / 200, loc=0.8)
    long(new=differences, old=np.zeros(200)).write_csv(tmp_path / "pilot.csv")
    (tmp_path / "plan.toml").write_text(
        """
        title = "Is new better?"
        hypothesis = "It is."
        results = { files = "later.csv", arm = "arm", unit = "item" }
        contrast.gain.value = "mean(new.x) - mean(old.x)"
        verdict.primary = { preset = "equivalence", on = "gain", better = "higher" }
        rehearsal = { pilot = "pilot.csv", units = 8 }
        """
    )
    found = cli("power", tmp_path, "--json").json
    assert found["needs"][1]["units"] == pytest.approx(paired_t_units(0.8, 0.9), rel=0.15)
    assert found["planned"]["power"] == pytest.approx(
        stats.nct.sf(stats.t.ppf(0.975, 7), 7, 0.8 * 8**0.5), abs=0.07
    )
    assert 'did you mean "primary"' in cli("power", tmp_path, "--verdict", "primry").err

import numpy as np
import polars as pl
import pytest
from scipy import stats

from antehoc import InputError, power
from antehoc.rehearsal.calculated import Calculator
from antehoc.rehearsal.power import _Search

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "assumed",
    [
        {"effect": 1.5, "sd": 1, "units": 6},
        {"accuracies": (0.5, 0.8), "disagreement": 0.3, "units": 20},
        pytest.param({"effect": -1, "sd": 4, "units": 300, "level": 0.99}, marks=slow),
        pytest.param({"effect": 0.1, "sd": 1, "margin": 0.5, "units": 50}, marks=slow),
        pytest.param(
            {"effect": 0, "sd": 1, "margin": 0.8, "non_inferior": True, "lower_is_better": True, "units": 12},
            marks=slow,
        ),
        pytest.param(
            {"accuracies": (0.7, 0.7), "disagreement": 0.2, "margin": 0.05, "units": 800}, marks=slow
        ),
        pytest.param({"accuracies": (0.7, 0.69), "disagreement": 0.2, "units": 15_000}, marks=slow),
    ],
)
def test_calculated_power_is_that_of_the_simulated_verdict(monkeypatch, assumed):
    monkeypatch.setattr(_Search, "units_for", lambda *_: None)
    calculated = power(**assumed)
    monkeypatch.setattr(Calculator, "of", lambda *_: None)
    simulated = power(**assumed)
    assert (calculated.calculated, simulated.calculated) == (True, False)
    assert calculated.planned.power == pytest.approx(simulated.planned.power, abs=0.035)


def test_many_normal_units_need_what_the_t_test_does():
    assert [need.units for need in power(effect=0.1, sd=1).needs] == [787, 1053]  # statsmodels' TTestPower


@pytest.fixture
def one_size(monkeypatch):
    """Only the planned size is simulated, and taken as the size that is needed."""
    monkeypatch.setattr(_Search, "units_for", lambda search, _: search.simulator.world.units[0])


def welch_power(effect, n):
    return stats.nct.sf(stats.t.ppf(0.975, 2 * n - 2), 2 * n - 2, effect * np.sqrt(n / 2))


def test_unpaired_runs_are_counted_for_each_system(one_size):
    stated = power(effect=1, sd=1, unpaired=True, units=16)
    scores = stats.norm.ppf((np.arange(100) + 0.5) / 100)
    piloted = power(pilot=(scores, scores[::2] + 3), unpaired=True, effect=1, units=16)
    assert [stated.planned.power, piloted.planned.power] == pytest.approx([welch_power(1, 16)] * 2, abs=0.06)


def sampled(items, samples):
    """The difference varies by 1 between items, and by 8 more between single samples."""
    rng = np.random.default_rng(0)
    item, sample = np.divmod(np.arange(items * samples), samples)
    old, new = 2 * rng.normal(size=(2, len(item)))
    scores = {"old": old, "new": new + rng.normal(size=items)[item]}
    return pl.concat(
        pl.DataFrame({"system": name, "item": item, "sample": sample, "score": x})
        for name, x in scores.items()
    )


def test_a_pilot_weighs_items_against_samples(one_size, cli, tmp_path):
    sampled(3000, 4).write_csv(pilot := tmp_path / "pilot.csv")
    options = ("power", "--pilot", pilot, "--average-over", "sample", "--effect", 0.3, "--units", 264)
    found = cli(*options, "--json").json
    assert found["effect"] == 0.3
    assert found["planned"]["power"] == pytest.approx(0.8, abs=0.05)  # 2.8² × (1 + 8/4) / 0.3² items, and 2
    assert found["repeats"]["noise"] == pytest.approx(2 / 3, abs=0.04)
    expected = {str(k): 264 * (1 + 8 / k) / 3 for k in (1, 2, 4, 8, 16)}
    assert found["repeats"]["items_for"] == pytest.approx(expected, rel=0.08)
    assert found["repeats"]["samples_needed"] == 4


def test_samples_cannot_make_up_for_too_few_items(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(_Search, "units_for", lambda *_: 264)
    sampled(300, 4).write_csv(pilot := tmp_path / "pilot.csv")
    answer = cli("power", "--pilot", pilot, "--average-over", "sample", "--effect", 0.3, "--units", 20)
    assert "no number of samples makes 20 items enough" in answer.out


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"pilot": ([0, 1, 1], [1, 0, 1]), "effect": 2}, "cannot be moved to this effect"),
        ({"pilot": ([0, 1, 1], [1, 0, 1]), "sd": 1}, "give one of"),
        (
            {"pilot": (range(40), range(40, 0, -1)), "metric": "auc", "reference": [0, 1] * 20, "effect": 2},
            "between 0 and 1",
        ),
        ({"pilot": ([0, 1], [1, 0], [1, 1])}, "choose one system"),
        ({"effect": 1, "sd": 1, "cluster": "passage"}, "none is given"),
        ({"accuracies": (0.5, 0.6), "disagreement": 0.2, "unpaired": True}, "only paired units"),
    ],
)
def test_what_cannot_be_simulated_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        power(**keywords)


def test_a_pilot_of_auc_is_sized_as_fresh_samples_vary():
    rng = np.random.default_rng(0)

    def scored(items):
        label, shared = rng.integers(0, 2, items), rng.normal(size=items)
        return label, *(gap * label + shared + rng.normal(size=items) for gap in (1.5, 1.7))

    def gain(label, old, new):
        aucs = [stats.mannwhitneyu(x[label == 1], x[label == 0]).statistic for x in (old, new)]
        return (aucs[1] - aucs[0]) / (label.sum() * (1 - label).sum())

    label, old, new = scored(1000)
    units = power(pilot=(old, new), metric="auc", reference=label, effect=0.03).units_for(0.8)
    spread = np.std([gain(*scored(units)) for _ in range(400)])
    assert stats.norm.cdf(0.03 / spread - 1.96) == pytest.approx(0.8, abs=0.06)

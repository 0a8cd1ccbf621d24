import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats

from antehoc import InputError, compare, estimate

TASKS = {"pong": (-21.0, 15.0), "qbert": (160.0, 13_000.0), "boxing": (0.1, 12.0), "freeway": (0.0, 30.0)}
NORMALISED = "({0}.score - {0}.random) / ({0}.human - {0}.random)"
BY_TASK = {"strata": "task", "unpaired": True, "baseline": "old"}
PLAN = 'paired = false\nunit = "seed"\nstrata = "task"\nstrata_weight = "equal"\nscale = "any"'


@pytest.fixture
def scores():
    """Normalised, as rliable takes them: (runs, tasks) for each system. Some are tied."""
    rng = np.random.default_rng(0)
    return {
        name: rng.gamma(2, size, (runs, 4)).round(1)
        for name, size, runs in [("old", 0.3, 5), ("new", 0.6, 3)]
    }


@pytest.fixture
def rows(scores):
    return pl.DataFrame(
        {
            "system": name,
            "task": task,
            "seed": seed,
            "score": low + x * (high - low),
            "random": low,
            "human": high,
        }
        for name, matrix in scores.items()
        for seed, run in enumerate(matrix)
        for x, (task, (low, high)) in zip(run, TASKS.items(), strict=True)
    )


def improvement(scores):
    return (stats.mannwhitneyu(scores["new"], scores["old"], axis=0).statistic / 15).mean()


def test_the_probability_of_improvement_is_mann_and_whitneys_within_tasks(rows, scores, audited):
    found = compare(rows, metric="score", aggregate="prob_higher", scale="any", **BY_TASK)
    assert (found.baseline_mean, found.candidate_mean) == pytest.approx((0.5, improvement(scores)), abs=1e-9)
    gain, label = audited(rows, "prob_higher(new.score, old.score)", PLAN)
    assert (gain.value, gain.low, gain.high) == pytest.approx(
        0.5 + np.array([found.value, found.low, found.high])
    )
    assert label == found.verdict


def test_the_figures_are_rliables(rows):
    """rliable 1.2.0 on the `scores` of this file."""
    new, old = (NORMALISED.format(arm) for arm in ("new", "old"))
    design = {"arm": "system", "paired": False, "strata": "task", "strata_weight": "equal", "scale": "any"}
    expected = {
        "prob_higher(new.score, old.score)": 0.825,
        f"mean({new})": 1.4666667,
        f"iqm({old})": 0.39,
        f"iqm({new})": 1.3333333,
        f"1 - mean(min({old}, 1))": 0.54,  # the optimality gap
    }
    found = {value: estimate(rows, value, resamples=100, **design).value for value in expected}
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_plan_compares_a_probability_with_a_half(audited):
    rows = pl.DataFrame({"system": ["old", "new"] * 20, "score": np.arange(40) // 2})
    gain, label = audited(rows, "prob_higher(new.score, old.score)", "paired = false")
    assert gain.low > 0
    assert (gain.value, label) == (0.5, "INCONCLUSIVE")


@pytest.mark.parametrize(("runs", "verdict"), [(3, "INCONCLUSIVE"), (6, "SUPERIOR")])
def test_a_few_runs_that_all_win_could_be_a_few_lucky_ones(runs, verdict):
    found = compare(list(range(10)), list(range(20, 20 + runs)), aggregate="prob_higher", unpaired=True)
    assert (found.candidate_mean, found.verdict) == (1, verdict)


@pytest.mark.parametrize(("aggregate", "trimmed"), [("mean", 0), ("iqm", 0.25)])
def test_scores_are_normalised_by_task(rows, scores, audited, cli, tmp_path, aggregate, trimmed):
    old, new = (stats.trim_mean(scores[name], trimmed, axis=None) for name in ("old", "new"))
    bare = rows.drop("random", "human")
    for table, ends in [(rows, ("random", "human")), (bare, TASKS)]:
        found = compare(table, metric="score", aggregate=aggregate, normalise=ends, **BY_TASK)
        assert (found.baseline_mean, found.candidate_mean) == pytest.approx((old, new), abs=1e-9)

    bare.write_csv(tmp_path / "runs.csv")
    rows.select("task", "random", "human").unique().write_csv(tmp_path / "ends.csv")
    options = (
        "--unpaired",
        "--strata",
        "task",
        "--aggregate",
        aggregate,
        "--normalise",
        tmp_path / "ends.csv",
    )
    assert cli("compare", tmp_path / "runs.csv", *options, "--json").json["contrasts"][0]["low"] == found.low
    value = " - ".join(f"{aggregate}({NORMALISED.format(arm)})" for arm in ("new", "old"))
    assert audited(rows, value, PLAN)[0].low == pytest.approx(found.low)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalise": ("human", "random")}, "the lower score and then a higher"),
        ({"normalise": {"pong": (0, 1)}}, 'no scores for the task "boxing"'),
        ({"normalise": {"pong": 1}}, "two numbers for each task"),
        ({"aggregate": "prob_higher", "margin": 5, "scale": "any"}, "covers every possible result"),
        ({"aggregate": "iqn"}, 'did you mean "iqm"'),
        ({"aggregate": "prob_higher", "unpaired": False}, "add --unpaired"),
    ],
)
def test_bad_options_are_named(rows, options, message):
    with pytest.raises(InputError, match=message):
        compare(rows, metric="score", **BY_TASK | options)


@pytest.mark.parametrize(
    "value",
    ["prob_higher(b, b)", "prob_higher(b, a) ** 2", "prob_higher(b, a) - mean(a)", "prob_higher(b - a, a)"],
)
def test_a_probability_stands_alone_between_two_arms(value):
    with pytest.raises(InputError, match="prob_higher"):
        estimate({"a": [1, 2, 3], "b": [2, 3]}, value, paired=False)


def curves(steps):
    """Each run has steps of its own. Returns the rows, and each system's mean area."""
    rng, rows, areas = np.random.default_rng(1), [], {"old": [], "new": []}
    for (name, seed), own in steps.items():
        reward = np.log1p(own) + rng.normal(size=len(own))
        rows.append(pl.DataFrame({"system": name, "seed": seed, "step": own, "reward": reward}))
        grid = np.union1d(np.clip(own, 0, 1000), [0, 1000])
        areas[name].append(integrate.trapezoid(np.interp(grid, own, reward), grid) / 1000)
    return pl.concat(rows).sample(fraction=1, shuffle=True, seed=0), areas


STEPS = {
    ("old", 0): [0, 10, 100, 1000],
    ("old", 1): [0, 500, 1020],
    ("new", 0): [0, 7, 300, 900, 1010],
    ("new", 1): [0, 1000],
}


@pytest.mark.parametrize("paired", [True, False])
def test_areas_are_trapezoids_over_the_steps_that_all_runs_reach(audited, paired):
    rows, areas = curves(STEPS)
    found = compare(rows, curve="step", unpaired=not paired)
    plain = compare(areas["old"], areas["new"], unpaired=not paired)
    assert (found.baseline_mean, found.low, found.high) == pytest.approx(
        (plain.baseline_mean, plain.low, plain.high)
    )
    results = f'unit = "seed"\ncurve = "step"\npaired = {str(paired).lower()}'
    assert audited(rows, "mean(new.reward) - mean(old.reward)", results)[0].low == pytest.approx(plain.low)


def test_steps_without_a_score_are_skipped_and_repeats_averaged():
    rows, areas = curves(STEPS)
    episodes = [rows.with_columns(pl.col("reward") + shift, episode=shift) for shift in (-1, 1)]
    blanks = episodes[0].with_columns(pl.col("step") + 1, reward=None)
    rows = pl.concat([*episodes, blanks], how="vertical_relaxed")
    found = estimate(
        rows, "mean(old.reward)", arm="system", unit="seed", curve="step", average_over="episode"
    )
    assert found.value == pytest.approx(np.mean(areas["old"]))


def test_a_run_that_stopped_early_is_refused():
    rows, _ = curves(STEPS | {("new", 2): [0, 400]})
    with pytest.raises(InputError, match='--curve: new, seed "2" has scores from "step" 0 to 400'):
        compare(rows, curve="step", unpaired=True)

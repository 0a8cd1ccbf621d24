import numpy as np
import polars as pl
import pytest
from scipy import stats

from antehoc import InputError, compare, estimate
from antehoc.stats import Design
from antehoc.stats.labelled import chance_of_sample

GAIN = "mean(new.human) - mean(old.human)"
JUDGED = {"metric": "human", "judge": "gpt4", "lower_is_better": False}
ITEM = pl.col("item")


@pytest.fixture(scope="module")
def rows():
    """The new system is no better, but the judge likes it."""
    rng, frames = np.random.default_rng(0), []
    for system, flattery in (("old", 0), ("new", 0.3)):
        human = rng.random(2000) < 0.5
        gpt4 = (human ^ (rng.random(2000) < 0.05)) | (rng.random(2000) < flattery)
        frames.append(
            pl.DataFrame({"system": system, "item": range(2000), "human": 1 * human, "gpt4": 1 * gpt4})
        )
    return pl.concat(frames).with_columns(passage=ITEM // 4, task=ITEM % 3)


def labelled(rows, which=ITEM < 400):
    return rows.with_columns(pl.when(which).then("human"))


def differences(rows, column):
    return np.diff(rows[column].to_numpy().reshape(2, -1), axis=0)[0]


def test_it_follows_the_formula_by_every_way_in(rows, audited):
    y, f = differences(rows, "human")[:400], differences(rows, "gpt4")
    beta = stats.linregress(f[:400], y).slope
    variance = np.var(y - beta * f[:400]) * (1 / 400 - 1 / 2000) + np.var(y) / 2000
    found = compare(labelled(rows), **JUDGED)
    assert found.value == pytest.approx(y.mean() + beta * (f.mean() - f[:400].mean()), abs=1e-9)
    assert found.high - found.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.02)
    assert found.candidate_mean - found.baseline_mean == pytest.approx(found.value)

    same = estimate(labelled(rows), GAIN, arm="system", unit="item", judge={"human": "gpt4"})
    gain, label = audited(labelled(rows), GAIN, 'unit = "item"\njudge = { human = "gpt4" }')
    assert (same.low, same.judge) == (gain.low, gain.judge) == (found.low, found.contrasts[0].estimate.judge)
    assert label == found.verdict == "INCONCLUSIVE"


def test_the_judges_own_view_stands_beside_it(rows, cli, tmp_path):
    labelled(rows).write_csv(path := tmp_path / "graded.csv")
    command = ("compare", path, "--metric", "human", "--judge", "gpt4")
    [judge] = (each["judge"] for each in cli(*command, "--json").json["contrasts"])
    own = compare(rows, metric="gpt4", lower_is_better=False)
    assert own.verdict == "SUPERIOR"
    assert (judge["value"], judge["low"], judge["labelled"]) == (own.value, own.low, 400)
    assert (
        judge["agreement"]
        == rows.filter(ITEM < 400).select((pl.col("human") == pl.col("gpt4")).mean()).item()
    )
    assert "400 of 2,000 units are labelled" in cli(*command, "--report", tmp_path / "report.md").out
    assert "The judge alone gives" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize("which", [ITEM < 8, ITEM >= 0])
def test_with_very_few_labels_or_all_the_labels_decide(rows, which):
    found, alone = compare(labelled(rows, which), **JUDGED), compare(rows.filter(which), metric="human")
    assert (found.low, found.high) == (alone.low, alone.high)


def test_the_judge_may_have_a_scale_of_its_own(rows):
    [found] = compare(labelled(rows).with_columns(pl.col("gpt4") * 4 + 1), **JUDGED)
    assert found.low == pytest.approx(compare(labelled(rows), **JUDGED).low)
    assert found.estimate.judge.agreement is None


def test_a_misspelt_score_is_refused(rows):
    with pytest.raises(InputError, match='did you mean "human"'):
        estimate(labelled(rows), GAIN, arm="system", unit="item", judge={"humn": "gpt4"}, missing=0)


def test_a_score_for_gaps_never_becomes_a_label(rows):
    gappy = labelled(rows).filter((ITEM != 1999) | (pl.col("system") == "old"))
    assert compare(gappy, missing=0, **JUDGED).contrasts[0].estimate.judge.labelled == 400
    assert compare(gappy, common=True, **JUDGED).contrasts[0].decision.worst_filling == ()


@pytest.mark.parametrize(
    ("which", "design", "message"),
    [
        ((pl.col("gpt4").n_unique().over("item") == 2) & (ITEM < 200), {}, "not a random sample"),
        ((pl.col("gpt4").sum().over("item") == 0) & (ITEM < 200), {}, "not a random sample"),
        ((pl.col("task") == 0) & (ITEM < 200), {"strata": "task"}, "not a random sample"),
        (pl.col("task") == 0, {"strata": "task", "strata_weight": "equal"}, "have no labelled unit"),
        (ITEM % 10 == 0, {"cluster": "passage"}, "only some units are labelled in 200 clusters"),
        (ITEM < 400, {"interval": "bca"}, "only the calibrated"),
        (ITEM < 400, {"unpaired": True}, "needs paired units"),
        (ITEM < 400, {"aggregate": "iqm"}, "only a mean"),
        (ITEM < 400, {"judge": "human"}, "cannot be the judge"),
    ],
)
def test_what_would_bias_it_is_refused(rows, which, design, message):
    with pytest.raises(InputError, match=message):
        compare(labelled(rows, which), **JUDGED | design)


@pytest.mark.parametrize(
    "design", [{"cluster": "passage"}, {"strata": "task"}, {"strata": "task", "strata_weight": "equal"}]
)
def test_designs_that_change_nothing_give_about_the_same(rows, design):
    plain, found = (compare(labelled(rows), **JUDGED | each) for each in ({}, design))
    assert (found.low, found.high) == pytest.approx((plain.low, plain.high), abs=0.01)


def test_the_test_of_randomness_is_fishers():
    marked, chosen = np.arange(200) < 60, np.arange(200) % 7 * (np.arange(200) < 100) == 1
    table = [
        [(chosen & marked).sum(), (chosen & ~marked).sum()],
        [(~chosen & marked).sum(), (~chosen & ~marked).sum()],
    ]
    fisher = stats.fisher_exact(table, alternative="greater").pvalue
    assert chance_of_sample(chosen, [1.0 * marked], Design(200).blocking) == pytest.approx(2 * fisher)

import numpy as np
import polars as pl
import pytest
from scipy import stats

from antehoc import InputError, compare, estimate

OLD, NEW = [3.281, 3.279, 3.284, 3.280, 3.283], [3.270, 3.275, 3.265]
GAIN = "mean(new.score) - mean(old.score)"


def runs(old=OLD, new=NEW, **columns):
    systems = ["old"] * len(old) + ["new"] * len(new)
    return pl.DataFrame({"system": systems, "score": [*old, *new], **columns})


def ends(found):
    return pytest.approx((found.low, found.high), abs=1e-12)


WELCH = tuple(stats.ttest_ind(NEW, OLD, equal_var=False).confidence_interval())


@pytest.mark.parametrize(
    "given",
    [
        (OLD, NEW),
        (dict(enumerate(OLD)), dict(enumerate(NEW))),
        (runs(),),
        (runs(seed=[0, 1, 2, 3, 4, 0, 1, 2]),),
        (runs(run_id=list("abcdefgh")),),
    ],
)
def test_five_against_three_is_welchs_interval(given):
    found = compare(*given, unpaired=True)
    assert found.high - found.low < 1.2 * (WELCH[1] - WELCH[0])
    assert found.low <= WELCH[0] + 1e-12 < WELCH[1] - 1e-12 <= found.high
    assert sorted(found.contrasts[0].estimate.sizes.values()) == [3, 5]


def test_with_more_runs_the_guards_fade():
    old, new = np.linspace(1, 5, 20), np.linspace(2, 14, 12)
    welch = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    found = estimate({"a": old, "b": new}, "mean(b) - mean(a)", paired=False)
    assert (found.low, found.high) == pytest.approx(tuple(welch), rel=1e-3)
    assert found.aggregates == pytest.approx({"mean(b)": 8, "mean(a)": 3})


def test_rows_that_sum_up_the_runs_are_no_runs(tmp_path):
    summaries = {
        "Minimum": min,
        "Max": max,
        "Mean": np.mean,
        "Standard deviation": np.std,
        "Std. Dev.": np.std,
    }
    frames = [
        pl.DataFrame(
            {
                "system": name,
                "name": [*"abcde"[: len(x)], *summaries],
                "score": [*x, *(f(x) for f in summaries.values())],
            }
        )
        for name, x in (("old", OLD), ("new", NEW))
    ]
    for frame in frames:
        frame.drop("system").write_csv(tmp_path / f"{frame['system'][0]}.csv")
    for given in ([pl.concat(frames)], [tmp_path / "old.csv", tmp_path / "new.csv"]):
        found = compare(*given, unpaired=True)
        assert (found.low, found.high) == ends(compare(OLD, NEW, unpaired=True))


def test_a_hundred_seeds_are_a_hundred(shared_data):
    path = shared_data / "seeds" / "bert_100_seeds.csv"
    found = estimate(
        {"a": path, "b": path}, "mean(a.`MNLI dev acc.`) - mean(b.`MNLI dev acc.`)", paired=False
    )
    assert found.sizes == {"a": 100, "b": 100}


@pytest.mark.parametrize("ids", ["", 'unit = "seed"'])
def test_a_plan_gives_the_same_and_audits(audited, ids):
    gain, label = audited(runs(seed=[0, 1, 2, 3, 4, 7, 8, 9]), GAIN, f"paired = false\n{ids}")
    assert (gain.low, gain.high) == ends(compare(OLD, NEW, unpaired=True))
    assert (gain.sizes, gain.n, gain.not_worse) == ({"new": 3, "old": 5}, 8, None)
    assert label == ("INFERIOR" if gain.high < 0 else "INCONCLUSIVE")


def test_the_refusal_of_unmatched_seeds_offers_it(cli, tmp_path):
    runs(seed=[0, 1, 2, 3, 4, 0, 1, 2]).write_csv(path := tmp_path / "runs.csv")
    assert "--unpaired" in cli("compare", path).err
    answer = cli("compare", path, "--unpaired", "--report", tmp_path / "report.html")
    assert "5 units" in answer.out
    assert "3 units" in answer.out
    assert "paired by unit" not in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="paired = false"):
        estimate(path, GAIN, arm="system", unit="seed")


def test_a_column_for_each_system_may_end_early():
    wide = pl.DataFrame({"old": OLD, "new": [*NEW, None, None]})
    found = compare(wide, baseline="old", unpaired=True)
    assert (found.low, found.high) == ends(compare(OLD, NEW, unpaired=True))


def test_a_third_system_changes_nothing_but_the_level():
    found = compare({"old": OLD, "new": NEW, "other": [4.0, 5, 6, 7]}, unpaired=True)["new"]
    assert (found.low, found.high) == ends(compare(OLD, NEW, unpaired=True, level=0.975))


def test_uneven_runs_within_tasks_do_not_make_an_effect():
    rows = runs([1.0, 2, 3, 2, 101, 103], [1.0, 3, 101, 102, 103, 102], task=list("aaaabbaabbbb"))
    found = compare(rows, strata="task", unpaired=True)
    assert found.value == pytest.approx(0)
    with pytest.raises(InputError, match="add --strata task"):
        compare(rows, unpaired=True)
    with pytest.raises(InputError, match="--strata-weight equal"):
        compare(rows, strata="task", strata_weight="size", unpaired=True)
    with pytest.raises(InputError, match='"new" has no score for the task "b"'):
        compare(rows.head(8), strata="task", unpaired=True)


def test_the_rows_of_one_run_never_count_as_runs():
    with pytest.raises(InputError, match="along one run"):
        compare(runs(step=[1, 2, 3, 4, 5, 1, 2, 3]), unpaired=True)
    with pytest.raises(InputError, match="--average-over item"):
        compare(runs(seed=[0, 0, 0, 1, 1, 0, 0, 1], item=list("abcababa")), unpaired=True)


def test_runs_are_averaged_over_the_same_items():
    rows = runs(
        [1.0, 3, 2, 6], [5.0, 7, 4, 4, 9, 9], seed=[0, 0, 1, 1, 5, 5, 6, 6, 7, 7], item=list("ab" * 5)
    )
    found = compare(rows, average_over="item", unpaired=True)
    assert (found.low, found.high) == ends(compare([2, 4], [6, 4, 9], unpaired=True))
    with pytest.raises(InputError, match="lacks rows"):
        compare(
            rows.filter((pl.col("system") == "old") | (pl.col("item") == "a")),
            average_over="item",
            unpaired=True,
        )


def test_a_run_without_a_score_is_refused_or_dropped():
    rows = runs(new=[*NEW, None])
    with pytest.raises(InputError, match="has no score"):
        compare(rows, unpaired=True)
    [kept] = compare(rows, unpaired=True, common=True)
    assert (kept.low, kept.high) == ends(compare(OLD, NEW, unpaired=True))
    assert kept.decision.worst_filling is not None


def test_one_run_has_no_interval():
    [found] = compare(OLD, [3.0], unpaired=True)
    assert (found.verdict, found.estimate.cause[:18]) == ("INCONCLUSIVE", "an arm has one uni")


def test_shares_get_newcombes_interval():
    """Newcombe (1998), table II, example (a): 56/70 − 48/80. Ours is moved out by a quarter of a unit."""
    found = compare([1] * 48 + [0] * 32, [1] * 56 + [0] * 14, unpaired=True)
    assert (found.low, found.high) == pytest.approx((0.0524, 0.3339), abs=0.005)


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_other_aggregates_resample_each_arm_alone(method):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=60), rng.normal(1, 3, size=25)

    def gain(a, b, axis):
        return stats.trim_mean(b, 0.25, axis=axis) - stats.trim_mean(a, 0.25, axis=axis)

    theirs = stats.bootstrap((a, b), gain, method=method, random_state=0).confidence_interval
    ours = estimate({"a": a, "b": b}, "iqm(b) - iqm(a)", paired=False, interval=method)
    assert ours.value == pytest.approx(gain(a, b, 0))
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=0.07)


def test_a_metric_is_computed_on_each_arms_own_items():
    from sklearn.metrics import roc_auc_score

    rng = np.random.default_rng(0)
    label = rng.random(130) < 0.4
    score = label + rng.normal(size=130)
    found = compare(runs(score[:80], score[80:], label=label), metric="auc", unpaired=True)
    assert found.value == pytest.approx(
        roc_auc_score(label[80:], score[80:]) - roc_auc_score(label[:80], score[:80])
    )
    assert found.low < 0 < found.high


def test_an_aggregate_cannot_join_unpaired_arms():
    with pytest.raises(InputError, match="an aggregate reads one arm"):
        estimate(runs(), "mean(new.score - old.score)", arm="system", paired=False)


@pytest.mark.parametrize("aggregate", ["iqm", "median"])
def test_the_order_of_rows_without_ids_changes_no_resample(aggregate):
    rows = runs(*np.random.default_rng(0).normal(size=(2, 30)))
    value = f"{aggregate}(new.score) - {aggregate}(old.score)"
    first, second = (
        estimate(given, value, arm="system", paired=False, interval="percentile", resamples=200)
        for given in (rows, rows.sample(fraction=1, shuffle=True, seed=1))
    )
    assert (first.low, first.high) == (second.low, second.high)

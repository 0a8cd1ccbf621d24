"""Options in combination: each is obeyed by the metrics that read it, or refused."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import antehoc
from antehoc import InputError

CLASSES = np.array(["cat", "dog", "bird"])
TRUE = CLASSES[np.arange(120) % 3]


def answers(seed, right=0.7):
    generator = np.random.default_rng(seed)
    predicted = np.where(generator.random(120) < right, TRUE, generator.choice(CLASSES, 120))
    return pl.DataFrame(
        {"id": range(120), "label": TRUE, "prediction": predicted, "ms": generator.gamma(9, 9, 120)}
    )


def seeds(*numbers, right):
    return pl.concat(answers(seed, right).with_columns(seed=at) for at, seed in enumerate(numbers))


def macro_f1_of_each(runs):
    return [f1_score(TRUE, run["prediction"], average="macro") for run in runs.partition_by("seed")]


@pytest.mark.parametrize(("unpaired", "runs"), [(True, 3), (False, 5)])
def test_a_metric_of_runs_is_computed_on_each_run(unpaired, runs):
    old, new = seeds(*range(5), right=0.2), seeds(*range(5, 5 + runs), right=0.8)
    design = {"metric": "macro_f1", "unit": "seed", "average_over": "id", "unpaired": unpaired}
    found = antehoc.compare(old, new, **design)
    scores = macro_f1_of_each(old), macro_f1_of_each(new)
    plain = antehoc.compare(*scores, unpaired=unpaired)
    assert (found.baseline_mean, found.candidate_mean) == pytest.approx([np.mean(each) for each in scores])
    assert (found.low, found.high, found.verdict) == pytest.approx((plain.low, plain.high, "SUPERIOR"))
    assert ttest_ind(*scores, equal_var=False).pvalue < 0.05
    assert antehoc.rank(old, new, **design)["candidate"].value == pytest.approx(np.mean(scores[1]))
    with pytest.raises(InputError, match="lacks rows"):
        antehoc.compare(old, new[:-1], **design)
    with pytest.raises(InputError, match="at once"):
        antehoc.compare(old, new, by="id", **design)
    with pytest.raises(InputError, match="what to average over"):
        antehoc.compare(old, new, **design | {"average_over": ()})


def test_a_formula_cannot_compute_a_metric_across_runs():
    rows = pl.concat(seeds(1, 2, 3, right=0.7).with_columns(arm=pl.lit(arm)) for arm in "ab")
    gain = "macro_f1(b.prediction, b.label) - macro_f1(a.prediction, a.label)"
    with pytest.raises(InputError, match="across the runs"):
        antehoc.estimate(rows, gain, arm="arm", unit="seed", average_over="id")
    assert antehoc.estimate(rows, gain, arm="arm", unit="id", average_over="seed", resamples=100).value == 0


def test_each_metric_takes_only_the_options_that_it_reads():
    old, new = answers(0), answers(1)
    check = antehoc.compare(
        old,
        new,
        metric=["f1", "macro_f1", "accuracy", "ms"],
        positive="cat",
        reference="label",
        prediction="prediction",
        resamples=100,
    )
    assert [each.candidate_mean for each in check] == pytest.approx(
        [
            f1_score(TRUE == "cat", new["prediction"] == "cat"),
            f1_score(TRUE, new["prediction"], average="macro"),
            accuracy_score(TRUE, new["prediction"]),
            new["ms"].mean(),
        ]
    )
    assert "--lower ms" in check.notes[0]


def test_a_class_and_a_probability_each_go_to_their_metric():
    generator, true = np.random.default_rng(0), TRUE == "cat"
    chances = [generator.random(120) * 0.7 + 0.3 * true for _ in range(2)]
    runs = [
        pl.DataFrame({"id": range(120), "label": true, "prediction": p > 0.5, "probability": p})
        for p in chances
    ]
    right = pytest.approx([f1_score(true, chances[1] > 0.5), roc_auc_score(true, chances[1])])
    asked = {"metric": ["f1", "auc"], "resamples": 100}
    assert [each.candidate_mean for each in antehoc.compare(*runs, **asked)] == right
    renamed = [run.rename({"probability": "p_cat"}) for run in runs]
    assert [
        each.candidate_mean for each in antehoc.compare(*renamed, prediction={"auc": "p_cat"}, **asked)
    ] == right
    of_predicted = pl.max_horizontal("probability", 1 - pl.col("probability"))
    with pytest.raises(InputError, match="name it with --prediction"):
        antehoc.compare(*(run.with_columns(of_predicted) for run in runs), **asked)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "--metric macro_f1"),
        ({"metric": "f1"}, "use macro_f1"),
        ({"metric": "macro_f1", "positive": "cat"}, "covers every class"),
        ({"metric": ["accuracy", "mcc"], "positive": "cat"}, "covers every class"),
        ({"metric": "ms", "trials": "id"}, "only pass@K"),
        ({"metric": "ms", "reference": "label"}, "scores already"),
        ({"metric": "ms", "strata_weight": "equal"}, "with --strata"),
        ({"metric": "ms", "lower_is_better": "False"}, "True or False"),
        ({"metric": ["accuracy", "ms"], "margin": 0.1, "non_inferior": True}, "--lower ms"),
        (
            {"metric": ["mcc", "accuracy"], "margin": {"mcc": 0.1}, "non_inferior": True},
            "--margin accuracy=M",
        ),
    ],
)
def test_a_refusal_names_the_way_on(options, says):
    with pytest.raises(InputError, match=says):
        antehoc.compare(*(answers(seed).drop([] if options else "ms") for seed in (0, 1)), **options)


def test_numbered_samples_need_no_unit():
    rows = pl.DataFrame({"task_id": np.repeat(range(20), 4), "sample": [0, 1, 2, 3] * 20})
    old, new = (rows.with_columns(passed=pl.col("sample") < count) for count in (1, 2))
    for options in ({}, {"average_over": "sample"}):
        found = antehoc.compare(old, new, metric="pass@2", **options)
        assert (found.n, found.baseline_mean, found.candidate_mean) == pytest.approx((20, 1 / 2, 5 / 6))
        assert not found.contrasts[0].estimate.effects
        with pytest.raises(InputError, match="at once"):
            antehoc.compare(old, new, metric="pass@2", by="sample", **options)


def test_a_ranking_takes_prices_and_speaks_of_no_verdict():
    scores = {"small": [0, 0, 1] * 10, "large": [1] * 30, "old": [0, 0, 0] * 10}
    board = antehoc.rank(scores, cost={"small": 1, "large": 5, "old": 9})
    assert [(each.cost, each.on_frontier) for each in board] == [(5, True), (1, True), (9, False)]
    [note] = antehoc.rank(answers(0), answers(1), metric="ms").notes
    assert "--lower-is-better" in note and "SUPERIOR" not in note


def test_a_ranking_says_when_gaps_are_rewarded():
    board = antehoc.rank(answers(0), answers(1)[:60], metric="ms", lower_is_better=True, missing=0)
    assert board.notes == (
        "Missing scores count as 0, which rewards them.",
        '"candidate" lacks 60.',
    )


def test_pass_at_k_is_not_sliced_by_what_differs_between_an_items_samples():
    rows = pl.DataFrame(
        {"task_id": task, "lang": "xy"[sample // 2], "level": "ab"[task % 2], "passed": sample < task % 3}
        for task in range(30)
        for sample in range(4)
    )
    with pytest.raises(InputError, match='they differ in "lang"'):
        antehoc.compare(rows, rows, metric="pass@2", by="lang")
    priced = rows.with_columns(dollars=pl.int_range(120) / 7)
    with pytest.raises(InputError, match='they differ in "dollars"'):
        antehoc.rank({"a": priced, "b": priced}, metric="pass@2", cost="dollars")
    assert len(antehoc.compare(rows, rows, metric="pass@2", by="level").to_json()["slices"]) == 2

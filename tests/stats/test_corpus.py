"""A mean written as a corpus aggregate must behave as the mean's own engine does."""

import numpy as np
import pytest
from scipy import stats as scipy_stats
from sklearn.metrics import roc_auc_score

from antehoc.metrics import find
from antehoc.stats import Corpus, Design, Mean, Request, Resampling, Statistic, intervals
from antehoc.stats.measures import of_sums
from antehoc.stats.sample import Sample
from antehoc.stats.student import Spread


def as_corpus(x):
    return Corpus("mean", (x, np.ones_like(x)), of_sums(np.divide))


def designs(n):
    row = np.arange(n)
    stratum = (row >= n // 3).astype(int)
    return {
        "plain": Design(n),
        "clustered": Design(n, cluster=np.sqrt(8 * row).astype(int)),
        "strata by size": Design(n, stratum=stratum),
        "equal strata": Design(n, stratum=stratum, equal_strata=True),
        "clusters in equal strata": Design(n, cluster=row // 5, stratum=stratum, equal_strata=True),
        "crossed": Design(n, item=row // 4, seed=row % 4),
        "crossed in strata": Design(n, item=row // 4, seed=row % 4, stratum=stratum, equal_strata=True),
    }


def scores(n):
    row = np.arange(n)
    return np.random.default_rng(0).exponential(size=n) + 3 * (row >= n // 3) + row % 4 / 8


@pytest.mark.parametrize("name", designs(60))
def test_a_mean_has_the_same_resamples_and_error_in_both_engines(name):
    design, x = designs(60)[name], scores(60)
    statistics = Statistic.of(Mean(x)), Statistic.of(as_corpus(x))
    mean, corpus = intervals([Request(each, "percentile") for each in statistics], design, Resampling(500))
    assert (corpus.value, corpus.low, corpus.high) == pytest.approx((mean.value, mean.low, mean.high))
    errors = [Spread.of(Sample(each, design), 0.95).error for each in statistics]
    assert errors[1] == pytest.approx(errors[0])


@pytest.mark.parametrize("name", ["plain", "strata by size", "equal strata", "crossed"])
def test_leaving_out_groups_of_many_units_gives_nearly_the_same_error(name):
    design, x = designs(6000)[name], scores(6000)
    mean, corpus = (Spread.of(Sample(Statistic.of(each), design), 0.95) for each in (Mean(x), as_corpus(x)))
    assert corpus.error == pytest.approx(mean.error, rel=0.06)


def test_bca_of_an_auc_equals_scipys_over_scikit_learn():
    generator = np.random.default_rng(1)
    true = 1.0 * (generator.random(40) < 0.5)
    score = np.round(generator.normal(true), 1)
    request = Request(Statistic.of(Corpus("auc", (score, true), find("auc").combine)), "bca")
    [found] = intervals([request], Design(40), Resampling(200, seed=3, draws="numpy"))
    expected = scipy_stats.bootstrap(
        (true, score), roc_auc_score, paired=True, vectorized=False, n_resamples=200, rng=3
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(expected)


def test_each_seed_is_measured_alone():
    """Both seeds rank perfectly, each on a scale of its own."""
    true, score = np.array([0.0, 0, 1, 1]), np.array([1.0, 10, 2, 20])
    auc = Statistic.of(Corpus("auc", (score, true), find("auc").combine))
    assert Sample(auc, Design(4, item=np.array([0, 0, 1, 1]), seed=np.array([0, 1, 0, 1]))).value == 1
    assert Sample(auc, Design(4)).value == 0.75


def test_a_contrast_keeps_its_interval_when_another_is_added():
    a, b, c = 1.0 * (np.random.default_rng(0).random((3, 400)) < 0.6)
    first, second = (Request(Statistic.difference(Mean(x), Mean(a)), "bca") for x in (b, c))
    alone, together = (
        intervals(asked, Design(400), Resampling(500))[0] for asked in ([first], [first, second])
    )
    assert alone == together
    assert intervals([first, second], Design(400), Resampling(500, one_tally=True))[0] != alone

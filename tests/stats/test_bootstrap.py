import csv
import gzip
import json

import numpy as np
import pytest
from scipy import stats

from antehoc.stats import Corr, Design, Iqm, Mean, Quantile, Statistic, Var


def cost_ratio(kl_c, effect_c, kl_a, effect_a):
    return np.log((kl_c / effect_c**2) / (kl_a / effect_a**2))


COLUMNS = np.random.default_rng(3).lognormal(0, 0.5, size=(4, 31))
CASES = {
    "difference": (Statistic.difference(*map(Mean, COLUMNS[:2])), lambda x: (x[0] - x[1]).mean(-1)),
    "cost ratio": (
        Statistic(tuple(map(Mean, COLUMNS)), lambda v: cost_ratio(*v)),
        lambda x: cost_ratio(*x.mean(-1)),
    ),
    "variance": (Statistic.of(Var(COLUMNS[0])), lambda x: x[0].var(-1, ddof=1)),
    "median": (Statistic.of(Quantile(COLUMNS[0], 0.5)), lambda x: np.median(x[0], axis=-1)),
    "iqm": (Statistic.of(Iqm(COLUMNS[0])), lambda x: stats.trim_mean(x[0], 0.25, axis=-1)),
}


@pytest.mark.parametrize("name", CASES)
def test_numpy_draws_match_a_direct_computation(interval, name):
    statistic, direct = CASES[name]
    value = direct(COLUMNS)
    resampled = direct(COLUMNS[:, np.random.default_rng(11).integers(0, 31, size=(10_000, 31))])
    left_out = np.array([direct(np.delete(COLUMNS, i, axis=1)) for i in range(31)])
    influence = left_out.mean() - left_out
    acceleration = (influence**3).sum() / (6 * (influence**2).sum() ** 1.5)
    bias = stats.norm.ppf(stats.percentileofscore(resampled, value, kind="mean") / 100)
    z = bias + stats.norm.ppf([0.025, 0.975])
    tails = {"percentile": [0.025, 0.975], "bca": stats.norm.cdf(bias + z / (1 - acceleration * z))}
    for method, tail in tails.items():
        found = interval(statistic, method, seed=11, draws="numpy")
        expected = [value, *np.quantile(resampled, tail)]
        assert [found.value, found.low, found.high] == pytest.approx(expected, abs=1e-12, rel=0)


def test_bca_matches_scipy_on_the_same_draws(interval):
    x = COLUMNS[0]
    expected = stats.bootstrap((x,), np.mean, n_resamples=10_000, rng=np.random.default_rng(4))
    found = interval(Mean(x), "bca", seed=4, draws="numpy")
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=1e-12)


def test_stratified_bca_matches_scipy_on_independent_samples(interval):
    small, large = COLUMNS[0, :8] ** 3, COLUMNS[1]
    expected = stats.bootstrap(
        (small, large), lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2, n_resamples=50_000, rng=0
    )
    design = Design(39, stratum=np.repeat([0, 1], [8, 31]), equal_strata=True)
    found = interval(Mean(np.r_[small, large]), "bca", design, resamples=50_000)
    tolerance = 0.15 * expected.standard_error
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval), abs=tolerance)


def test_bca_does_not_flip_on_rounding_error_in_tied_resamples(interval):
    tenths = np.random.default_rng(0).integers(-3, 4, 20).astype(float)
    whole, scaled = (interval(Mean(tenths * unit), "bca") for unit in (1, 0.1))
    assert (scaled.low, scaled.high) == pytest.approx((whole.low / 10, whole.high / 10), abs=1e-12)


def test_textbook_intervals_match_the_reference(interval, ratio, shared_data):
    def read(name):
        return np.genfromtxt(shared_data / "reference" / name, delimiter=",", names=True)

    patch, law, spatial, city = map(read, ["patch.csv", "law.csv", "spatial.csv", "city.csv"])
    statistics = {
        "patch.csv": ratio(patch["y"], patch["z"]),
        "law.csv": Corr(law["LSAT"], law["GPA"]),
        "spatial.csv": Statistic((Var(spatial["A"]),), lambda v: v[0] * 25 / 26),
        "city.csv": ratio(city["x"], city["u"]),
    }
    lines = (shared_data / "reference" / "expected.tsv").read_text().splitlines()
    for row in csv.DictReader(lines, delimiter="\t"):
        for method in ("bca", "percentile"):
            found = interval(statistics[row["file"]], method, level=float(row["level"]), resamples=200_000)
            expected = float(row[f"{method}_low"]), float(row[f"{method}_high"])
            assert found.value == pytest.approx(float(row["estimate"]))
            assert (found.low, found.high) == pytest.approx(expected, abs=0.06 * float(row["bootstrap_se"]))


# rliable 1.2.0: metrics.aggregate_iqm, and library.get_interval_estimates with 50,000 resamples.
RLIABLE = {
    "dreamerv3": (2254.030303030303, 2003.01, 2506.29),
    "ppo_fixhp": (223.84848484848484, 187.24, 276.94),
}


@pytest.mark.parametrize("method", RLIABLE)
def test_iqm_over_seeds_within_tasks_matches_rliable(interval, shared_data, method):
    path = shared_data / "results" / "dreamerv3" / f"atari100k-{method}.json.gz"
    runs = json.loads(gzip.decompress(path.read_bytes()))
    task = np.unique([run["task"] for run in runs], return_inverse=True)[1]
    design = Design(len(runs), item=np.array([run["seed"] for run in runs]), stratum=task, equal_strata=True)
    found = interval(Iqm(np.array([run["ys"][-1] for run in runs], float)), "percentile", design)
    value, low, high = RLIABLE[method]
    assert found.value == pytest.approx(value, rel=1e-12)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.03 * (high - low))

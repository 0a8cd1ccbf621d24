import hashlib
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy import stats

from antehoc.errors import InputError
from antehoc.stats import Design, Mean, Request, Resampling, Statistic, draws_hash, intervals
from antehoc.stats.draws import Resamples, Stream, Tally


def splitmix_indices(seed, stream, size, resamples):
    """The scheme as its description has it, in Python's integers."""
    state = int.from_bytes(hashlib.sha256(f"{seed}/{stream}".encode()).digest()[:8], "little")
    for _ in range(resamples):
        drawn = []
        while len(drawn) < size:
            state = z = (state + 0x9E3779B97F4A7C15) % 2**64
            z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
            z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
            z ^= z >> 31
            drawn += [(z % 2**32) * size >> 32, (z >> 32) * size >> 32]
        yield drawn[:size]


def test_fast_draws_are_pinned():
    assert next(Stream(7, 0, Resampling(2)).indices(2)).tolist() == [
        [3, 5, 0, 1, 4, 2, 6],
        [6, 3, 3, 0, 6, 0, 3],
    ]


def test_tallied_draws_are_pinned():
    outcomes = np.repeat([0.0, 1, -1], [800, 190, 10])
    assert Tally.of([outcomes], Resampling(3)).drawn.tolist() == [
        [806, 178, 16],
        [818, 171, 11],
        [803, 183, 14],
    ]


@pytest.mark.parametrize("size", [1, 2, 7, 512, 1025])
@pytest.mark.parametrize("step", [1, 4, 100])
@pytest.mark.parametrize("compiled", [False, True])
def test_fast_draws_do_not_depend_on_chunks_or_compiling(size, step, compiled):
    expected = list(splitmix_indices(2**70, 3, size, 9))
    stream = Stream(size, 3, Resampling(9, seed=2**70), compiled)
    assert np.concatenate(list(stream.indices(step))).tolist() == expected
    counts = [np.bincount(drawn, minlength=size) for drawn in expected]
    assert np.array_equal(np.concatenate(list(stream.counts(step))), counts)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_compiled_sums_do_not_depend_on_threads(monkeypatch, threads, width):
    from antehoc.stats import kernels  # noqa: F401 (numba reads its settings when it compiles)

    columns = np.random.default_rng(0).integers(-99, 99, (1025, width)).astype(float)
    stream = Stream(1025, 0, Resampling(5), compiled=True)
    stream.sums(columns)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
    expected = [columns[drawn].sum(axis=0) for drawn in splitmix_indices(0, 0, 1025, 5)]
    assert np.array_equal(stream.sums(columns), expected)


def test_fast_draws_are_uniform_and_independent():
    drawn = next(Stream(11, 0, Resampling(20_000)).indices(20_000))
    for first, second in [
        (drawn[:, 0], drawn[:, 1]),
        (drawn[:, 1], drawn[:, 2]),
        (drawn[1:, 0], drawn[:-1, 0]),
    ]:
        assert stats.chisquare(np.bincount(first * 11 + second)).pvalue > 0.001


@pytest.mark.parametrize("size", [7, 32, 333])
def test_numpy_draws_are_those_of_one_call_and_are_hashed(size):
    resampling = Resampling(1001, seed=5, draws="numpy")
    expected = np.random.default_rng(5).integers(0, size, size=(1001, size))
    assert np.array_equal(np.concatenate(list(Stream(size, 0, resampling).indices(3))), expected)
    assert (
        draws_hash(Design(size), resampling) == hashlib.sha256(expected.astype("<i8").tobytes()).hexdigest()
    )
    assert draws_hash(Design(size), Resampling()) is None


@pytest.mark.parametrize("draws", ["numpy", "splitmix-1"])
def test_strata_and_seeds_of_one_size_get_different_draws(draws):
    row = np.arange(32)
    design = Design(32, item=row // 4, seed=row % 4, stratum=row // 16)
    resamples = Resamples.of(design.blocking, Resampling(50, draws=draws))
    assert len({next(stream.indices(50)).tobytes() for stream in (*resamples.strata, resamples.seeds)}) == 3


def test_tallied_draws_give_the_interval_of_ordinary_ones(interval, gain):
    new, old = np.random.default_rng(0).random((2, 600)) < [[0.7], [0.6]]
    tallied, ordinary = (interval(gain(new, old), "bca", draws=draws) for draws in ("splitmix-1", "numpy"))
    assert (tallied.low, tallied.high) == pytest.approx((ordinary.low, ordinary.high), abs=2.1 / 600)


@pytest.mark.parametrize("company", [None, "continuous"])
def test_contrasts_of_one_table_share_their_resamples(gain, company):
    new, old = np.random.default_rng(0).random((2, 300)) < 0.6
    statistics = [gain(new, old), gain(old, new), Statistic.of(Mean(1.0 * new - old + 5))]
    if company:
        statistics.append(Statistic.of(Mean(np.arange(300.0))))
    requests = [Request(statistic, "percentile", 0.9) for statistic in statistics]
    forward, backward, shifted, *_ = intervals(requests, Design(300), Resampling(30))
    assert (-backward.high, -backward.low) == pytest.approx((forward.low, forward.high), abs=1e-12)
    assert (shifted.low - 5, shifted.high - 5) == pytest.approx((forward.low, forward.high), abs=1e-12)


def test_small_inputs_load_neither_numba_nor_scipy_stats():
    script = """
import sys, numpy as np
from antehoc.stats import *
x = np.arange(100.0)
methods = "calibrated", "bca"
requests = [Request(Statistic.of(each), method) for each in (Mean(x), Iqm(x)) for method in methods]
assert all(found.low < found.high for found in intervals(requests, Design(100), Resampling()))
assert not {"numba", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("settings", [{"draws": "splitmix-2"}, {"seed": -1}, {"resamples": 0}])
def test_impossible_resampling_is_refused(settings):
    with pytest.raises(InputError):
        Resampling(**settings)

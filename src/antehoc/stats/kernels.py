"""The draws of `splitmix`, compiled. Importing this loads numba, so only large inputs do."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from antehoc.stats import splitmix
from antehoc.stats.arrays import Floats

_TILE = 512  # indices made at a time: few enough that the rows they name stay in the first-level cache

_word = numba.njit(splitmix.word, inline="always")


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc"}}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # nowhere to keep the cache, as in a read-only container
        return numba.njit(function, **options)


@numba.njit(inline="always")
def _draw(key: np.uint64, size: int, resample: int, done: int, tile: NDArray[np.uint32]) -> int:
    """Fill `tile` with the indices of a resample that follow the first `done`; say how many they are."""
    wanted = min(_TILE, size - done)
    first = resample * ((size + 1) // 2) + done // 2 + 1
    bound = np.uint64(np.uint32(size))
    for i in range((wanted + 1) // 2):
        bits = _word(key, np.uint64(first + i))
        tile[2 * i] = ((bits & np.uint64(0xFFFFFFFF)) * bound) >> np.uint64(32)
        tile[2 * i + 1] = ((bits >> np.uint64(32)) * bound) >> np.uint64(32)
    return wanted


@_compiled
def _fill_sums(key: np.uint64, columns: Floats, start: int, sums: Floats) -> None:
    size, width = columns.shape
    tile = np.empty(_TILE, np.uint32)
    for row in range(len(sums)):
        for done in range(0, size, _TILE):
            drawn = _draw(key, size, start + row, done, tile)
            for column in range(width):
                total = 0.0
                for i in range(drawn):
                    total += columns[tile[i], column]
                sums[row, column] += total


@_compiled
def _fill_counts(key: np.uint64, start: int, counts: Floats) -> None:
    size = counts.shape[1]
    tile = np.empty(_TILE, np.uint32)
    for row in range(len(counts)):
        for done in range(0, size, _TILE):
            for i in range(_draw(key, size, start + row, done, tile)):
                counts[row, tile[i]] += 1


def sums(key: np.uint64, columns: Floats, resamples: int) -> Floats:
    """Each resample's sum of the rows of `columns` that it draws, on as many threads as numba may use."""
    columns = np.array(columns, order="C")
    result = np.zeros((resamples, columns.shape[1]))
    threads = int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    (_, own), *others = pairwise(resamples * thread // threads for thread in range(threads + 1))
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(_fill_sums, key, columns, start, result[start:stop]) for start, stop in others]
        _fill_sums(key, columns, 0, result[:own])
        for job in jobs:
            job.result()
    return result


def counts(key: np.uint64, size: int, start: int, stop: int) -> Floats:
    result = np.zeros((stop - start, size))
    _fill_counts(key, start, result)
    return result

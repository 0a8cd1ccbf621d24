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

_TILE = 512  # indices made at a time, in a loop of their own that the compiler can vectorise
_Lanes = NDArray[np.inexact]

_word: Any = numba.njit(inline="always")(splitmix.word)


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # nowhere to keep the cache, as in a read-only container
        return numba.njit(function, nogil=True)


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


@numba.njit(inline="always")
def _gather(lane: _Lanes, tile: NDArray[np.uint32], drawn: int) -> Any:
    """Four running sums, so that no addition waits for the one before it."""
    a = b = c = d = lane.dtype.type(0)
    for four in range(drawn // 4):
        a += lane[tile[np.uint64(4 * four)]]  # unsigned, or numba checks for an index from the end
        b += lane[tile[np.uint64(4 * four + 1)]]
        c += lane[tile[np.uint64(4 * four + 2)]]
        d += lane[tile[np.uint64(4 * four + 3)]]
    for i in range(drawn - drawn % 4, drawn):
        a += lane[tile[i]]
    return a + b + c + d


@_compiled
def _fill_sums(key: np.uint64, lanes: _Lanes, start: int, sums: _Lanes) -> None:
    width, size = lanes.shape
    tile = np.empty(_TILE, np.uint32)
    for row in range(len(sums)):
        for done in range(0, size, _TILE):
            drawn = _draw(key, size, start + row, done, tile)
            for lane in range(width):
                sums[row, lane] += _gather(lanes[lane], tile, drawn)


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
    lanes = _in_lanes(columns)
    result = np.zeros((resamples, len(lanes)), lanes.dtype)
    threads = int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    (_, own), *others = pairwise(resamples * thread // threads for thread in range(threads + 1))
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(_fill_sums, key, lanes, start, result[start:stop]) for start, stop in others]
        _fill_sums(key, lanes, 0, result[:own])
        for job in jobs:
            job.result()
    return result.view(np.float64)[:, : columns.shape[1]]


def _in_lanes(columns: Floats) -> _Lanes:
    """(lanes, size). Two columns travel as one complex lane, so that one memory access fetches both."""
    size, width = columns.shape
    if width == 1:
        return np.array(columns.T, order="C")
    lanes = np.zeros(((width + 1) // 2, size), complex)
    lanes.real = columns.T[0::2]
    lanes.imag[: width // 2] = columns.T[1::2]
    return lanes


def counts(key: np.uint64, size: int, start: int, stop: int) -> Floats:
    result = np.zeros((stop - start, size))
    _fill_counts(key, start, result)
    return result

"""The draws named "splitmix-1", in NumPy. `kernels` holds the same scheme, compiled.

Word t of a stream is the t-th output of SplitMix64 started from the stream's key. A resample of n
blocks takes ⌈n/2⌉ consecutive words, and each word gives two indices, ⌊half · n / 2³²⌋ for its low
half and then its high half. Any word can be computed without those before it, so neither threads nor
chunks can change a draw. Records name this scheme: a change to it needs a new name.
"""

from hashlib import sha256
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from antehoc.stats.arrays import Codes

Words = TypeVar("Words", np.uint64, NDArray[np.uint64])


def stream_key(seed: int, stream: int) -> np.uint64:
    return np.uint64(int.from_bytes(sha256(f"{seed}/{stream}".encode()).digest()[:8], "little"))


def word(key: np.uint64, position: Words) -> Words:
    """SplitMix64's output at a position, counted from 1.

    >>> hex(word(np.uint64(0), np.array([1], np.uint64))[0])
    '0xe220a8397b1dcdaf'
    """
    z = key + position * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def indices(key: np.uint64, size: int, start: int, stop: int) -> Codes:
    """Resamples `start` to `stop` of `size` blocks, as (resamples, size)."""
    words = (size + 1) // 2
    drawn = word(key, np.arange(start * words + 1, stop * words + 1, dtype=np.uint64))
    halves = drawn.astype("<u8", copy=False).view("<u4").reshape(stop - start, -1)[:, :size]
    return ((halves * np.uint64(size)) >> np.uint64(32)).view(np.int64)

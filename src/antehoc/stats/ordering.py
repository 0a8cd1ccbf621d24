"""The seeded order in which units are taken, so that every beginning of it is a random sample."""

import numpy as np

from antehoc.stats.arrays import Codes
from antehoc.stats.splitmix import stream_key, word

# Resamples use the streams from 0 up.
_SHUFFLE, _OFFSETS = -1, -2


def random_order(stratum: Codes, seed: int, cover_strata: bool = False) -> Codes:
    """A permutation of the blocks, whose strata are given, with each stratum spread evenly along it.

    Each block is as likely as any other to be among the first n. With `cover_strata`, two blocks of
    each stratum come before all the rest. Records are audited against this order.

    >>> random_order(np.zeros(6, int), seed=0)
    array([3, 2, 1, 5, 4, 0])
    """
    shuffled = np.argsort(_words(seed, _SHUFFLE, len(stratum)), kind="stable")
    sizes = np.bincount(stratum)
    if len(sizes) == 1:
        return shuffled
    blocks = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    rank = np.arange(len(blocks)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    offset = _words(seed, _OFFSETS, len(sizes)) / 2.0**64
    place = (rank + np.repeat(offset, sizes)) / np.repeat(sizes, sizes)
    return blocks[np.argsort(place - (cover_strata & (rank < 2)), kind="stable")]


def _words(seed: int, stream: int, count: int) -> np.ndarray:
    return word(stream_key(seed, stream), np.arange(1, count + 1, dtype=np.uint64))

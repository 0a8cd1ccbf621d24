"""Measures of repetition in a sequence of tokens, words or characters."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

Tokens = Sequence[Hashable]

_WINDOW = 128
SHORTEST = 80
"""The fewest tokens in which both detectors can find a loop."""


@dataclass(frozen=True)
class Loop:
    start: int
    """Where the first of the identical blocks begins."""
    period: int


def find_loop(tokens: Tokens, periods: int = 3, repeated: int = 40) -> Loop | None:
    """The periodic tail that `tokens` ends in, if it has at least `periods` periods and `repeated` repeats.

    A repeat is a token equal to the one a period before it. Of several such tails the longest is given.
    The time is linear in the length.

    >>> find_loop("So we have that".split() + "x = 1 , and".split() * 10)
    Loop(start=4, period=5)
    >>> find_loop(range(100)) is None
    True
    """
    matches = _prefix_matches(_listed(tokens)[::-1])
    tails = [
        Loop(len(matches) - run - period, period)
        for period, run in enumerate(matches)
        if period and run >= max(repeated, (periods - 1) * period)
    ]
    return min(tails, key=lambda loop: loop.start, default=None)


def is_circling(tokens: Tokens, window: int = _WINDOW, share: float = 0.75) -> bool:
    """A looser test, which sees loops with small variations, such as a counter that keeps rising.

    True if some period makes at least `share` of the last `window` tokens repeats. A text shorter than two
    windows is judged on its second half, and on no fewer than 40 tokens.

    >>> steps = [word for n in range(30) for word in f"Step {n} : add one to both sides .".split()]
    >>> find_loop(steps) is None, is_circling(steps)
    (True, True)
    """
    return bool(_agreement(_ids(tokens), window).max(initial=0) >= share)


def echoes(tokens: Tokens) -> tuple[int, list[int]]:
    """For a text that loops or circles: the period, and the tail's tokens that equal the one a period before.

    >>> echoes("xyz" + "ab" * 30)[0], echoes("xyz" + "ab" * 30)[1][:3]
    (2, [5, 6, 7])
    """
    ids = _ids(tokens)
    if loop := find_loop(tokens):
        period = loop.period
    else:
        shares = _agreement(ids, _WINDOW)
        period = 1 + int(np.argmax(shares >= shares.max() - 0.03))  # a multiple may agree a little better
    same = ids[period:] == ids[:-period]
    # The tail begins where agreement beyond three fifths, summed to the end, is greatest.
    start = int(np.cumsum(same[::-1] - 0.6)[::-1].argmax())
    return period, [period + place for place in range(start, len(same)) if same[place]]


def _ids(tokens: Tokens) -> np.ndarray:
    return np.unique(np.array(_listed(tokens)), return_inverse=True)[1]


def _agreement(ids: np.ndarray, window: int) -> np.ndarray:
    """For each period from 1 up, the share of the last `window` tokens that it makes repeats."""
    window = min(window, len(ids) // 2)
    if window < SHORTEST // 2:
        return np.zeros(0)
    earlier = np.lib.stride_tricks.sliding_window_view(ids[:-1], window)
    return (earlier == ids[-window:]).mean(1)[::-1]


def repeats(tokens: Tokens, size: int) -> list[int]:
    """The places of the tokens that complete a run of `size` tokens seen earlier.

    >>> repeats("abcabd", 2)
    [4]
    """
    items = _listed(tokens)
    first: dict[tuple[Hashable, ...], int] = {}
    ends = range(size, len(items) + 1)
    return [end - 1 for end in ends if first.setdefault(tuple(items[end - size : end]), end) != end]


def repeated_share(tokens: Tokens, size: int = 4) -> float:
    """The share of runs of `size` tokens that occurred before.

    >>> repeated_share("aaaaa")
    0.5
    """
    return len(repeats(tokens, size)) / max(1, len(tokens) - size + 1)


def _listed(tokens: Tokens) -> list[Hashable]:
    # The elements of a tensor hash by identity, so that none would ever seem repeated.
    return tokens.tolist() if hasattr(tokens, "tolist") else list(tokens)


def _prefix_matches(items: list[Hashable]) -> list[int]:
    """The Z-function: for each shift, how far the shifted sequence agrees with the sequence itself."""
    matches = [0] * len(items)
    left = right = 0
    for shift in range(1, len(items)):
        run = min(right - shift, matches[shift - left]) if shift < right else 0
        while shift + run < len(items) and items[run] == items[shift + run]:
            run += 1
        matches[shift] = run
        if shift + run > right:
            left, right = shift, shift + run
    return matches

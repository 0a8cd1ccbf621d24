"""A resumed run that Lightning or Hugging Face's Trainer logged into a new folder at each start."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from antehoc.inputs.training.attempts import curves
from antehoc.inputs.training.copies import Read
from antehoc.inputs.training.series import Points

_ONE_START = re.compile(r"(?<![^/])(?:version_(\d+)|[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/]*)(?![^/])")
_JOINED = "it was resumed into another folder, and what it had logged from that step on was left out"


def joined_pieces(reads: Sequence[Read]) -> list[Read]:
    """Join each log that begins in mid-run to the one beside it that it carries on, if just one fits."""
    families: dict[tuple[str, str], list[Read]] = defaultdict(list)
    for read in reads:
        if read.series and (match := _ONE_START.search(read.log.name)):
            families[read.log.format, read.log.name.replace(match[0], "")].append(read)
    wholes: dict[Read, Read] = {}
    absorbed = set()
    for family in families.values():
        firsts: list[Read] = []
        for read in sorted(family, key=lambda read: tuple(read.series[0].steps[:1])):
            fits = [first for first in firsts if _carries_on(read, wholes[first])] if _is_late(read) else []
            if len(fits) == 1:
                wholes[fits[0]] = _join(wholes[fits[0]], read)
                absorbed.add(read)
            else:
                firsts.append(read)
                wholes[read] = read
    return [wholes.get(read, read) for read in reads if read not in absorbed]


def _is_late(read: Read) -> bool:
    """Whether more than one logging interval lies before its first point."""
    return all(
        len(one.steps) > 1 and one.steps[0] > 1.5 * (one.steps[1] - one.steps[0]) for one in read.series
    )


def _carries_on(later: Read, earlier: Read) -> bool:
    if [one.metric for one in later.series] != [one.metric for one in earlier.series]:
        return False
    # A crash can lose the last points, or come between a checkpoint and its evaluation.
    return all(
        len(old.steps) and old.steps[0] < new.steps[0] <= old.steps[-1] + 2 * (new.steps[1] - new.steps[0])
        for old, new in zip(earlier.series, later.series, strict=True)
    )


def _join(earlier: Read, later: Read) -> Read:
    series = []
    for old, new in zip(earlier.series, later.series, strict=True):
        kept = old.steps < new.steps[0]
        steps, values = np.append(old.steps[kept], new.steps), np.append(old.values[kept], new.values)
        series += curves(old.metric, Points(values, steps, notes=(*old.notes, *new.notes, _JOINED)))
    return replace(earlier, series=series)

"""Which of many logs, parsed into one frame, would each be read by itself as one run with the same columns.

Every test here errs towards no, since such a log is then only read more slowly.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from antehoc.inputs.training.logs.tables import IN_RUNS, label_columns, varies, widen
from antehoc.stats.arrays import Codes, Floats

_FILE = "#file"
_MOST_CELLS = 2**22  # in a wide frame, which many tags make far larger than its files
_WORD = r"^[A-Za-z_]([\w/.@() -]*[\w)])?$"


def widened(frame: pl.DataFrame, sizes: Codes, keys: list[str]) -> Iterator[tuple[list[int], pl.DataFrame]]:
    """Groups of files that get the same columns once each series has its own, with their rows."""
    labels = label_columns(frame)
    if not labels:
        yield list(range(len(sizes))), frame
        return
    others = frame.drop(*labels, *keys)
    if len(labels) > 1 or pl.String in others.dtypes:
        return
    label, owners = pl.col(labels[0]), pl.Series(_FILE, np.arange(len(sizes)).repeat(sizes))
    is_plain = label.str.contains(_WORD).fill_null(False).all().alias("#plain")
    kinds = frame.group_by(owners, maintain_order=True).agg(
        is_plain, label.unique(maintain_order=True), *(varies(name) for name in others.columns)
    )
    groups: dict[tuple[object, ...], list[int]] = {}
    cells = 0
    for file, _, series, *measures in kinds.filter("#plain").iter_rows():
        if (own := int(sizes[file]) * len(series) * frame.width) <= _MOST_CELLS:
            cells += own
            groups.setdefault((cells // _MOST_CELLS, *series, *measures), []).append(file)
    starts = sizes.cumsum() - sizes
    for files in groups.values():
        rows = np.concatenate([starts[file] + np.arange(sizes[file]) for file in files])
        yield files, widen(frame[rows], by_first=int(sizes[files[0]]))


def unclear_files(
    values: Floats,
    filled: np.ndarray,
    sizes: Codes,
    *,
    main: int,
    clocks: list[int],
    keys: list[int],
    counts: list[int],
) -> set[int]:
    """The files that may hold several runs, or in which one of `counts` may be a size and not a step."""
    owners = np.arange(len(sizes)).repeat(sizes)
    changes = (np.diff(values[keys]) != 0).any(axis=0) & (np.diff(owners) == 0)
    unclear = set(owners[1:][changes].tolist())
    if not clocks:  # an empty row is then no point, unless it closes the file
        return unclear.union(owners[~filled.any(axis=0)].tolist())
    owners, measured = owners[filled[main]], values[:, filled[main]]
    moves = np.diff(measured[clocks])
    stalls = ((moves < 0).any(axis=0) | ~(moves > 0).any(axis=0)) & (np.diff(owners) == 0)
    edges = np.searchsorted(owners, np.arange(len(sizes) + 1))
    for file in range(len(sizes)) if counts else np.unique(owners[1:][stalls]).tolist():
        own = measured[:, edges[file] : edges[file + 1]]
        if not all(map(_counts, own[counts])) or _may_part_runs(own, clocks):
            unclear.add(file)
    return unclear


def _counts(column: Floats) -> bool:
    """A size is held for many rows, or is a power of two."""
    return bool((column % 2 == 1).any() and 2 * np.count_nonzero(np.abs(np.diff(column)) > 0) >= len(column))


def _may_part_runs(values: Floats, clocks: list[int]) -> bool:
    """Whether steps repeat, and some column has several values that between them recur in most rows."""
    ticks = np.nan_to_num(values[clocks], nan=-np.inf)
    ticks = ticks[:, np.lexsort(ticks)]
    if (ticks[:, 1:] != ticks[:, :-1]).any(axis=0).all():
        return False
    others = np.sort(np.nan_to_num(np.delete(values, clocks, axis=0), nan=-np.inf))
    repeats, rows = (others[:, 1:] == others[:, :-1]).sum(axis=1), values.shape[1]
    return bool(((repeats < rows - 1) & (2 * repeats >= IN_RUNS * rows)).any())

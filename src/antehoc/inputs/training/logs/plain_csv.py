"""Many CSV logs at once. Those that share a header are parsed in one call, which is most of the gate's speed.

Only a file that plainly holds one run is read here. Any other is handed back, to be read by itself.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import FileIO
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from antehoc.inputs.tables.limits import MAX_COLUMNS
from antehoc.inputs.training.logs.columns import Columns
from antehoc.inputs.training.logs.log import Kind, Log
from antehoc.inputs.training.logs.table_files import NOT_MEASURED, ends_unmeasured
from antehoc.inputs.training.logs.tables import TABLE, layout_of, one_run_unless
from antehoc.inputs.training.series import Points
from antehoc.metrics.words import words
from antehoc.stats.arrays import Floats

_BATCH_BYTES = 2**24
_NAME = rb" *[A-Za-z_][\w/.@()-]*(?: [\w/.@()-]+)* *"
_HEADER = re.compile(rb"(?:%b)?([,\t])%b(?:\1%b)*\r?" % (_NAME, _NAME, _NAME))


@dataclass(frozen=True)
class TableFile:
    """A file that no reader claimed."""

    path: str
    name: str
    clues: Sequence[bytes]
    is_named: bool = False


@dataclass(frozen=True)
class _Waiting:
    position: int
    file: TableFile
    body: bytes


Reader = Callable[[TableFile], Iterable[Log]]


def read_together(found: Iterable[Log | TableFile], read_alone: Reader) -> Iterator[tuple[int, Log]]:
    """The logs, each with the position in `found` that it came from."""
    waiting: dict[bytes, list[_Waiting]] = defaultdict(list)
    size = 0
    for position, each in enumerate(found):
        if isinstance(each, Log):
            yield position, each
            continue
        header, body = _header_and_body(each)
        waiting[header].append(_Waiting(position, each, body))
        if (size := size + len(body)) > _BATCH_BYTES:
            yield from _read_all(waiting, read_alone)
            waiting, size = defaultdict(list), 0
    yield from _read_all(waiting, read_alone)


def _header_and_body(file: TableFile) -> tuple[bytes, bytes]:
    """Both are empty for a file that is not small, whole and free of quotes."""
    if file.path.endswith((".csv", ".tsv")):
        with suppress(OSError), FileIO(file.path) as stream:
            if stream.seek(0, 2) <= _BATCH_BYTES:
                stream.seek(0)
                header, _, body = stream.readall().partition(b"\n")
                if body.endswith(b"\n") and b'"' not in body:
                    return header, body
    return b"", b""


def _read_all(waiting: dict[bytes, list[_Waiting]], read_alone: Reader) -> Iterator[tuple[int, Log]]:
    for header, files in waiting.items():
        logs = _plain_logs(header, files, read_alone)
        for each in files:
            for log in [logs.pop(each.position)] if each.position in logs else read_alone(each.file):
                yield each.position, log


def _plain_logs(header: bytes, files: list[_Waiting], read_alone: Reader) -> dict[int, Log]:
    """The log of each file that is plain, by position."""
    if not (match := _HEADER.fullmatch(header)):
        return {}
    separator = match[1]
    names = [
        name.strip() or "column_1" for name in header.decode().split(separator.decode())
    ]  # pandas' index
    keys = one_run_unless(names)
    if keys is None or len(set(names)) < len(names) or len(names) > MAX_COLUMNS:
        return {}
    has_clue = any(clue in header.lower() for each in files[:1] for clue in each.file.clues)
    logs: dict[int, Log] = {}
    for batch, frame in _parsed(files if has_clue else [], names, separator):
        rows = [each.body.count(b"\n") for each in batch]
        if frame.height == sum(rows):
            logs |= _logs(header, batch, frame, np.cumsum([0, *rows]), keys, read_alone)
        if frame.to_series(-1).has_nulls():  # Polars pads a short row
            for each, count in zip(batch, rows, strict=True):
                if each.body.count(separator) != count * (len(names) - 1):
                    logs.pop(each.position, None)
    return logs


def _parsed(
    files: list[_Waiting], names: list[str], separator: bytes
) -> Iterator[tuple[list[_Waiting], pl.DataFrame]]:
    """The files in as few frames as can be. One that does not parse is left out."""
    if not files:
        return
    first = files[0].body.partition(b"\n")[0].split(separator)
    kinds = {name: _kind(cell) for name, cell in zip(names, first + [b""] * len(names), strict=False)}
    content = b"".join(each.body for each in files)
    options: dict[str, Any] = {
        "separator": separator.decode(),
        "quote_char": None,
        "null_values": NOT_MEASURED,
    }
    try:
        yield files, pl.read_csv(content, has_header=False, schema=kinds, **options)
    except pl.exceptions.PolarsError:
        if half := len(files) // 2:
            yield from _parsed(files[:half], names, separator)
            yield from _parsed(files[half:], names, separator)


def _kind(cell: bytes) -> type[pl.DataType]:
    try:
        float(cell.strip().removeprefix(NOT_MEASURED.encode()) or 0)
    except ValueError:
        return pl.String
    return pl.Float64


def _logs(
    header: bytes,
    files: list[_Waiting],
    frame: pl.DataFrame,
    edges: np.ndarray,
    keys: list[str],
    read_alone: Reader,
) -> dict[int, Log]:
    layout = layout_of(frame)
    clocks = [*layout.steps, *layout.epochs]
    measures = [i for name, i in layout.index.items() if i not in clocks and name not in keys]
    if not measures or (layout.is_text[clocks] if clocks else layout.is_text).any():
        return {}
    values = frame.with_columns(pl.selectors.string().rle_id().cast(pl.Float64)).to_numpy(order="fortran").T
    filled = frame.select(pl.all().is_not_null()).to_numpy(order="fortran").T
    names = frame.columns
    main = max(measures, key=lambda i: ("loss" in words(names[i]), not layout.is_text[i]))
    unclear = _unclear(values, filled, main, clocks, [layout.index[key] for key in keys], edges)
    present = np.logical_or.reduceat(filled[measures], edges[:-1], axis=1).T.tolist()
    logs, kind = {}, Kind.RUN if clocks else Kind.PLAIN_TABLE
    for number, (each, (start, end)) in enumerate(zip(files, pairwise(edges.tolist()), strict=True)):
        metrics = [names[i] for i, is_present in zip(measures, present[number], strict=True) if is_present]
        if number not in unclear and names[main] in metrics:
            hides_nan = not ends_unmeasured(header, each.body)
            columns = Columns(layout, values[:, start:end], filled[:, start:end], hides_nan)
            load = partial(_load, columns, each.file, read_alone)
            logs[each.position] = Log(
                each.file.name, metrics, load, format=TABLE, kind=kind, is_named=each.file.is_named
            )
    return logs


def _unclear(
    values: Floats, filled: np.ndarray, main: int, clocks: list[int], keys: list[int], edges: np.ndarray
) -> set[int]:
    """The files that may hold several runs: a step is not above the one before, or a run's label changes."""
    owners = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    changes = (np.diff(values[keys]) != 0).any(axis=0) & (np.diff(owners) == 0)
    unclear = set(owners[1:][changes].tolist())
    if not clocks:  # an empty row is then no point, unless it closes the file
        return unclear.union(owners[~filled.any(axis=0)].tolist())
    owners = owners[filled[main]]
    moves = np.diff(values[clocks][:, filled[main]])
    stalls = ((moves < 0).any(axis=0) | ~(moves > 0).any(axis=0)) & (np.diff(owners) == 0)
    return unclear.union(owners[1:][stalls].tolist())


def _load(columns: Columns, file: TableFile, read_alone: Reader, metric: str) -> Points:
    if columns.layout.is_text[columns.layout.index[metric]]:  # such as "85%"
        return next(iter(read_alone(file))).load(metric)
    return columns.points(metric)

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
from antehoc.inputs.training.logs.plain_runs import unclear_files, widened
from antehoc.inputs.training.logs.table_files import NOT_MEASURED, ends_unmeasured
from antehoc.inputs.training.logs.tables import TABLE, layout_of, one_run_unless, size_columns
from antehoc.inputs.training.series import Points
from antehoc.metrics.words import words

_BATCH_BYTES = 2**24
_TAGS_BYTES = 2**10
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
    rows: int
    hides_nan: bool


Reader = Callable[[TableFile], Iterable[Log]]


def read_together(found: Iterable[Log | TableFile], read_alone: Reader) -> Iterator[tuple[int, Log]]:
    """The logs, each with the position in `found` that it came from."""
    waiting: dict[bytes, list[_Waiting]] = defaultdict(list)
    size = 0
    for position, each in enumerate(found):
        if isinstance(each, Log):
            yield position, each
            continue
        content = _content(each)
        header, _, body = _unquoted(content).partition(b"\n")
        hides_nan = not ends_unmeasured(content[: content.find(b"\n")], content)
        waiting[header].append(_Waiting(position, each, body, body.count(b"\n"), hides_nan))
        if (size := size + len(body)) > _BATCH_BYTES:
            yield from _read_all(waiting, read_alone)
            waiting, size = defaultdict(list), 0
    yield from _read_all(waiting, read_alone)


def _content(file: TableFile) -> bytes:
    """Nothing, unless the file is small and has whole rows below its header."""
    if file.path.endswith((".csv", ".tsv")):
        with suppress(OSError), FileIO(file.path) as stream:
            if stream.seek(0, 2) <= _BATCH_BYTES:
                stream.seek(0)
                content = stream.readall()
                if content.endswith(b"\n") and content.find(b"\n") < len(content) - 1:
                    return content
    return b""


def _unquoted(content: bytes) -> bytes:
    """A file less its quotes, which R puts around every name; or nothing, if some field needs them."""
    if b'"' not in content:
        return content
    pieces = content.split(b'"')
    return b"" if re.search(rb"[,\t\r\n]", b"".join(pieces[1::2])) else b"".join(pieces)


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
    files = [each for each in files if _has_clue(header, each)]
    logs: dict[int, Log] = {}
    for batch, frame in _parsed(files, names, separator):
        sizes = np.array([each.rows for each in batch])
        for numbers, wide in widened(frame, sizes, keys) if frame.height == sizes.sum() else ():
            logs |= _logs([batch[number] for number in numbers], wide, read_alone)
        if frame.to_series(-1).has_nulls():  # Polars pads a short row
            for each in batch:
                if each.body.count(separator) != each.rows * (len(names) - 1):
                    logs.pop(each.position, None)
    return logs


def _has_clue(header: bytes, log: _Waiting) -> bool:
    """In its header; or, where a column of tags names the series, in its first rows."""
    opening = (header + b"\n" + log.body[:_TAGS_BYTES]).lower()
    return any(clue in opening for clue in log.file.clues)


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


def _logs(files: list[_Waiting], frame: pl.DataFrame, read_alone: Reader) -> dict[int, Log]:
    names, layout, sizes = frame.columns, layout_of(frame), np.array([each.rows for each in files])
    keys, clocks = one_run_unless(names), [*layout.steps, *layout.epochs]
    measures = [i for name, i in layout.index.items() if i not in clocks and name not in (keys or ())]
    if keys is None or not measures or (layout.is_text[clocks] if clocks else layout.is_text).any():
        return {}
    ranked = pl.selectors.string().rank("dense").cast(pl.Float64)
    values = frame.with_columns(ranked).to_numpy(order="fortran").T
    filled = frame.select(pl.all().is_not_null()).to_numpy(order="fortran").T
    main = max(measures, key=lambda i: ("loss" in words(names[i]), not layout.is_text[i]))
    run_names, counts = ([layout.index[name] for name in some] for some in (keys, size_columns(names)))
    unclear = unclear_files(values, filled, sizes, main=main, clocks=clocks, keys=run_names, counts=counts)
    edges = np.append(0, sizes.cumsum())
    present = np.logical_or.reduceat(filled[measures], edges[:-1], axis=1).T.tolist()
    logs, kind = {}, Kind.RUN if clocks else Kind.PLAIN_TABLE
    for number, (each, (start, end)) in enumerate(zip(files, pairwise(edges.tolist()), strict=True)):
        metrics = [names[i] for i, is_present in zip(measures, present[number], strict=True) if is_present]
        if number not in unclear and names[main] in metrics:
            columns = Columns(layout, values[:, start:end], filled[:, start:end], each.hides_nan)
            load = partial(_load, columns, each.file, read_alone)
            logs[each.position] = Log(
                each.file.name, metrics, load, format=TABLE, kind=kind, is_named=each.file.is_named
            )
    return logs


def _load(columns: Columns, file: TableFile, read_alone: Reader, metric: str) -> Points:
    if columns.layout.is_text[columns.layout.index[metric]]:  # such as "85%"
        return next(iter(read_alone(file))).load(metric)
    return columns.points(metric)

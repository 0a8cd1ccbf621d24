"""What the stages left in the record besides the scores: pictures, curves, facts and other tables."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from antehoc.errors import counted
from antehoc.inputs.training.attempts import curves
from antehoc.inputs.training.series import Points, Series
from antehoc.plan.stage import stage_of
from antehoc.record.evidence import table_file
from antehoc.record.store import Record
from antehoc.report.document.blocks import (
    Block,
    Figure,
    Group,
    Heading,
    Line,
    Paragraph,
    Picture,
    Table,
    code,
)
from antehoc.report.document.figures.curves import Trace, height_scale, panel
from antehoc.report.document.figures.drawing import shortened
from antehoc.report.document.sections.curves import MOST_PANELS, MOST_TRACES
from antehoc.report.numerals import UNDEFINED, minus
from antehoc.report.terminal.gate import sparkline
from antehoc.run.context import CURVES

_MEDIA_TYPES = {
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
_PICTURE_BYTES = 4 * 2**20
_MOST_ROWS = 80
_SAMPLE_ROWS = 10
_MOST_COLUMNS = 30
_FEW_FACTS = 24
_MOST_FACTS = 1000


def stage_figures(record: Record, gated: Collection[tuple[str, str | None]]) -> Iterator[Block]:
    """Each stage's pictures, and the curves that it logged, but for the (stage, metric) pairs in `gated`."""
    room, left_out = _PICTURE_BYTES, 0
    for stage in record.history.plan.stages:
        files, blocks = _kept(record, stage.name), list(_logged(record, stage.name, gated))
        for name in files:
            path = PurePosixPath(name)
            if media_type := _MEDIA_TYPES.get(path.suffix.lower()):
                content = record.read(name)
                room -= len(content)
                left_out += room < 0
                blocks += [Picture("/".join(path.parts[2:]), media_type, content)] if room >= 0 else []
        yield from [Heading(stage.name), *blocks] if blocks else []
    if left_out:
        yield Paragraph(f"The record holds {counted(left_out, 'more picture')}, under cells/.", "note")


def _kept(record: Record, stage: str) -> list[str]:
    history = record.history
    halted = [each for each in [history.halted] if each and stage_of(each.cell) == stage]
    return [name for cell in (*history.done(stage), *halted) for name in cell.files]


def _logged(record: Record, stage: str, gated: Collection[tuple[str, str | None]]) -> Iterator[Block]:
    logs = [name for name in _kept(record, stage) if PurePosixPath(name).name == CURVES]
    traces: dict[str, list[Trace]] = defaultdict(list)
    for name in logs[:MOST_TRACES]:
        for series in _series(record.read(name)):
            if (stage, series.metric) not in gated and len(series.values) > 1:
                traces[series.metric].append(Trace(series.steps, series.values))
    if not traces:
        return
    drawn = list(traces)[:MOST_PANELS]
    cells = "" if len(logs) == 1 else ", with a line for each cell"
    cells += f" of the first {MOST_TRACES}" if len(logs) > MOST_TRACES else ""
    rest = f" The record holds {len(traces) - len(drawn):,} more." if len(traces) > len(drawn) else ""
    yield Group("grid", [_curves(stage, metric, traces[metric]) for metric in drawn])
    yield Paragraph(f"Logged by the stage{cells}: {', '.join(drawn)}. No gate judges these.{rest}", "note")


def _curves(stage: str, metric: str, traces: Sequence[Trace]) -> Figure:
    drawing = panel(metric, "step", traces, height_scale(traces))
    sketch = "\n".join([metric, *(sparkline(trace.values) for trace in traces)])
    return Figure(f"{stage} {metric} curves", drawing, sketch=sketch)


def _series(log: bytes) -> Iterator[Series]:
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for place, line in enumerate(log.splitlines()):
        try:
            point = {name: float(value) for name, value in json.loads(line).items()}
        except (ValueError, TypeError, AttributeError, OverflowError):
            continue  # a stage may keep a file of its own under this name
        step = point.pop("step", place)
        for metric, value in point.items():
            points[metric].append((step, value))
    for metric, pairs in points.items():
        steps, values = np.array(pairs).T
        yield from curves(metric, Points(values, steps), restart="run")


def recorded(record: Record, tables: Mapping[str, pl.DataFrame]) -> Iterator[Block]:
    """The facts, each small table, and the first rows of each large one."""
    if facts := record.history.facts():
        rows: list[list[Line]] = [
            [code(name), plain(value)] for name, value in list(facts.items())[:_MOST_FACTS]
        ]
        table = Table(["Fact", "Value"], rows)
        extent = f", of which the first {len(rows):,}" if len(facts) > len(rows) else ""
        yield table if len(facts) <= _FEW_FACTS else Group("fold", [table], f"{len(facts):,} facts{extent}")
    for name, frame in tables.items():
        yield _folded(name, frame, f"record/{table_file(record.history.tables[name])}")


def _folded(name: str, frame: pl.DataFrame, file: str) -> Group:
    shown = frame[: _MOST_ROWS if len(frame) <= _MOST_ROWS else _SAMPLE_ROWS, :_MOST_COLUMNS]
    numeric = [at for at, kind in enumerate(shown.dtypes) if kind.is_numeric()]
    table = Table(shown.columns, [list(map(plain, row)) for row in shown.iter_rows()], numeric)
    extent = "At full precision in " if shown.shape == frame.shape else "This is its start. The whole is in "
    note = Paragraph([extent, code(file), "."], "note")
    return Group("fold", [table, note], f'Table "{name}", {counted(len(frame), "row")}')


def plain(value: object) -> str:
    """A recorded value, short enough for a table.

    >>> [plain(value) for value in (True, None, -0.123456789, 20261105, 3.0)]
    ['true', 'undefined', '−0.123457', '20261105', '3']
    """
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return minus(f"{value:.0f}" if math.isfinite(value) and 1e5 <= abs(value) < 1e15 else f"{value:.6g}")
    return UNDEFINED if value is None else shortened(str(value), 120)

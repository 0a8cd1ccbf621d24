"""What a reader makes of one source of results, and how several become one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.declared import Declared
from antehoc.inputs.ids import as_text
from antehoc.inputs.tables import TypedTable, respell, why_not_numbers
from antehoc.inputs.tables.values import Footer

# Columns that the readers of evaluation tools' logs give.
MODEL, TASK, FILTER, EPOCH = "model", "task", "filter", "epoch"

_TRUTH_WORDS = [("yes", "no"), ("Yes", "No"), ("YES", "NO"), ("True", "False"), ("TRUE", "FALSE")]


@dataclass(frozen=True)
class Log:
    """What an evaluation tool's log says about its own rows."""

    model: str
    """Empty if the log does not name one system."""
    task: str
    unit: str
    metrics: tuple[str, ...]
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Why a metric that the log names has no per-item score."""
    early_stopping: Mapping[str, Any] | None = None
    """What antehoc's stopping rule left in the log, if the run had one."""


@dataclass(frozen=True)
class Source:
    """The rows of one file, or of one object in memory."""

    name: str
    rows: pl.DataFrame
    log: Log | None = None
    notes: tuple[str, ...] = ()
    percents: frozenset[str] = frozenset()
    bare: bool = False
    declared: Declared = field(default_factory=Declared)
    footer: Footer | None = None

    @classmethod
    def of(cls, name: str, table: TypedTable) -> Self:
        if table.frame.is_empty():
            raise InputError(f"{name}: there are no rows in it")
        return cls(name, table.frame, percents=table.percents, bare=table.bare, footer=table.footer)

    def under_totals(self, totals: str | Sequence[str] | None) -> Self:
        """The source as it was just read, with its footer back if the user's `totals` do not cover that."""
        if totals is None or self.footer is None:
            return self
        labels = {totals} if isinstance(totals, str) else set(totals)
        return self if labels.issuperset(self.footer.labels) else self.of(self.name, self.footer.whole)

    def with_rows(self, rows: pl.DataFrame) -> Self:
        """The same source with other rows; columns may be renamed or added at the end, but not moved."""
        names = dict(zip(self.rows.columns, rows.columns, strict=False))
        return replace(self, rows=rows, percents=frozenset(names[name] for name in self.percents))


class NotResultsError(InputError):
    """The file is sound but holds no per-item scores, so a search of its folder may pass it by."""


class UnscoredRunError(NotResultsError):
    """A run that ended before it scored anything. `run` has one row, which names its model and task."""

    def __init__(self, message: str, run: Source) -> None:
        super().__init__(message)
        self.run = run


def spelled_alike(sources: Sequence[Source], names: Sequence[str] = ()) -> list[Source]:
    """Spell each column as `names` does, or else as the first source that has it does."""
    known: dict[str, None] = {}
    respelled = []
    for source in sources:
        rows = respell(source.rows, [*names, *known])
        known |= dict.fromkeys(rows.columns)
        respelled.append(source.with_rows(rows))
    return respelled


def require_numbers(sources: Sequence[Source], *names: str) -> None:
    """Refuse scores, in any of these columns, that some source holds as text or on another scale."""
    held = [(source, source.rows[name]) for source in sources for name in names if name in source.rows]
    for source, column in held:
        if column.dtype == pl.String:
            raise InputError(f"{source.name}, {why_not_numbers(column)}")
    signed = [
        f'"{column.name}" of {source.name}' for source, column in held if column.name in source.percents
    ]
    for source, column in held:
        if signed and column.name not in source.percents and (column.cast(pl.Float64).abs() > 1).any():
            raise InputError(
                f'{source.name}: "{column.name}" has values above 1 and no % sign, while {signed[0]} has '
                "% signs (85% is read as 0.85); write both the same way"
            )


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame below another. A column that is text in any of them is text in all."""
    texts = {name for frame in frames for name, kind in frame.schema.items() if kind == pl.String}

    @cache
    def truth_words(name: str) -> dict[bool, str]:
        """One file's yes and no were read as truth values, and must still equal another's words."""
        seen = set(pl.concat(frame[name] for frame in frames if frame.schema.get(name) == pl.String).unique())
        true, false = next((pair for pair in _TRUTH_WORDS if seen.intersection(pair)), ("true", "false"))
        return {True: true, False: false}

    def as_words(column: pl.Series) -> pl.Series:
        return (
            column.replace_strict(truth_words(column.name)) if column.dtype == pl.Boolean else as_text(column)
        )

    def alike(frame: pl.DataFrame) -> pl.DataFrame:
        typed = [frame[name] for name, kind in frame.schema.items() if name in texts and kind != pl.String]
        return frame.with_columns(map(as_words, typed)) if typed else frame

    return pl.concat(map(alike, frames), how="diagonal_relaxed")

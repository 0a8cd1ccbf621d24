"""What a reader makes of one source of results, and how several become one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from antehoc.errors import InputError
from antehoc.results.ids import as_text
from antehoc.sheets import Sheet, respell, why_not_numbers

# Columns that the readers of evaluation tools' logs give.
MODEL, TASK, FILTER, EPOCH, QUESTION = "model", "task", "filter", "epoch", "question_hash"


@dataclass(frozen=True)
class Log:
    """What an evaluation tool's log says about its own rows."""

    model: str
    task: str
    unit: str
    metrics: tuple[str, ...]
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Why a metric that the log names has no per-item score."""


@dataclass(frozen=True)
class Source:
    """The rows of one file, or of one object in memory."""

    name: str
    rows: pl.DataFrame
    log: Log | None = None
    notes: tuple[str, ...] = ()
    percents: frozenset[str] = frozenset()
    bare: bool = False

    @classmethod
    def of(cls, name: str, sheet: Sheet) -> Self:
        if sheet.frame.is_empty():
            raise InputError(f"{name}: there are no rows in it")
        return cls(name, sheet.frame, percents=sheet.percents, bare=sheet.bare)

    def with_rows(self, rows: pl.DataFrame) -> Self:
        """The same source with other rows; columns may be renamed or added at the end, but not moved."""
        names = dict(zip(self.rows.columns, rows.columns, strict=False))
        return replace(self, rows=rows, percents=frozenset(names[name] for name in self.percents))


class NotResultsError(InputError):
    """The file is sound but holds no per-item scores, so a search of its folder may pass it by."""


def spelled_alike(sources: Sequence[Source], names: Sequence[str] = ()) -> list[Source]:
    """Spell each column as `names` does, or else as the first source that has it does."""
    known: dict[str, None] = {}
    respelled = []
    for source in sources:
        rows = respell(source.rows, [*names, *known])
        known |= dict.fromkeys(rows.columns)
        respelled.append(source.with_rows(rows))
    return respelled


def require_numbers(sources: Sequence[Source], name: str) -> None:
    """Refuse a column of scores that some source holds as text, or on another scale."""
    holders = [source for source in sources if name in source.rows.columns]
    for source in holders:
        if source.rows[name].dtype == pl.String:
            raise InputError(f"{source.name}, {why_not_numbers(source.rows[name])}")
    signed = next((source for source in holders if name in source.percents), None)
    for source in holders if signed else ():
        if signed and name not in source.percents and (source.rows[name].cast(pl.Float64).abs() > 1).any():
            raise InputError(
                f'{source.name}: "{name}" has values above 1 and no % sign, while {signed.name} has % signs '
                "(85% is read as 0.85); write both the same way"
            )


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame below another. A column that is text in any of them is text in all."""
    texts = {name for frame in frames for name, kind in frame.schema.items() if kind == pl.String}
    floats = (
        [name for name, kind in frame.schema.items() if kind.is_float() and name in texts] for frame in frames
    )
    alike = [
        frame.with_columns(as_text(frame[name]) for name in names) if names else frame
        for frame, names in zip(frames, floats, strict=True)
    ]
    return pl.concat(alike, how="diagonal_relaxed")

"""Two shapes that only a leaderboard has: a column for each system, and a file for each benchmark."""

import re
from dataclasses import replace

import polars as pl

from antehoc.comparison.guessing import arm_columns, counts_rows
from antehoc.comparison.options import Options
from antehoc.comparison.systems import Gathered, System
from antehoc.comparison.table import FILE, LongTable, system_columns
from antehoc.errors import InputError, listed
from antehoc.inputs.source import Source
from antehoc.inputs.tables.names import find_column, names_an_id
from antehoc.metrics.words import looks_like_cost, says_higher_is_better


def arranged(gathered: Gathered, options: Options) -> tuple[Gathered, Options]:
    """The same results, with the options under which `compare` would read every system in them."""
    sources = [source for system in gathered.systems for source in system.sources]
    if any(source.log or source.bare for source in sources):
        return gathered, options
    if len(sources) > 1:
        if FILE in options.ids and any(FILE in source.rows.columns for source in sources):
            return gathered, options
        if FILE not in options.ids and not all(_holds_several(source, options) for source in sources):
            _refuse_unclear(sources, options)
            return gathered, options
        if len(gathered.systems) < len(sources):
            return gathered, options
        gathered, options = _file_by_file(gathered, options)
    rows = gathered.systems[0].sources[0].rows
    if options.arm or arm_columns(rows):
        return gathered, options
    return _column_by_column(gathered, rows, options)


def _holds_several(source: Source, options: Options) -> bool:
    named = [find_column(options.arm, source.rows.columns)] if options.arm else arm_columns(source.rows)
    return any(name and source.rows[name].n_unique() > 1 for name in named)


def _columns(source: Source, options: Options) -> list[str]:
    return system_columns(LongTable(source.rows, "", [source], source.name), options)


def _refuse_unclear(sources: list[Source], options: Options) -> None:
    columns = _columns(sources[0], options)
    if len(columns) > 2 and not (options.metric or options.arm):
        raise InputError(
            f"{sources[0].name}: if this is one system, choose its score with --metric ({listed(columns)}). "
            f"If those are the systems, and each file is a benchmark, add --strata {FILE}"
        )


def _file_by_file(gathered: Gathered, options: Options) -> tuple[Gathered, Options]:
    """Each file holds all the systems, so the files are strata unless the options say otherwise."""
    names = [system.name for system in gathered.systems]
    if FILE not in options.ids:
        if options.strata or len({re.sub(r"[0-9]+", "", name) for name in names}) == 1:
            raise InputError(
                f"{listed(names)} each hold several systems. Add --strata {FILE} if they are different "
                f"items, --average-over {FILE} if they repeat the same ones, or --unit ID --unit {FILE} if "
                "each is a training run of its own"
            )
        options = replace(options, strata=FILE)
    labelled = tuple(
        source.with_rows(source.rows.with_columns(pl.lit(system.name).alias(FILE)))
        for system in gathered.systems
        for source in system.sources
    )
    return replace(gathered, systems=[System(names[0], labelled)]), options


def _column_by_column(gathered: Gathered, rows: pl.DataFrame, options: Options) -> tuple[Gathered, Options]:
    if options.candidates:
        return gathered, replace(options, baseline=options.candidates[0])
    sources = gathered.systems[0].sources
    columns = list(dict.fromkeys(name for each in sources for name in _columns(each, options)))
    scores = [name for name in columns if says_higher_is_better(name) or looks_like_cost(name)]
    if len(columns) < 2 or (2 * len(scores) > len(columns) and not options.metric):
        raise InputError(
            f"{sources[0].name}: this looks like one system's results. Give a file for each, name the column "
            f"that holds them with --arm, or name each one's with --system ({listed(rows.columns, most=12)})"
        )
    named = (*options.ids, *options.references, options.weight)
    taken = {*columns, *(find_column(name, rows.columns) for name in named if isinstance(name, str))}
    numbers = (c.name for c in rows if c.dtype.is_numeric() and c.count() and c.name not in taken)
    passed = [name for name in numbers if not names_an_id(name) and not counts_rows(name)]
    notes = [f"Not taken for systems: {listed(passed)}. To choose the columns, use --system."] * bool(passed)
    options = replace(options, baseline=columns[0], candidates=tuple(columns[1:]))
    return replace(gathered, notes=[*gathered.notes, *notes]), options

"""How a comparison's rows are paired."""

from collections.abc import Sequence
from dataclasses import replace

from antehoc.comparison.guessing import guess_run, guess_unit
from antehoc.comparison.options import Options
from antehoc.comparison.table import FILE, LongTable
from antehoc.errors import InputError, listed, suggest
from antehoc.inputs.source import EPOCH, FILTER, TASK, Source, require_numbers
from antehoc.inputs.tables.names import names_an_id
from antehoc.pairing.ids import varies_within
from antehoc.pairing.samples import numbers_samples
from antehoc.plan.table import QUESTION_HASH


def design(table: LongTable, options: Options, scores: Sequence[str]) -> Options:
    """`options` with each column spelled as in the table, and with what the rows make plain filled in."""
    options = replace(
        options,
        arm=table.arm,
        unit=tuple(table.column(name, "--unit") for name in options.unit),
        average_over=tuple(table.column(name, "--average-over") for name in options.average_over),
        curve=options.curve and table.column(options.curve, "--curve"),
        cluster=options.cluster and table.column(options.cluster, "--cluster"),
        strata=options.strata and table.column(options.strata, "--strata"),
    )
    if options.judge is not None:
        if table.metric:
            raise InputError("give a row for each system and item, so that each has its grade", key="--judge")
        options = replace(options, metric=scores[0], judge=table.column(options.judge, "--judge"))
        scores = [*scores, str(options.judge)]
        require_numbers(table.sources, scores[-1])
    if metric := next((column for column in scores if column in options.ids), None):
        raise InputError(f'"{metric}" cannot be the score and also say which row is which; check --metric')
    if any(source.log for source in table.sources):
        options = _for_logs(table, options)
    elif options.strata_weight == "equal" and not options.strata:
        raise InputError("name the groups that count equally, with --strata", key="--strata-weight")
    if not options.unit and options.unpaired:
        options = replace(options, unit=_run(table, options, scores))
    elif not options.unit:
        options = replace(options, unit=(table.unit or _unit(table, options, scores),))
    for name in options.ids:
        _require_ids(table, name)
    return options


def _for_logs(table: LongTable, options: Options) -> Options:
    """Epochs are repeats of an item, each task has ids of its own, and filters are different scores."""
    rows = table.rows

    def varies(column: str, *within: str) -> bool:
        if column not in rows.columns or column in options.ids:
            return False
        within = tuple(dict.fromkeys(within))
        return varies_within(rows, column, within)

    if varies(FILTER, table.arm, TASK):
        filters = rows[FILTER].drop_nulls().unique().sort()
        raise InputError(
            f"{table.place}: each answer was scored under several filters ({listed(filters)}); "
            f"choose one, as in --where filter={filters[0]}"
        )
    if varies(EPOCH, table.arm):
        options = replace(options, average_over=(EPOCH, *options.average_over))
    if varies(TASK, table.arm) and not options.strata and QUESTION_HASH not in options.unit:
        options = replace(options, strata=TASK)
    return options


def _unit(table: LongTable, options: Options, scores: Sequence[str]) -> str:
    own = set(map(_own_unit, table.sources))
    if len(own) == 1 and (unit := own.pop()):
        return unit
    within = [name for name in (*options.average_over, options.curve, options.strata) if name]
    if options.reads == "samples":  # a unit's rows are its samples, numbered or not
        within += [name for name in table.rows.columns if numbers_samples(name) and name not in options.ids]
        if any(names_an_id(name) for name in table.rows.columns if name not in within):
            scores = [*scores, *within]
        else:
            within = [name for name in within if name in options.ids]
    return guess_unit(table.rows, table.arm, within, [*options.ids, *scores, FILE], table.place)


def _run(table: LongTable, options: Options, scores: Sequence[str]) -> tuple[str, ...]:
    """The column that names unpaired units, or none if each row is one."""
    own = set(map(_own_unit, table.sources))
    if len(own) == 1 and (unit := own.pop()) and FILE not in table.rows.columns:
        return (unit,)
    within = [name for name in (*options.average_over, options.curve, options.strata) if name]
    run = guess_run(table.rows, table.arm, within, [*options.ids, *scores], FILE, table.place)
    return (run,) if run else ()


def _own_unit(source: Source) -> str | None:
    """The column of ids, where the format leaves no doubt."""
    if source.bare or source.rows.columns == ["line", "text"]:
        return source.rows.columns[0]
    return source.log.unit if source.log else None


def _require_ids(table: LongTable, name: str) -> None:
    """Name the file and row of a blank id, which pairing no longer knows."""
    for source in table.sources if table.rows[name].has_nulls() else ():
        if name not in source.rows.columns:
            raise InputError(
                f'{source.name}: there is no column "{name}"; {suggest(name, source.rows.columns)}'
            )
        if source.rows[name].has_nulls():
            row = source.rows[name].is_null().arg_true()[0] + 1
            raise InputError(
                f'{source.name}, data row {row}: "{name}" is blank; fill it in, or delete the row'
            )

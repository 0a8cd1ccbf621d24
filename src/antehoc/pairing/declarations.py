"""What a tool's files declare about their own rows: an analysis agrees with it, or is refused."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from antehoc.errors import InputError
from antehoc.expression.condition import parse_filter
from antehoc.expression.formula import aggregates, arms, linear
from antehoc.expression.tree import Name, names
from antehoc.inputs.declared import plain_mean
from antehoc.inputs.source import EPOCH, Source
from antehoc.inputs.tables.names import find_column
from antehoc.metrics.calls import metric_calls
from antehoc.pairing.ids import varies_within
from antehoc.pairing.reach import rows_read
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.analysis import Analysis
from antehoc.plan.table import Table


def sources_read(sources: Iterable[Source], analysis: Analysis, name: str) -> list[Source]:
    """The tools' logs of which some contrast reads a row."""
    table, contrasts = analysis.results[name], analysis.contrasts_on(name)
    compared = [arm for contrast in contrasts for arm in arms(analysis.formula(contrast))]
    filters = {analysis.contrast[contrast].where for contrast in contrasts} or {None}
    return [
        source
        for source in sources
        if source.log and any(rows_read(source.rows, table, compared, where).height for where in filters)
    ]


def declared(sources: Iterable[Source], what: str, column: str) -> Any:
    """What the sources say of a score's `better`, `cluster` or `reducer`. None if they say nothing."""
    said: dict[str, str] = {}
    for source in sources:
        if value := _of(getattr(source.declared, what), column):
            said.setdefault(value, source.name)
    if len(said) > 1:
        each = " and ".join(f'{file} has "{value}"' for value, file in said.items())
        kind = "direction" if what == "better" else what
        raise UnsettledError(
            f'the logs declare more than one {kind} for "{column}": {each}',
            _ignoring("To compare them all the same", kind),
            first="Run them alike",
        )
    return next(iter(said), None)


def declared_cluster(sources: Sequence[Source], table: Table, columns: Iterable[str]) -> str | None:
    """The column by which these scores' logs say that items are clustered, under its name in the analysis."""
    if "cluster" in table.ignore_declared:
        return None
    found = next(filter(None, (declared(sources, "cluster", column) for column in sorted(columns))), None)
    return found and table.rename.get(found, found)


def check_finished(sources: Iterable[Source], table: Table) -> None:
    """A run that was cut short tends to lack its slowest and hardest samples."""
    for source in () if "status" in table.ignore_declared else sources:
        if source.declared.unfinished:
            raise UnsettledError(
                f"{source.name} is unfinished, as {source.declared.unfinished}",
                _ignoring("To read it as far as it goes", "status"),
                first="Finish the run, or put a whole run in place of this log",
            )


def check_whole(sources: Iterable[Source]) -> None:
    """A run that stopped as soon as it liked what it saw has no ordinary interval."""
    for source in sources:
        if source.log and source.log.early_stopping and source.rows.height < (source.declared.planned or 0):
            raise InputError(
                f"{source.name} stopped early, so it holds only its own verdict: give it to `compare` as the "
                "one candidate, on one metric and all items. For anything else, run the task to its end"
            )


def check_declarations(sources: Sequence[Source], analysis: Analysis, name: str) -> None:
    if not (sources := sources_read(sources, analysis, name)):
        return
    table, contrasts = analysis.results[name], analysis.contrasts_on(name)
    check_finished(sources, table)
    check_whole(sources)
    read = table.before_rename(part.name for each in contrasts for part in names(analysis.formula(each)))
    for column in sorted(read):
        for source in sources:
            if source.log and (why := _of(source.log.unusable, column)):
                raise InputError(f'"{column}" of {source.name} cannot be compared item by item: {why}')
        if "reducer" not in table.ignore_declared:
            _check_reducers(sources, table, column)
        _check_cluster(sources, table, column)
    for each in contrasts:
        columns = table.before_rename(part.name for part in names(analysis.formula(each)))
        filters = map(parse_filter, filter(None, (table.where, analysis.contrast[each].where)))
        picked = [part.name for condition in filters for part in names(condition)]
        picked += set(table.id_columns) - set(table.average_over)
        if EPOCH in columns | table.before_rename(picked):
            check_own_epochs(sources, columns)
    for call in (call for each in contrasts for call in metric_calls(analysis.formula(each))):
        for column in table.before_rename(part.name for part in names(call)):
            if reducer := _merged_by(sources, column):
                raise InputError(
                    f'"{column}" has its samples merged already, by "{reducer}"; '
                    f'give {call.operator} their own scores, in "{plain_mean(column)}"'
                )
    if "direction" not in table.ignore_declared:
        _check_directions(sources, analysis, name)


def check_own_epochs(sources: Sequence[Source], columns: Iterable[str]) -> None:
    """Refuse to tell epochs apart by a score that the log has merged over them."""
    repeated = [each for each in sources if EPOCH in each.rows and each.rows[EPOCH].n_unique() > 1]
    for column in sorted(columns):
        if reducer := _merged_by(repeated, column):
            raise InputError(
                f'"{column}" has its epochs merged already, by "{reducer}", so it is the same in each; '
                f'for the scores of single epochs, name "{plain_mean(column.removesuffix(f".{reducer}"))}"'
            )


def _merged_by(sources: Iterable[Source], column: str) -> str | None:
    reducers = (_of(source.declared.reducer, column) for source in sources)
    return next((each for each in reducers if each not in (None, "mean")), None)


def _check_reducers(sources: Sequence[Source], table: Table, column: str) -> None:
    """Each task may have a reducer of its own, if every arm ran the same tasks."""
    by_task: dict[str, list[Source]] = {}
    for source in sources:
        by_task.setdefault(source.log.task if source.log else "", []).append(source)
    same_arms = len({_arms_of(logs, table) for logs in by_task.values()}) == 1
    for logs in by_task.values() if same_arms else [sources]:
        declared(logs, "reducer", column)


def _arms_of(sources: Iterable[Source], table: Table) -> frozenset[Any]:
    frames = (rows_read(source.rows, table, []) for source in sources)
    return frozenset(arm for rows in frames if table.arm in rows.columns for arm in rows[table.arm].unique())


def _check_cluster(sources: Sequence[Source], table: Table, column: str) -> None:
    cluster = declared_cluster(sources, table, [column])
    if cluster is None or table.exact or cluster in (table.cluster, *table.unit):
        return
    if table.cluster and all(_lies_within(source, table, cluster, table.cluster) for source in sources):
        return
    raise UnsettledError(
        f'the logs declare that "{column}" is clustered by "{cluster}"',
        Setting("To resample whole clusters", "cluster", cluster),
        _ignoring("If the items are independent", "cluster"),
    )


def _lies_within(source: Source, table: Table, inner: str, outer: str) -> bool:
    """Whether resampling by `outer` keeps each group of `inner` together."""
    rows = rows_read(source.rows, table, [])
    return {inner, outer} <= set(rows.columns) and not varies_within(rows, outer, [inner])


def _check_directions(sources: Sequence[Source], analysis: Analysis, name: str) -> None:
    """A contrast of one score is taken to be written as candidate minus baseline, or over it."""
    table = analysis.results[name]
    for title, verdict in analysis.verdict.items():
        if not (verdict.on and verdict.better and analysis.table_name(verdict.on) == name):
            continue
        formula = analysis.formula(verdict.on)
        scores = {call.arguments[0] for call in aggregates(formula)}
        columns = {score.name if isinstance(score, Name) else None for score in scores}
        form = linear(formula)
        if len(columns) != 1 or None in columns or (form and max(form.coefficients.values()) <= 0):
            continue
        [column] = table.before_rename(map(str, columns))
        if (better := declared(sources, "better", column)) not in (None, verdict.better):
            raise UnsettledError(
                f'the logs declare that {better} "{column}" is better, but verdict.{title} has the opposite',
                _ignoring("If you mean it, as when the contrast is baseline minus candidate", "direction"),
                first=f'Write better = "{better}" there',
            )


def _of(by_score: Mapping[str, Any], column: str) -> Any:
    return by_score.get(find_column(column, list(by_score)) or column)


def _ignoring(when: str, kind: str) -> Setting:
    return Setting(when, "ignore_declared", [kind])

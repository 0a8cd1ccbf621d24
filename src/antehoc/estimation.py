"""`antehoc.estimate`: one contrast with its interval, from data in memory or in files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from antehoc import stats
from antehoc.errors import InputError, at_key
from antehoc.expression.formula import AGGREGATES, aggregates, arms, text_names
from antehoc.expression.parser import parse
from antehoc.expression.tree import Apply, Constant, Node, names, walk
from antehoc.metrics import Metric
from antehoc.metrics.calls import MetricCall, columns_verbatim, names_of_numbers, with_metrics
from antehoc.metrics.function import from_function, name_of
from antehoc.pairing.scores import check_columns
from antehoc.plan.analysis import LONE_TABLE, Analysis
from antehoc.plan.faults import validated
from antehoc.stats.arrays import Floats
from antehoc.verdict.contrasts import estimate_all, resampling_of
from antehoc.verdict.outcome import Estimate
from antehoc.verdict.sample import Sample

if TYPE_CHECKING:
    import polars as pl

    from antehoc.inputs.source import Source

_NAME = "estimate"
# Columns of our own, under names that no one else would use.
_POSITION = "#"
_ID = "#id"
_ARM = "#arm"


def estimate(
    data: Any,
    value: str,
    *,
    metric: Callable[..., Any] | None = None,
    interval: stats.Method = "calibrated",
    level: float = 0.95,
    resamples: int = 10_000,
    seed: int = 0,
    draws: stats.Draws = stats.FAST_DRAWS,
    **table: Any,
) -> Estimate:
    """The value of an expression over aggregates, with its interval.

    `data` is one table (a frame, a path or a list of records), or a mapping from names to:

    - arrays of equal length, which are paired by position and written `mean(b) - mean(a)`;
    - `{id: score}` mappings or pandas series, which are paired by id and written the same way;
    - tables, which are paired by `unit` and written `mean(b.correct) - mean(a.correct)`.

    The expression may call any metric of the table, as in `auc(b, label) - auc(a, label)`. It may also call
    a function of arrays that is given as `metric`, by that word or by the function's own name.

    Other keywords are those of a plan's `[results]`: `arm`, `unit`, `cluster`, `missing` and so on.
    With `paired=False`, each name has units of its own, so arrays may differ in length.

    >>> before, after = [10, 20, 30, 40, 50], [11, 21.5, 30.5, 41, 51.2]
    >>> gain = estimate({"a": before, "b": after}, "mean(b) - mean(a)")
    >>> round(gain.value, 2), gain.low > 0
    (1.04, True)
    """
    inference = {"interval": interval, "level": level, "resamples": resamples, "seed": seed, "draws": draws}
    functions = _functions(metric)

    def analysis(**design: Any) -> Analysis:
        plain = {key: _plain(given) for key, given in inference.items()}
        sections = {"results": {LONE_TABLE: design | table}, "contrast": {_NAME: {"value": value}}}
        return validated(Analysis, sections | {"inference": plain}, context=functions)

    with at_key(_as_argument):
        formula = with_metrics(parse(value), functions)
        if table.get("paired") is False and isinstance(data, Mapping) and not arms(formula):
            return _of_unpaired_arrays(data, formula, metric=metric, **inference, **table)
        if not table and (arrays := _numeric_arrays(data, formula)):
            return _from_arrays(analysis(unit=_POSITION), arrays)
        from antehoc.pairing.declarations import declared_cluster, sources_read
        from antehoc.pairing.preparing import prepare
        from antehoc.verdict.decision import decide

        rows, design, sources = _as_table(data, formula, table)
        planned = analysis(**design)
        logs, layout = sources_read(sources, planned, LONE_TABLE), planned.results[LONE_TABLE]
        cluster = declared_cluster(logs, layout, planned.columns(LONE_TABLE).scores)
        if cluster and not layout.cluster and cluster not in layout.id_columns:
            planned = analysis(**design, cluster=cluster)
        rows = prepare(rows, planned, sources=logs).rows
        return decide(planned, {LONE_TABLE: rows}).contrasts[_NAME]


def _of_unpaired_arrays(data: Mapping[Any, Any], formula: Node, **keywords: Any) -> Estimate:
    """Each array becomes an arm with one column, so that `mean(b)` is `mean(b.score)`."""
    value = formula.span.source
    for end in sorted({name.span.end for name in names(formula)}, reverse=True):
        value = f"{value[:end]}.score{value[end:]}"
    tables = {name: _scores(str(name), given).select("score") for name, given in data.items()}
    found = estimate(tables, value, **keywords)
    texts = (call.span.text for call in aggregates(formula))
    return replace(found, aggregates=dict(zip(texts, found.aggregates.values(), strict=False)))


def _functions(given: Callable[..., Any] | None) -> dict[str, Metric]:
    if given is None:
        return {}
    if not callable(given):
        raise InputError(f"give a function, or call {given} in the expression", key="metric")
    return dict.fromkeys(("metric", name_of(given)), from_function(given))


def _plain(given: Any) -> Any:
    return given.item() if isinstance(given, np.generic) else given


def _as_argument(key: str) -> str:
    """The argument of `estimate` that stands for a plan's key."""
    section, _, below = key.partition(".")
    return "" if section == "contrast" else below if section in ("results", "inference") else key


def _numeric_arrays(data: Any, formula: Node) -> dict[Node, Floats] | None:
    """The arrays, if they are so plain that there is nothing to pair. This skips importing Polars."""
    read = names(formula)
    if not isinstance(data, Mapping) or names(formula, AGGREGATES) or any(map(_reads_labels, walk(formula))):
        return None
    if not all(name.owner is None and _is_flat_and_complete(data.get(name.name)) for name in read):
        return None
    _check_lengths({name.name: data[name.name] for name in read})
    return {name: np.asarray(data[name.name], dtype=np.float64) for name in read}


def _reads_labels(node: Node) -> bool:
    match node:
        case Constant(str()) | Apply("worst") | MetricCall():
            return True
    return False


def _is_flat_and_complete(column: Any) -> bool:
    if type(column) in (list, tuple) and set(map(type, column)) <= {bool, int, float}:
        column = np.array(column)
    is_numeric = type(column) is np.ndarray and column.ndim == 1 and column.dtype.kind in "biuf"
    return is_numeric and len(column) > 0 and not np.isnan(column).any()


def _from_arrays(analysis: Analysis, scores: dict[Node, Floats]) -> Estimate:
    formula, rows = analysis.formula(_NAME), len(next(iter(scores.values())))
    columns = {name.name: scores[name] for name in names(formula)}
    check_columns(columns, [formula], analysis.results[LONE_TABLE])
    sample = Sample(stats.Design(rows), scores)
    found = estimate_all(analysis, {_NAME: formula}, sample, resampling_of(analysis), [_NAME])[_NAME]
    return replace(found, aggregates=sample.aggregate_values(formula))


def _as_table(
    data: Any, formula: Node, table: dict[str, Any]
) -> "tuple[pl.DataFrame, dict[str, Any], list[Source]]":
    """The rows, what their form implies about arm and unit, and where they came from."""
    import polars as pl

    from antehoc.inputs.reading import joined

    by_arm = bool(arms(formula))
    keys = (table.get(key, ()) for key in ("arm", "unit", "average_over", "curve", "cluster", "strata"))
    ids = [column for key in keys for column in (key if isinstance(key, list | tuple) else [key]) if column]
    ids += sorted(columns_verbatim(formula))
    scores = {name.name for name in names_of_numbers(formula)} - {name.name for name in text_names(formula)}
    sources: list[Source] = []
    if not isinstance(data, Mapping):
        sources = _sources("the data", data, ids, table.get("totals"))
        rows = joined(sources, ids, scores)
    elif not data:
        raise InputError("the data are empty")
    elif by_arm and "arm" not in table:
        sources = [
            source.with_rows(source.rows.with_columns(pl.lit(str(arm)).alias(_ARM)))
            for arm, part in data.items()
            for source in _sources(str(arm), part, ids, table.get("totals"))
        ]
        return joined(sources, ids, scores), {"arm": _ARM}, sources
    elif any(map(_has_ids, data.values())):
        return _joined_by_id(data), {"unit": _ID}, sources
    else:
        columns = {str(name): _scores(str(name), values).to_series(1) for name, values in data.items()}
        _check_lengths(columns)
        rows = pl.DataFrame(columns)
    if by_arm or "unit" in table:
        return rows, {}, sources
    return rows.with_row_index(_POSITION), {"unit": _POSITION}, sources


def _sources(
    name: str, given: Any, ids: Sequence[str] = (), totals: Sequence[str] | None = None
) -> "list[Source]":
    from antehoc.inputs.objects import object_sources
    from antehoc.inputs.reading import read_sources

    if isinstance(given, str | PathLike):
        return [source.under_totals(totals) for source in read_sources(Path(given), ids)]
    return object_sources(name, given, ids, by_index=True)


def _scores(name: str, given: Any) -> "pl.DataFrame":
    """Two columns: an id or a position, and the score."""
    source, *others = _sources(name, given)
    rows = source.rows
    if others or rows.width != 2 or rows.columns[1] != "score":
        raise InputError(f'"{name}" is a table, so write {name}.COLUMN in the expression and give `unit`')
    return rows


def _joined_by_id(data: Mapping[Any, Any]) -> "pl.DataFrame":
    import polars as pl

    from antehoc.inputs.ids import as_text

    frames = []
    for name, given in data.items():
        ids, scores = _scores(str(name), given)
        if not _has_ids(given):
            raise InputError(f'"{name}" has no ids to pair by; give ids for all the scores, or for none')
        if len(twice := ids.filter(ids.is_duplicated())):
            raise InputError(f'"{name}" has the id "{twice[0]}" more than once')
        frames.append(pl.DataFrame({_ID: as_text(ids), str(name): scores}))
    return reduce(lambda left, right: left.join(right, on=_ID, how="full", coalesce=True), frames)


def _has_ids(column: Any) -> bool:
    return isinstance(column, Mapping) or hasattr(column, "iloc")


def _check_lengths(columns: Mapping[str, Any]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f'"{name}" has {len(column):,}' for name, column in columns.items())
        raise InputError(
            f"arrays are paired by position, so they need one length: {lengths}. "
            "If each has runs of its own, add paired=False"
        )

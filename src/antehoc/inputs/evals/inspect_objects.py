"""Inspect's results in memory: an `EvalLog`, a list of them, or the frame that `samples_df` gives."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from antehoc.errors import InputError
from antehoc.inputs.declared import plain_mean
from antehoc.inputs.evals.inspect_header import MEAN
from antehoc.inputs.evals.inspect_logs import read_inspect_log
from antehoc.inputs.evals.inspect_retries import retried
from antehoc.inputs.evals.inspect_samples import as_number
from antehoc.inputs.ids import as_text
from antehoc.inputs.reader import laid_out, read_source
from antehoc.inputs.source import EPOCH, Source
from antehoc.inputs.tables import find_column

Value = TypeVar("Value")

_HEADER = {"status", "eval", "results", "reductions", "invalidated"}
_SAMPLE = {"id", "epoch", "input", "choices", "target", "metadata", "scores", "model_usage", "total_time"}
_SAMPLE |= {"invalidation"}
_FRAME_COLUMNS = {"sample_id", "eval_id", "log", "id", EPOCH}


def is_eval_log(given: Any) -> bool:
    return all(hasattr(given, name) for name in ("eval", "samples", "location", "model_dump"))


def eval_log_source(name: str, log: Any) -> Source:
    """`eval_set` returns its logs without their samples, which are then read from the log's file."""
    if log.samples is None and log.location:
        return read_source(_local(log.location))
    with laid_out(name, "inspect"):
        document = log.model_dump(include=_HEADER, exclude_none=True)
        document["reductions"] = [each.model_dump() for each in log.reductions or ()]
        document["samples"] = (each.model_dump(include=_SAMPLE) for each in log.samples or ())
        return read_inspect_log(log.location or name, document)


def is_samples_frame(frame: pl.DataFrame) -> bool:
    """A frame whose logs have gone is a table like any other."""
    return set(frame.columns) >= _FRAME_COLUMNS and all(
        _local(str(location)).is_file() for location in frame["log"].unique()
    )


def samples_frame_sources(frame: pl.DataFrame) -> list[Source]:
    """The frame says which samples count. Only their logs say how the run ended and how it is scored."""
    parts = {_local(log): part for (log,), part in frame.group_by("log", maintain_order=True)}
    left_out = retried(parts)
    return [_with_frame(read_source(log), parts[log]) for log in parts if log not in left_out]


def _with_frame(source: Source, frame: pl.DataFrame) -> Source:
    """The log's rows for the frame's samples, with the frame's own columns."""
    assert source.log
    log, declared = source.log, source.declared
    place = {
        key: row for row, key in enumerate(zip(as_text(source.rows["id"]), source.rows[EPOCH], strict=True))
    }
    try:
        rows = source.rows[[place[key] for key in zip(as_text(frame["id"]), frame[EPOCH], strict=True)]]
    except KeyError as error:
        raise InputError(
            f"{source.name}: it has no sample with the frame's id and epoch {error}; call samples_df again"
        ) from None
    unusable, aliases = dict(log.unusable), {}
    if rows.height < source.rows.join(rows, on="id", how="semi").height:
        for metric in (metric for metric, reducer in declared.reducer.items() if reducer != MEAN):
            unusable[metric] = (
                f"the log reduces each item's epochs by {declared.reducer[metric]}, and the frame lacks some"
            )
    for metric in (*log.metrics, *log.unusable):
        raw = plain_mean(metric) if plain_mean(metric) in rows.columns else metric
        if (own := f"score_{metric}") not in frame.columns or raw not in rows.columns:
            continue
        if list(map(as_number, frame[own])) == rows[raw].to_list():
            aliases[own] = metric
        else:
            unusable[metric] = f'the frame\'s "{own}" differs from the log\'s scores; name "{own}" to use it'
    rows = rows.drop(list(unusable), strict=False)
    # The frame's "metadata_group" is the log's "metadata.group", and either name will do.
    own_columns = [
        column.alias(name)
        for column in frame.drop("id", EPOCH, *aliases)
        for name in dict.fromkeys([column.name, find_column(column.name, rows.columns) or column.name])
    ]
    rows = rows.with_columns(
        *own_columns, *(rows[m].alias(own) for own, m in aliases.items() if m not in unusable)
    )

    def aliased(by_metric: Mapping[str, Value]) -> dict[str, Value]:
        return {
            **by_metric,
            **{own: by_metric[metric] for own, metric in aliases.items() if metric in by_metric},
        }

    return replace(
        source,
        rows=rows,
        log=replace(
            log, metrics=tuple(m for m in log.metrics if m not in unusable), unusable=aliased(unusable)
        ),
        declared=replace(
            declared,
            better=aliased(declared.better),
            cluster=aliased(declared.cluster),
            reducer=aliased(declared.reducer),
        ),
    )


def _local(location: str) -> Path:
    return Path(location.removeprefix("file://"))

"""The scores that a selection's trials left in their folders. `run` and `audit` both go through here."""

import math
from pathlib import Path
from typing import NamedTuple

import polars as pl

from antehoc.errors import InputError, at_key, in_file, listed, suggest
from antehoc.expression.condition import parse_filter
from antehoc.expression.parser import parse, quote
from antehoc.inputs.ids import as_text
from antehoc.inputs.reading import joined
from antehoc.inputs.source import NotResultsError
from antehoc.inputs.tables import read_json
from antehoc.pairing.declarations import check_finished
from antehoc.pairing.index import check_ids
from antehoc.pairing.preparing import prepare
from antehoc.pairing.rowwise import evaluate, select, with_facts
from antehoc.plan.analysis import LONE_TABLE
from antehoc.plan.plan import Plan
from antehoc.plan.selection import Select, Trial
from antehoc.plan.stage import Cell
from antehoc.record.cell_rows import METRICS, cell_sources
from antehoc.record.collecting import Part
from antehoc.record.history import History
from antehoc.record.paths import PLAN


class _Reading(NamedTuple):
    score: float | None
    columns: list[str]
    units: int = 0
    """A hash of their ids."""
    is_filtered_out: bool = False


def trial_rows(plan: Plan, rule: Select, cell: Cell, out: Path) -> Part:
    """A cell's rows. This refuses only what running the cell again could mend."""
    table, hints = rule.analysis.results[LONE_TABLE], rule.analysis.columns(LONE_TABLE).hints
    try:
        sources = cell_sources(plan, table, hints, cell, out)
    except NotResultsError:
        if not (out / METRICS).is_file():
            raise
        # A run's figures, less the metric: it diverged, or the plan misspells the name.
        return Part(pl.DataFrame(schema=list(map(str, read_json(out / METRICS)))))
    if not sources:
        return Part(pl.DataFrame())
    check_finished(sources, table)
    return Part(joined(sources, **hints), [source for source in sources if source.log])


def trial_scores(history: History, choice: Cell, work: Path) -> dict[str, float | None]:
    """The score of each cell that one choice is made among, but for those that count as missing."""
    plan, trials = history.plan, history.plan.trials[choice.name]
    rule = plan.stage(choice.stage).select
    assert rule is not None
    cells = [cell for trial in trials for cell in trial.cells if not history.is_gap(cell)]
    with in_file(PLAN), at_key(lambda _: f"stage.{choice.stage}.select"):
        read = {
            cell.name: _read(rule, cell, trial_rows(plan, rule, cell, work / cell.name)) for cell in cells
        }
        columns = {column for each in read.values() for column in each.columns}
        if columns and rule.metric not in columns:
            raise InputError(f'no trial gave a column "{rule.metric}"; {suggest(rule.metric, columns)}')
        if read and all(each.is_filtered_out for each in read.values()):
            raise InputError(f"no trial gave a row with {rule.where}")
        scores = {name: each.score for name, each in read.items()}
        _require_same_units([trial for trial in trials if trial.score(scores) is not None], read)
    return scores


def _read(rule: Select, cell: Cell, part: Part) -> _Reading:
    if rule.metric not in part.rows.columns:
        return _Reading(None, part.rows.columns)
    rows = part.rows
    if rule.where:
        rows = select(rows, with_facts(parse_filter(rule.where), rows.columns, {}))
        if rows.is_empty():
            return _Reading(None, rows.columns, is_filtered_out=True)
    if not all(map(math.isfinite, evaluate(parse(quote(rule.metric)), rows))):
        return _Reading(None, rows.columns)
    rows = prepare(rows, rule.analysis, sources=part.logs).rows
    if rule.unit is None and rows.height > 1:
        raise InputError(
            f"{cell.name} gave {rows.height:,} rows. If they are validation items, name their ids with "
            "`unit`, and they are averaged; or pick one row with `where`"
        )
    ids = as_text(check_ids(rows, rule.unit, "")) if rule.unit else pl.Series([""])
    if ids.n_unique() < len(ids):
        raise InputError(
            f"{cell.name} gave several rows for {rule.unit} {listed(ids.filter(ids.is_duplicated())[:1])}"
        )
    values = evaluate(parse(quote(rule.metric)), rows)
    return _Reading(math.fsum(values / len(values)), rows.columns, hash(frozenset(ids)))


def _require_same_units(trials: list[Trial], read: dict[str, _Reading]) -> None:
    units = [{read[cell.name].units for cell in trial.cells} for trial in trials]
    if odd := next((trial for trial, own in zip(trials, units, strict=True) if own != units[0]), None):
        raise InputError(f"{trials[0].name} and {odd.name} were scored on other items, so neither is better")

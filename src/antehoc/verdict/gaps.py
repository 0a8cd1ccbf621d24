"""Decide although some cells count as missing, and say what they could have done to each verdict."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from antehoc.errors import InputError
from antehoc.expression.parser import quote
from antehoc.pairing.blanks import with_blanks
from antehoc.pairing.refusals import MissingUnitsError
from antehoc.plan.analysis import Analysis
from antehoc.plan.command import spell
from antehoc.plan.matrix import Point
from antehoc.verdict.batches import Batch, gather
from antehoc.verdict.contrasts import estimate_all, resampling_of
from antehoc.verdict.decision import Estimator, decide
from antehoc.verdict.dropped import extremes, with_worst_filling
from antehoc.verdict.outcome import Estimate, Outcome
from antehoc.verdict.rules import Facts


@dataclass(frozen=True)
class Gaps:
    """What one table lacks."""

    cells: tuple[Point, ...]
    """The values of the cells that would have given rows."""
    keys: Collection[str]
    """The table's columns that came from the matrix."""
    traceable: bool = True
    """False if the table cannot show which units the missing cells bear on."""


def decide_with_gaps(
    analysis: Analysis,
    tables: Mapping[str, pl.DataFrame],
    facts: Facts,
    absent: Mapping[str, str],
    gaps: Mapping[str, Gaps],
    estimator: Estimator = estimate_all,
) -> Outcome:
    """As `decide`. The units of a missing cell are dropped or filled in, as its table's `missing` says.

    A missing level of an averaged column would drop every unit, so the other levels are averaged.
    Where it cannot be known which units a table lacks, its verdicts could have had any label.
    """
    gaps = {name: each for name, each in gaps.items() if name in tables and analysis.contrasts_on(name)}
    analysis, read = _allowing_lost_arms(analysis, gaps), dict(tables)
    filled: dict[str, list[Estimate]] = {}
    unbounded = set(gaps)
    for name, lacking in gaps.items():
        table, rows = analysis.results[name], tables[name]
        whole = with_blanks(rows, analysis, name, lacking.cells, lacking.keys) if lacking.traceable else None
        with suppress(InputError):
            if whole is None:
                continue
            if table.missing == "drop" and table.before_rename(table.average_over) & set(lacking.keys):
                filled |= _extremes_of_averages(analysis, name, whole, facts)
            else:
                list(gather(analysis, {name: whole}, facts, {}))  # it raises if the blanks do not pair
                read[name] = whole
            unbounded.remove(name)

    outcome = _decide_on_what_pairs(analysis, read, facts, absent, gaps, estimator)
    averaged = with_worst_filling(outcome, analysis, filled, facts).verdicts
    verdicts = {}
    for name, decision in outcome.verdicts.items():
        is_open = analysis.needs(quote(name)).tables & unbounded
        others = analysis.verdict[name].labels if is_open else averaged[name].worst_filling
        verdicts[name] = replace(
            decision, worst_filling=_joined(decision.label, decision.worst_filling, others)
        )
    return replace(outcome, verdicts=verdicts)


def _allowing_lost_arms(analysis: Analysis, gaps: Mapping[str, Gaps]) -> Analysis:
    """An arm whose cells all failed leaves its contrasts undefined, and is no misspelling."""
    results = dict(analysis.results)
    for name, lacking in gaps.items():
        table = results[name]
        columns = table.before_rename(filter(None, [table.arm]))
        arms = (spell(cell[column]) for cell in lacking.cells for column in columns if column in cell)
        results[name] = table.model_copy(update={"optional_arms": (*table.optional_arms, *arms)})
    return analysis.model_copy(update={"results": results})


def _decide_on_what_pairs(
    analysis: Analysis,
    tables: Mapping[str, pl.DataFrame],
    facts: Facts,
    absent: Mapping[str, str],
    gaps: Collection[str],
    estimator: Estimator,
) -> Outcome:
    try:
        return decide(analysis, tables, facts, absent, estimator=estimator)
    except MissingUnitsError as error:
        emptied = {name for name in gaps if analysis.table_key(name) == error.key} - absent.keys()
        if error.shared or not emptied:
            raise
    causes = dict.fromkeys(emptied, "the cells that count as missing leave no unit complete")
    return _decide_on_what_pairs(analysis, tables, facts, {**absent, **causes}, gaps, estimator)


def _extremes_of_averages(
    analysis: Analysis, name: str, whole: pl.DataFrame, facts: Facts
) -> dict[str, list[Estimate]]:
    """Put a score that was seen in each gap, so that no unit is dropped; `extremes` replaces it."""
    seen = whole.select(pl.col(analysis.columns(name).scores & set(whole.columns)).max().cast(pl.Float64))
    table = analysis.results[name].model_copy(
        update={"missing": seen.max_horizontal().item() if seen.width else 0}
    )
    completed = analysis.model_copy(update={"results": analysis.results | {name: table}})
    judged, resampling = analysis.needs(*map(quote, analysis.verdict)).contrasts, resampling_of(analysis)
    return {
        contrast: extremes(completed, contrast, batch, resampling)
        for batch in gather(completed, {name: whole}, facts, {})
        if isinstance(batch, Batch) and batch.pairing.missing
        for contrast in judged.intersection(batch.formulas)
    }


def _joined(label: str, *others: Iterable[str] | None) -> tuple[str, ...] | None:
    known = [each for each in others if each is not None]
    return tuple(sorted(set[str]().union(*known) - {label})) if known else None

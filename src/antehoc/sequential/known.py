"""What is known before the first score: the items, the baseline's scores on them, and earlier systems'."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from antehoc.comparison.lineup import Lineup
from antehoc.comparison.loading import load
from antehoc.comparison.options import Options
from antehoc.comparison.systems import Gathered, System, gather, is_path
from antehoc.errors import InputError, at_key, listed
from antehoc.inputs.ids import as_text
from antehoc.inputs.objects import as_builtin
from antehoc.inputs.source import Source
from antehoc.inputs.tables.records import is_collection
from antehoc.stats.arrays import Floats

# Scores that stop where an earlier run did would tell which items come first, and so flatter the fit.
_LEAST_COVERED = 0.95


def baseline_lineup(baseline: Any, options: Options, only: Collection[str] | None = None) -> Lineup:
    return _alone(baseline, _system(baseline, options), options, only)


def unscored_lineup(items: Any, options: Options) -> Lineup:
    """Items whose baseline is still to be scored: their ids, or a table that also has their groups."""
    if is_table(items):
        system = _system(items, options)
    else:
        ids = pl.DataFrame({next(iter(options.unit), "id"): pl.Series(list(by_text(items)), dtype=pl.String)})
        system = System("baseline", (Source("the items", ids),))
    options = replace(options, metric=options.metric or "score", totals=())
    blank = pl.lit(0.0).alias(str(options.metric))
    sources = (Source(source.name, source.rows.with_columns(blank)) for source in system.sources)
    return _alone(items, replace(system, sources=tuple(sources)), options)


def mean_history(history: Any, lineup: Lineup, options: Options) -> Floats | None:
    """For each of the lineup's units, the mean of the earlier systems' scores."""
    if isinstance(history, Mapping):
        systems = gather([history], options.verbatim, has_arm=False).systems
    elif isinstance(history, list | tuple) and all(is_path(each) or is_collection(each) for each in history):
        systems = [_system(each, options) for each in history]
    else:
        systems = [] if history is None else [_system(history, options)]
    columns = []
    for number, system in enumerate(systems):
        with at_key(f"history[{number}]"):
            columns.append(_earlier_scores(system, lineup, options))
    return np.mean(columns, axis=0) if columns else None


def own_items(items: Any, baseline: Any, lineup: Lineup) -> list[Hashable]:
    """Each unit's id as the caller wrote it; with its stratum first, if ids repeat between strata."""
    table, texts = lineup.loaded.design, as_text(lineup.ids)
    given = baseline if items is None else items
    if items is not None and not is_table(items):
        given = as_builtin(items)
    elif hasattr(given, "columns") and table.unit[0] in given.columns:
        given = as_builtin(given[table.unit[0]].unique())
    elif hasattr(given, "iloc"):
        given = as_builtin(given.index.unique())
    elif not isinstance(given, Mapping):
        given = ()
    own = {_text(item): item for item in given}
    ids = [own.get(text, read) for text, read in zip(texts.to_list(), lineup.ids.to_list(), strict=True)]
    return list(zip(lineup.units[str(table.strata)], ids, strict=True)) if _ids_repeat(lineup) else ids


def by_text(items: Any) -> dict[str, Hashable]:
    """Ids as they are matched, each with the caller's own."""
    given = as_builtin(items) if is_collection(items) else None
    if not given or not all(isinstance(item, Hashable) for item in given):
        raise InputError(
            "give the items' ids, such as range(500) or a list of texts, or a table", key="items"
        )
    found = {_text(item): item for item in given}
    if len(found) < len(given):
        texts = pl.Series(list(map(_text, given)))
        raise InputError(
            f"{listed(texts.filter(texts.is_duplicated()).unique())} is listed twice", key="items"
        )
    return found


def is_table(given: Any) -> bool:
    return is_path(given) or hasattr(given, "columns")


def _text(item: Any) -> str:
    return str(int(item) if isinstance(item, float) and item.is_integer() else item)


def _system(given: Any, options: Options) -> System:
    if not (is_path(given) or is_collection(given)):
        raise InputError(f"{given!r:.60} holds no scores; give a list, {{id: score}}, a data frame or a path")
    return gather([{"baseline": given}], options.verbatim, has_arm=False).systems[0]


def _alone(given: Any, system: System, options: Options, only: Collection[str] | None = None) -> Lineup:
    """One system is read and checked as it would be in a comparison with itself."""
    twins = Gathered([replace(system, name=name) for name in ("baseline", "candidate")], True, [])
    return Lineup.of(load([given], options, twins), only)


def _ids_repeat(lineup: Lineup) -> bool:
    return lineup.loaded.design.strata is not None and not lineup.ids.is_unique().all()


def _earlier_scores(system: System, lineup: Lineup, options: Options) -> Floats:
    strata = lineup.loaded.design.strata if _ids_repeat(lineup) else None
    options = replace(options, cluster=None, strata=strata, common=True, missing=None)
    if all(source.bare for source in system.sources):
        options = replace(options, where=None, average_over=())
    earlier = _alone(None, system, options)

    def keys(of: Lineup) -> Sequence[Any]:
        ids = as_text(of.ids).to_list()
        return list(zip(as_text(of.units[strata]), ids, strict=True)) if strata else ids

    scored: Mapping[Any, float] = dict(zip(keys(earlier), earlier.scores.tolist(), strict=True))
    scores = np.array([scored.get(key, np.nan) for key in keys(lineup)])
    known = np.isfinite(scores)
    if known.mean() < _LEAST_COVERED:
        raise InputError(
            f"it has scores for {known.sum():,} of the {len(scores):,} items; give only systems that were "
            "scored on nearly all"
        )
    return np.where(known, scores, scores[known].mean())

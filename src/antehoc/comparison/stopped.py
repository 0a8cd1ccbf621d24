"""`compare` on the log of a run that took looks: the verdict of its last look, from its own samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from antehoc.comparison.deciding import in_terms_of_options
from antehoc.comparison.gaps import reward_sentence, rewards_gaps
from antehoc.comparison.lineup import Lineup
from antehoc.comparison.loading import Loaded, load
from antehoc.comparison.options import Options
from antehoc.comparison.result import Comparison
from antehoc.comparison.systems import Gathered, System
from antehoc.errors import InputError, listed
from antehoc.inputs.ids import as_text
from antehoc.inputs.source import EPOCH, Source
from antehoc.pairing.declarations import check_whole
from antehoc.plan.analysis import LONE_TABLE
from antehoc.plan.faults import validated
from antehoc.stats.arrays import Floats
from antehoc.verdict.batches import gather
from antehoc.verdict.growing import GrowingPair
from antehoc.verdict.schedule import Order, Schedule

_GROUPING = ("cluster", "strata", "strata_weight")
_READING = ("metric", "lower_is_better", "missing", "missing_codes", "scale")
_FREE = (
    *_GROUPING,
    *_READING,
    "unit",
    "baseline",
    "candidates",
    "trust_ids",
    "ignore_declared",
    "totals",
    "owns_missing",
)


class Account(BaseModel):
    """What a run leaves in its log, so that its looks can be taken again. The lists go item by item."""

    ids: list[str]
    places: list[int]
    """How many items, or clusters, came before each."""
    history: list[float] | None
    """The earlier systems' mean score."""
    planned: list[int] = Field(min_length=1)
    futility: float
    stopped_at: int | None
    """The look that ended the run, if one did."""
    options: dict[str, Any]
    """As `compare` calls them."""


class Asked(NamedTuple):
    """What `compare` was asked. What was left open is as the run had it."""

    margin: Any
    non_inferior: bool
    level: float | None
    interval: str


def stopped_comparison(
    results: Sequence[Any], gathered: Gathered, options: Options, asked: Asked
) -> Comparison | None:
    """None unless the candidate is one log that took looks."""
    logs = {
        system.name: system.sources[0]
        for system in gathered.systems
        if len(system.sources) == 1 and (log := system.sources[0].log) and log.early_stopping
    }
    if not logs or options.arm is not None:
        return None
    source = list(logs.values())[-1]
    assert source.log is not None
    account = validated(Account, source.log.early_stopping, f"{source.name}, early_stopping")
    own = {key: account.options.get(key) for key in (*_GROUPING, *_READING)}
    filled = {key: value for key, value in own.items() if getattr(options, key) == getattr(Options, key)}
    options = replace(options, **{key: value for key, value in filled.items() if value is not None})
    if not (gathered.ordered or options.baseline or options.candidates) and len(gathered.systems) == 2:
        options = replace(options, candidates=(list(logs)[-1],))  # it cannot be the baseline
    loaded = load(results, options, replace(gathered, systems=list(map(_as_ordinary, gathered.systems))))
    if len(loaded.arms) > 2 or logs.get(loaded.arms[1]) is not source:
        return None
    check_whole(s for system in gathered.systems if system.name == loaded.arms[0] for s in system.sources)
    _refuse_other_designs(source, loaded, options, account, asked)
    if "missing" not in filled and rewards_gaps(loaded):
        raise InputError(reward_sentence(loaded))
    return _replayed(loaded, account, asked)


def _as_ordinary(system: System) -> System:
    sources = (replace(s, log=s.log and replace(s.log, early_stopping=None)) for s in system.sources)
    return replace(system, sources=tuple(sources))


def _refuse_other_designs(
    source: Source, loaded: Loaded, options: Options, account: Account, asked: Asked
) -> None:
    """Another margin, level or score is fine, since the intervals hold wherever the run stopped."""
    table = loaded.design
    other = [key for key in _GROUPING if getattr(table, key) != account.options.get(key)]
    other += ["unit"] * (source.log is None or table.unit != (source.log.unit,))
    other += [
        key for key, value in vars(options).items() if key not in _FREE and value != getattr(Options, key)
    ]
    if other or asked.interval != "calibrated":
        raise InputError(
            f"{source.name} took looks at its items in an order that was fixed before the run, "
            "and its interval holds only as it was planned then",
            key=f"--{(other or ['interval'])[0].replace('_', '-')}",
        )


def _replayed(loaded: Loaded, account: Account, asked: Asked) -> Comparison:
    lenient = replace(loaded, design=loaded.design.model_copy(update={"missing": "drop"}))
    with in_terms_of_options(loaded.place):  # for its checks, such as that equal ids are equal questions
        list(gather(lenient.analysis({}, {}), {LONE_TABLE: loaded.rows}, {}, {}))
    lineup = Lineup.of(loaded, only=account.ids)
    margin, non_inferior = account.options.get("margin"), bool(account.options.get("non_inferior"))
    verdict = loaded.verdict(
        margin if asked.margin is None else asked.margin, asked.non_inferior or non_inferior
    )
    analysis = lineup.analysis(verdict, {"level": asked.level or account.options.get("level")})
    at = as_text(lineup.ids).replace_strict(account.ids, range(len(account.ids))).to_numpy()
    order = Order(np.array(account.places)[at])
    schedule = Schedule(order.blocks, tuple(account.planned), account.futility)
    history = None if account.history is None else np.array(account.history)[at]
    pair = GrowingPair(analysis, lineup.design, order, schedule, lineup.scores, history)
    candidate = _candidate_scores(lineup, schedule.counts[-1] // schedule.blocks)
    pair.replay(candidate, lineup.scores, only=account.stopped_at)
    pair.charge(int((loaded.rows[str(loaded.design.arm)] == loaded.arms[1]).sum()))
    if not pair.course.stopped and len(pair.course.looks) < (account.stopped_at or len(schedule.counts)):
        lacking = lineup.ids.gather(pair.due())
        raise InputError(
            f'"{loaded.arms[1]}" has no score for {listed(lacking, most=3)}, which its looks cannot pass '
            "over. Run them again, or add --missing 0 to score each gap as 0"
        )
    return lineup.comparison(analysis, pair)


def _candidate_scores(lineup: Lineup, repeats: int) -> Floats:
    """(epochs, units). NaN where a sample was skipped, or has no score and nothing stands in for it."""
    loaded, table = lineup.loaded, lineup.loaded.design
    rows = loaded.rows.filter(pl.col(str(table.arm)) == loaded.arms[1])
    units = as_text(rows[table.unit[0]]).replace_strict(as_text(lineup.ids), range(len(lineup.ids)))
    given = rows[loaded.scoring.columns[0]].cast(pl.Float64).fill_nan(None)
    scores = np.full((repeats, len(lineup.ids)), np.nan)
    filling = table.filling(loaded.metric)
    filled = given if filling is None else given.fill_null(filling)
    scores[rows[EPOCH].to_numpy() - 1, units.to_numpy()] = filled.to_numpy()
    return scores

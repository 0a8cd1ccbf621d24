"""`rank`: read as `compare` does, state the ranking that a plan would have, decide."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import polars as pl

from antehoc.comparison.deciding import in_terms_of_options, validated_as_options
from antehoc.comparison.gaps import rewards_gaps
from antehoc.comparison.loading import Loaded, load_sampled_enough, place_of, read
from antehoc.comparison.options import as_names, options_of
from antehoc.comparison.slices import sliced
from antehoc.comparison.table import LongTable, unused
from antehoc.errors import InputError, counted, listed
from antehoc.expression.parser import quote
from antehoc.inputs.objects import as_builtin
from antehoc.inputs.source import spelled_alike, stack
from antehoc.plan.analysis import LONE_TABLE
from antehoc.plan.ranking import ARM
from antehoc.ranking.arranging import arranged
from antehoc.ranking.ballot import Ballot
from antehoc.ranking.result import Leaderboard
from antehoc.ranking.votes import from_votes
from antehoc.verdict.decision import decide
from antehoc.verdict.outcome import Outcome

_NAME = "score"


def rank(
    *results: Any,
    systems: Sequence[str] = (),
    by: str | None = None,
    cost: str | Mapping[str, float] | None = None,
    level: float = 0.95,
    **reading: Any,
) -> Leaderboard:
    """Put systems in order, each with the range of ranks that the data allow.

    >>> board = rank({"small": [0, 0, 1] * 10, "large": [1, 1, 1] * 10, "tuned": [1] * 29 + [0]})
    >>> [(each.name, each.rank_low, each.rank_high) for each in board]
    [('large', 1, 2), ('tuned', 1, 2), ('small', 3, 3)]

    Args:
        results: What `compare` takes. Or a table with a column for each system; or a table for each
            benchmark; or votes, with the columns `left`, `right` (or `model_a`, `model_b`) and `winner`.
        systems: Rank only these.
        by: Also rank within each value of this column. By default, within each stratum.
        cost: A column of costs, or each system's price, to mark those that no other is shown to beat on both.
        level: The confidence level at which all the ranges of one table hold together.
        reading: The keywords of `compare` that say how results are read: `metric`, `unit`, `arm`, `where`,
            `cluster`, `strata`, `lower_is_better`, `common` and so on.

    Raises:
        InputError: The results cannot be read or paired, or a column cannot be guessed.
    """
    if not results:
        raise InputError("there is nothing to rank; give the systems' results")
    if not 0.5 <= level < 1:
        raise InputError("a level is at least 0.5 and below 1; for 95%, write 0.95", key="--level")
    if len(results) == 1 and isinstance(results[0], Mapping) and Ballot.among(list(map(str, results[0]))):
        results = (pl.DataFrame(results[0]),)
    options = replace(options_of(**reading), candidates=as_names(systems))
    gathered = read(results, options)
    sources = [source for system in gathered.systems for source in system.sources]
    if all(Ballot.among(source.rows.columns) for source in sources):
        rows = stack([source.rows for source in spelled_alike(sources)])
        if cost:
            raise InputError("does not apply to votes", key="--cost")
        return from_votes(LongTable(rows, "", sources, place_of(results)), options, by, level)
    if len(options.candidates) == 1:
        raise InputError("name at least two systems", key="--system")
    gathered, options = arranged(gathered, options)
    first = options.baseline or next(iter(options.candidates), None)
    options = replace(options, baseline=first, purpose="To name a best")
    loaded, short = load_sampled_enough(results, options, gathered)
    if isinstance(cost, Mapping):
        loaded, cost = _with_prices(loaded, cost)
    return _from_scores(loaded, short, by, cost, as_builtin(level))


def _with_prices(loaded: Loaded, prices: Mapping[str, float]) -> tuple[Loaded, str]:
    known = {normalize("NFC", str(name)): float(price) for name, price in prices.items()}
    if lacking := [arm for arm in loaded.arms if arm not in known]:
        raise InputError(f"there is no price for {listed(lacking)}", key="cost")
    column = (
        loaded.rows[str(loaded.design.arm)].replace_strict(known).alias(unused("cost", loaded.rows.columns))
    )
    return replace(loaded, rows=loaded.rows.with_columns(column)), column.name


def _from_scores(
    loaded: Loaded, short: list[str], by: str | None, cost: str | None, level: float
) -> Leaderboard:
    design = loaded.design
    if loaded.scoring.aggregate == "prob_higher":
        raise InputError("it belongs to a pair of systems, so it cannot rank them", key="--aggregate")
    ranking = {
        "value": loaded.scoring.formula(ARM).replace(quote(ARM), ARM),
        "better": loaded.better or "higher",
        "arms": loaded.arms,
        "cost": cost and f"mean({ARM}.{quote(loaded.column(cost, '--cost'))})",
    }
    document = {
        "results": {LONE_TABLE: design.model_dump()},
        "ranking": {_NAME: ranking},
        "inference": {"level": level},
    }
    analysis = validated_as_options(document, loaded.scoring)

    def outcome_of(rows: pl.DataFrame) -> Outcome:
        with in_terms_of_options(loaded.place):
            return decide(analysis, {LONE_TABLE: rows})

    whole, notes = outcome_of(loaded.rows), list(loaded.notes)
    if short:
        notes.append(
            f"Not ranked, for too few trials of some items for {loaded.metric}: "
            f"{listed(short, most=len(short))}. To leave out those items instead, add --common."
        )
    if dropped := next(iter(whole.contrasts.values())).dropped:
        notes.append(f"Dropped {counted(dropped, 'unit')} that some system lacks.")
    elif any(each.missing for each in whole.contrasts.values()):
        rewarded = ", which rewards them" * rewards_gaps(loaded)
        notes.append(f"Missing scores count as {design.filling(loaded.metric):g}{rewarded}.")
    if gaps := +Counter({arm: n for each in whole.contrasts.values() for arm, n in each.missing.items()}):
        most = ", ".join(f'"{arm}" lacks {count:,}' for arm, count in gaps.most_common(3))
        notes.append(f"{most}." if len(gaps) <= 3 else f"Of {len(gaps):,} systems with gaps, {most}.")
    if not by and design.strata and loaded.rows[design.strata].n_unique() > 1:
        by = design.strata
    slices = {}
    for name, rows in sliced(loaded, by).items() if by else ():
        try:
            slices[name] = outcome_of(rows).rankings[_NAME]
        except InputError as error:
            notes.append(f'No ranking for {by} "{name}": {error}')
    return Leaderboard(
        loaded.scoring.title,
        loaded.better,
        whole.rankings[_NAME],
        design,
        design.cluster,
        by,
        slices,
        tuple(short),
        tuple(notes),
    )

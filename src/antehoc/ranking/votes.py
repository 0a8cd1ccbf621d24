"""A ranking from pairwise votes, by Bradley–Terry strength."""

import re
from dataclasses import fields, replace

import numpy as np
import polars as pl

from antehoc.comparison.options import Options
from antehoc.comparison.selection import condition, narrowed
from antehoc.comparison.table import LongTable
from antehoc.errors import InputError, counted, in_file, listed
from antehoc.inputs.ids import as_text
from antehoc.inputs.tables.names import plain
from antehoc.metrics.labels import loosely
from antehoc.pairing.ids import factor
from antehoc.pairing.index import check_ids
from antehoc.pairing.spelling import in_one_form
from antehoc.plan.ranking import MOST_ARMS
from antehoc.ranking.ballot import Ballot
from antehoc.ranking.result import Leaderboard
from antehoc.stats import Interval
from antehoc.stats.request import UndefinedError
from antehoc.stats.stepdown import RankRanges
from antehoc.verdict.ranking import in_order
from antehoc.verdict.ranks import Ranks

_PROMPTS = re.compile(r"(prompt|question|instruction|item|task)(_id)?")
_NO_CLUSTER = "none"
_APPLYING = ("where", "cluster", "common", "candidates")  # of the options


def from_votes(table: LongTable, options: Options, by: str | None, level: float) -> Leaderboard:
    ballot, unset = Ballot.among(table.rows.columns), Options()
    options = replace(options, lower_is_better=options.lower_is_better or None)
    if ballot is None:
        raise InputError(f"{table.place}: the files name the two sides differently")
    for name in (each.name for each in fields(options)):
        if name not in _APPLYING and getattr(options, name) not in (getattr(unset, name), []):
            raise InputError("does not apply to votes", key=f"--{name.replace('_', '-')}")
    named = in_one_form(table.rows, [ballot.left, ballot.right, *ballot.winner], options.candidates)
    table = replace(table, rows=named, arm=ballot.left)
    with in_file(table.place):
        ballot.shares(table.rows)  # while the rows' numbers are still the file's
    rows = narrowed(table, condition(table, options.where, None), keep_every_arm=False).rows
    rows, notes = _counting(rows, ballot, options, table.place)
    if options.cluster is None:
        cluster = _prompt_column(rows)
    else:
        cluster = None if options.cluster == _NO_CLUSTER else table.column(options.cluster, "--cluster")
    by = by and table.column(by, "--by")
    with in_file(table.place):
        whole, remarks = _ranks(rows, ballot, cluster, level)
    slices = {}
    for (name,), part in sorted(rows.drop_nulls(by).partition_by(by, as_dict=True).items()) if by else ():
        try:
            slices[str(name)], _ = _ranks(part, ballot, cluster, level)
        except InputError as error:
            remarks.append(f'No ranking for {by} "{name}": {error}.')
    return Leaderboard("strength", "higher", whole, None, cluster, by, slices, notes=(*notes, *remarks))


def _counting(
    rows: pl.DataFrame, ballot: Ballot, options: Options, place: str
) -> tuple[pl.DataFrame, list[str]]:
    """The votes that count, and a note on the others."""
    left, right = as_text(rows[ballot.left]), as_text(rows[ballot.right])
    blank, alone = ballot.shares(rows).is_null(), (left == right).fill_null(False)
    if blank.any() and not options.common:
        raise InputError(
            f"{place}: {counted(int(blank.sum()), 'vote')} name no winner; to leave them out, add --common"
        )
    kept = ~blank & ~alone
    if chosen := list(options.candidates):
        if unknown := set(chosen) - {*left, *right}:
            raise InputError(f"no vote names {listed(sorted(unknown))}", key="--system")
        kept &= left.is_in(chosen) & right.is_in(chosen)
    _refuse_misspelt(pl.concat([left.filter(kept), right.filter(kept)]), place)
    if not kept.any():
        raise InputError(f"{place}: no vote is between two systems")
    passed = int((blank | alone).sum())
    return rows.filter(kept), [
        f"Left out {counted(passed, 'vote')} with no winner, or of a system against itself."
    ] * bool(passed)


def _refuse_misspelt(systems: pl.Series, place: str) -> None:
    """Votes are not paired, so nothing else would show that one system's are split between two names."""
    names = systems.drop_nulls().unique().sort()
    if (alike := loosely(names).is_duplicated()).any():
        raise InputError(
            f"{place}: {listed(names.filter(alike))} differ only in case, spaces or a full stop; "
            "spell one system one way, and tell two apart by more than that"
        )


def _prompt_column(rows: pl.DataFrame) -> str | None:
    """The column by which votes share a prompt, and so are not independent."""
    shared = [c for c in rows if _PROMPTS.fullmatch(plain(c.name)) and 1 < c.n_unique() < len(c)]
    return min(shared, key=lambda column: column.n_unique()).name if shared else None


def _ranks(rows: pl.DataFrame, ballot: Ballot, cluster: str | None, level: float) -> tuple[Ranks, list[str]]:
    """Bradley–Terry strengths, whose geometric mean is 1, and any notes."""
    from antehoc.stats.bradley_terry import Strengths, Votes

    systems = factor(pl.concat(as_text(check_ids(rows, side, "")) for side in (ballot.left, ballot.right)))
    if not 2 <= len(systems) <= MOST_ARMS:
        raise InputError(f"the votes name {counted(len(systems), 'system')}; it takes 2 to {MOST_ARMS:,}")
    left, right = np.split(systems.codes, 2)
    clusters = factor(check_ids(rows, cluster, "")).codes if cluster else None
    votes = Votes(left, right, ballot.shares(rows).to_numpy(), clusters)
    if (leagues := votes.leagues()).any():
        apart = systems.levels.filter(leagues == np.bincount(leagues).argmin())
        raise InputError(f"no vote links {listed(apart)} with the other systems; rank each group alone")
    try:
        fit = Strengths.of(votes)
    except UndefinedError as cause:
        raise InputError(str(cause)) from None
    figures = np.exp(np.clip([fit.theta, *fit.ends(level)], -700, 700)).T.tolist()
    named = zip(systems.levels, figures, strict=True)
    scores = {name: Interval(value, low, high, rows.height) for name, (value, low, high) in named}
    ranks = replace(in_order(scores, RankRanges.of(fit.p_values(), level), level), test="jackknife t")
    note = "Some systems won or lost every vote against the rest, so each was given one tie more."
    return ranks, [note] * fit.smoothed

"""Pairing the rows of several arms by unit, and finding what is missing or repeated."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from antehoc.expression.tree import Name, Node, names
from antehoc.inputs.ids import as_text
from antehoc.metrics.calls import Count
from antehoc.pairing.curves import Curves
from antehoc.pairing.ids import factor
from antehoc.pairing.index import Mask, UnitIndex, index_units
from antehoc.pairing.refusals import DifferentQuestionsError, MissingUnitsError, RepeatedRowsError
from antehoc.pairing.rowwise import evaluate, is_blank
from antehoc.pairing.unpaired import check_items, check_mix, names_a_run
from antehoc.plan.table import QUESTION_COLUMNS, QUESTION_HASH, Table
from antehoc.stats.arrays import Codes, Floats

ArmName = str | None  # None in a table without arms
_EXAMPLES = 3


@dataclass(frozen=True)
class _Arm:
    source: Codes
    """For each slot, the arm's row, or -1."""
    due: Mask
    """The slots that the arm should have filled."""
    gaps: Mask
    """The due slots that lack a row or a score."""


class Pairing:
    """The rows of some arms, lined up by unit. `wanted` names the columns that each arm must have."""

    def __init__(
        self, rows: pl.DataFrame, table: Table, wanted: Mapping[ArmName, Collection[str]], key: str
    ) -> None:
        if table.arm:
            rows = rows.filter(as_text(rows[table.arm]).is_in(list(wanted)))
        self.rows, self.table, self.key = rows, table, key
        self.index = index_units(rows, table, key, {name for each in wanted.values() for name in each})
        own = _rows_by_arm(rows, table.arm)
        self._arms = {arm: self._line_up(arm, own[arm], columns) for arm, columns in wanted.items()}
        if QUESTION_HASH in rows.columns and not table.trust_ids:
            self._check_questions()

        lacking = {arm: self.index.any_in_pair(found.gaps) for arm, found in self._arms.items()}
        complete = ~np.logical_or.reduce(list(lacking.values()))
        self.missing = {} if complete.all() else {arm or "": int(gap.sum()) for arm, gap in lacking.items()}
        """By arm, the number of pairs with a gap."""
        self.kept: Mask = complete if table.missing == "drop" else np.ones_like(complete)
        """The pairs that the analysis uses."""
        unfilled = any(lacking[arm].any() and None in map(table.filling, wanted[arm]) for arm in wanted)
        refused = unfilled if isinstance(table.missing, dict) else self.missing and table.missing == "refuse"
        if refused or not self.kept.any():
            raise self._missing_units(lacking, int(complete.sum()))
        if not table.paired:
            check_mix(self.index, self.kept, table, key)
            check_items(self.index, self.kept, table, key)
        logged = {
            arm: found.due & ~found.gaps & self.kept[self.index.pair_of_slot]
            for arm, found in self._arms.items()
            if table.curve
        }
        self._curves = Curves(self.index, table, logged, key) if logged else None

    def own(self, arm: ArmName) -> Mask:
        """The pairs that an arm should have a score for: all of them, if the arms are paired."""
        return self.index.any_in_pair(self._arms[arm].due)

    def rowless(self, arm: ArmName) -> Mask:
        """The pairs for which an arm lacks a whole row, and not just a score."""
        found = self._arms[arm]
        return self.index.any_in_pair(found.gaps & (found.source < 0))

    def slot_scores(self, score: Node) -> Floats:
        """An expression on one arm's columns, for each slot. NaN where the arm has a gap or owes nothing."""
        arm, rows = self._read(score)
        if isinstance(self.table.missing, str):
            return np.where(arm.due & ~arm.gaps, evaluate(score, rows), np.nan)
        filled = pl.DataFrame([_filled(column, self.table.filling(column.name)) for column in rows])
        return np.where(arm.due, evaluate(score, filled), np.nan)

    def slot_labels(self, score: Node) -> Floats:
        """Likewise for a score that most units lack: NaN wherever it is blank, and never filled in."""
        arm, rows = self._read(score)
        blank = np.logical_or.reduce([is_blank(column) for column in rows])
        return np.where(arm.due & ~blank, evaluate(score, rows), np.nan)

    def scores(
        self, score: Node, slots: Floats, gaps: float | None = None, only: Mask | None = None
    ) -> Floats:
        """Average `slots` for each pair, over `only` some slots, or with `gaps` put in the arm's gaps.

        A metric's counts are not averaged, but laid out as (pairs, repeats).
        """
        arm = self._arms[names(score)[0].owner]
        values = slots if gaps is None else np.where(arm.gaps, gaps, slots)
        used = arm.due if only is None else arm.due & only
        if isinstance(score, Count) and self.table.average_over:
            return self.index.side_by_side(values, used)
        return self._curves.area(values, used) if self._curves else self.index.average(values, used)

    def groups(self, by: Name) -> Codes:
        """For each pair, a code for its value in a column. Where its arm has none, another arm's serves."""
        column = self.rows[by.name]
        known = np.flatnonzero(~is_blank(column))
        codes = np.full(self.rows.height, -1)
        codes[known] = factor(column.gather(known)).codes if len(known) else -1
        pair_of_row = self.index.pair_of_slot[self.index.slot_of_row]
        own = np.intersect1d(self._arms[by.owner].source, known)

        groups = np.full(self.index.pairs, -1)
        groups[pair_of_row[known]] = codes[known]
        groups[pair_of_row[own]] = codes[own]
        unclear = np.union1d(
            pair_of_row[own][groups[pair_of_row[own]] != codes[own]], np.flatnonzero(groups < 0)
        )
        if len(unclear):
            unit = self.index.describe(unclear[0], self.table)
            raise by.span.fault(f'each unit must be in one group, but {unit} has no single "{by.name}"')
        return groups

    def _read(self, score: Node) -> tuple[_Arm, pl.DataFrame]:
        """The arm that a score reads, and its columns with a row for each slot."""
        read = names(score)
        arm = self._arms[read[0].owner]
        sources = pl.Series(arm.source).scatter(np.flatnonzero(arm.source < 0), None)
        return arm, pl.DataFrame({name.name: self.rows[name.name].gather(sources) for name in read})

    def _line_up(self, arm: ArmName, own: Codes, columns: Collection[str]) -> _Arm:
        slots = self.index.slot_of_row[own]
        counts = np.bincount(slots, minlength=len(self.index.pair_of_slot))
        if counts.max() > 1:
            raise self._repeated_rows(arm, own[counts[slots] > 1], columns)

        source = np.full(len(counts), -1)
        source[slots] = own
        scored = source >= 0
        due = _due_slots(self.index, scored)
        if not self.table.paired:
            due &= self.index.any_in_pair(scored)[self.index.pair_of_slot]
        for column in columns:
            scored[slots] &= ~is_blank(self.rows[column].gather(own))
        if self.table.curve:  # a run owes a curve, at whichever steps it logged
            due = np.where(self.index.any_in_pair(scored)[self.index.pair_of_slot], scored, due)
        return _Arm(source, due, due & ~scored)

    def _check_questions(self) -> None:
        """Logs number their samples, so equal ids need not mean equal questions."""
        for column in QUESTION_COLUMNS:
            if column not in self.rows.columns or column == self.table.arm:
                continue
            known = np.flatnonzero(~is_blank(self.rows[column]))
            if not len(known):
                continue
            slots, codes = self.index.slot_of_row[known], factor(self.rows[column].gather(known)).codes
            any_one = np.zeros(slots.max() + 1, dtype=np.int64)
            any_one[slots] = codes
            if (pairs := np.unique(self.index.pair_of_slot[slots[any_one[slots] != codes]])).size:
                what = "question" if column == QUESTION_HASH else column
                problem = (
                    f"the arms have the same id but a different {what} for {len(pairs):,} of "
                    f"{self.index.pairs:,} units, such as {self.index.describe(pairs[0], self.table)}"
                )
                raise DifferentQuestionsError(self.key, problem, column)

    def _repeated_rows(self, arm: ArmName, repeated: Codes, scores: Collection[str]) -> RepeatedRowsError:
        slots = self.index.slot_of_row[repeated]
        first = repeated[slots == slots.min()]
        unit = self.index.describe(self.index.pair_of_slot[slots.min()], self.table)
        rows = self.rows[first]
        others = [rows[name] for name in rows.columns if name not in scores and rows[name].dtype != pl.Object]
        differing = sorted((column for column in others if column.n_unique() > 1), key=_least_like_an_id)
        problem = f"{_subject(arm)} has {len(first):,} rows for {unit}"
        if more := len(np.unique(self.index.pair_of_slot[slots])) - 1:
            problem += f", and repeats {more:,} more of its units"
        likely = [column for column in differing if not column.dtype.is_float()] or differing
        return RepeatedRowsError(self.key, problem, [column.name for column in likely])

    def _missing_units(self, lacking: dict[ArmName, Mask], shared: int) -> MissingUnitsError:
        parts, rowless_somewhere = [], False
        for arm, pairs in lacking.items():
            rowless = self.rowless(arm)
            rowless_somewhere |= bool(rowless.any())
            for what, which in (("lacks rows for", rowless), ("has no score for", pairs & ~rowless)):
                if (where := np.flatnonzero(which)).size:
                    shown = "; ".join(self.index.describe(pair, self.table) for pair in where[:_EXAMPLES])
                    more = "; …" if len(where) > _EXAMPLES else ""
                    parts.append(
                        f"{_subject(arm)} {what} {len(where):,} of {len(pairs):,} units ({shown}{more})"
                    )
        if len(lacking) > _EXAMPLES:
            parts[2:] = [f"there are gaps in {len(lacking):,} arms in all"]
        of_runs = self.table.paired and len(self.table.unit) == 1 and names_a_run(self.table.unit[0])
        return MissingUnitsError(self.key, ", and ".join(parts), shared, of_runs and rowless_somewhere)


def _rows_by_arm(rows: pl.DataFrame, column: str | None) -> dict[ArmName, Codes]:
    if column is None:
        return {None: np.arange(rows.height)}
    arms = factor(rows[column])
    ends = np.cumsum(np.bincount(arms.codes))
    # NumPy sorts narrow integers in linear time.
    order = np.argsort(arms.codes.astype(np.min_scalar_type(len(arms))), kind="stable")
    return dict(zip(arms.levels, np.split(order, ends[:-1]), strict=True))


def _due_slots(index: UnitIndex, present: Mask) -> Mask:
    """An arm owes the levels that it has anywhere: arms may differ in their seeds, but may not skip one."""
    if not index.slot_ids:
        return np.ones_like(present)
    level = index.level_of_slot
    due = np.bincount(level[present], minlength=level.max() + 1)[level] > 0
    return due | ~index.any_in_pair(due)[index.pair_of_slot]


def _filled(column: pl.Series, score: float | None) -> pl.Series:
    if score is None:
        return column
    if column.dtype == pl.String:
        return column.fill_null(f"{score:.17g}")
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64).fill_nan(None).fill_null(score)
    return column


def _least_like_an_id(column: pl.Series) -> tuple[int, bool]:
    return -column.n_unique(), not column.dtype.is_integer()


def _subject(arm: ArmName) -> str:
    return "the table" if arm is None else f'"{arm}"'

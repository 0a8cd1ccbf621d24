"""From raw tables to paired samples: one for each set of contrasts that read the same rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from antehoc import stats
from antehoc.errors import InputError, at_key, counted, listed, suggest
from antehoc.expression.condition import Undefined, clauses, parse_filter
from antehoc.expression.formula import AGGREGATES, aggregates, arms
from antehoc.expression.tree import Apply, Constant, Name, Node, Span, names, rewrite
from antehoc.inputs.ids import as_text
from antehoc.metrics.calls import Count, on_counts
from antehoc.pairing.index import check_ids
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.pairing.rowwise import holds_single_values, select, with_facts
from antehoc.pairing.units import ArmName, Pairing
from antehoc.pairing.unpaired import items_of_runs
from antehoc.plan.analysis import Analysis
from antehoc.plan.design import as_judged
from antehoc.plan.table import Table
from antehoc.stats.arrays import Codes, Floats
from antehoc.verdict.rules import Facts, fact
from antehoc.verdict.sample import Sample, scores_in

_MOST_SUGGESTED = 1000


@dataclass(frozen=True)
class Batch:
    formulas: dict[str, Node]
    """By contrast, with facts put in and every column given its arm."""
    pairing: Pairing
    slots: dict[Node, Floats]
    """Each score before averaging."""
    whole: Sample
    """Every pair, the dropped ones too."""

    @cached_property
    def sample(self) -> Sample:
        kept = self.pairing.kept
        return self.whole if kept.all() else self.whole.at(np.flatnonzero(kept))


@dataclass(frozen=True)
class Uncomputable:
    contrast: str
    cause: str


def gather(
    analysis: Analysis,
    tables: Mapping[str, pl.DataFrame],
    facts: Facts,
    absent: Mapping[str, str],
    together: bool = False,
) -> Iterator[Batch | Uncomputable]:
    """Every contrast once: in a batch, or with the cause for which it cannot be computed.

    With `together`, every table is read as if it had `same_units`.
    """
    sharing: dict[str, dict[str | None, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, contrast in analysis.contrast.items():
        sharing[analysis.table_name(name)][contrast.where].append(name)

    for table, by_filter in sharing.items():
        everyone = [name for contrasts in by_filter.values() for name in contrasts]
        if table in absent or table not in tables or tables[table].is_empty():
            cause = absent.get(table, f'the table "{table}" has no rows')
            yield from (Uncomputable(name, cause) for name in everyone)
            continue
        source = _Source(analysis, table, tables[table], facts)
        for contrasts in by_filter.values():
            yield from source.gather(contrasts, together)


class _Source:
    """One table, renamed and filtered."""

    def __init__(self, analysis: Analysis, name: str, rows: pl.DataFrame, facts: Facts) -> None:
        self.analysis, self.facts, self.table = analysis, facts, analysis.results[name]
        self.key = analysis.table_key(name)
        spent = analysis.columns(name).counted - set(rows.columns)  # a record keeps only their counts
        rename = {old: new for old, new in self.table.rename.items() if old not in spent}
        self.rows = _renamed(rows, rename, f"{self.key}.rename")
        self.arms = _distinct(self.rows, self.table.arm)
        if where := self.table.where:
            kept = self._filtered(self.rows, where, f"{self.key}.where")
            if kept.is_empty():
                raise InputError(f"{_why_empty(self.rows, where)}", key=f"{self.key}.where")
            self.rows = kept
        if self.table.arm:
            check_ids(self.rows, self.table.arm, f"{self.key}.arm")

    def gather(self, contrasts: list[str], together: bool) -> Iterator[Batch | Uncomputable]:
        rows, where = self.rows, self.analysis.contrast[contrasts[0]].where
        if where:
            rows = self._filtered(rows, where, f"contrast.{contrasts[0]}.where")
        present = _distinct(rows, self.table.arm)
        formulas = {}
        for name in contrasts:
            try:
                with at_key(f"contrast.{name}.value"):
                    formula = on_counts(self.analysis.formula(name))
                    self._check_arms(formula)
                    if rows.is_empty():
                        raise Undefined(_why_empty(self.rows, str(where)))
                    if lacking := [arm for arm in arms(formula) if arm not in present]:
                        raise Undefined(f"there are no rows for the arm {listed(lacking)}")
                    formulas[name] = _bound(
                        on_counts(self.analysis.formula(name), rows.columns), rows.columns, self.facts
                    )
            except Undefined as cause:
                yield Uncomputable(name, str(cause))
        for group in self._groups(formulas, together):
            yield _batch(group, rows, self.table, self.key)

    def _groups(self, formulas: dict[str, Node], together: bool) -> list[dict[str, Node]]:
        """The contrasts that are paired at once. One must not lose or gain units by what another reads."""
        together = together or self.table.same_units or self.table.missing == "refuse"
        together &= self.table.paired  # or else the runs of arms that a contrast does not read would count
        ranked = self.analysis.ranked()
        groups: dict[frozenset[Name], dict[str, Node]] = defaultdict(dict)
        for name, formula in formulas.items():
            groups[frozenset(() if together or name in ranked else names(formula))][name] = formula
        return list(groups.values())

    def _filtered(self, rows: pl.DataFrame, where: str, key: str) -> pl.DataFrame:
        with at_key(key):
            return select(rows, with_facts(parse_filter(where), rows.columns, self.facts))

    def _check_arms(self, formula: Node) -> None:
        valid = [*self.arms, *self.table.optional_arms]
        for name in names(formula):
            if name.owner is not None and name.owner not in valid:
                absent = " in the files that have come so far" * bool(self.table.files)
                raise name.owner_span.fault(
                    f'there is no arm "{name.owner}"{absent}', suggest(name.owner, valid)
                )


def _bound(formula: Node, columns: list[str], facts: Facts) -> Node:
    """Put in the facts, and give each bare column the arm of the aggregate that it stands in."""

    def resolve(node: Node) -> Node | None:
        if isinstance(node, Name):
            value = fact(node.name, facts)
            if isinstance(value, str):
                raise Undefined(f'the fact "{node.name}" is the text {value!r}, not a number')
            return Constant(float(value), node.span)
        if not (isinstance(node, Apply) and node.operator in AGGREGATES):
            return None
        arm = next(iter(arms(node)), None)
        call = with_facts(node, columns, facts)
        if not names(call):
            raise node.span.fault(f"{node.operator} reads no column", suggest(names(node)[0].name, columns))
        return rewrite(call, lambda part: _owned(part, arm))

    return rewrite(formula, resolve)


def _owned(node: Node, arm: ArmName) -> Node | None:
    return replace(node, owner=arm) if isinstance(node, Name) and node.owner is None else None


def _batch(formulas: dict[str, Node], rows: pl.DataFrame, table: Table, key: str) -> Batch:
    readers = {score: name for name, formula in reversed(formulas.items()) for score in scores_in(formula)}
    judged = {score: other for score in readers if (other := as_judged(score, table)) != score}
    readers = {judged[score]: readers[score] for score in judged} | readers
    for column in table.judge.values() if judged else ():
        if column not in rows.columns:
            raise InputError(f'there is no column "{column}"; {suggest(column, rows.columns)}', key="judge")
    wanted: dict[ArmName, set[str]] = {
        name.owner: set() for tree in formulas.values() for name in names(tree)
    }
    for name in (name for score in readers if score not in judged for name in names(score)):
        wanted[name.owner].add(name.name)
    pairing = Pairing(rows, table, wanted, key)

    slots: dict[Node, Floats] = {}
    groups: dict[Node, Codes] = {}
    for score, reader in readers.items():
        with at_key(f"contrast.{reader}.value"):
            slots[score] = pairing.slot_labels(score) if score in judged else pairing.slot_scores(score)
    for contrast, formula in formulas.items():
        with at_key(f"contrast.{contrast}.value"):
            for by in (call.arguments[-1] for call in aggregates(formula) if call.operator == "worst"):
                if not isinstance(by, Name):
                    raise by.span.fault(f'there is no column "{by.span.text}"')
                groups[by] = pairing.groups(by)

    weights = {arm: _weights(pairing, arm, table.weight) for arm in wanted} if table.weight else {}
    shared = next(iter(weights.values()), None)
    if all(np.array_equal(own, shared) for own in weights.values() if shared is not None):
        weights = {}
    scores = {score: pairing.scores(score, values) for score, values in slots.items()}
    for count in (score for score in readers if isinstance(score, Count)):
        with at_key(f"contrast.{readers[count]}.value"):
            _require_whole(count, scores[count], pairing)
    design = _design(pairing, shared)
    apart = () if design.arm is None else tuple(pairing.index.pair_ids[str(table.arm)].levels)
    return Batch(formulas, pairing, slots, Sample(design, scores, groups, weights, apart, judged))


def _require_whole(count: Count, values: Floats, pairing: Pairing) -> None:
    table = pairing.table
    if items := items_of_runs(pairing.rows, table):
        raise count.span.fault(
            f'this would be computed for each "{items[0]}" alone, across the runs',
            f'have each run report its own score; or set unit = "{items[0]}", and average over the runs',
        )
    if not isinstance(table.missing, str) and (lacking := pairing.missing.get(count.owner or "")):
        raise UnsettledError(
            f"{count.span.text} lacks {counted(lacking, 'unit')}, and it has no score of a unit to fill in",
            Setting("To leave them out", "missing", "drop"),
            first="Give each unit an answer, even an empty or a wrong one",
        )
    if values.ndim == 2 and np.isnan(values[pairing.kept & pairing.own(count.owner)]).any():
        raise count.span.fault(
            f"this is computed for each {listed(table.average_over)}, so all units need each"
        )


def _weights(pairing: Pairing, arm: ArmName, column: str) -> Floats:
    weight = Name(arm, column, Span(column, 0, len(column)))
    with at_key(f"{pairing.key}.weight"):
        weights = pairing.slot_scores(with_facts(weight, pairing.rows.columns, {}))
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InputError(
            f'"{column}" must hold numbers that are 0 or more, not all 0', key=f"{pairing.key}.weight"
        )
    return weights


def _design(pairing: Pairing, weight: Floats | None) -> stats.Design:
    table, index = pairing.table, pairing.index
    codes = {column: ids.codes for column, ids in index.pair_ids.items()}
    crossed = len(table.unit) == 2
    return stats.Design(
        rows=index.pairs,
        item=index.item_of_pair if crossed else None,
        seed=codes[table.unit[1]] if crossed else None,
        cluster=codes[table.cluster] if table.cluster else None,
        stratum=codes[table.strata] if table.strata else None,
        equal_strata=table.strata_weight == "equal",
        exact=table.exact,
        weight=weight,
        arm=codes[table.arm] if table.arm in codes and codes[table.arm].any() else None,
    )


def _renamed(rows: pl.DataFrame, rename: dict[str, str], key: str) -> pl.DataFrame:
    for old, new in rename.items():
        if old not in rows.columns:
            raise InputError(f'there is no column "{old}"; {suggest(old, rows.columns)}', key=key)
        if new in rows.columns and new not in rename:
            raise InputError(f'there is already a column "{new}"', key=key)
    return rows.rename(rename)


def _distinct(rows: pl.DataFrame, column: str | None) -> list[str]:
    if column not in rows.columns or not holds_single_values(rows[column]):
        return []
    return as_text(rows[column].unique()).drop_nulls().sort().to_list()


def _why_empty(rows: pl.DataFrame, where: str) -> str:
    for test in clauses(parse_filter(where)):
        match test:
            case Apply("==", (Name(_, column), Constant(str(wanted)))) if column in rows.columns:
                if wanted not in (values := _distinct(rows, column)):
                    return f'no row has "{wanted}" in "{column}"; {suggest(wanted, values[:_MOST_SUGGESTED])}'
    return f"no row has {parse_filter(where).span.text}"

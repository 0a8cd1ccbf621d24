"""The part of a plan that turns tables into verdicts."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from antehoc.errors import listed, suggest
from antehoc.expression.formula import AGGREGATES, aggregates, check_formula, linear
from antehoc.expression.parser import parse, quote
from antehoc.expression.tree import Apply, Name, Node, names, rewrite
from antehoc.metrics import Metric
from antehoc.metrics.calls import (
    MetricCall,
    on_counts,
    with_metrics,
)
from antehoc.plan.columns import Columns
from antehoc.plan.conditions import SEALS_INTACT, check_references
from antehoc.plan.contrast import Contrast, Inference
from antehoc.plan.design import as_judged, check_design, check_judged
from antehoc.plan.faults import blaming
from antehoc.plan.presets import expand
from antehoc.plan.ranking import Ranking
from antehoc.plan.rehearsal import Rehearsal
from antehoc.plan.repeating import write_out
from antehoc.plan.section import Key, PlanError, Section
from antehoc.plan.table import Table
from antehoc.plan.verdict import Verdict

LONE_TABLE = "results"


@dataclass(frozen=True)
class Needs:
    """Everything that must be known before a condition can be read, however indirectly."""

    tables: frozenset[str]
    contrasts: frozenset[str]
    verdicts: frozenset[str]
    facts: frozenset[str]


def _name_a_lone_table(given: Any) -> Any:
    if isinstance(given, dict) and not all(isinstance(value, dict | Table) for value in given.values()):
        return {LONE_TABLE: given}
    return given


class Analysis(Section):
    results: Annotated[
        dict[str, Table],
        BeforeValidator(_name_a_lone_table, json_schema_input_type=Table | dict[str, Table]),
    ] = Field(default_factory=dict)
    """The result tables: one `[results]`, or several `[results.NAME]`."""
    contrast: dict[str, Contrast] = Field(default_factory=dict)
    """The quantities to estimate. One that no verdict reads is descriptive."""
    verdict: dict[str, Verdict] = Field(default_factory=dict)
    """How each outcome will be read."""
    ranking: dict[str, Ranking] = Field(default_factory=dict)
    """Arms to put in order, with ranges of ranks that hold together."""
    inference: Inference = Field(default_factory=Inference)
    """How intervals are computed."""
    family: Literal["simultaneous", "separate"] | None = None
    """With several verdicts: whether their intervals are widened to hold together, or each stands alone."""
    rehearsal: Rehearsal | None = None
    """What to assume when the verdicts are tried on simulated tables."""

    _formulas: dict[str, Node] = PrivateAttr(default_factory=dict)
    _confirmatory: list[str] = PrivateAttr(default_factory=list)
    _verdict_order: list[str] = PrivateAttr(default_factory=list)

    def formula(self, contrast: str) -> Node:
        """A contrast's tree, with any other contrast that it names written out."""
        return self._formulas[contrast]

    def table_name(self, contrast: str) -> str:
        return str(self.contrast[contrast].table)

    def table_key(self, table: str) -> str:
        """Where a table stands in the plan."""
        return LONE_TABLE if list(self.results) == [LONE_TABLE] else f"results.{table}"

    def contrasts_on(self, table: str) -> list[str]:
        return [name for name in self.contrast if self.table_name(name) == table]

    def judged(self, verdict: str) -> list[str]:
        """The contrasts that a verdict's own rules read."""
        return self._contrasts_in(rule.when for rule in self.verdict[verdict].rules if rule.when)

    def read_by(self, verdict: str) -> list[str]:
        """The contrasts that a verdict's rules or preconditions read."""
        required = self._contrasts_in(requirement.when for requirement in self.verdict[verdict].requires)
        return list(dict.fromkeys([*self.judged(verdict), *required]))

    def confirmatory(self) -> list[str]:
        """The contrasts on which some verdict's claim rests. Preconditions make no claim."""
        return self._confirmatory

    def rehearsed(self) -> str | None:
        """The contrast whose true value a rehearsal sets, and whose table a pilot stands for."""
        if not (self.rehearsal and self.confirmatory()):
            return None
        return self.rehearsal.on or self.confirmatory()[0]

    def descriptive(self) -> list[str]:
        """The contrasts that no verdict reads."""
        read = {name for verdict in self.verdict for name in self.read_by(verdict)}
        return [name for name in self.contrast if name not in read]

    def ranked(self) -> set[str]:
        """The contrasts that stand for the rankings' arms."""
        parts = (
            part for name, each in self.ranking.items() for part in (each.scores(name), each.costs(name))
        )
        return {contrast for part in parts for contrast in part.values()}

    def planned_arms(self, table: str) -> list[str]:
        """The arms that a table will have, if they are known before it has rows."""
        return []

    def verdict_order(self) -> list[str]:
        """The verdicts, each after those that it reads."""
        return self._verdict_order

    def check_when(self, when: str) -> None:
        """Raise an `InputError` if a condition misspells a contrast, a figure, a verdict or a label."""
        check_references(parse(when), self._formulas, self.verdict)

    def needs(self, *whens: str) -> Needs:
        """What these conditions depend on. A verdict's name is a condition too, for this purpose."""
        read, verdicts = [name for when in whens for name in names(parse(when))], set()
        for name in read:  # grows as verdicts are found
            if name.owner is None and name.name in self.verdict and name.name not in verdicts:
                verdicts.add(name.name)
                read.extend(self._names_in(name.name))
        contrasts = {name.owner or name.name for name in read if name.owner or name.name not in verdicts}
        contrasts &= set(self.contrast)
        read.extend(name for each in contrasts for name in names(self.formula(each), stop=AGGREGATES))
        facts = {name.name for name in read if name.owner is None} - verdicts - contrasts - {SEALS_INTACT}
        tables = map(self.table_name, contrasts)
        return Needs(frozenset(tables), frozenset(contrasts), frozenset(verdicts), frozenset(facts))

    def facts_read(self) -> list[str]:
        """The facts that some stage must report, for every contrast and verdict to be defined."""
        return sorted(self.needs(*map(quote, [*self.verdict, *self.contrast])).facts)

    def check_facts(self, known: Collection[str]) -> None:
        """Raise a `PlanError` at the first fact that is read but is not among `known`."""
        valid = [*known, *self.contrast, *self.verdict, SEALS_INTACT]
        places: list[tuple[Key, str]] = [
            *((("contrast", name, "value"), contrast.value) for name, contrast in self.contrast.items()),
            *(
                (("verdict", name, *key), when)
                for name, verdict in self.verdict.items()
                for key, when in verdict.conditions().items()
            ),
        ]
        for key, source in places:
            for name in names(parse(source), stop=AGGREGATES):
                if name.owner is None and name.name not in valid:
                    fault = name.span.fault(
                        f'nothing reports a fact "{name.name}"', suggest(name.name, valid)
                    )
                    raise PlanError(key, str(fault))

    def check_arms(self, table: str, known: Collection[str]) -> None:
        """Raise a `PlanError` at the first arm that is read but is neither among `known` nor optional."""
        valid = [*known, *self.results[table].optional_arms]
        for contrast in self.contrasts_on(table):
            for name in names(parse(self.contrast[contrast].value)):
                if name.owner is not None and name.owner not in valid:
                    fault = name.owner_span.fault(
                        f'there is no arm "{name.owner}"', suggest(name.owner, valid)
                    )
                    raise PlanError(("contrast", contrast, "value"), str(fault))

    def columns(self, table: str) -> Columns:
        design, contrasts = self.results[table], self.contrasts_on(table)
        formulas = list(map(self.formula, contrasts))
        judged = [as_judged(formula, design) for formula in formulas if design.judge]
        filters = [design.where, *(self.contrast[name].where for name in contrasts)]
        return Columns(design, formulas + judged, list(filter(None, filters)))

    def _contrasts_in(self, whens: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(name.owner for when in whens for name in names(parse(when)) if name.owner))

    def _names_in(self, verdict: str) -> list[Name]:
        return [name for when in self.verdict[verdict].conditions().values() for name in names(parse(when))]

    def _verdicts_read(self, verdict: str) -> list[str]:
        return [name.name for name in self._names_in(verdict) if not name.owner and name.name in self.verdict]

    @model_validator(mode="after")
    def _expand_analysis(self, info: ValidationInfo) -> Self:
        """The context, if there is one, holds a caller's own metrics by name."""
        write_out(self.contrast, self.ranking, self.verdict)
        for name, ranking in self.ranking.items():
            table = self._choose_table(("ranking", name, "table"), ranking.table)
            if self.results[table].judge:
                raise PlanError(
                    ("ranking", name),
                    "a ranking takes no judge; write a contrast for each pair",
                )
            with blaming("ranking", name):
                self.ranking[name] = ranking.on(table, self.results[table], self.planned_arms(table))
                self.ranking[name].add_contrasts(name, self.contrast)
        for name, contrast in self.contrast.items():
            table = self._choose_table(("contrast", name, "table"), contrast.table)
            self.contrast[name] = contrast.model_copy(update={"table": table})
        self._read_formulas(info.context or {})
        for name, verdict in self.verdict.items():
            with blaming("verdict", name):
                self.verdict[name] = self._expanded(verdict)
        for name, verdict in self.verdict.items():
            for key, when in verdict.conditions().items():
                with blaming("verdict", name, *key):
                    self.check_when(when)
        self._verdict_order = _in_order("verdict", {name: self._verdicts_read(name) for name in self.verdict})
        self._confirmatory = list(dict.fromkeys(name for each in self.verdict for name in self.judged(each)))
        self._check_family()
        if self.rehearsal and self.rehearsal.on is not None:
            self._check_contrast(self.rehearsal.on, ("rehearsal", "on"))
        return self

    def _choose_table(self, key: Key, given: str | None) -> str:
        if not self.results:
            raise PlanError(("results",), f"a {key[0]} needs a [results] table to read")
        if given is None and len(self.results) > 1:
            raise PlanError(key, f"say which table it reads: {listed(self.results, most=20)}")
        name = next(iter(self.results)) if given is None else given
        if name not in self.results:
            raise PlanError(key, f'there is no table "{name}"; {suggest(name, self.results)}')
        table = self.results[name]
        if table.paired and not table.unit and (table.id_columns or not table.exact):
            raise PlanError(
                ("results", name, "unit"), "name the column that identifies a unit, such as an item"
            )
        return name

    def _read_formulas(self, functions: Mapping[str, Metric]) -> None:
        trees = {}
        for name, contrast in self.contrast.items():
            with blaming("contrast", name, "value"):
                trees[name] = with_metrics(parse(contrast.value), functions)
        named = {
            name: [part.name for part in names(tree, AGGREGATES) if not part.owner and part.name in trees]
            for name, tree in trees.items()
        }
        for name in _in_order("contrast", named):
            with blaming("contrast", name, "value"):
                self._formulas[name] = rewrite(trees[name], partial(self._written_out, within=name))
                table = self.results[self.table_name(name)]
                check_formula(self._formulas[name], has_arms=bool(table.arm))
                check_design(self._formulas[name], table)
        for name, table in self.results.items():
            with blaming("results", name, "judge"):
                check_judged(table, list(map(self.formula, self.contrasts_on(name))))

    def _written_out(self, node: Node, within: str) -> Node | None:
        if isinstance(node, Apply) and node.operator in AGGREGATES:
            return node
        if not isinstance(node, Name) or (node.owner or node.name) not in self.contrast:
            return None
        if node.owner is not None:
            raise node.span.fault(
                "a contrast reads another by its name alone", f"write {node.owner_span.text}"
            )
        reader, read = self.contrast[within], self.contrast[node.name]
        if (reader.table, reader.where) != (read.table, read.where):
            raise node.span.fault(f'"{node.name}" reads other rows', "give both the same table and where")
        return self._formulas[node.name]

    def _expanded(self, verdict: Verdict) -> Verdict:
        if verdict.on is not None:
            self._check_contrast(verdict.on, ("on",))
            verdict = expand(verdict, on_counts(self.formula(verdict.on)))
            self._check_direction(verdict, str(verdict.on))
        elif verdict.preset or verdict.margin is not None:
            raise PlanError(
                ("on",), f"name the contrast to judge: {listed(self.contrast) or 'there is none'}"
            )
        verdict.check_labels()
        return verdict

    def _check_direction(self, verdict: Verdict, contrast: str) -> None:
        """A contrast of one metric is taken to be written as candidate minus baseline, or over it."""
        formula, table = self.formula(contrast), self.results[self.table_name(contrast)]
        calls, form = aggregates(formula), linear(formula)
        ways = {call.metric.better if isinstance(call, MetricCall) else None for call in calls}
        if "direction" in table.ignore_declared or (form and max(form.coefficients.values()) <= 0):
            return
        if len(ways) == 1 and (own := ways.pop()) and verdict.better not in (None, own):
            raise PlanError(
                ("better",),
                f'{own} {calls[0].operator} is better, so write "{own}". If the contrast is baseline minus '
                'candidate, add ignore_declared = ["direction"] to its table',
            )

    def _check_contrast(self, name: str, key: Key) -> None:
        if name not in self.contrast:
            raise PlanError(key, f'there is no contrast "{name}"; {suggest(name, self.contrast)}')

    def _check_family(self) -> None:
        claims = [name for name in self.verdict if self.judged(name)]
        if len(claims) > 1 and self.family is None:
            raise PlanError(
                ("family",),
                f"{listed(claims)} each make a claim, and so each has its chance to be wrong. At the top of "
                'the plan, write family = "simultaneous" to widen their intervals, or "separate"',
            )


def _in_order(kind: str, reads: dict[str, list[str]]) -> list[str]:
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        loop = error.args[1][::-1]
        raise PlanError((kind, loop[0]), f"it depends on itself: {' reads '.join(loop)}") from None

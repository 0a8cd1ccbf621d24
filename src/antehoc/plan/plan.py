"""A whole plan: what will run, and how each outcome will be read."""

from collections.abc import Collection
from functools import cached_property
from typing import Self

from pydantic import Field, JsonValue, model_validator

from antehoc.errors import suggest
from antehoc.plan.analysis import Analysis
from antehoc.plan.budget import Budget
from antehoc.plan.command import spell
from antehoc.plan.expansion import Expansion, Keys
from antehoc.plan.faults import blaming
from antehoc.plan.fields import Names
from antehoc.plan.section import Key, PlanError, Section
from antehoc.plan.selection import Trial
from antehoc.plan.sequential import ITEMS
from antehoc.plan.span import Span, span_of
from antehoc.plan.stage import Cell, Name, Stage


class Approval(Section):
    signers: str
    """An OpenSSH allowed-signers file. Freezing and amending then need one of its keys."""


class Plan(Analysis):
    """An antehoc plan."""

    title: str = ""
    """The question that the study asks."""
    hypothesis: str = ""
    """The answer that you expect."""
    disclosure: str = ""
    """What you had already seen when you wrote the plan."""
    params: dict[str, JsonValue] = {}
    """Values for `{name}` in commands, and for `context.params`."""
    stages: tuple[Stage, ...] = Field(default=(), alias="stage")
    """What runs, in order."""
    sealed: dict[Name, str] = {}
    """Names for the files that `antehoc seal` wrote."""
    budget: Budget = Budget()
    """Limits on time and memory."""
    approval: Approval | None = None
    """Make approval a signature."""
    root: str = "."
    """The folder in which cells start, such as the top of the repository. It is frozen with the study."""
    freeze: Names = ()
    """Further files or folders to freeze, such as code or data outside the study."""
    freeze_packages: Names = ()
    """Further Python packages whose source is frozen."""
    ignore: Names = ()
    """Files not to freeze, as `.gitignore` patterns. Cells run without them."""
    unpinned: Names = ()
    """Files or folders that cells may read and write as they are, though nothing vouches for them."""

    def stage(self, name: str) -> Stage:
        return next(stage for stage in self.stages if stage.name == name)

    def before(self, stage: Stage) -> tuple[Stage, ...]:
        return self.stages[: [each.name for each in self.stages].index(stage.name)]

    def upstream(self, stage: Stage) -> list[str]:
        """The earlier stages whose outputs a stage may read."""
        if stage.gate:
            return [stage.gate.curves]
        if stage.select:
            return [stage.select.source]
        selection = self.stage(stage.each).select if stage.each else None
        named = {stage.each, selection and selection.source, *(stage.needs or ()), *stage.fields}
        return [
            earlier.name
            for earlier in self.before(stage)
            if not earlier.gate
            and (stage.needs is None or earlier.name in named or set(earlier.seals) & set(stage.opens))
        ]

    def params_of(self, stage: Stage, shrunk: int = 0) -> dict[str, JsonValue]:
        """A stage's parameters once the first `shrunk` shrink steps apply."""
        lowered = {name: value for step in self.budget.shrink[:shrunk] for name, value in step.set.items()}
        return self.params | stage.params | lowered

    def planned_arms(self, table: str) -> list[str]:
        design = self.results[table]
        levels: dict[str | None, tuple[object, ...]] = {}
        for stage in self.stages:
            inherited = None if stage.select and design.arm not in stage.select.by else stage.made_from
            levels[stage.name] = stage.axes.get(str(design.arm)) or levels.get(inherited, ())
        found = [levels.get(source) for source in design.stages]
        return list(dict.fromkeys(spell(arm) for each in found for arm in each or ())) if all(found) else []

    @cached_property
    def expansion(self) -> Expansion:
        return Expansion(self.stages)

    @property
    def cells(self) -> dict[str, list[Cell]]:
        """Each stage's cells. A gate counts as one, and a selection has one for each choice to be made."""
        return self.expansion.cells

    @property
    def trials(self) -> dict[str, list[Trial]]:
        """By the name of a selection's cell, the trials that it chooses among."""
        return self.expansion.trials

    @cached_property
    def span(self) -> Span | None:
        """What the sequential stage bears on, if there is one."""
        return span_of(self)

    @cached_property
    def seal_names(self) -> list[str]:
        return [*self.sealed, *(name for stage in self.stages for name in stage.seals)]

    @model_validator(mode="after")
    def _check_plan(self) -> Self:
        if not self.stages and not self.results:
            raise ValueError("the plan does nothing; give it a [[stage]] or a [results] table")
        for index, stage in enumerate(self.stages):
            key = ("stage", index)
            if stage.name.lower() in (each.name.lower() for each in self.stages[:index]):
                raise PlanError((*key, "name"), f'an earlier stage is called "{stage.name}" too')
            self._check_references(stage, key)
        for index, stage in enumerate(self.stages):
            self._check_fields(stage, self.expansion.keys[stage.name], ("stage", index))
        for name in self.results:
            self._check_source(name)
        for index, stage in enumerate(self.stages):
            if stage.when is not None:
                self._check_knowable(stage.when, self.stages[:index], ("stage", index, "when"))
            for place, rule in enumerate(stage.stop):
                self._check_knowable(
                    rule.when, self.stages[: index + 1], ("stage", index, "stop", place, "when")
                )
        self._check_budget()
        _ = self.span
        if not self.stages:
            self.check_facts(())
        return self

    def _check_references(self, stage: Stage, key: Key) -> None:
        earlier = [each for each in self.before(stage) if not each.gate]
        names = [each.name for each in earlier]
        _require(stage.each, names, (*key, "each"), "earlier stage")
        ran = [each.name for each in earlier if each.has_process]
        _require(stage.gate.curves if stage.gate else None, ran, (*key, "gate", "curves"), "earlier stage")
        _require(
            stage.select.source if stage.select else None, ran, (*key, "select", "from"), "earlier stage"
        )
        for name in stage.needs or ():
            _require(name, names, (*key, "needs"), "earlier stage")
        seals = [*self.sealed, *(name for each in earlier for name in each.seals)]
        for name in stage.opens:
            _require(name, seals, (*key, "opens"), "seal")
        if twice := next((name for name in stage.seals if name in seals), None):
            raise PlanError((*key, "seals"), f'there is a seal "{twice}" already')

    def _check_fields(self, stage: Stage, keys: Keys, key: Key) -> None:
        params = self.params_of(stage)
        meanings = {
            "folder": ["out", "in"] if stage.each else ["out"],
            "file": [ITEMS] if stage.takes_items else [],
            "matrix value": keys.common,
            "parameter": params,  # it also stands in for a key that only some cells have
            "stage": [each.name for each in self.before(stage) if each.has_process],
            "seal": [*stage.opens, *stage.seals],
        }
        place = (*key, "run" if stage.run else "env")
        for field in stage.fields:
            kinds = [kind for kind, names in meanings.items() if field in names]
            if len(kinds) > 1:
                raise PlanError(place, f"{{{field}}} is both a {kinds[0]} and a {kinds[1]}; rename one")
            if field in keys.partial and kinds != ["parameter"]:
                raise PlanError(
                    place, f"only some cells have {{{field}}}; give the rest a value under `params`"
                )
            if field == "in" and stage.each in self.expansion.averaging:
                raise PlanError(place, "the chosen trial has a folder for each seed, so there is no one {in}")
            if not kinds and field in self.seal_names:
                raise PlanError(place, f'{{{field}}} is a seal; the stage needs opens = ["{field}"]')
            if not kinds and field == "in":
                raise PlanError(place, "{in} is the folder of the `each` parent, and the stage has no `each`")
            if not kinds:
                hint = suggest(field, [name for names in meanings.values() for name in names])
                raise PlanError(place, f"nothing fills {{{field}}}; {hint} ({{{{ writes a brace)")

    def _check_source(self, name: str) -> None:
        table, keys = self.results[name], self.expansion.keys
        if bool(table.stages) == bool(table.files):
            raise PlanError(("results", name), "give either `from`, a stage, or `files`")
        ran = [stage.name for stage in self.stages if stage.has_process]
        for source in table.stages:
            _require(source, ran, ("results", name, "from"), "stage")
            if table.missing == "refuse" and self.contrasts_on(name) and (failing := keys[source].gaps_from):
                raise PlanError(
                    ("results", name, "missing"),
                    f'a failed cell of "{failing}" counts as missing, so say what becomes of its units: '
                    'missing = "drop", or the score to use, such as 0',
                )
        if (arms := self.planned_arms(name)) and all(table.arm in keys[each].common for each in table.stages):
            self.check_arms(name, arms)

    def _check_knowable(self, when: str, done: tuple[Stage, ...], key: Key) -> None:
        with blaming(*key):
            self.check_when(when)
        earlier = [each.name for each in done]
        needs = self.needs(when)
        for table in sorted(needs.tables):
            if late := next((name for name in self.results[table].stages if name not in earlier), None):
                raise PlanError(key, f'cannot be known by then: it needs the rows of stage "{late}"')
        if needs.facts and not earlier:
            raise PlanError(key, f'no earlier stage can report the fact "{min(needs.facts)}"')

    def _check_budget(self) -> None:
        names = [stage.name for stage in self.stages]
        for name in self.budget.except_:
            _require(name, names, ("budget", "except"), "stage")
        if self.budget.shrink and not self.budget.wall:
            raise PlanError(("budget", "shrink"), "needs `wall`, the time to shrink to")
        gated = {stage.name for stage in self.stages if stage.gate}
        for index, stage in reversed(list(enumerate(self.stages))):
            if stage.name in gated and (source := stage.gate.curves if stage.gate else stage.made_from):
                gated.add(source)
            if stage.name in gated and stage.if_affordable:
                raise PlanError(("stage", index, "if_affordable"), "a gate needs this stage, so it must run")
        known = {*self.params, *(name for stage in self.stages for name in stage.params)}
        for index, step in enumerate(self.budget.shrink):
            _require(step.skip, names, ("budget", "shrink", index, "skip"), "stage")
            if step.skip in gated:
                raise PlanError(
                    ("budget", "shrink", index, "skip"), "a gate and its runs cannot be shrunk away"
                )
            for name in step.set:
                _require(name, known, ("budget", "shrink", index, "set"), "parameter")


def _require(name: str | None, known: Collection[str], key: Key, kind: str) -> None:
    if name is not None and name not in known:
        raise PlanError(key, f'there is no {kind} "{name}"; {suggest(name, known)}')

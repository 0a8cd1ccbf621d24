"""What makes a plan unfair. `check` and `freeze` refuse it, unless the plan gives its reason.

These are no part of a plan's validation, so that a record still opens once they have grown stricter.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from antehoc.errors import InputError, counted, in_file, listed
from antehoc.expression.condition import parse_filter
from antehoc.expression.tree import names
from antehoc.metrics.words import says_higher_is_better, says_lower_is_better
from antehoc.plan import command
from antehoc.plan.fillings import objections_to_fillings
from antehoc.plan.matrix import axes_of, label
from antehoc.plan.plan import Plan
from antehoc.plan.selection import Select, Trial
from antehoc.plan.stage import Stage

_LENGTH = re.compile(r"((n|num|max|total|train)_)*(epochs?|steps|iters?|iterations|tokens|budget)", re.I)
_DATA = re.compile(r"data(_?set)?|task|benchmark|corpus|env|environment|game|split", re.I)
_TEST = re.compile(r"(?<![a-z])test(?![a-z])", re.I)
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d.]*(e[+-]?\d+)?(?![\w.])")


def check_objections(plan: Plan) -> None:
    """Raise an `InputError` with every objection that the plan does not answer."""
    faults = [
        InputError(cause, key=f"stage.{stage.name}.select")
        for stage in plan.stages
        if stage.select
        for cause in _objections(plan, stage, stage.select)
    ]
    if faults := [*faults, *objections_to_fillings(plan)]:
        with in_file("plan.toml"):
            raise InputError(faults[0].cause, key=faults[0].key, further=faults[1:])


def planned_budget(plan: Plan, select: Select, trials: list[Trial]) -> dict[str, float]:
    """The trials' sum of each matrix key that says how long a cell trains, such as `epochs`."""
    source = plan.stage(select.source)
    params = plan.params_of(source)
    cells = [{**params, **cell.values} for trial in trials for cell in trial.cells]
    return {
        key: sum(amount for cell in cells if isinstance(amount := cell.get(key), int | float))
        for key in sorted(filter(_LENGTH.fullmatch, plan.expansion.keys[source.name].all))
    }


def reused_seeds(plan: Plan) -> Iterator[str]:
    """A note for each stage that retrains a choice on seeds with which it was made."""
    for stage in plan.stages:
        if stage.each and (select := plan.stage(stage.each).select):
            tuned = axes_of(cell.values for cell in plan.cells[select.source])
            for key in stage.axes.keys() & tuned.keys():
                if "seed" in key and (shared := [each for each in stage.axes[key] if each in tuned[key]]):
                    yield (
                        f'Stage "{stage.name}" retrains with {key} {listed(shared)}, on which the choice was '
                        "made. A setting may have won by its luck there; use fresh ones."
                    )


def _objections(plan: Plan, stage: Stage, select: Select) -> Iterator[str]:
    if key := min(_tuned_keys(plan, stage) & _keys_analysed(plan, stage), default=None):
        yield f'it keeps only the best "{key}", but the results are told apart by that key; add it to `by`'
        return
    for reason, causes in {
        "why_unequal": _unequal(plan, stage),
        "why_tested_rows": _tested(plan, select),
        "why_worst": _worst(select),
    }.items():
        if not getattr(select, reason).strip() and (cause := next(causes, None)):
            yield f'{cause}. If that is meant, say why: {reason} = "…"'


def _tuned_keys(plan: Plan, stage: Stage) -> set[str]:
    """The matrix keys in which trials that compete differ."""
    contests = (axes_of(trial.values for trial in plan.trials[cell.name]) for cell in plan.cells[stage.name])
    return {key for axes in contests for key, values in axes.items() if len(values) > 1}


def _keys_analysed(plan: Plan, selection: Stage) -> set[str]:
    """The columns that name or filter the rows of the stages which are built on its choice."""
    built = {selection.name}
    for stage in plan.stages:
        built |= {stage.name} if stage.each in built else set()
    tables = {name: table for name, table in plan.results.items() if built.issuperset(table.stages or [""])}
    filters = [table.where for table in tables.values()]
    filters += [each.where for name, each in plan.contrast.items() if plan.table_name(name) in tables]
    columns = {column for table in tables.values() for column in table.id_columns}
    return columns | {name.name for where in filters if where for name in names(parse_filter(where))}


def _worst(select: Select) -> Iterator[str]:
    is_reversed = says_lower_is_better if select.better == "higher" else says_higher_is_better
    if is_reversed(select.metric):
        yield f'better = "{select.better}" would choose the trial with the worst {select.metric}'


def _unequal(plan: Plan, stage: Stage) -> Iterator[str]:
    assert stage.select is not None
    for key in sorted(filter(_DATA.fullmatch, _tuned_keys(plan, stage))):
        yield (
            f'trials that differ in "{key}" compete, so the easiest would win; add it to `by` for a choice '
            "on each, or to `average_over` for one on all"
        )

    def shares(trials: list[Trial]) -> list[str]:
        assert stage.select is not None
        budget = planned_budget(plan, stage.select, trials)
        return [
            counted(len(trials), "trial"),
            counted(sum(len(trial.cells) for trial in trials), "run"),
            *(f"{amount:,.12g} {key} in all" for key, amount in budget.items()),
        ]

    (first, its), *others = (
        (label(cell.values), shares(plan.trials[cell.name])) for cell in plan.cells[stage.name]
    )
    for other, theirs in others:
        for one, two in zip(its, theirs, strict=True):
            if one != two:
                yield f"{first} gets {one} and {other} gets {two}, which favours the one that is tuned more"


def _tested(plan: Plan, select: Select) -> Iterator[str]:
    source, flatters = plan.stage(select.source), "so the test would flatter the choice"
    if named := next(filter(_TEST.search, [select.metric, select.rows]), None):
        yield f'"{named}" is named like a test score, {flatters}; select on a validation score'
    if select.where and _TEST.search(select.where) and not re.search(r"!=|\bnot\b", select.where):
        yield f"it reads the rows with {select.where}, {flatters}; select on validation rows"
    for contrast in dict.fromkeys([*plan.confirmatory(), *sorted(plan.ranked())]):
        table = plan.results[plan.table_name(contrast)]
        columns = table.before_rename(name.name for name in names(plan.formula(contrast)))
        filters = [where for where in (table.where, plan.contrast[contrast].where) if where]
        is_alike = select.metric in columns and table.rows == select.rows and not _part(select.where, filters)
        for tested in map(plan.stage, table.stages):
            if tested.name != source.name and (seals := set(tested.opens) & set(source.opens)):
                yield f'the trials open the seal "{min(seals)}", on which "{tested.name}" tests, {flatters}'
            if is_alike and _program(plan, tested) == _program(plan, source):
                yield (
                    f'the contrast "{contrast}" tests the column "{select.metric}" of the same program, '
                    f"{flatters}; have it write a validation score under another name, and select on that"
                )


def _part(where: str | None, others: list[str]) -> bool:
    """Whether the selection and the test each pick their own rows by one column, as by a split."""
    if where is None or where in others:
        return False
    own = {name.name for name in names(parse_filter(where))}
    return any(name.name in own for other in others for name in names(parse_filter(other)))


def _program(plan: Plan, stage: Stage) -> set[str]:
    """All that could point a stage at other data. Numbers and matrix values are taken not to."""
    params = plan.params_of(stage)
    values = {name: f"{{{name}}}" for name in stage.fields} | params
    values |= dict.fromkeys(plan.expansion.keys[stage.name].all, 0)
    texts = [
        command.fill(text, values) for text in (*stage.arguments, *map(command.spell, stage.env.values()))
    ]
    texts += [stage.call, *map(command.spell, params.values())] if stage.call else []
    words = [_NUMBER.sub("", text) for text in (*texts, *stage.opens)]
    return {
        word
        for word, following in pairwise([*words, None])
        if word and not word.endswith("=") and not (word.startswith("-") and following == "")
    }

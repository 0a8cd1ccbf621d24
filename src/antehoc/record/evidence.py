"""Read verdicts and conditions from what the record holds. `run` and `audit` both go through here."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from antehoc.errors import InputError, in_file
from antehoc.expression.parser import quote
from antehoc.plan.conditions import SEALS_INTACT
from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.plan.stage import Stage
from antehoc.record import events
from antehoc.record.amending import has_first_plans_rows
from antehoc.record.paths import PLAN
from antehoc.record.store import Record
from antehoc.verdict.outcome import Outcome

if TYPE_CHECKING:
    import polars as pl


def table_file(event: events.Collected) -> str | None:
    """Where a table is in the record. One with no rows has no file."""
    return next(iter(event.files), None)


def table_place(record: Record, name: str) -> str:
    """Where a table goes if it is collected now: under its name if every file system can hold that."""
    is_safe = name.isascii() and name.replace("-", "_").isidentifier() and name.islower()
    stem = name if is_safe else list(record.history.plan.results).index(name) + 1
    return record.place("tables", f"{stem}.csv")


def tables(record: Record, wanted: Collection[str] | None = None) -> "dict[str, pl.DataFrame]":
    """The recorded tables that have rows."""
    from antehoc.record.tables import read_table

    files = {name: table_file(event) for name, event in record.history.tables.items()}
    return {
        name: read_table(record.read(file))
        for name, file in files.items()
        if file and (wanted is None or name in wanted)
    }


def facts(record: Record, stages: Iterable[Stage] | None = None) -> dict[str, Scalar | None]:
    """The facts that rules can read."""
    return record.history.facts(stages) | {SEALS_INTACT: record.history.seals_intact}


def facts_at_a_look(record: Record) -> dict[str, Scalar | None]:
    history, span = record.history, record.history.plan.span
    assert span is not None
    stage = history.plan.stage(span.stage)
    so_far = history.facts([*history.plan.before(stage), stage], so_far=True)
    return so_far | {SEALS_INTACT: history.seals_intact}


def holds(record: Record, when: str, known: Iterable[Stage]) -> bool | None:
    """Whether a condition holds, given these stages' facts. None if it reaches an undefined value."""
    from antehoc.verdict import rules

    plan, given = record.history.plan, facts(record, known)
    needs = plan.needs(when)
    outcome = (
        _decide(record, plan, needs.tables, given) if needs.contrasts or needs.verdicts else Outcome({}, {})
    )
    return rules.holds(when, outcome, given)


def reason_to_skip(record: Record, stage: Stage) -> str:
    """Why the plan leaves a stage out, now that it is due; empty if it does not."""
    history = record.history
    if any(step.skip == stage.name for step in history.plan.budget.shrink[: history.shrunk]):
        return "to fit the budget"
    makers = [each.name for each in history.plan.stages if set(each.seals) & set(stage.opens)]
    if source := next((name for name in (stage.made_from, *makers) if name in history.skipped), None):
        return f'as "{source}" was'
    answer = holds(record, stage.when, history.plan.before(stage)) if stage.when else True
    return "" if answer else f"since {stage.when} is {'undefined' if answer is None else 'false'}"


def stop_reason(record: Record, stage: Stage) -> str:
    """Why a complete stage's stop rules end the study; empty if none does."""
    for rule in () if stage.name in record.history.skipped else stage.stop:
        fired = holds(record, rule.when, [*record.history.plan.before(stage), stage])
        if fired is None:
            return f'the stop rule "{rule.when}" reached an undefined value, so it could not be ruled out'
        if fired:
            return rule.reason or f'the stop rule "{rule.when}" holds'
    return ""


def conclusion(record: Record, state: str) -> dict[str, Any]:
    """The content of `outcome.json` for a version that ends now, in this state."""
    history = record.history
    try:
        outcome = _decide(record, history.plan, history.tables, facts(record))
    except InputError:
        if state == "decided":
            raise
        outcome = Outcome({}, {})  # rows that cannot be paired must not keep a study from being amended
    if state != "decided":
        outcome = _measured(record, outcome, state)
    original = _under_first_plan(record) if state == "decided" else None
    return {**record.provenance(), "outcome": outcome.to_json(), "original": original and original.to_json()}


def by_todays_rules(record: Record) -> Outcome:
    """What the recorded rows give if the version's format is disregarded, on few resamples."""
    plan = record.history.plan
    quick = plan.model_copy(update={"inference": plan.inference.model_copy(update={"resamples": 100})})
    return _decide(record, quick, record.history.tables, facts(record), events.FORMAT)


def _measured(record: Record, outcome: Outcome, state: str) -> Outcome:
    """What an unfinished version can still say.

    A stopped study keeps only the verdicts that it had acted on: a later gate or stop rule may be the
    very reason not to trust the others.
    """
    history, plan = record.history, record.history.plan
    known = history.facts().keys()
    reached = [
        stage for stage in plan.stages if all(history.is_settled(each.name) for each in plan.before(stage))
    ]
    read = [stage for stage in reached if stage.name in history.skipped or history.was_attempted(stage)]
    acted_on = plan.needs(*(stage.when for stage in read if stage.when)).verdicts

    def stands(verdict: str) -> bool:
        needs = plan.needs(quote(verdict))
        is_knowable = needs.tables <= history.tables.keys() and needs.facts <= known
        return verdict in acted_on if state == "stopped" else is_knowable

    return Outcome(
        {name: each for name, each in outcome.contrasts.items() if plan.table_name(name) in history.tables},
        {name: each for name, each in outcome.verdicts.items() if stands(name)},
        {
            name: each
            for name, each in outcome.rankings.items()
            if plan.ranking[name].table in history.tables and state != "stopped"
        },
    )


def _under_first_plan(record: Record) -> Outcome | None:
    """The first plan's rules on today's rows, if it was amended after the fact and before its own verdict."""
    first, *later = record.history.versions
    has_own_verdict = first.concluded is not None and first.concluded.state != "stopped"
    if has_own_verdict or not any(each.post_hoc for each in later):
        return None
    if record.history.format > 1 and not has_first_plans_rows(record.history):
        return None
    try:
        return _decide(record, first.snapshot.plan, first.snapshot.plan.results, facts(record))
    except InputError:
        return None


def _decide(
    record: Record, plan: Plan, wanted: Collection[str], given: dict[str, Scalar | None], format: int = 0
) -> Outcome:
    from antehoc.record.gaps import gaps_by_table
    from antehoc.verdict.decision import decide
    from antehoc.verdict.gaps import decide_with_gaps

    history, present = record.history, tables(record, wanted)
    absent = {}
    for name in plan.results.keys() - present.keys():
        skipped = [stage for stage in plan.results[name].stages if stage in history.skipped]
        absent[name] = f'stage "{skipped[0]}" was skipped' if skipped else f'the table "{name}" has no rows'
    with in_file(PLAN):
        if history.turns.stopped:
            from antehoc.record.looks import Looking

            return Looking(record).decide(history.turns.number, present, given, absent)
        if gaps := gaps_by_table(history):
            return decide_with_gaps(plan, present, given, absent, gaps)
        return decide(plan, present, given, absent, released=(format or history.format) == 1)

"""Take a frozen study from wherever it stands to its end."""

import uuid
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Literal

from antehoc.errors import InputError, RefusedError, counted
from antehoc.pairing.counting import require_libraries
from antehoc.plan.budget import duration
from antehoc.plan.stage import Stage
from antehoc.record import events, evidence
from antehoc.record.hashing import readable
from antehoc.record.store import OUTCOME, Record
from antehoc.record.verifying import Verifier
from antehoc.run.cells import Session, StageRun, TamperingError
from antehoc.run.clock import Clock
from antehoc.run.collecting import Collector
from antehoc.run.executors import start_executor
from antehoc.run.gates import pass_gate
from antehoc.run.guardian import guarded
from antehoc.run.recovery import MARK_FILE, recover
from antehoc.run.selecting import choose
from antehoc.run.snapshot import site

_EXECUTOR_FILE = "executor"


def run(record: Record, jobs: int | None, executor: str, say: Callable[[str], None]) -> None:
    """Run what is left and record the outcome. The caller holds the study's lock."""
    history, paths, verifier = record.history, record.paths, Verifier(record)
    if history.version.frozen.replicates and not paths.plan.exists():
        raise InputError(f"this is a replica, so write `antehoc run STUDY --replicate {paths.home}`")
    verifier.require_sources()
    if ended := history.version.concluded:
        if ended.state == "superseded":
            raise RefusedError("an amendment was cut short; repeat `antehoc amend`")
        verifier.require_frozen_files(lambda name: record.copy_of(name) is not None)
        return
    require_libraries(history.plan)
    mark = uuid.uuid4().hex
    chosen = paths.private / _EXECUTOR_FILE
    if history.running:  # jobs that outlived their runner belong to the executor that submitted them
        executor = chosen.read_text() if chosen.exists() else "slurm"
    cells = start_executor(executor, jobs, mark)
    chosen.write_text(executor)
    tainted = ""
    try:
        place = site.prepare(record, verifier)
        (paths.private / MARK_FILE).write_text(mark)
        with (
            guarded(mark, None if cells.outlives_run else paths.clear),
            closing(Clock(record)) as clock,
        ):
            reason = _run_stages(Session(record, cells, clock, verifier, place, Collector(record), say))
    except TamperingError as error:
        reason, tainted = error.args
    except KeyboardInterrupt:
        cells.cancel()
        recover(paths, cluster_jobs_too=True)
        raise
    except Exception:
        if not cells.outlives_run:
            cells.cancel()
        raise
    finally:
        if not history.running:
            site.clear_away(record)
    (paths.private / MARK_FILE).unlink()
    _conclude(record, "stopped" if reason else "decided", reason, tainted)


def supersede(record: Record) -> None:
    """Before an amendment, record any verdict that the unfinished version could already give."""
    has_rows = record.history.tables and not record.history.version.concluded
    if has_rows and evidence.conclusion(record, "superseded")["outcome"]["verdicts"]:
        _conclude(record, "superseded")


def _conclude(
    record: Record, state: Literal["decided", "stopped", "superseded"], reason: str = "", tainted: str = ""
) -> None:
    document = readable(evidence.conclusion(record, state))
    record.append(
        events.Concluded(state=state, reason=reason, tainted=tainted),
        {record.place(OUTCOME): document},
    )


def _run_stages(session: Session) -> str:
    """Run the stages in order. The answer is why the study stops; empty if it reached its end."""
    history = session.record.history
    for stage in history.plan.stages:
        settle = _take_turns if history.turns.takes_turns(stage.name) else _settle
        over = settle(session, stage) if not history.halted or history.running else ""
        if history.halted and not history.is_settled(stage.name):
            return history.halted.reason
        if reason := over or _after(session, stage):
            return reason
    session.collector.collect(wanted_files=history.plan.results)
    return ""


def _take_turns(session: Session, first: Stage) -> str:
    """Run a sequential stage, and any that take turns with it, from look to look until one stops them."""
    history, span = session.record.history, session.record.history.plan.span
    assert span is not None
    while not history.is_settled(span.stage):
        for name in span.stages:
            if (over := _settle(session, history.plan.stage(name))) or history.halted:
                return over
        if span.stage not in history.skipped:
            session.collector.look()
            session.say(f"{span.stage}: {(course := history.turns.course()) and course.progress()}")
    return _settle(session, first)


def _settle(session: Session, stage: Stage) -> str:
    """Skip a stage or run what is left of it; the answer is why the study must stop, if it must."""
    record, history = session.record, session.record.history
    is_due = not history.was_attempted(stage) and stage.name not in history.skipped
    if is_due and (why := _reason_to_skip(session, stage)):
        record.append(events.Skipped(stage=stage.name, reason=why))
        session.say(f"{stage.name}: skipped, {why}")
    _clear_out(record, stage)
    if history.is_up_to_date(stage.name):
        return ""
    read = history.plan.upstream(stage)
    # Cells on a cluster must be followed to their end before an amendment can replace lost ones.
    _require_outputs(session, read if history.running else [*read, stage.name])
    if not (history.turns.takes_turns(stage.name) and history.turns.looks):
        session.say(f"{stage.name}: {_describe(record, stage)}")
    if stage.gate:
        pass_gate(record, stage, stage.gate, session.clock.spent)
        return ""
    if stage.select:
        choose(record, stage, stage.select, session.say)
        return ""
    over_budget = StageRun(session, stage).run()
    if stage.may_have_gaps:
        _clear_out(record, stage)
    if altered := _altered(session, [*read, stage.name]):
        raise TamperingError(f'{altered} after its cell finished, while stage "{stage.name}" ran', stage.name)
    return over_budget


def _after(session: Session, stage: Stage) -> str:
    """Collect what a settled stage completes, and apply its stop rules and forecasts."""
    record, plan = session.record, session.record.history.plan
    due = [table for name, table in plan.results.items() if name not in record.history.tables]
    ready = [table.stages for table in due if all(map(record.history.is_settled, table.stages))]
    _require_outputs(session, {name for stages in ready for name in stages})
    session.collector.collect(plan.needs(*(rule.when for rule in stage.stop)).tables)
    return evidence.stop_reason(record, stage) or _fit_budget(session, stage)


def _reason_to_skip(session: Session, stage: Stage) -> str:
    record, history = session.record, session.record.history
    if stage.when:
        session.collector.collect(history.plan.needs(stage.when).tables)
    if reason := evidence.reason_to_skip(record, stage):
        return reason
    if stage.if_affordable and not history.has_begun(stage):
        forecast, left = history.forecasts().get(stage.name), session.clock.left(stage.name)
        if forecast is None:
            return "since no earlier stage forecast its cost"
        if forecast > left:
            return f"since it would take {duration(forecast)}, and {duration(left)} are left"
    return ""


def _fit_budget(session: Session, stage: Stage) -> str:
    """After a stage that forecast costs, take shrink steps until the rest fits."""
    record, history = session.record, session.record.history
    budget = history.plan.budget
    later = history.plan.stages[len(history.plan.before(stage)) + 1 :]
    moved_on = any(map(history.has_begun, later))
    if moved_on or not any(finished.forecasts for finished in history.done(stage.name)):
        return ""
    while True:
        spared = {*budget.except_, *(step.skip for step in budget.shrink[: history.shrunk])}
        costs = history.forecasts()
        due = [
            each
            for each in later
            if not (each.name in spared or each.if_affordable or history.is_settled(each.name))
        ]
        forecast, left = sum(costs.get(each.name, 0) for each in due), session.clock.wall_left()
        if forecast <= max(left, 0):
            return ""
        if history.shrunk == len(budget.shrink):
            return (
                f"the forecast of {duration(forecast)} is over the {duration(left)} left, after all shrinking"
            )
        session.say(f"forecast {duration(forecast)}, {duration(left)} left: {budget.shrink[history.shrunk]}")
        record.append(events.Shrunk(step=history.shrunk + 1, forecast=forecast, left=left))


def _altered(session: Session, stages: Iterable[str]) -> str:
    cells = (finished for name in stages for finished in session.record.history.done(name))
    return next((f"{path} was {change}" for _, path, change in session.verifier.altered_outputs(cells)), "")


def _require_outputs(session: Session, stages: Iterable[str]) -> None:
    if altered := _altered(session, stages):
        raise RefusedError(
            f"{altered} after its cell finished; put it back, or have the cell run again with `antehoc amend`"
        )


def _clear_out(record: Record, stage: Stage) -> None:
    """Set aside cells that are missing or were dropped, so that no later stage finds them in `{stage}`."""
    folder, cells = record.paths.work / stage.name, record.history.plan.cells[stage.name]
    kept = cells if record.history.turns.takes_turns(stage.name) else record.history.cells(stage.name)
    wanted = {record.paths.work / cell.name for cell in kept if not record.history.is_gap(cell)}
    if stage.name in record.history.skipped:
        record.paths.set_aside(folder)
    elif cells[0].values and folder.is_dir():
        for path in set(folder.iterdir()) - wanted:
            record.paths.set_aside(path)


def _describe(record: Record, stage: Stage) -> str:
    total, done = len(record.history.cells(stage.name)), len(record.history.done(stage.name))
    work = "judging curves" if stage.gate else counted(total - done, "choice" if stage.select else "cell")
    work += " before the first look" if record.history.turns.takes_turns(stage.name) else ""
    return work + (f" left of {total:,}" if done else "")

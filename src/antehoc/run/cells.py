"""Run the cells of one stage, and put each attempt on the record."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from antehoc.errors import AntehocError, InputError, RefusedError
from antehoc.plan.stage import Cell, Stage
from antehoc.record import events
from antehoc.record.hashing import hash_bytes, readable
from antehoc.record.interpreter import Environment, describe
from antehoc.record.paths import LOG
from antehoc.record.secrets import scrub
from antehoc.record.sightings import shows_a_number
from antehoc.record.store import Record
from antehoc.record.verifying import FrozenFileError, Verifier
from antehoc.run import outputs
from antehoc.run.allotment import Allotment
from antehoc.run.clock import Clock
from antehoc.run.collecting import BadRowsError, Collector
from antehoc.run.display import Display
from antehoc.run.executors import Executor, LocalExecutor
from antehoc.run.gate_watch import GateWatch
from antehoc.run.jobs import Jobs
from antehoc.run.process import Ending, Job, log_tail, over_limit
from antehoc.run.snapshot import reads
from antehoc.run.snapshot.reads import Reads, UnfrozenError
from antehoc.run.snapshot.site import Site

_LOG_LINES_SHOWN = 15
_AFTER_A_FAILURE = "`antehoc run` tries it again; after a fix, `antehoc amend --reason …` comes first."


class TamperingError(Exception):
    """What a stage reads changed while it ran, so no cell of it stands. Carries the reason and the stage."""


@dataclass(frozen=True)
class Session:
    """What one call of `run` works with."""

    record: Record
    executor: Executor
    clock: Clock
    verifier: Verifier
    site: Site
    collector: Collector
    say: Callable[[str], None]


class StageRun:
    def __init__(self, session: Session, stage: Stage) -> None:
        self._session, self._stage = session, stage
        self._record, self._history = session.record, session.record.history
        looking = session.collector.looking if stage.takes_items else None
        self._jobs = Jobs(session.record, stage, session.site, looking.items if looking else None)
        self._watch = GateWatch(session.record, stage)
        self._environment = cache(self._describe)
        self._under_way: dict[str, tuple[Cell, Job]] = {}
        self._waiting: deque[Cell] = deque()
        self._facts = self._history.facts(self._history.plan.before(stage), so_far=True)
        self._gpus = None
        if isinstance(session.executor, LocalExecutor):  # a cluster allots its own
            cells = len(self._history.turns.planned_cells(stage.name))
            self._gpus = Allotment(stage, self._history.plan.budget, min(session.executor.width, cells))
        self._error: AntehocError | None = None
        self._out_of_time = ""

    def run(self) -> str:
        """Run the cells that are not complete. The answer is why the budget stops the study, if it does."""
        history, executor = self._history, self._session.executor
        cells = history.cells(self._stage.name)
        waiting = self._waiting = deque(
            cell for cell in cells if cell.name not in history.complete and cell.name not in history.running
        )
        if not history.running and (reason := self._session.clock.exhausted(self._stage.name)):
            return reason
        self._jobs.prepare()
        for cell in (cell for cell in cells if cell.name in history.running):
            self._follow(cell, self._jobs.job(cell, history.attempts[cell.name]), history.running[cell.name])
        with Display(self._stage.name, len(cells)) as display:
            while self._under_way or (waiting and self._may_start()):
                while waiting and len(self._under_way) < executor.width and self._may_start():
                    if not self._has_room_for(waiting[0]):
                        break
                    self._start(waiting.popleft())
                self._tick(more_to_do=bool(waiting))
                attempts = {name: job.attempt for name, (_, job) in self._under_way.items()}
                display.show(len(cells) - len(waiting) - len(attempts), attempts)
        self._jobs.close()
        if change := self._session.site.late_change():
            name = self._stage.name
            raise TamperingError(
                scrub(f'{change}, while stage "{name}" ran', self._record.paths.folder), name
            )
        if self._error and not history.halted:
            raise self._error
        return self._out_of_time

    def _may_start(self) -> bool:
        return not (self._error or self._out_of_time or self._history.halted)

    def _start(self, cell: Cell) -> None:
        paths, attempt = self._record.paths, self._history.attempts[cell.name] + 1
        if not (self._stage.resumable and cell.name in self._history.resumable):
            paths.set_aside(paths.work / cell.name)
        (paths.work / cell.name).mkdir(parents=True, exist_ok=True)
        paths.set_aside(paths.attempt(cell.name, attempt))
        # The parent keeps the time. The job's own limit is for when a cluster job outlives it.
        job = self._jobs.job(cell, attempt, self._session.clock.left(self._stage.name) + 1)
        job = self._gpus.confine(cell.name, job) if self._gpus else job
        self._record.append(events.Started(cell=cell.name, attempt=attempt))
        if job_id := self._session.executor.submit(cell.name, job, self._stage):
            self._record.append(events.Submitted(cell=cell.name, job=job_id))
        self._follow(cell, job, job_id)

    def _follow(self, cell: Cell, job: Job, job_id: str) -> None:
        self._under_way[cell.name] = cell, job
        if job_id:
            self._session.executor.attach(cell.name, job, job_id)

    def _has_room_for(self, cell: Cell) -> bool:
        try:
            return self._gpus is None or self._gpus.reserve(cell.name, self._jobs.own_gpus(cell))
        except RefusedError as error:
            self._error = error
            return False

    def _tick(self, more_to_do: bool) -> None:
        executor, clock = self._session.executor, self._session.clock
        endings = executor.collect()
        spans = [(each.began, each.began + each.wall) for each in endings.values() if each.wall]
        for began, until in sorted(spans + [(began, time.time()) for began in executor.running_since()]):
            clock.charge(self._stage.name, began, until)
        if (
            more_to_do
            or len(endings) < len(self._under_way)
            or any(each.failure for each in endings.values())
        ):
            self._out_of_time = (
                self._out_of_time or clock.exhausted(self._stage.name) or self._watch.reason(self._under_way)
            )
        for name, ending in endings.items():
            if self._gpus:
                self._gpus.release(name)
            self._finish(*self._under_way.pop(name), ending)
        if self._out_of_time or self._history.halted:
            executor.cancel()

    def _finish(self, cell: Cell, job: Job, ending: Ending) -> None:
        out, study = self._record.paths.work / cell.name, self._record.paths.folder
        result: events.Result = "failed"
        report, files, tainted = outputs.Report(), dict[str, bytes](), False
        rows: dict[str, int] = {}
        try:
            self._session.site.leave(cell.name, job.attempt, ending.wall)
            if ending.failure and self._out_of_time:
                result, reason = "stopped", self._out_of_time
            elif ending.failure and self._history.halted:
                result, reason = "interrupted", "another cell stopped the study"
            elif ending.failure:
                raise InputError(ending.failure)
            else:
                given = outputs.read_report(out, job.attempt, bool(self._stage.call), study)
                if given.gpu_memory > ending.gpu_memory:
                    ending = replace(ending, gpu=ending.gpu or ending.wall, gpu_memory=given.gpu_memory)
                files, rows = self._accept(cell, job, ending, given)
                report, result, reason = given, "stopped" if given.stop else "complete", given.stop
        except FrozenFileError as error:
            reason, tainted, self._error = scrub(error.summary, study), True, error
        except UnfrozenError as error:
            reason = scrub(error.summary, study)
            self._error = self._error or RefusedError(f"{cell.name} failed: {error}\n{_AFTER_A_FAILURE}")
        except AntehocError as error:
            # A message about rows quotes them, and they may be sealed.
            cause = "its rows could not be read" if isinstance(error, BadRowsError) else str(error)
            reason = scrub(cause, study).partition("\n")[0]
            if not self._stage.on_failure:
                self._error = self._error or RefusedError(self._failure_message(cell, job, str(error)))
        noticed = Reads.of(job.attempt)
        environment, packages = self._environment(noticed.pythons)
        if environment and environment not in self._history.files:
            files[environment] = packages
        event = events.Finished(
            cell=cell.name,
            attempt=self._history.attempts[cell.name],
            result=result,
            reason=reason,
            tainted=tainted,
            gave_up=result == "failed" and self._history.failures.is_on_last_try(cell.name),
            printed=result != "complete" and shows_a_number(job.attempt / LOG),
            readme_unread=noticed.left_readme_unread,
            outputs=self._session.verifier.hasher.outputs(out),
            rows=rows,
            facts=report.facts,
            counters=report.counters,
            forecasts=report.forecasts,
            usage=_usage(ending),
            environment=environment,
            spent=self._session.clock.spent,
        )
        self._record.append(event, files)
        if result == "failed" and self._stage.on_failure:
            self._follow_the_plan(cell, job, event)

    def _follow_the_plan(self, cell: Cell, job: Job, failed: events.Finished) -> None:
        sequel = "it counts as missing" if self._stage.may_have_gaps else "the study stops"
        if not failed.gave_up:
            sequel = "it is tried again"
            self._jobs.empty_seals()
            self._waiting.appendleft(cell)
        self._session.say(f"{cell.name} failed: {failed.reason}; {sequel}. Its log is {job.attempt / LOG}")

    def _accept(
        self, cell: Cell, job: Job, ending: Ending, report: outputs.Report
    ) -> tuple[dict[str, bytes], dict[str, int]]:
        """Check what a cell left, and give the files that the record takes from it and its row counts."""
        if over := over_limit("gpu_memory", ending.gpu_memory, job.gpu_memory):
            raise InputError(over)
        outputs.check_report(report, self._history.plan, self._facts)
        self._jobs.seal_outputs(cell)
        rows = {} if report.stop else self._session.collector.check(cell)
        kept = outputs.kept_files(self._record.paths.work / cell.name)
        return {self._record.place("cells", cell.name, name): content for name, content in kept.items()}, rows

    def _describe(self, pythons: tuple[str, ...]) -> tuple[str, bytes]:
        """If no Python reported itself, the stage's own stands in, provided that is what it starts."""
        starts_python = self._stage.call or self._stage.arguments[0] in ("python", "python3")
        if pythons or not starts_python:
            return _listing(list(map(reads.environment, pythons)))
        return _listing([describe(self._jobs.python)])

    def _failure_message(self, cell: Cell, job: Job, cause: str) -> str:
        log, lines = job.attempt / LOG, log_tail(job.attempt)[-_LOG_LINES_SHOWN:]
        site = self._session.site
        tail = "".join(f"\n  | {line}" for line in lines)
        advice = [f"Its log is {log}", site.hint("\n".join(lines)), _AFTER_A_FAILURE]
        return "\n".join([f"{cell.name} failed: {cause}{tail}", *filter(None, advice)])


def _listing(environments: list[Environment]) -> tuple[str, bytes]:
    """The name and content of the record's file that lists the packages of a cell's Pythons."""
    if not environments:
        return "", b""
    first, *others = ({"python": each.python, "packages": each.packages} for each in environments)
    content = readable(first | ({"others": others} if others else {}))
    return f"environments/{hash_bytes(content)[:12]}.json", content


def _usage(ending: Ending) -> events.Usage:
    seconds = {name: round(getattr(ending, name), 3) for name in ("wall", "cpu", "gpu")}
    return events.Usage(memory=ending.memory, gpu_memory=ending.gpu_memory, **seconds)

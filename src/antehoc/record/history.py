"""Where a study stands, from its events alone. It does no I/O, and refuses an event out of order."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.plan.stage import Cell, Stage, stage_of
from antehoc.record import events
from antehoc.record.openings import Openings
from antehoc.record.sightings import most, shown_by
from antehoc.record.snapshot import Snapshot
from antehoc.record.turns import Turns

_POST_HOC_REPLICA_IN_FORMAT_1 = "replicates a plan that was amended post hoc"


class OrderError(Exception):
    """No run of antehoc could have written this event here."""


@dataclass
class Version:
    """One frozen version of the plan, and how it ended."""

    frozen: events.Frozen
    snapshot: Snapshot
    turns: Turns
    concluded: events.Concluded | None = None

    @property
    def post_hoc(self) -> bool:
        return self.frozen.seen != "nothing" or self.frozen.note == _POST_HOC_REPLICA_IN_FORMAT_1


class History:
    def __init__(self) -> None:
        self.events: list[events.Event] = []
        self.versions: list[Version] = []
        self.files: dict[str, str] = {}
        """Every file of the record, with its hash."""
        self.attempts: Counter[str] = Counter()
        self.running: dict[str, str] = {}
        """Cells that started and have not finished, with their cluster job if they have one."""
        self.complete: dict[str, events.Finished] = {}
        """The cells that count."""
        self.latest: dict[str, events.Finished] = {}
        """Each cell's last attempt under this version."""
        self.resumable: set[str] = set()
        """Unfinished cells whose folder holds only work that the present plan would have done."""
        self.dropped: dict[str, events.Finished] = {}
        """Cells that an amendment ruled out and that have not run since; `--keep` can bring them back."""
        self.halted: events.Finished | None = None
        """The cell that stopped this version."""
        self.skipped: dict[str, str] = {}
        self.tables: dict[str, events.Collected] = {}
        self.shrunk = 0
        self.shrunk_for: dict[str, int] = {}
        """For each stage, the shrink steps that had been taken when it last started a cell."""
        self.spent = 0.0
        self.openings = Openings()
        self.discarded = False
        """Results were taken off the record, and the study went on without them."""
        self._cells: dict[str, Cell] = {}
        self._left: Counter[str] = Counter()  # by stage, the cells that are not complete
        self._skipped_before: set[str] = set()
        self._ever_complete: set[str] = set()
        self._built_on: set[str] = set()  # the cells of a sequential stage that later stages last saw

    @property
    def version(self) -> Version:
        return self.versions[-1]

    @property
    def plan(self) -> Plan:
        return self.version.snapshot.plan

    @property
    def turns(self) -> Turns:
        return self.version.turns

    @property
    def format(self) -> int:
        """The format by whose rules the current version is written and judged."""
        return self.version.frozen.format

    @property
    def seals_intact(self) -> bool:
        return self.openings.intact_in_format_1 if self.format == 1 else self.openings.intact

    @property
    def post_hoc(self) -> bool:
        """Whether the plan, or which run of it counts, was chosen after results were seen."""
        return self.discarded or any(version.post_hoc for version in self.versions)

    @property
    def sources(self) -> dict[str, str]:
        """The result files from elsewhere that the tables were read from, with their hashes."""
        return {name: digest for table in self.tables.values() for name, digest in table.sources.items()}

    def is_settled(self, stage: str) -> bool:
        return self.is_up_to_date(stage) and (stage in self.skipped or not self.turns.takes_turns(stage))

    def is_up_to_date(self, stage: str) -> bool:
        """Whether no cell of a stage is left to run, at least before the next look."""
        return stage in self.skipped or not self._left[stage]

    def cells(self, stage: str) -> list[Cell]:
        """A stage's cells, less those that come after the next look, or after the stop."""
        return [] if stage in self.skipped else list(filter(self.turns.counts, self.plan.cells[stage]))

    def done(self, stage: str) -> list[events.Finished]:
        """A stage's complete cells, in the plan's order."""
        return [self.complete[cell.name] for cell in self.cells(stage) if cell.name in self.complete]

    def facts(self, stages: Iterable[Stage] | None = None, so_far: bool = False) -> dict[str, Scalar | None]:
        """What these stages, or all, have reported. A partial stage reports nothing, unless it stopped.

        With `so_far`, one that only waits for a look does report.
        """
        reports = self.is_up_to_date if so_far else self.is_settled
        names = [stage.name for stage in (self.plan.stages if stages is None else stages)]
        finished = [each for name in names if reports(name) for each in self.done(name)]
        if self.halted and self._cells[self.halted.cell].stage in names:
            finished.append(self.halted)
        facts: dict[str, Scalar | None] = {}
        for name, value in (pair for each in finished for pair in each.facts.items()):
            facts[name] = value if facts.get(name, value) == value else None  # undefined if cells disagree
        return facts

    def was_attempted(self, stage: Stage) -> bool:
        """Whether any of a stage's cells has started under this version."""
        return any(
            cell.name in self.latest or cell.name in self.running for cell in self.plan.cells[stage.name]
        )

    def has_begun(self, stage: Stage) -> bool:
        """Whether any of a stage's work stands, from any version, so that its parameters must not change."""
        cells = (cell.name for cell in self.plan.cells[stage.name])
        return self.was_attempted(stage) or any(
            cell in self.complete or cell in self.resumable for cell in cells
        )

    def surviving(self, kept: Collection[str]) -> dict[str, events.Finished]:
        """The cells that an amendment starts from."""
        return self.complete | {cell: each for cell, each in self.dropped.items() if stage_of(cell) in kept}

    def shrunk_under(self, plan: Plan, rerun: Iterable[str]) -> int:
        """The shrink steps that outlast an amendment: none, if the budget or a forecast is to change."""
        reforecast = any(self.complete[cell].forecasts for cell in rerun if cell in self.complete)
        return 0 if reforecast or plan.budget != self.plan.budget else self.shrunk

    def forecasts(self) -> dict[str, float]:
        """The seconds that each stage is expected to take, after the shrink steps so far."""
        finished = [each for stage in self.plan.stages for each in self.done(stage.name)]
        latest = {name: forecast for each in finished for name, forecast in each.forecasts.items()}
        return {
            stage.name: latest[stage.name].at(self.plan.params_of(stage, self.shrunk))
            for stage in self.plan.stages
            if stage.name in latest
        }

    def seen(self) -> events.Seen:
        """The most that anyone can have seen of this study so far."""
        return most(map(shown_by, self.events))

    def apply(self, event: events.Event, snapshot: Snapshot | None = None) -> None:
        """Take in the next event. A `Frozen` one comes with its snapshot."""
        _require(
            bool(self.versions) or isinstance(event, events.Frozen | events.Lost), "nothing was frozen yet"
        )
        _require(
            all(self.files.get(name, hashed) == hashed for name, hashed in event.files.items()),
            "it replaces a file",
        )
        if not isinstance(event, events.Frozen | events.Timestamped | events.Repaired | events.Lost):
            _require(self.version.concluded is None, "the study had ended")
        match event:
            case events.Frozen() if snapshot:
                self._freeze(event, snapshot)
            case events.Started():
                self._start(event)
            case events.Submitted():
                _require(event.cell in self.running, f"{event.cell} had not started")
                self.running[event.cell] = event.job
            case events.Opened():
                self._open(event)
            case events.Finished():
                self._finish(event)
            case events.Skipped():
                self._skip(event)
            case events.Shrunk():
                _require(
                    event.step == self.shrunk + 1 <= len(self.plan.budget.shrink), "it is not the next step"
                )
                self.shrunk = event.step
            case events.Looked():
                self._look(event)
            case events.Collected():
                self._collect(event)
            case events.Concluded():
                self._conclude(event)
            case events.Lost() if not (self.versions and self.version.concluded):
                self.discarded = True
        self.files |= event.files
        self.events.append(event)

    def _freeze(self, event: events.Frozen, snapshot: Snapshot) -> None:
        _require(event.version == len(self.versions) + 1, "it is not the next version")
        _require(event.digest == snapshot.digest, "its digest is not that of the frozen plan")
        _require(not self.running, "cells were running")
        if self.versions:
            _require(event.format >= self.format, "it goes back to an older format")
            shrunk = self.shrunk_under(snapshot.plan, event.rerun)
            self.openings.amend(self.version.snapshot, self.shrunk, snapshot, shrunk)
            self.shrunk = shrunk
        self.openings.intact &= event.seals_intact
        self.complete = self.surviving(event.kept)
        self.dropped |= {cell: self.complete[cell] for cell in event.rerun if cell in self.complete}
        self.resumable &= set(event.resumable)
        self.versions.append(Version(event, snapshot, Turns(snapshot.plan)))
        self._cells = {cell.name: cell for cells in self.plan.cells.values() for cell in cells}
        self._skipped_before = (self._skipped_before | set(self.skipped)) & set(self.plan.cells)
        self.skipped, self.latest, self.halted = {}, {}, None
        self.tables = {name: each for name, each in self.tables.items() if name in event.kept_tables}
        self._forget({*event.rerun, *(self.complete.keys() - self._cells.keys())})

    def _start(self, event: events.Started) -> None:
        _require(event.cell in self._cells, f"the plan has no cell {event.cell}")
        stage = self._reach(self._cells[event.cell].stage)
        _require(event.cell not in self.complete and event.cell not in self.running, "it had run already")
        _require(event.attempt == self.attempts[event.cell] + 1, "it is not the next attempt")
        _require(self.turns.counts(self._cells[event.cell]), "no look had called for it")
        if stage.name in self._skipped_before:
            self._skipped_before.remove(stage.name)
            self._forget_downstream(stage)
        self.openings.start(self.plan, stage, event.cell in self._ever_complete)
        self.attempts[event.cell] += 1
        self.shrunk_for[stage.name] = self.shrunk
        self.running[event.cell] = ""
        self.dropped.pop(event.cell, None)

    def _open(self, event: events.Opened) -> None:
        stage = self._reach(event.stage)
        _require(event.seal in stage.opens, f'stage "{stage.name}" may not open "{event.seal}"')
        self.openings.open(self.plan, stage, event.seal)

    def _finish(self, event: events.Finished) -> None:
        _require(
            event.cell in self.running and event.attempt == self.attempts[event.cell], "it had not started"
        )
        _require(event.spent >= self.spent, "the budget's clock runs backwards")
        del self.running[event.cell]
        self.latest[event.cell], self.spent = event, event.spent
        if event.result == "complete" or event.tainted:
            self.resumable.discard(event.cell)
        else:
            self.resumable.add(event.cell)
        if event.result == "complete":
            self.complete[event.cell] = event
            self._ever_complete.add(event.cell)
            self._left[self._cells[event.cell].stage] -= 1
        elif event.result == "stopped":
            self.halted = self.halted or event

    def _skip(self, event: events.Skipped) -> None:
        stage = self._reach(event.stage)
        _require(not stage.gate, "a gate cannot be skipped")
        _require(not self.was_attempted(stage), "the stage had begun")
        if self.done(stage.name):
            self._forget({cell.name for cell in self.plan.cells[stage.name]})
            self._forget_downstream(stage)
        self.skipped[stage.name] = event.reason
        self.openings.skip(stage)

    def _look(self, event: events.Looked) -> None:
        turns = self.turns
        stages = turns.span.stages if turns.span else ()
        _require(bool(stages), "the plan has no sequential stage")
        stage = self._reach(stages[-1])
        _require(not turns.stopped and event.look == turns.number, "it is not the next look")
        _require(self.is_up_to_date(stage.name), "its cells were not complete")
        _require(bool(event.stopped) or event.look < turns.most_looks, "the last look must stop")
        turns.looks.append(event)
        # After an amendment, cells may stand that come after the new stop.
        late = {name for name, cell in self._cells.items() if turns.stopped and not turns.counts(cell)}
        self._forget(late)
        if turns.stopped:
            counted = {cell.name for cell in self.cells(stage.name)}
            if counted != self._built_on:
                self._forget_downstream(*map(self.plan.stage, stages))
            self._built_on = counted

    def _collect(self, event: events.Collected) -> None:
        _require(event.table in self.plan.results.keys() - self.tables.keys(), "no such table was due")
        _require(
            all(map(self.is_settled, self.plan.results[event.table].stages)), "its stage was not complete"
        )
        self.tables[event.table] = event

    def _conclude(self, event: events.Concluded) -> None:
        _require(not self.running, "cells were running")
        if event.state == "decided":
            _require(all(map(self.is_settled, self.plan.cells)), "a stage was not complete")
            _require(self.tables.keys() == self.plan.results.keys(), "a table was missing")
        self.version.concluded = event

    def _reach(self, name: str) -> Stage:
        _require(name in self.plan.cells and name not in self.skipped, f'stage "{name}" was not due')
        _require(self.halted is None, "the study had been stopped")
        stage = self.plan.stage(name)
        is_ready = self.is_up_to_date if self.turns.takes_turns(name) else self.is_settled
        _require(all(is_ready(each.name) for each in self.plan.before(stage)), "an earlier stage was open")
        return stage

    def _forget_downstream(self, *changed: Stage) -> None:
        """An amendment can flip a `when` or move a stop; what was built on the old one no longer counts."""
        sources = {stage.name for stage in changed}
        stale = set(sources)
        for stage in self.plan.stages:
            if stale & set(self.plan.upstream(stage)) and stage.name not in self.version.frozen.kept:
                stale.add(stage.name)
        cells = {cell.name for name in stale - sources for cell in self.plan.cells[name]}
        self._forget(cells)
        self.resumable -= cells
        results = self.plan.results
        self.tables = {
            name: each for name, each in self.tables.items() if not stale & set(results[name].stages)
        }

    def _forget(self, cells: set[str]) -> None:
        self.complete = {name: each for name, each in self.complete.items() if name not in cells}
        left = (cell for name, cell in self._cells.items() if name not in self.complete)
        self._left = Counter(cell.stage for cell in left if self.turns.counts(cell))


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise OrderError(otherwise)

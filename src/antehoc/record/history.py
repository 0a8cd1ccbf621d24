"""Where a study stands, from its events alone. It does no I/O, and refuses an event out of order."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from antehoc.plan.matrix import label
from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.plan.selection import leaders
from antehoc.plan.stage import Cell, Stage, stage_of
from antehoc.record import events
from antehoc.record.choices import Choices
from antehoc.record.failures import Failures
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
    failures: Failures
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
        """The cells that count, and those that count as missing, which `gave_up`."""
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
        self.choices = Choices()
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
    def failures(self) -> Failures:
        return self.version.failures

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
        """A stage's cells, less its gaps and those that come after the next look, or after the stop."""
        return [cell for cell in self._called_for(stage) if not self.is_gap(cell)]

    def gaps(self, stage: str) -> list[Cell]:
        return list(filter(self.is_gap, self._called_for(stage)))

    def is_gap(self, cell: Cell) -> bool:
        return self.missing_behind(cell) is not None

    def missing_behind(self, cell: Cell) -> str | None:
        """The cell, be it this one or one that it is `each` of, that failed and counts as missing."""
        if (ended := self.complete.get(cell.name)) and ended.gave_up:
            return cell.name
        return self.missing_behind(cell.parent) if cell.parent else None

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
                _require(event.cell not in self.plan.trials, "a selection runs no process")
                self._start(event)
            case events.Submitted():
                _require(event.cell in self.running, f"{event.cell} had not started")
                self.running[event.cell] = event.job
            case events.Opened():
                self._open(event)
            case events.Finished():
                self._finish(event)
            case events.Selected():
                self._select(event)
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
        selections = {stage.name for stage in snapshot.plan.stages if stage.select}
        _require(selections.isdisjoint(event.kept), "a choice cannot be kept on anyone's word")
        if self.versions:
            _require(event.format >= self.format, "it goes back to an older format")
            shrunk = self.shrunk_under(snapshot.plan, event.rerun)
            self.openings.amend(self.version.snapshot, self.shrunk, snapshot, shrunk)
            self.shrunk = shrunk
        self.openings.intact &= event.seals_intact
        self.complete = self.surviving(event.kept)
        self.dropped |= {cell: self.complete[cell] for cell in event.rerun if cell in self.complete}
        self.resumable &= set(event.resumable)
        self.versions.append(Version(event, snapshot, Turns(snapshot.plan), Failures(snapshot.plan)))
        self._cells = {cell.name: cell for cells in self.plan.cells.values() for cell in cells}
        self._skipped_before = (self._skipped_before | set(self.skipped)) & set(self.plan.cells)
        self.skipped, self.latest, self.halted = {}, {}, None
        self.tables = {name: each for name, each in self.tables.items() if name in event.kept_tables}
        self._forget({*event.rerun, *(self.complete.keys() - self._cells.keys())})
        self.choices.amend(self.plan.trials)
        self._forget_other_choices()

    def _start(self, event: events.Started) -> None:
        _require(event.cell in self._cells, f"the plan has no cell {event.cell}")
        stage = self._reach(self._cells[event.cell].stage)
        _require(event.cell not in self.complete and event.cell not in self.running, "it had run already")
        _require(event.attempt == self.attempts[event.cell] + 1, "it is not the next attempt")
        _require(self.turns.counts(self._cells[event.cell]), "no look had called for it")
        _require(not self.is_gap(self._cells[event.cell]), "the cell that it is `each` of is missing")
        if stage.name in self._skipped_before:
            self._skipped_before.remove(stage.name)
            self._forget_downstream(stage)
        self.openings.start(self.plan, stage, event.cell in self._ever_complete)
        self.choices.start(self._cells[event.cell])
        self._forget_tables({stage.name})  # an amendment may have kept them, and this cell was a gap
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
        is_final = event.result == "failed" and self.failures.is_on_last_try(event.cell)
        _require(is_final or not event.gave_up, "it gives up, though the plan does not say to")
        _require(event.gave_up or not is_final, "it does not give up, though its retries are used up")
        self.failures.add(event)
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
        elif event.gave_up:
            self._give_up(event)

    def _give_up(self, event: events.Finished) -> None:
        cell = self._cells[event.cell]
        if not self.plan.stage(cell.stage).may_have_gaps:
            reason = f"{cell.name} failed, and the plan allows no further retry: {event.reason}"
            self.halted = self.halted or event.model_copy(update={"reason": reason})
            return
        below = list(self.failures.descendants(cell.name))
        left = (each for each in (cell, *below) if each.name not in self.complete and not self.is_gap(each))
        self._left.subtract(each.stage for each in left if self.turns.counts(each))
        self.complete[cell.name] = event.model_copy(update={"outputs": {}})  # nothing may read them
        self.resumable.discard(cell.name)
        self._ever_complete.add(cell.name)
        if kept := {each.name for each in below} & self.complete.keys():
            self._discard(kept)

    def _select(self, event: events.Selected) -> None:
        _require(event.cell in self.plan.trials, f"the plan has no selection {event.cell}")
        cell, trials = self._cells[event.cell], self.plan.trials[event.cell]
        rule, attempt = self.plan.stage(cell.stage).select, self.attempts[cell.name] + 1
        assert rule is not None
        self._start(events.Started(cell=cell.name, attempt=attempt))
        ran = {each.name for trial in trials for each in trial.cells if not self.is_gap(each)}
        _require(event.scores.keys() == ran, "its scores are not its trials'")
        best = next(iter(leaders(rule, trials, event.scores)), None)
        _require(event.chosen == (best.name if best else ""), "its scores give another choice")
        self.choices.make(event, best)
        self.choices.start(cell)
        of_what = f" with {label(cell.values)}" if cell.values else ""
        reason = "" if best else f'no trial of "{rule.source}"{of_what} has a {rule.metric} to select by'
        result: events.Result = "complete" if best else "stopped"
        self._finish(
            events.Finished(cell=cell.name, attempt=attempt, result=result, reason=reason, spent=self.spent)
        )
        self._forget_other_choices()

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
        elif event.state == "stopped" and self.failures.owed:
            may_be_cut_short = self.plan.budget.wall or self.plan.budget.pool or self._is_watched()
            _require(bool(self.halted or event.tainted or may_be_cut_short), "a failed cell had retries left")
        self.version.concluded = event

    def _is_watched(self) -> bool:
        return any(stage.gate and stage.gate.watch for stage in self.plan.stages)

    def _called_for(self, stage: str) -> Iterable[Cell]:
        return () if stage in self.skipped else filter(self.turns.counts, self.plan.cells[stage])

    def _reach(self, name: str) -> Stage:
        _require(name in self.plan.cells and name not in self.skipped, f'stage "{name}" was not due')
        _require(self.halted is None, "the study had been stopped")
        stage = self.plan.stage(name)
        is_ready = self.is_up_to_date if self.turns.takes_turns(name) else self.is_settled
        _require(all(is_ready(each.name) for each in self.plan.before(stage)), "an earlier stage was open")
        return stage

    def _forget_other_choices(self) -> None:
        """What was built on another choice does not count, whatever an amendment kept."""
        if len(self.versions) == 1 or not self.choices.made:
            return
        begun = (self._cells[name] for name in (*self.complete, *self.resumable) if name in self._cells)
        is_known = self.complete.keys() | (self._cells.keys() - self.plan.trials.keys())
        chosen_for = (cell for cell in begun if cell.root.name in is_known)
        if outdated := {cell.name for cell in chosen_for if self.choices.has_changed_for(cell)}:
            self._discard(outdated)
            self._forget_downstream(*map(self.plan.stage, set(map(stage_of, outdated))), even_if_kept=True)

    def _forget_downstream(self, *changed: Stage, even_if_kept: bool = False) -> None:
        """An amendment can flip a `when` or move a stop; what was built on the old one no longer counts."""
        sources = {stage.name for stage in changed}
        stale, kept = set(sources), () if even_if_kept else self.version.frozen.kept
        for stage in self.plan.stages:
            if stale & set(self.plan.upstream(stage)) and stage.name not in kept:
                stale.add(stage.name)
        self._discard({cell.name for name in stale - sources for cell in self.plan.cells[name]})
        self._forget_tables(sources)

    def _discard(self, cells: set[str]) -> None:
        self._forget(cells)
        self.resumable -= cells
        self._forget_tables(set(map(stage_of, cells)))

    def _forget_tables(self, stages: set[str]) -> None:
        results = self.plan.results
        self.tables = {
            name: each for name, each in self.tables.items() if stages.isdisjoint(results[name].stages)
        }

    def _forget(self, cells: set[str]) -> None:
        self.complete = {name: each for name, each in self.complete.items() if name not in cells}
        left = (cell for name, cell in self._cells.items() if name not in self.complete)
        self._left = Counter(cell.stage for cell in left if self.turns.counts(cell) and not self.is_gap(cell))


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise OrderError(otherwise)

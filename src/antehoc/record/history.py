"""A study's events, taken in one at a time. It does no I/O, and refuses an event out of order."""

from antehoc.plan.matrix import label
from antehoc.plan.selection import leaders
from antehoc.plan.stage import Stage
from antehoc.record import events
from antehoc.record.failures import Failures
from antehoc.record.snapshot import Snapshot
from antehoc.record.state import StudyState, Version
from antehoc.record.turns import Turns

__all__ = ["History", "OrderError", "Version"]


class OrderError(Exception):
    """No run of antehoc could have written this event here."""


class History(StudyState):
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
        self.complete[cell.name] = event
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

    def _reach(self, name: str) -> Stage:
        _require(name in self.plan.cells and name not in self.skipped, f'stage "{name}" was not due')
        _require(self.halted is None, "the study had been stopped")
        stage = self.plan.stage(name)
        is_ready = self.is_up_to_date if self.turns.takes_turns(name) else self.is_settled
        _require(all(is_ready(each.name) for each in self.plan.before(stage)), "an earlier stage was open")
        return stage


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise OrderError(otherwise)

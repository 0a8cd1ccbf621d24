"""Recompute each decision at the point of the ledger where it was taken."""

import json
from typing import Any

from antehoc.audit.findings import Findings, disagreements
from antehoc.audit.looks import Taken, check_looks, has_their_rows
from antehoc.plan.stage import stage_of
from antehoc.record import amending, events, evidence, gates, shapes
from antehoc.record.evidence import table_place
from antehoc.record.ledger import LEDGER
from antehoc.record.sightings import most, shown_by
from antehoc.record.store import OUTCOME, Record


class Replay:
    def __init__(self, record: Record, findings: Findings) -> None:
        self._record, self._history, self._findings = record, record.history, findings
        self._place = LEDGER
        self.outcomes: dict[int, dict[str, Any]] = {}
        """By version, what its `outcome.json` recomputes to."""
        # The stages of this version whose `when`, and whose stop rules, have been checked.
        self._entered: set[str] = set()
        self._left: set[str] = set()
        self.open_looks: list[Taken] = []
        """Those that wait for their tables."""

    def inspect(self, event: events.Event) -> None:
        if not self._history.versions:
            return
        self._place = f"{LEDGER}, line {len(self._history.events) + 1}"
        self.check_looks(last_chance=isinstance(event, events.Frozen))
        with self._findings.checking(self._place):
            match event:
                case events.Looked() if self._history.plan.span:
                    self._way_to(self._history.plan.span.stage)
                    self.open_looks.append(Taken(event, self._place, evidence.facts_at_a_look(self._record)))
                case events.Frozen():
                    self._amendment(event)
                case events.Started() | events.Selected():
                    self._way_to(stage_of(event.cell))
                case events.Skipped():
                    self._skip(event)
                case events.Finished() if self._history.plan.stage(stage_of(event.cell)).gate:
                    self._gate(event)
                case events.Collected() if event.files.keys() - {table_place(self._record, event.table)}:
                    self._problem(f'the table "{event.table}" is read from another file than its own')
                case events.Collected():
                    self._table(event)
                case events.Concluded():
                    self._conclusion(event)

    def check_looks(self, last_chance: bool) -> None:
        """Rows enter the record when a sequential stage stops, so its looks are checked only then."""
        if self.open_looks and has_their_rows(self._record):
            with self._findings.checking(self.open_looks[0].place):
                check_looks(self._record, self.open_looks, self._findings)
            self.open_looks = []
        elif self.open_looks and last_chance:
            version = len(self._history.versions)
            self._findings.skip(f"the looks of version {version}, which did not get as far as its tables")
            self.open_looks = []

    def _problem(self, cause: str) -> None:
        self._findings.problem(f"record/{self._place}: {cause}")

    def _amendment(self, event: events.Frozen) -> None:
        self._entered, self._left = set(), set()
        new = self._record.snapshot(event)
        if event.seen != (seen := most([self._history.seen(), shown_by(event)])):
            self._problem(f"the amendment claims to have seen {event.seen}, but {seen} existed")
        changes = amending.changes_to(self._history, new, bool(event.results_existed))
        if unlisted := [change for change in changes if change not in event.changes]:
            self._problem(f"the amendment does not list a change that it makes: {unlisted[0]}")
        elif invented := set(event.changes) - set(changes):
            self._problem(f"the amendment lists a change that it does not make: {min(invented)}")
        claimed = {*self._history.surviving(event.kept), *event.resumable} - set(event.rerun)
        if stale := claimed.intersection(amending.stale_cells(self._history, new, event.kept)):
            self._problem(f"the amendment keeps {min(stale)}, whose inputs it changes")
        if tables := set(event.kept_tables) - set(
            amending.surviving_tables(self._history, new.plan, event.rerun, released=event.format == 1)
        ):
            self._problem(f'the amendment keeps the table "{min(tables)}", whose source it changes')

    def _way_to(self, last: str | None) -> None:
        """Check that nothing in the plan stood in the way of reaching a stage, or the end."""
        for stage in self._history.plan.stages:
            counts = stage.name not in self._history.skipped
            if counts and stage.name not in self._entered and evidence.reason_to_skip(self._record, stage):
                self._problem(f'stage "{stage.name}" counts, though the plan rules it out')
            self._entered.add(stage.name)
            if stage.name == last:
                return
            if stage.name not in self._left and (reason := evidence.stop_reason(self._record, stage)):
                self._problem(f"the study went on after a stop rule fired: {reason}")
            self._left.add(stage.name)

    def _skip(self, event: events.Skipped) -> None:
        stage = self._history.plan.stage(event.stage)
        if not stage.if_affordable and not evidence.reason_to_skip(self._record, stage):
            self._problem(f'stage "{stage.name}" was skipped, though the plan calls for it')

    def _gate(self, event: events.Finished) -> None:
        plan = self._history.plan
        gate = plan.stage(event.cell).gate
        if gate is None or (event.result == "interrupted" and not event.files):
            return
        (name,) = event.files
        recorded = json.loads(self._record.read(name, event))
        gaps = {cell.name for cell in self._history.gaps(gate.curves)}
        if recorded["curves"].keys() != {each.cell for each in self._history.done(gate.curves)} | gaps:
            self._problem("the gate did not judge every cell")
        elif any(not isinstance(recorded["curves"][cell], str) for cell in gaps):
            self._problem("the gate judged curves of a cell that counts as missing")
        result = gates.judge(plan, gate, recorded["curves"], self._history.format)
        recomputed = None if result is None else result.to_json()
        judgement = shapes.pruned(recomputed, shapes.JUDGEMENT, recorded["judgement"])
        for difference in disagreements(recorded["judgement"], judgement, "judgement"):
            self._findings.problem(f"record/{name}: {difference}")
        held = result is not None and result.decision == "HOLD"
        if event.result != ("stopped" if held else "complete"):
            self._problem(f"the gate counts as {event.result}, but its curves say {'HOLD' if held else 'GO'}")

    def _table(self, event: events.Collected) -> None:
        from antehoc.record.tables import read_table

        name = evidence.table_file(event)
        if (rows := read_table(self._record.read(name, event)).height if name else 0) != event.rows:
            self._problem(f'the table "{event.table}" is said to have {event.rows:,} rows, and has {rows:,}')

    def _conclusion(self, event: events.Concluded) -> None:
        if event.state == "decided":
            self._way_to(None)
        name = self._record.place(OUTCOME)
        with self._findings.checking(name):
            recorded = json.loads(self._record.read(name, event))
            found = evidence.conclusion(self._record, event.state)
            self.outcomes[len(self._history.versions)] = found
            due = shapes.pruned(found, shapes.OUTCOME[self._history.format], recorded)
            for difference in disagreements(recorded, due):
                self._findings.problem(f"record/{name}: {difference}")

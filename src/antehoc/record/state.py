"""A study's state, and how work stops counting. `History` moves it on from event to event."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.plan.stage import Cell, Stage, stage_of
from antehoc.record import events
from antehoc.record.choices import Choices
from antehoc.record.failures import Failures
from antehoc.record.openings import Openings
from antehoc.record.sightings import most, shown_by
from antehoc.record.snapshot import Snapshot
from antehoc.record.turns import Turns

_POST_HOC_REPLICA_IN_FORMAT_1 = "replicates a plan that was amended post hoc"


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


class StudyState:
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

    def _called_for(self, stage: str) -> Iterable[Cell]:
        return () if stage in self.skipped else filter(self.turns.counts, self.plan.cells[stage])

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

"""Where a study stands, as `run`, `status` and `audit` report it."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from antehoc.notebook import Shown
from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.plan.stage import stage_of
from antehoc.record import events
from antehoc.record.amending import dropped_cells, has_first_plans_rows
from antehoc.record.history import Version
from antehoc.record.selections import Choice, selections
from antehoc.record.sightings import most
from antehoc.record.store import OUTCOME, Record
from antehoc.record.underway import Underway
from antehoc.verdict.course import Course
from antehoc.verdict.outcome import Decision, Estimate, Outcome
from antehoc.verdict.ranks import Ranks

State = Literal["draft", "frozen", "running", "unfinished", "failed", "stopped", "decided", "damaged"]


@dataclass(frozen=True)
class StageStatus:
    name: str
    cells: int
    complete: int
    attempts: int
    """Under all versions of the plan, failed ones too."""
    failed: int
    """Attempts that failed or were interrupted."""
    skipped: str | None
    usage: dict[str, float]
    """Seconds summed over all attempts, and peak bytes."""
    counters: dict[str, float]
    missing: tuple[str, ...] = ()
    """Cells that failed and count as missing, or that are `each` of such a one."""


@dataclass(frozen=True)
class Amendment:
    version: int
    digest: str
    time: str
    by: str
    reason: str
    seen: events.Seen
    post_hoc: bool
    changes: tuple[str, ...]
    rerun: tuple[str, ...]
    kept: tuple[str, ...]
    dropped: tuple[str, ...]
    """Cells that it took out of the plan."""

    @classmethod
    def of(cls, before: Version, version: Version) -> "Amendment":
        names = cls.__dataclass_fields__.keys() - {"post_hoc", "dropped"}
        dropped = dropped_cells(before.snapshot.plan, version.snapshot.plan)
        recorded = {name: getattr(version.frozen, name) for name in names}
        return cls(post_hoc=version.post_hoc, dropped=dropped, **recorded)


@dataclass(frozen=True)
class Earlier:
    """What came out under a version of the plan that was later amended."""

    version: int
    state: str
    """`decided`, `stopped`, `superseded`, or `reapplied`: that version's rules on the present rows."""
    reason: str
    outcome: Outcome


@dataclass(frozen=True)
class Status(Shown):
    state: State
    plan: Plan | None = None
    reason: str = ""
    digest: str | None = None
    head: str | None = None
    """The hash of the ledger's last event. Publish it, and nobody can cut the record short unnoticed."""
    frozen_at: str | None = None
    by: str | None = None
    outcome: Outcome = field(default_factory=lambda: Outcome({}, {}))
    facts: dict[str, Scalar | None] = field(default_factory=dict)
    stages: tuple[StageStatus, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    earlier: tuple[Earlier, ...] = ()
    shrunk: tuple[str, ...] = ()
    spent: float = 0
    openings: dict[str, int] = field(default_factory=dict)
    """How often each seal was opened."""
    results_existed: tuple[str, ...] = ()
    """Result files that were there when the plan was first frozen."""
    tried: tuple[str, ...] = ()
    """A line for each `antehoc try` that came before a version."""
    replicates: str = ""
    """For a replica, the head of the original's ledger."""
    post_hoc: bool = False
    """Whether the plan, or which run of it counts, was chosen after results were seen."""
    lost: events.Seen = "nothing"
    """The most that was shown by events that have gone from the ledger."""
    seals_intact: bool = True
    format: int = events.FORMAT
    """By whose rules the current version is judged."""
    doubts: tuple[str, ...] = ()
    """Why the verdict cannot be counted on, though the record bears it out. From `run` and `audit`."""
    course: Course | None = None
    """The looks of a sequential stage, once it has taken any."""
    selections: dict[str, tuple[Choice, ...]] = field(default_factory=dict)
    """By `select` stage, what it chose for each method, and among what."""
    underway: Underway | None = None
    """What is running now."""

    @property
    def contrasts(self) -> dict[str, Estimate]:
        return self.outcome.contrasts

    @property
    def verdicts(self) -> dict[str, Decision]:
        return self.outcome.verdicts

    @property
    def rankings(self) -> dict[str, Ranks]:
        return self.outcome.rankings

    def to_json(self) -> dict[str, Any]:
        earlier = [
            {"version": each.version, "state": each.state, "reason": each.reason, **each.outcome.to_json()}
            for each in self.earlier
        ]
        plain = (
            "state",
            "reason",
            "digest",
            "head",
            "frozen_at",
            "by",
            "format",
            "post_hoc",
            "lost",
            "doubts",
        )
        return {
            "title": self.plan and self.plan.title,
            **{name: getattr(self, name) for name in plain},
            **self.outcome.to_json(),
            **{
                name: getattr(self, name)
                for name in ("facts", "shrunk", "spent", "openings", "seals_intact", "results_existed")
            },
            "tried": self.tried,
            "stages": [asdict(stage) for stage in self.stages],
            "amendments": [asdict(amendment) for amendment in self.amendments],
            "earlier": earlier,
            "underway": self.underway and asdict(self.underway),
            "course": self.course and self.course.to_json(),
            "selections": {name: list(map(asdict, each)) for name, each in self.selections.items()},
        }


def status_of(record: Record, running: bool = False, outcomes: Mapping[int, dict[str, Any]] = {}) -> Status:
    """`outcomes` stand in for the `outcome.json` of their versions: an audit shows what it recomputed."""
    history = record.history
    version, plan = history.version, history.plan
    state, reason = _state(record, running)
    document = _outcome_document(record, version, outcomes)
    earlier = [
        Earlier(each.frozen.version, ended.state, ended.reason, Outcome.from_json(found["outcome"]))
        for each in history.versions[:-1]
        if (ended := each.concluded) and (found := _outcome_document(record, each, outcomes))
    ]
    if document and document["original"] and has_first_plans_rows(history):
        earlier.insert(0, Earlier(1, "reapplied", "", Outcome.from_json(document["original"])))
    opened = Counter(event.seal for event in history.events if isinstance(event, events.Opened))
    return Status(
        state=state,
        plan=plan,
        reason=reason,
        digest=version.frozen.digest,
        head=record.head,
        frozen_at=version.frozen.time,
        by=version.frozen.by,
        outcome=Outcome.from_json(document["outcome"]) if document else Outcome({}, {}),
        facts=history.facts(),
        stages=tuple(_stage_status(record, name) for name in plan.cells),
        amendments=tuple(map(Amendment.of, history.versions, history.versions[1:])),
        earlier=tuple(earlier),
        shrunk=tuple(map(str, plan.budget.shrink[: history.shrunk])),
        spent=history.spent,
        openings=dict.fromkeys(plan.seal_names, 0) | opened,
        results_existed=history.versions[0].frozen.results_existed,
        tried=tuple(line for each in history.versions for line in each.frozen.tried),
        replicates=history.versions[0].frozen.replicates,
        post_hoc=history.post_hoc,
        lost=most(event.seen for event in history.events if isinstance(event, events.Lost)),
        seals_intact=history.seals_intact,
        format=history.format,
        course=history.turns.course(),
        selections=selections(history),
    )


def _state(record: Record, running: bool) -> tuple[State, str]:
    history = record.history
    if (ended := history.version.concluded) and ended.state != "superseded":
        return ended.state, ended.reason
    if running or any(history.running.values()):
        return "running", ""
    unforeseen = (each for each in history.latest.values() if not history.failures.is_planned_for(each.cell))
    if failed := [each for each in unforeseen if each.result == "failed"]:
        return "failed", f"{failed[-1].cell}: {failed[-1].reason}"
    return "unfinished" if history.attempts else "frozen", ""


def _outcome_document(record: Record, version: Version, known: Mapping[int, dict[str, Any]]) -> Any:
    number = version.frozen.version
    return version.concluded and (known.get(number) or json.loads(record.read(f"v{number}/{OUTCOME}")))


def _stage_status(record: Record, stage: str) -> StageStatus:
    history = record.history
    ended = [
        each for each in history.events if isinstance(each, events.Finished) and stage_of(each.cell) == stage
    ]
    usage = {name: sum(getattr(each.usage, name) for each in ended) for name in ("wall", "cpu", "gpu")}
    usage |= {
        name: max((getattr(each.usage, name) for each in ended), default=0)
        for name in ("memory", "gpu_memory")
    }
    counters: Counter[str] = Counter()
    for each in ended:
        counters.update(each.counters)
    return StageStatus(
        name=stage,
        cells=len(history.turns.planned_cells(stage)),
        complete=len(history.done(stage)),
        attempts=sum(count for cell, count in history.attempts.items() if stage_of(cell) == stage),
        failed=sum(each.result in ("failed", "interrupted") for each in ended),
        skipped=history.skipped.get(stage),
        usage=usage,
        counters=dict(counters),
        missing=tuple(cell.name for cell in history.gaps(stage)),
    )

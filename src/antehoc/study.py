"""A study folder, and everything that can be done to it."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from antehoc import templates
from antehoc.errors import InputError, RefusedError, suggest
from antehoc.plan.faults import in_file
from antehoc.plan.plan import Plan
from antehoc.plan.reading import read_plan
from antehoc.record import events, freezing, signatures
from antehoc.record.advice import advice
from antehoc.record.layout import APPROVAL, PLAN, Layout, write_durably
from antehoc.record.store import Record
from antehoc.record.survey import Survey, survey
from antehoc.run import evidence, replication, runner
from antehoc.run.recovery import is_running, writing
from antehoc.run.status import Status, status_of

if TYPE_CHECKING:
    import polars as pl

    from antehoc.audit import Audit
    from antehoc.verdict.rehearsal import Rehearsed

Place = str | PathLike[str]


@dataclass(frozen=True)
class Check:
    """What freezing the study now would fix."""

    plan: Plan
    digest: str
    copied: tuple[str, ...]
    hashed: tuple[str, ...]
    """Files that are frozen by their hash alone."""
    notes: tuple[str, ...]
    rehearsal: "Rehearsed | None"

    def to_json(self) -> dict[str, Any]:
        return {
            "title": self.plan.title,
            "digest": self.digest,
            "cells": {name: len(cells) for name, cells in self.plan.cells.items()},
            "copied": self.copied,
            "hashed": self.hashed,
            "notes": self.notes,
            "rehearsal": self.rehearsal and self.rehearsal.to_json(),
        }


class Study:
    """A folder with a `plan.toml`. Each method does what the command of that name does."""

    def __init__(self, folder: Place = ".") -> None:
        path = Path(folder).expanduser()
        self.folder = (path.parent if path.name == PLAN else path).resolve()
        self.layout = Layout(self.folder, self.folder)

    @classmethod
    def create(cls, folder: Place, template: str = "blank") -> Self:
        """Start a study from a template."""
        templates.copy(template, Path(folder).expanduser())
        return cls(folder)

    @property
    def plan(self) -> Plan:
        """The plan as the folder has it now, frozen or not."""
        return read_plan(self.layout.plan)

    def record(self) -> Record:
        """The record, read and verified up to its last whole event."""
        record = Record.open(self.layout)
        record.require_frozen()
        return record

    def rows(self, table: str = "results") -> "pl.DataFrame":
        """A result table, from the record."""
        record = self.record()
        if table not in (names := record.history.plan.results):
            raise InputError(f'the plan has no table "{table}"; {suggest(table, names)}')
        found = evidence.tables(record, [table])
        if table not in found:
            raise InputError(f'the record has no rows for a table "{table}"')
        return found[table]

    def pilot_rows(self) -> "pl.DataFrame | None":
        """The rows of the file that `[rehearsal] pilot` names."""
        from antehoc.results.reading import read_files

        plan = self.plan
        if not (plan.rehearsal and plan.rehearsal.pilot and (contrast := plan.rehearsed())):
            return None
        hints = plan.column_hints(plan.table_name(contrast))
        return read_files([plan.rehearsal.pilot], self.folder, **hints)[0]

    def check(self) -> Check:
        """Validate the plan, compute its digest and rehearse its verdicts. Nothing is written."""
        is_running(self.layout)  # clears away any seal that a killed run left open
        found = survey(self.layout)
        plan, files = found.snapshot.plan, found.snapshot.files
        notes = tuple(advice(self.layout, found, Record.open(self.layout).history))
        hashed = tuple(name for name in files if name not in found.copies)
        return Check(plan, found.snapshot.digest, tuple(found.copies), hashed, notes, self._rehearse(plan))

    def approve(self, key: Place, *, digest: str | None = None, keep: Collection[str] = ()) -> str:
        """Sign the next version of the plan with an SSH key, and give its digest."""
        actual = survey(self.layout).snapshot.digest
        freezing.require_digest(digest, actual)
        message = freezing.to_sign(Record.open(self.layout).history, actual, _names(keep))
        write_durably(self.folder / APPROVAL, signatures.sign(message, Path(key).expanduser()))
        return actual

    def freeze(
        self,
        *,
        digest: str | None = None,
        by: str | None = None,
        note: str = "",
        timestamp: str | None = None,
    ) -> Status:
        """Fix the plan and its files. With `digest`, only if they still give that one."""
        self._require_unfrozen(Record.open(self.layout))
        found = survey(self.layout)
        drafted = freezing.draft(Record(self.layout), found, freezing.Assent(by, note, digest, timestamp))
        rehearsal = self._rehearsal_document(found)
        with writing(self.layout) as record:
            self._require_unfrozen(record)
            freezing.commit(record, drafted, rehearsal)
            return status_of(record)

    def amend(
        self,
        reason: str,
        *,
        keep: Collection[str] = (),
        digest: str | None = None,
        by: str | None = None,
        note: str = "",
        timestamp: str | None = None,
    ) -> Status:
        """Freeze a new version, keeping the old one and every cell that the change leaves standing."""
        self.record()
        with writing(self.layout) as record:
            found, assent = survey(self.layout), freezing.Assent(by, note, digest, timestamp)
            drafted = freezing.draft_amendment(record, found, assent, reason, _names(keep))
            rehearsal = self._rehearsal_document(found)
            runner.supersede(record)
            freezing.commit(record, drafted, rehearsal)
            return status_of(record)

    def run(
        self,
        *,
        jobs: int | None = None,
        executor: str = "local",
        timestamp: str | None = None,
        quiet: bool = False,
    ) -> Status:
        """Run or resume the stages and decide. A stopped study is a result; a failed cell raises."""
        self.record()
        return _run(self.layout, jobs, executor, timestamp, quiet)

    def replicate(
        self,
        into: Place,
        *,
        jobs: int | None = None,
        executor: str = "local",
        timestamp: str | None = None,
        quiet: bool = False,
    ) -> replication.Replication:
        """Run the same frozen plan afresh, with its record and work in another folder, and compare."""
        original = self.record()
        layout = replication.prepare(original, Path(into).expanduser().resolve())
        return replication.Replication(status_of(original), _run(layout, jobs, executor, timestamp, quiet))

    def status(self) -> Status:
        running, record = is_running(self.layout), Record.open(self.layout)
        return status_of(record, running) if record.history.versions else Status("draft", self.plan)

    def audit(
        self,
        *,
        digest: str | None = None,
        head: str | None = None,
        signers: Place | None = None,
        authority: Place | None = None,
    ) -> "Audit":
        """Check the record and recompute every verdict, running none of the study's code."""
        from antehoc.audit import Anchors, audit

        if is_running(self.layout):
            raise RefusedError("the study is running, so its record is still changing; audit it afterwards")
        paths = (None if path is None else Path(path).expanduser() for path in (signers, authority))
        return audit(self.layout, Anchors(digest, head, *paths))

    def report(
        self, path: Place | None = None, format: str | None = None, figures: Place | None = None
    ) -> Path:
        """Write one self-contained HTML page, or Markdown (`format="md"`, or a .md path), and say where."""
        from antehoc.audit import Anchors
        from antehoc.report.written.study import report_study

        target, folder = (None if each is None else Path(each) for each in (path, figures))
        return report_study(self.layout, target, format, folder, Anchors()).path

    def _require_unfrozen(self, record: Record) -> None:
        if record.history.versions:
            raise RefusedError(
                f"{self.layout.plan}: is frozen already; `antehoc amend --reason …` changes it"
            )

    def _rehearse(self, plan: Plan) -> "Rehearsed | None":
        if plan.rehearsal is None:
            return None
        from antehoc.verdict.rehearsal import rehearse

        pilot = self.pilot_rows()
        with in_file(PLAN):
            return rehearse(plan, pilot)

    def _rehearsal_document(self, found: Survey) -> dict[str, Any] | None:
        rehearsed = self._rehearse(found.snapshot.plan)
        return rehearsed.to_json() if rehearsed else None


def _run(layout: Layout, jobs: int | None, executor: str, timestamp: str | None, quiet: bool) -> Status:
    from antehoc.record import timestamps

    if timestamp:
        timestamps.check_authority(timestamp)
    with writing(layout) as record:
        runner.run(record, jobs, executor, say=(lambda _: None) if quiet else partial(print, file=sys.stderr))
        if timestamp:
            name = f"timestamps/{len(record.hashes)}.tsr"
            record.append(events.Timestamped(), {name: timestamps.request_token(timestamp, record.head)})
        return status_of(record)


def _names(given: Collection[str]) -> set[str]:
    return {given} if isinstance(given, str) else set(given)

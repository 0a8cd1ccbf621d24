"""A study folder, and everything that can be done to it."""

import sys
import weakref
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from antehoc.errors import InputError, RefusedError, in_file, suggest
from antehoc.plan.plan import Plan
from antehoc.plan.reading import read_plan
from antehoc.record import events
from antehoc.record.authorship import proof_path
from antehoc.record.paths import APPROVAL, PLAN, StudyPaths, write_durably
from antehoc.record.status import Status, status_of
from antehoc.record.store import Record
from antehoc.record.survey import Survey, survey
from antehoc.run.recovery import is_running, writing

if TYPE_CHECKING:
    import polars as pl

    from antehoc.audit import Audit
    from antehoc.record.check import Check
    from antehoc.rehearsal.scenarios import Rehearsed
    from antehoc.run.replication import Replication
    from antehoc.run.trial import Trial

Place = str | PathLike[str]


class Study:
    """A folder with a `plan.toml`. Each method does what the command of that name does.

    An archive from `pack` opens too, to be read only.
    """

    def __init__(self, folder: Place = ".") -> None:
        path = Path(folder).expanduser()
        self.archive = path.resolve() if path.is_file() and path.name != PLAN else None
        if self.archive:
            from antehoc.record.archive import unpacked

            kept = ExitStack()
            weakref.finalize(self, kept.close)
            path = kept.enter_context(unpacked(path)).folder
        self.folder = (path.parent if path.name == PLAN else path).resolve()
        self.paths = StudyPaths(self.folder, self.folder)

    @property
    def proof(self) -> Path | None:
        """The file with which you can claim an anonymous study later, if this machine has it."""
        return proof_path(self.record().history)

    @classmethod
    def create(cls, folder: Place, template: str = "blank") -> Self:
        """Start a study from a template."""
        from antehoc import templates

        templates.copy(template, Path(folder).expanduser())
        return cls(folder)

    @property
    def plan(self) -> Plan:
        """The plan as the folder has it now, frozen or not."""
        return read_plan(self.paths.plan)

    def record(self) -> Record:
        """The record, read and verified up to its last whole event."""
        record = Record.open(self.paths)
        record.require_frozen()
        return record

    def rows(self, table: str = "results") -> "pl.DataFrame":
        """A result table, from the record."""
        from antehoc.record import evidence

        record = self.record()
        if table not in (names := record.history.plan.results):
            raise InputError(f'the plan has no table "{table}"; {suggest(table, names)}')
        found = evidence.tables(record, [table])
        if table not in found:
            raise InputError(f'the record has no rows for a table "{table}"')
        return found[table]

    def pilot_rows(self) -> "pl.DataFrame | None":
        """The rows of the file that `[rehearsal] pilot` names."""
        from antehoc.record.collecting import pilot_table

        plan = self.plan
        if not (plan.rehearsal and plan.rehearsal.pilot and (contrast := plan.rehearsed())):
            return None
        return pilot_table(plan, plan.table_name(contrast), plan.rehearsal.pilot, self.folder)

    def check(
        self, *, anonymous: bool = False, hide: Collection[str] = (), allow: Collection[str] = ()
    ) -> "Check":
        """Validate the plan, rehearse its verdicts and say what `freeze` would do. Nothing is written."""
        from antehoc.pairing.counting import require_libraries
        from antehoc.record import anonymising, freezing
        from antehoc.record.advice import advice
        from antehoc.record.check import Check

        self._require_folder()
        is_running(self.paths)  # clears away any seal that a killed run left open
        history = Record.open(self.paths).history
        found = survey(self.paths, history)
        plan, files = found.snapshot.plan, found.snapshot.files
        require_libraries(plan)
        assent = freezing.Assent(anonymous=anonymous, hide=_names(hide), allow=_names(allow))
        telling = {}
        if proof := freezing.proof_for(history, assent):
            telling = anonymising.withheld(
                found.snapshot, found.copies, self.folder, proof.identity(self.folder)
            )
        copied = tuple(name for name in found.copies if name not in telling)
        hashed = tuple(name for name in files if name in telling or name not in found.copies)
        notes = tuple(advice(self.paths, found, history, telling))
        digest = freezing.digest_of(history, found.snapshot)
        return Check(plan, digest, copied, hashed, notes, self._rehearse(plan))

    def try_out(
        self,
        settings: Mapping[str, Any] = {},
        *,
        jobs: int | None = None,
        executor: str = "local",
        quiet: bool = False,
    ) -> "Trial":
        """`antehoc try`: run a few cells of the draft with these parameters, and check that the rows pair."""
        from antehoc.run.trial import try_out

        self._require_folder()
        return try_out(self.paths, settings, jobs, executor, _speaker(quiet))

    def approve(self, key: Place, *, digest: str | None = None, keep: Collection[str] = ()) -> str:
        """Sign the next version of the plan with an SSH key, and give its digest."""
        from antehoc.record import freezing, signatures

        self._require_folder()
        history = Record.open(self.paths).history
        snapshot = survey(self.paths, history).snapshot
        actual = freezing.digest_of(history, snapshot)
        freezing.require_digest(digest, actual)
        message = freezing.to_sign(history, snapshot.digest, _names(keep))
        write_durably(self.folder / APPROVAL, signatures.sign(message, Path(key).expanduser()))
        return actual

    def freeze(
        self,
        *,
        digest: str | None = None,
        by: str | None = None,
        note: str = "",
        timestamp: str | None = None,
        anonymous: bool = False,
        hide: Collection[str] = (),
        allow: Collection[str] = (),
    ) -> Status:
        """Fix the plan and its files. With `digest`, only if they still give that one.

        An `anonymous` record names no author. `hide` adds words that would, and `allow` frees some.
        """
        from antehoc.record import freezing

        self._require_folder()
        self._require_unfrozen(Record.open(self.paths))
        found = survey(self.paths)
        assent = freezing.Assent(by, note, digest, timestamp, anonymous, _names(hide), _names(allow))
        drafted = freezing.draft(Record(self.paths), found, assent)
        rehearsal = self._rehearsal_document(found)
        with writing(self.paths) as record:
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
        hide: Collection[str] = (),
        allow: Collection[str] = (),
    ) -> Status:
        """Freeze a new version, keeping the old one and every cell that the change leaves standing."""
        from antehoc.record import freezing
        from antehoc.run import runner

        self._require_folder()
        self.record()
        assent = freezing.Assent(by, note, digest, timestamp, hide=_names(hide), allow=_names(allow))
        with writing(self.paths) as record:
            found = survey(self.paths, record.history)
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
        self._require_folder()
        self.record()
        return _run(self.paths, jobs, executor, timestamp, quiet)

    def replicate(
        self,
        into: Place,
        *,
        jobs: int | None = None,
        executor: str = "local",
        timestamp: str | None = None,
        quiet: bool = False,
    ) -> "Replication":
        """Run the same frozen plan afresh, with its record and work in another folder, and compare."""
        from antehoc.run import replication

        self._require_folder()
        original = self.record()
        paths = replication.prepare(original, Path(into).expanduser().resolve())
        return replication.Replication(status_of(original), _run(paths, jobs, executor, timestamp, quiet))

    def status(self) -> Status:
        running, record = is_running(self.paths), Record.open(self.paths)
        if not record.history.versions:
            return Status("draft", self.plan)
        found = status_of(record, running)
        if found.state != "running":
            return found
        from antehoc.run.underway import underway

        return replace(found, underway=underway(record))

    def audit(
        self,
        *,
        digest: str | None = None,
        head: str | None = None,
        signers: Place | None = None,
        authority: Place | None = None,
        registration: Place | None = None,
        authors: Place | None = None,
    ) -> "Audit":
        """Check the record and recompute every verdict, running none of the study's code."""
        from antehoc.audit import Anchors, audit

        if is_running(self.paths):
            raise RefusedError("the study is running, so its record is still changing; audit it afterwards")
        files = map(_optional, (signers, authority, registration, authors))
        return audit(self.paths, Anchors(digest, head, *files))

    def report(
        self, path: Place | None = None, format: str | None = None, figures: Place | None = None
    ) -> Path:
        """Write a page, Markdown or LaTeX macros, as `format` or the path's ending says, and say where."""
        from antehoc.audit import Anchors
        from antehoc.report.document.study import report_study

        return report_study(
            self.paths, _optional(path) or self.beside, format, _optional(figures), Anchors()
        ).path

    def pack(self, path: Place | None = None, *, allow: Collection[str] = ()) -> Path:
        """Write the record as one zip file, and say where. Packed before the run, it is the registration."""
        from antehoc.run.packing import pack

        self._require_folder()
        if is_running(self.paths):
            raise RefusedError("the study is running, so its record is still changing; pack it afterwards")
        return pack(self.record(), _optional(path), _names(allow))

    @property
    def beside(self) -> Path:
        """The folder in which a report goes by default."""
        return self.archive.parent if self.archive else self.folder

    def _require_folder(self) -> None:
        if self.archive:
            raise InputError(
                f"{self.archive}: an archive can only be read, by `status`, `audit` and `report`"
            )

    def _require_unfrozen(self, record: Record) -> None:
        if record.history.versions:
            raise RefusedError(f"{self.paths.plan}: is frozen already; `antehoc amend --reason …` changes it")

    def _rehearse(self, plan: Plan) -> "Rehearsed | None":
        if plan.rehearsal is None:
            return None
        from antehoc.rehearsal.scenarios import rehearse

        pilot = self.pilot_rows()
        with in_file(PLAN):
            return rehearse(plan, pilot)

    def _rehearsal_document(self, found: Survey) -> dict[str, Any] | None:
        rehearsed = self._rehearse(found.snapshot.plan)
        return rehearsed.to_json() if rehearsed else None


def _run(paths: StudyPaths, jobs: int | None, executor: str, timestamp: str | None, quiet: bool) -> Status:
    from antehoc.record.doubts import with_doubts
    from antehoc.run import runner

    if timestamp:
        from antehoc.record import timestamps

        timestamps.check_authority(timestamp)
    with writing(paths) as record:
        runner.run(record, jobs, executor, _speaker(quiet))
        if timestamp:
            name = f"timestamps/{len(record.hashes)}.tsr"
            record.append(events.Timestamped(), {name: timestamps.request_token(timestamp, record.head)})
        return with_doubts(record, status_of(record))


def _speaker(quiet: bool) -> Callable[[str], None]:
    return (lambda _: None) if quiet else partial(print, file=sys.stderr)


def _optional(path: Place | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _names(given: Collection[str]) -> set[str]:
    return {given} if isinstance(given, str) else set(given)

"""Put a version of the plan on the record: the first by freezing, later ones by amending."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from antehoc.errors import InputError, RefusedError, suggest
from antehoc.plan.plan import Plan
from antehoc.plan.stage import stage_of
from antehoc.record import amending, anonymising, evidence, signatures, trials
from antehoc.record.authorship import Proof, is_anonymous
from antehoc.record.events import FORMAT, Frozen
from antehoc.record.hashing import hash_bytes, matches, readable
from antehoc.record.history import History, Version
from antehoc.record.ignoring import git
from antehoc.record.paths import APPROVAL, LOG
from antehoc.record.sightings import most, shows_a_number
from antehoc.record.snapshot import Snapshot, name_of
from antehoc.record.store import COPIES, Record, copy_name
from antehoc.record.survey import Survey
from antehoc.record.verifying import Verifier

SIGNERS = "signers"
TIMESTAMP = "timestamp.tsr"
REHEARSAL = "rehearsal.json"
_GIT_ATTRIBUTES = ".gitattributes"
_EXACT_BYTES = b"* -text\n"
# A repository that ignores *.jsonl or *.csv would otherwise publish a record without its ledger or rows.
_FOR_GIT = {_GIT_ATTRIBUTES: b"* -text -filter -ident\n", ".gitignore": b"!*\n.DS_Store\n"}


@dataclass(frozen=True)
class Assent:
    """Who approves a version, and on what terms."""

    by: str | None = None
    note: str = ""
    digest: str | None = None
    timestamp: str | None = None
    anonymous: bool = False
    """Only for the first version, which settles it for the rest."""
    hide: Collection[str] = ()
    allow: Collection[str] = ()


@dataclass(frozen=True)
class Draft:
    """A version that has passed every check, and has only to be appended."""

    event: Frozen
    files: dict[str, bytes]
    proof: Proof | None = None
    """For an anonymous study, what its authors keep."""


def require_digest(approved: str | None, actual: str) -> None:
    if approved is not None and not matches(approved, actual):
        raise RefusedError(f"the files give digest {actual}, not the approved {approved}")


def to_sign(history: History, digest: str, kept: Collection[str] = ()) -> bytes:
    """The statement that approves the next version."""
    previous = history.version.frozen.digest if history.versions else ""
    return signatures.statement(digest, len(history.versions) + 1, previous, kept)


def new_version(number: int, format: int = FORMAT, **fields: Any) -> Frozen:
    return Frozen(format=format, antehoc=version("antehoc"), version=number, **fields)


def digest_of(history: History, snapshot: Snapshot) -> str:
    """A study that has not changed keeps its digest, whichever format it was frozen in."""
    is_frozen = history.versions and history.version.snapshot.is_same(snapshot)
    return history.version.frozen.digest if is_frozen else snapshot.digest


def signers_of(record: Record, version: Version) -> bytes | None:
    """The allowed-signers file that a version's plan names, if it names one."""
    if not (approval := version.snapshot.plan.approval):
        return None
    name = name_of(approval.signers)
    held = record.copy_of(name, version) or record.holder(SIGNERS, version.snapshot.files.get(name))
    return record.read(held or f"v{version.frozen.version}/{SIGNERS}")


def draft(
    record: Record, found: Survey, assent: Assent, kept: Collection[str] = (), reason: str = ""
) -> Draft:
    """Check the approval of a version, and gather its files."""
    snapshot, folder = found.snapshot, record.paths.folder
    require_digest(assent.digest, digest_of(record.history, snapshot))
    files = snapshot.stored | {copy_name(name): content for name, content in found.copies.items()}
    signers = None
    if approval := snapshot.plan.approval:
        signers = (folder / approval.signers).read_bytes()
        files |= {} if name_of(approval.signers) in found.copies else {SIGNERS: signers}
    signer = _signer(record, files, signers, to_sign(record.history, snapshot.digest, kept))
    by = signer or assent.by or (git(folder, "config", "user.name") or "").strip() or "unnamed"
    if assent.timestamp:
        from antehoc.record.timestamps import request_token

        files[TIMESTAMP] = request_token(assent.timestamp, snapshot.digest)
    number = len(record.history.versions) + 1
    commit, dirty = found.project.commit()
    event = new_version(
        number,
        digest=snapshot.digest,
        by=by,
        note=assent.note,
        commit=commit,
        dirty=dirty,
        results_existed=found.results,
        reason=reason,
    )
    if proof := proof_for(record.history, assent):
        return Draft(*anonymising.anonymous_version(event, files, snapshot, folder, proof))
    return Draft(event, files)


def proof_for(history: History, assent: Assent) -> Proof | None:
    """What the authors keep, if the next version is anonymous."""
    if is_anonymous(history) or (assent.anonymous and not history.versions):
        return Proof.kept_for(history).with_words(assent.hide, assent.allow)
    if assent.anonymous:
        raise InputError("--anonymous: the record names its authors already; freeze a copy in a new folder")
    if assent.hide or assent.allow:
        raise InputError("--hide and --allow are for a study that is frozen with --anonymous")
    return None


def draft_amendment(
    record: Record, found: Survey, assent: Assent, reason: str, kept: Collection[str]
) -> Draft:
    """A draft whose event also says what changed, and which finished work stands."""
    history, new = record.history, found.snapshot
    _check_amendment(history, new.plan, reason, kept)
    surviving, ended = history.surviving(kept), history.version.concluded
    stale, tables = _stale_and_surviving(record, new, kept)
    rerun = tuple(cell for cell in surviving if cell in stale)
    is_same = new.is_same(history.version.snapshot) and surviving == history.complete and not rerun
    if is_same and (not ended or ended.state == "decided"):
        raise InputError("nothing has changed since the plan was frozen, so there is nothing to amend")
    if found.results:  # files from elsewhere are read afresh while they are there
        tables = [name for name in tables if not new.plan.results[name].files]
    _check_kept_tables(record, new.plan, tables)
    drafted = draft(record, found, assent, kept, reason)
    amendment = {
        "seen": "outputs" if found.results or _logs_show_a_number(record) else "nothing",
        "changes": tuple(amending.changes(history, found)),
        "kept": tuple(sorted(kept)),
        "rerun": rerun,
        "resumable": tuple(sorted(history.resumable - stale)),
        "kept_tables": tuple(tables),
    }
    return replace(drafted, event=drafted.event.model_copy(update=amendment))


def commit(record: Record, drafted: Draft, rehearsal: object = None) -> None:
    """Append a version, with all that has been seen by now."""
    event = drafted.event
    files = drafted.files | ({REHEARSAL: readable(rehearsal)} if rehearsal else {})
    files = {
        f"v{event.version}/{name}": content
        for name, content in files.items()
        if not (name.startswith((COPIES, SIGNERS)) and record.holder(name, hash_bytes(content)))
    }
    files |= {} if record.history.versions else _FOR_GIT
    seen = most([event.seen, record.history.seen()])
    _keep_line_endings(record.paths.home)
    tried = trials.pending(record.paths)
    if drafted.proof:
        drafted.proof.keep()
        tried = tuple(map(drafted.proof.identity(record.paths.folder).redacted, tried))
    record.append(event.model_copy(update={"seen": seen, "tried": tried}), files)
    trials.forget(record.paths)


def _check_amendment(history: History, plan: Plan, reason: str, kept: Collection[str]) -> None:
    if not reason.strip():
        raise InputError("an amendment needs its reason; give --reason")
    if history.running:
        raise RefusedError(
            "cells are still on the cluster; `antehoc run` follows them, and Ctrl-C there ends them"
        )
    for name in kept:
        if name not in plan.cells.keys() & history.plan.cells.keys():
            raise InputError(
                f'--keep: both plans must have a stage "{name}"; {suggest(name, history.plan.cells)}'
            )
        if plan.stage(name).gate:
            raise InputError(
                f'--keep: "{name}" is a gate, which is judged again if its rule or curves change'
            )
        if plan.stage(name).select:
            raise InputError(
                f'--keep: "{name}" is a selection, which is made again if its rule or trials change'
            )


def _check_kept_tables(record: Record, plan: Plan, tables: Collection[str]) -> None:
    """An amendment cannot be taken back, so one that cannot read the rows which it keeps is refused."""
    old = record.history.plan
    if tables and (plan.results, plan.contrast) != (old.results, old.contrast):
        from antehoc.record.collecting import refuse_repeats
        from antehoc.record.rechecking import check_recorded

        for name, rows in evidence.tables(record, tables).items():
            check_recorded(plan, name, rows)
            refuse_repeats(plan, name, rows)


def _logs_show_a_number(record: Record) -> bool:
    """Format 1 did not record whether they did."""
    history = record.history
    attempts = ((cell, number + 1) for cell, count in history.attempts.items() for number in range(count))
    return history.format == 1 and any(shows_a_number(record.paths.attempt(*each) / LOG) for each in attempts)


def _stale_and_surviving(record: Record, new: Snapshot, kept: Collection[str]) -> tuple[set[str], list[str]]:
    """The cells that must run again, and the tables that need not be collected again."""
    history = record.history
    surviving, ended = history.surviving(kept), history.version.concluded
    damaged = {cell.name for cell in history.plan.cells[ended.tainted]} if ended and ended.tainted else set()
    verifier, checked = Verifier(record), set[str]()
    while True:  # lost or altered outputs matter only if they are to be read again
        stale = set(amending.stale_cells(history, new, kept, damaged))
        tables = amending.surviving_tables(history, new.plan, stale)
        read = _stages_to_read(history, new.plan, surviving.keys() - stale, tables) - checked
        if not read:
            return stale, tables
        cells = (each for cell, each in surviving.items() if stage_of(cell) in read and cell not in stale)
        damaged |= {
            cell for cell, _, _ in verifier.altered_outputs(each for each in cells if not each.gave_up)
        }
        checked |= read


def _stages_to_read(
    history: History, plan: Plan, surviving: Collection[str], tables: Collection[str]
) -> set[str]:
    due = [
        stage
        for stage in plan.stages
        if stage.name not in history.skipped
        and any(cell.name not in surviving for cell in plan.cells[stage.name])
    ]
    sources = (table.stages for name, table in plan.results.items() if name not in tables)
    return {stage.name for stage in due}.union(*map(plan.upstream, due), *sources)


def _signer(record: Record, files: dict[str, bytes], signers: bytes | None, message: bytes) -> str | None:
    """Who signed, adding the signature to `files`. An amendment answers to the version before it."""
    path = record.paths.folder / APPROVAL
    signature = path.read_bytes() if path.exists() else b""
    if record.history.versions and (earlier := _present_signers(record)) is not None:
        signers = earlier
    name = signatures.signer(message, signature, signers) if signature and signers else None
    if signers is not None and name is None:
        cause = f"{APPROVAL} is not a listed signer's approval of it" if signature else "nobody has signed it"
        raise RefusedError(f"this plan needs a signature, and {cause}; run `antehoc approve --key KEY`")
    if name or (signature and signatures.is_signature_of(message, signature)):
        files[APPROVAL] = signature
    return name


def _present_signers(record: Record) -> bytes | None:
    version = record.history.version
    if not version.frozen.authors:
        return signers_of(record, version)
    opening = Proof.kept_for(record.history).opening(version.frozen.authors)
    return anonymising.withheld_signers(record.paths.folder, version.snapshot, opening)


def _keep_line_endings(folder: Path) -> None:
    """Stop git from changing line endings on checkout, which would change every hash."""
    path = folder / _GIT_ATTRIBUTES
    content = path.read_bytes() if path.exists() else b""
    if _EXACT_BYTES.strip() not in content.splitlines():
        path.write_bytes(content + (b"\n" if content[-1:] not in b"\n" else b"") + _EXACT_BYTES)

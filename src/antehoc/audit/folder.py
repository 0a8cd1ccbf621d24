"""Compare the files beside a record with it: the plan, result files, code and outputs."""

import os
from contextlib import suppress
from pathlib import Path

from antehoc.audit.files import plan_differences
from antehoc.audit.findings import Findings, disagreements
from antehoc.errors import InputError, listed
from antehoc.record.doubts import older_tables
from antehoc.record.hashing import Hasher, differences, hash_bytes
from antehoc.record.ledger import LEDGER
from antehoc.record.paths import PLAN
from antehoc.record.rereading import is_here, reread, result_files
from antehoc.record.snapshot import is_inside
from antehoc.record.store import Record

_LARGEST_TEXT = 2**28


def check_folder(record: Record, findings: Findings) -> None:
    history, hasher = record.history, Hasher()
    matched: list[str] = []
    if patterns := [pattern for table in history.plan.results.values() for pattern in table.files]:
        with findings.checking(PLAN):
            matched = result_files(record, patterns)
    _check_plan(record, hasher, findings)
    _check_inputs(record, matched, hasher, findings)
    _check_outputs(record, hasher, findings)
    _check_results_existed(record, matched, findings)
    if not findings.problems:
        _check_tables(record, findings)
        _check_trials(record, findings)


def _check_plan(record: Record, hasher: Hasher, findings: Findings) -> None:
    """A reader will look at this `plan.toml`, so it must say what was frozen. It alone may be a link."""
    path, snapshot = record.paths.home / PLAN, record.history.version.snapshot
    if not path.is_file() or _has_hash(path, snapshot.files.get(PLAN), hasher):
        return
    with suppress(InputError):
        if not path.is_symlink() and not plan_differences(path.read_bytes(), snapshot.plan):
            return  # only its comments or its layout differ
    findings.problem(f"{PLAN}: differs from the file that the record was made with")


def _check_inputs(record: Record, matched: list[str], hasher: Hasher, findings: Findings) -> None:
    """Result files decide, so they must not differ. Work on a project goes on, so its other files may."""
    history, home = record.history, record.paths.home.resolve()
    frozen = history.version.snapshot.files
    results = {*history.sources, *history.version.frozen.results_existed, *matched}
    absent, edited = [], []
    for name, digest in (history.sources | frozen).items():
        if history.sources.get(name, digest) != digest:
            findings.problem(f"{name}: was read with another hash than it was frozen with")
        elif not (is_inside(name) and is_here(home / name) and (home / name).is_file()):
            absent += [] if record.copy_of(name) else [name]
        elif name == PLAN or _has_hash(home / name, digest, hasher):
            continue
        elif name in results:
            findings.problem(f"{name}: differs from the file that the record was made with")
        else:
            edited.append(name)
    if absent:
        findings.skip(f"inputs that are absent or outside the study: {listed(absent, most=3)}")
    if lent := history.plan.unpinned:
        findings.skip(f"what the plan leaves unpinned, which cells could read as it was: {listed(lent)}")
    if edited:
        findings.skip(f"files edited since freezing, which are not those that ran: {listed(edited, most=5)}")


def _check_outputs(record: Record, hasher: Hasher, findings: Findings) -> None:
    gone, work = [], record.paths.home.resolve() / record.paths.work.name
    for cell, finished in record.history.complete.items():
        if finished.gave_up:  # nothing reads what it left
            continue
        found = hasher.outputs(work / cell, finished.outputs) if is_here(work / cell) else {}
        for name, change in differences(finished.outputs, found).items():
            if change == "removed":
                gone.append(f"work/{cell}/{name}")
            else:
                findings.problem(f"work/{cell}/{name}: was {change} after its cell finished")
    if gone:
        findings.skip(f"outputs that are absent or outside the study: {listed(gone, most=2)}")


def _check_results_existed(record: Record, matched: list[str], findings: Findings) -> None:
    """A result file that a digest covers was there when that version was frozen."""
    history = record.history
    results = {*history.sources, *matched}
    patterns = {pattern for table in history.plan.results.values() for pattern in table.files}
    for version in history.versions:
        own = {pattern for table in version.snapshot.plan.results.values() for pattern in table.files}
        frozen = results & version.snapshot.files.keys()
        if frozen and own >= patterns and not version.frozen.results_existed:
            findings.problem(
                f"{min(frozen)}: was frozen with version {version.frozen.version}, "
                "which claims that no results existed"
            )


def _check_tables(record: Record, findings: Findings) -> None:
    """Tables of an older format may have been read otherwise, which is a doubt and no damage."""
    history, unchecked = record.history, []
    for name in history.tables.keys() - older_tables(history):
        with findings.checking(place := next(iter(history.tables[name].files), name)):
            found = reread(record, name)
            if found.difference:
                findings.problem(f"record/{place}: {found.difference}")
            elif not found.compared:
                unchecked.append(name)
    if unchecked:
        findings.skip(f"that these tables hold the rows of their result files: {listed(sorted(unchecked))}")


def _check_trials(record: Record, findings: Findings) -> None:
    """Opening the record made each choice again from its scores. Those must be what the trials wrote."""
    history, work = record.history, record.paths.home.resolve() / record.paths.work.name
    selections = (stage.name for stage in history.plan.stages if stage.select)
    for cell in (
        cell for name in selections for cell in history.cells(name) if cell.name in history.complete
    ):
        from antehoc.record.trial_scores import trial_scores

        recorded = history.choices.made[cell.name].scores
        outputs = (
            work / name / output for name in recorded for output in history.complete[name].named_outputs()
        )
        if not (
            all(is_here(work / name) and (work / name).is_dir() for name in recorded)
            and all(map(os.path.lexists, outputs))
        ):
            findings.skip(f'that "{cell.stage}" chose by the scores in its trials\' files, which are absent')
            continue
        with findings.checking(f"{LEDGER}, {cell.name}"):
            for difference in disagreements(recorded, trial_scores(history, cell, work), prose=()):
                findings.problem(f"record/{LEDGER}: the score of {difference}")


def _has_hash(path: Path, digest: str | None, hasher: Hasher) -> bool:
    """Whether a file has a hash, as it is or with the line endings that git may have changed."""
    if hasher.file(path) == digest:
        return True
    if path.stat().st_size > _LARGEST_TEXT:
        return False
    unix = path.read_bytes().replace(b"\r\n", b"\n")
    return digest in (hash_bytes(unix), hash_bytes(unix.replace(b"\n", b"\r\n")))

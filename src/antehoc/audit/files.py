"""Compare files with their hashes: those in the record, and those beside it. No path out is followed."""

import os
from pathlib import Path

from antehoc.audit.findings import Findings, disagreements
from antehoc.errors import InputError, listed
from antehoc.plan.plan import Plan
from antehoc.plan.reading import parse_plan
from antehoc.record.hashing import Hasher, differences
from antehoc.record.ledger import LEDGER
from antehoc.record.paths import PLAN
from antehoc.record.snapshot import is_inside
from antehoc.record.store import COPIES, Record, copy_name


def check_record(record: Record, findings: Findings) -> None:
    history = record.history
    if record.torn:
        findings.problem(
            f"record/{LEDGER}: its last line is incomplete; after a crash, `antehoc run` mends that"
        )
    for name in history.files:
        with findings.checking(name):
            record.read(name)
    for name in record.strays():
        findings.problem(f"record/{name}: no event vouches for it; it was added, or the ledger was cut short")
    for version in history.versions:
        folder, frozen = f"v{version.frozen.version}/", version.snapshot.files
        copies = {copy_name(name): digest for name, digest in frozen.items()}
        copies |= {COPIES + name: digest for name, digest in frozen.items() if version.frozen.format == 1}
        for name, digest in version.frozen.files.items():
            if name.startswith(folder + COPIES) and copies.get(name.removeprefix(folder)) != digest:
                findings.problem(f"record/{name}: is not the file that was frozen")
        if (wording := record.copy_of(PLAN, version)) is None:
            findings.problem(f"record/{folder}{copy_name(PLAN)}: is missing")
            continue
        with findings.checking(wording):
            _check_wording(record.read(wording), version.snapshot.plan, f"record/{wording}", findings)


def _check_wording(content: bytes, frozen: Plan, name: str, findings: Findings) -> None:
    """People read `plan.toml` and the verdict comes from the frozen plan, so the two must say the same."""
    try:
        written = parse_plan(content, PLAN).model_dump(mode="json")
    except InputError:
        findings.skip(f"that {name} says what was frozen, since this version would refuse it")
        return
    stored = frozen.model_dump(mode="json")
    for stage, resolved in zip(written["stage"], stored["stage"], strict=False):
        if stage["gate"] and resolved["gate"] and isinstance(stage["gate"]["cutoffs"], str):
            stage["gate"]["cutoffs"] = resolved["gate"]["cutoffs"]
    for difference in disagreements(stored, written):
        findings.problem(f"{name}: is not the plan that was frozen: {difference}")


def check_folder(record: Record, findings: Findings) -> None:
    """A reader will look at the study's own files, so those that are there must be the recorded ones."""
    history, home, hasher = record.history, record.paths.home.resolve(), Hasher()
    absent = []
    for name, digest in (history.sources | history.version.snapshot.files).items():
        if is_inside(name) and _is_here(home / name) and (home / name).is_file():
            if hasher.file(home / name) != digest:
                findings.problem(f"{name}: differs from the file that the record was made with")
        elif record.copy_of(name) is None:
            absent.append(name)
    if absent:
        findings.skip(f"inputs that are absent or outside the study: {listed(absent, most=3)}")

    gone = []
    for cell, finished in history.complete.items():
        folder = home / record.paths.work.name / cell
        found = hasher.outputs(folder, finished.outputs) if _is_here(folder) else {}
        for name, change in differences(finished.outputs, found).items():
            if change == "removed":
                gone.append(f"work/{cell}/{name}")
            else:
                findings.problem(f"work/{cell}/{name}: was {change} after its cell finished")
    if gone:
        findings.skip(f"outputs that are absent or outside the study: {listed(gone, most=2)}")


def _is_here(path: Path) -> bool:
    return "\0" not in str(path) and os.path.realpath(path) == str(path)

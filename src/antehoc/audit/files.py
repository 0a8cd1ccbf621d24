"""Compare the files in a record with their hashes, and the plan that people read with the frozen one."""

from antehoc.audit.findings import Findings, disagreements
from antehoc.errors import InputError
from antehoc.plan.plan import Plan
from antehoc.plan.reading import parse_plan
from antehoc.record.events import FORMAT
from antehoc.record.history import Version
from antehoc.record.ledger import LEDGER
from antehoc.record.paths import PLAN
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
            _check_wording(record.read(wording), version, f"record/{wording}", findings)


def _check_wording(content: bytes, version: Version, name: str, findings: Findings) -> None:
    """People read `plan.toml` and the verdict comes from the frozen plan, so the two must say the same."""
    try:
        for difference in plan_differences(content, version.snapshot.plan):
            findings.problem(f"{name}: is not the plan that was frozen: {difference}")
    except InputError as error:
        if version.frozen.format < FORMAT:
            findings.skip(f"that {name} says what was frozen, since this version would refuse it")
        else:
            findings.problem(f"{name}: is not the plan that was frozen: {error}")


def plan_differences(content: bytes, frozen: Plan) -> list[str]:
    """Where a `plan.toml` says something else than a frozen plan."""
    written, stored = (plan.model_dump(mode="json") for plan in (parse_plan(content, PLAN), frozen))
    for stage, resolved in zip(written["stage"], stored["stage"], strict=False):
        if stage["gate"] and resolved["gate"] and isinstance(stage["gate"]["cutoffs"], str):
            stage["gate"]["cutoffs"] = resolved["gate"]["cutoffs"]
    return list(disagreements(stored, written, prose=()))

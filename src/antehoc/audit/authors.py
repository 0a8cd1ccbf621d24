"""Check a claim to an anonymous study against the commitments in its ledger."""

from pathlib import Path

from antehoc.audit.findings import Findings
from antehoc.record.authorship import Opening, Proof
from antehoc.record.history import History


def check_authors(history: History, claim: Path | None, findings: Findings) -> dict[int, Opening]:
    """By version, the openings that hold."""
    versions = [each.frozen for each in history.versions]
    if len({bool(each.authors) for each in versions}) > 1:
        findings.problem("some versions of the plan are anonymous and others are not")
    if claim is None:
        if versions[0].authors:
            findings.skip("who froze and approved the plan, which is anonymous: give --authors")
        return {}
    proof = Proof.read(claim)
    opened = {
        each.version: opening
        for each in versions
        if (opening := proof.opening(each.authors)) and opening.digest == each.digest
    }
    if not opened:
        findings.problem(f"{claim}: does not open a commitment of this record, so it proves nothing")
    for each in versions:
        if each.version not in opened:
            findings.skip(f"who froze version {each.version}: the authors' file does not say")
    return opened


def told(opened: dict[int, Opening]) -> list[str]:
    return [
        f"Version {version} was frozen in the name of {each.by}"
        + (f", at git commit {each.commit[:12]}{' with changes' * each.dirty}." if each.commit else ".")
        for version, each in opened.items()
    ]

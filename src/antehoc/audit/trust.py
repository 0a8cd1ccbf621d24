"""How far a consistent record can be trusted, given what the auditor holds from elsewhere."""

from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

from antehoc.audit.authors import check_authors, told
from antehoc.audit.findings import Findings
from antehoc.errors import require_extra
from antehoc.record import events, signatures
from antehoc.record.anonymising import withheld_signers
from antehoc.record.authorship import Opening
from antehoc.record.freezing import TIMESTAMP, signers_of
from antehoc.record.hashing import matches
from antehoc.record.history import Version
from antehoc.record.ledger import LEDGER
from antehoc.record.paths import APPROVAL
from antehoc.record.store import Record


@dataclass(frozen=True)
class Anchors:
    """What the auditor knows without trusting the record."""

    digest: str | None = None
    head: str | None = None
    signers: Path | None = None
    authority: Path | None = None
    """PEM certificates of the timestamp authorities that the auditor trusts."""
    registration: Path | None = None
    """An archive that was packed before the run."""
    authors: Path | None = None
    """The file with which the authors of an anonymous study claim it."""


def check_anchors(record: Record, anchors: Anchors, findings: Findings) -> tuple[str, tuple[str, ...]]:
    """The level of trust, and each thing that was established."""
    pinned = _pins(record, anchors, findings)
    opened = check_authors(record.history, anchors.authors, findings)
    signed = _signatures(record, anchors.signers, opened, findings)
    stamped, every_plan_stamped = _timestamps(record, anchors.authority, findings)
    trust = "timestamped" if every_plan_stamped else "signed" if signed else "self-consistent"
    return trust, (*pinned, *told(opened), *signed, *stamped)


def _pins(record: Record, anchors: Anchors, findings: Findings) -> list[str]:
    found, versions = [], record.history.versions
    if anchors.digest is not None:
        named = [each.frozen.version for each in versions if matches(anchors.digest, each.frozen.digest)]
        if not named:
            findings.problem(f"the plan's digest is {versions[-1].frozen.digest}, not {anchors.digest}")
        elif named[-1] < len(versions):
            findings.problem(
                f"the given digest is that of version {named[-1]}, and the plan was amended since; "
                f"the verdict rests on {versions[-1].frozen.digest}"
            )
        else:
            found.append("The plan has the digest that you gave.")
    if anchors.head is not None:
        if matches(anchors.head, record.head):
            found.append("The ledger ends with the hash that you gave.")
        else:
            findings.problem(f"record/{LEDGER}: ends with {record.head}, not {anchors.head}")
    return found


def _signatures(
    record: Record, signers: Path | None, opened: dict[int, Opening], findings: Findings
) -> list[str]:
    trusted = signers.read_bytes() if signers else None
    found: list[str] = []
    previous: Version | None = None
    for version in record.history.versions:
        frozen, name = version.frozen, f"v{version.frozen.version}/{APPROVAL}"
        message = signatures.statement(
            frozen.digest, frozen.version, previous.frozen.digest if previous else "", frozen.kept
        )
        ruling = previous if previous and previous.snapshot.plan.approval else version
        with findings.checking(name):
            signature, own = _approval(record, version, ruling, opened)
            if own is not None and not (signature and _signer(message, signature, own, frozen)):
                findings.problem(
                    f"record/{name}: the plan calls for a listed signer's approval, and has none"
                )
            if trusted is None:
                if signature:
                    findings.skip("whose key signed the plan: give --signers")
            elif signature and (who := _signer(message, signature, trusted, frozen)):
                found.append(f"{who} approved version {frozen.version} of the plan.")
            else:
                findings.problem(f"record/{name}: no key in {signers} approved version {frozen.version}")
        previous = version
    return found


def _approval(
    record: Record, version: Version, ruling: Version, opened: dict[int, Opening]
) -> tuple[bytes, bytes | None]:
    """A version's signature, and the signers that it answers to. Anonymous authors keep their own."""
    frozen, name = version.frozen, f"v{version.frozen.version}/{APPROVAL}"
    if not frozen.authors:
        signature = record.read(name) if name in frozen.files else b""
        return signature, None if frozen.replicates else signers_of(record, ruling)
    own, rules = opened.get(frozen.version), opened.get(ruling.frozen.version)
    is_bound = own and rules and not frozen.replicates
    signers = withheld_signers(record.paths.folder, ruling.snapshot, rules) if is_bound else None
    return own.signature.encode("latin-1") if own else b"", signers


def _signer(message: bytes, signature: bytes, signers: bytes, frozen: events.Frozen) -> str | None:
    if who := signatures.signer(message, signature, signers):
        return who
    who = signatures.signer(message, signature, signers, at=datetime.fromisoformat(frozen.time))
    return who and f"{who}, whose key has expired but was valid at the time that the ledger gives,"


def _timestamps(record: Record, authority: Path | None, findings: Findings) -> tuple[list[str], bool]:
    history = record.history
    plans = [
        (name, each.frozen.digest, f"version {each.frozen.version} of the plan")
        for each in history.versions
        if (name := f"v{each.frozen.version}/{TIMESTAMP}") in each.frozen.files
    ]
    ledgers = [
        (name, record.hashes[line - 1], f"the ledger up to line {line}")
        for line, event in enumerate(history.events)
        if isinstance(event, events.Timestamped)
        for name in event.files
    ]
    if authority:
        require_extra("timestamp", "rfc3161_client")
        if not plans + ledgers:
            findings.problem("the record holds no timestamp for the authority to vouch for")
    elif plans or ledgers:
        findings.skip("who made the timestamps: give --authority")
    if not plans + ledgers or find_spec("rfc3161_client") is None:
        return [], False
    from antehoc.record.timestamps import read_roots, token_time

    found, roots = [], read_roots(authority) if authority else []
    for name, subject, what in plans + ledgers:
        with findings.checking(name):
            try:
                time = token_time(record.read(name), subject, roots)
                found.append(f"The authority saw {what} at {time:%Y-%m-%d %H:%M:%S} UTC.")
            except ValueError as error:
                findings.problem(f"record/{name}: {error}")
    return (found, len(plans) == len(history.versions)) if authority else ([], False)

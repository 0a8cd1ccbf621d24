"""Keep the authors out of a version of the plan: what can be left out is, and the rest is refused."""

from collections.abc import Mapping
from pathlib import Path

from antehoc.errors import RefusedError
from antehoc.record import events, kinds
from antehoc.record.authorship import ANONYMOUS, Opening, Proof
from antehoc.record.hashing import hash_bytes
from antehoc.record.identity import Identity
from antehoc.record.paths import APPROVAL, PLAN
from antehoc.record.snapshot import PACKAGE, Snapshot, name_of
from antehoc.record.store import COPIES, Record, copy_name


def anonymous_version(
    event: events.Frozen, files: Mapping[str, bytes], snapshot: Snapshot, folder: Path, proof: Proof
) -> tuple[events.Frozen, dict[str, bytes], Proof]:
    """A version's event and files as they may be published, and the proof that holds what was taken out."""
    opening = Opening(
        **event.model_dump(include={"digest", "by", "commit", "dirty"}),
        signature=files.get(APPROVAL, b"").decode("latin-1"),
        signers=_signers(snapshot, folder).decode("latin-1"),
    )
    proof = proof.model_copy(update={"openings": (*proof.openings, opening)})
    identity = proof.identity(folder)
    identity.refuse({"the note": event.note, "the reason": event.reason})
    identity.refuse({f"the name of {name}": name for name in event.results_existed})
    copies = {name: files[copy_name(name)] for name in snapshot.files if copy_name(name) in files}
    left_out = withheld(snapshot, copies, folder, identity)
    public = {copy_name(name): content for name, content in copies.items() if name not in left_out}
    public |= {name: files[name] for name in files if not name.startswith((COPIES, APPROVAL, "signers"))}
    hidden = {"by": ANONYMOUS, "commit": "", "dirty": False, "authors": opening.commitment}
    return event.model_copy(update=hidden), public, proof


def withheld(
    snapshot: Snapshot, copies: Mapping[str, bytes], folder: Path, identity: Identity
) -> dict[str, str]:
    """The copies that an anonymous record goes without, each with its cause."""
    plan, signers = snapshot.plan, _signers(snapshot, folder)
    # The audit reads these two, so they cannot be left out.
    needed = {PLAN, *([name_of(items, folder)] if (items := plan.span and plan.span.settings.items) else [])}
    identity.refuse({name: copies[name] for name in needed & copies.keys()})
    identity.refuse({f"the name of {name}": name for name in snapshot.files})
    causes = {
        name: "it lists the signers" if content == signers != b"" else identity.why_withheld(name, content)
        for name, content in copies.items()
        if name not in needed
    }
    return {name: cause for name, cause in causes.items() if cause}


def _signers(snapshot: Snapshot, folder: Path) -> bytes:
    return (folder / approval.signers).read_bytes() if (approval := snapshot.plan.approval) else b""


def withheld_signers(folder: Path, snapshot: Snapshot, opening: Opening | None) -> bytes | None:
    """The allowed-signers file that an anonymous version froze: from its opening, or else from the folder."""
    if (approval := snapshot.plan.approval) is None:
        return None
    path = folder / approval.signers
    content = opening.signers.encode("latin-1") if opening else path.read_bytes() if path.is_file() else b""
    if hash_bytes(content) != snapshot.files.get(name_of(approval.signers, folder)):
        raise RefusedError(f"{approval.signers}: is not the list of signers that was frozen")
    return content


def uncopied(record: Record) -> list[str]:
    """The frozen code, settings and front pages that the record has no copy of."""
    frozen = (name for name in record.history.version.snapshot.files if not name.startswith(PACKAGE))
    readable = (name for name in frozen if kinds.is_code_or_settings(name) or kinds.is_front_page(name))
    return [name for name in readable if not record.copy_of(name)]

"""`antehoc pack`: audit a study, and write its record as one archive."""

import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from antehoc.audit import Anchors, audit
from antehoc.errors import AntehocError, InputError, RefusedError
from antehoc.record import archive, authorship, witness
from antehoc.record.paths import PACKED_RECORD, REGISTRATION, write_durably
from antehoc.record.store import Record


def pack(record: Record, path: Path | None, allow: Collection[str]) -> Path:
    paths, history = record.paths, record.history
    default = REGISTRATION if history.seen() == "nothing" else PACKED_RECORD
    path = paths.home / default if path is None else path / default if path.is_dir() else path
    if path.suffix.lower() != ".zip":
        raise InputError(f"{path}: an archive's name must end in .zip")
    if any(path.resolve().is_relative_to(folder.resolve()) for folder in (paths.record, paths.work)):
        raise InputError(f"{path}: a file added to record/ or work/ fails the audit; choose another folder")
    found = audit(paths, Anchors())
    if not found.ok:
        raise RefusedError(f"the audit fails, so there is nothing to publish: {found.problems[0]}")
    if witness.loss(witness.missing(witness.testimony(paths), record.hashes)):
        raise RefusedError("the record was wound back after results were seen; `antehoc run` sets that right")
    files = archive.contents(record)
    if authorship.is_anonymous(history):
        proof = authorship.Proof.kept_for(history).with_words((), allow)
        proof.identity(paths.folder).refuse(files)
    content = archive.zipped(files)
    if found.doubts:
        _require_same_doubts(content, found.doubts)
    if path.exists() and path.read_bytes() != content and not _is_outdated(path, record):
        raise InputError(f"{path}: exists, and may have been published; move it, or choose another name")
    write_durably(path, content)
    return path


def _is_outdated(path: Path, record: Record) -> bool:
    """Whether it is an earlier pack of this record, with nothing added. A registration is never outdated."""
    with suppress(AntehocError), archive.unpacked(path) as paths:
        earlier = Record.open(paths)
        is_earlier = earlier.head in record.hashes and earlier.history.seen() != "nothing"
        return is_earlier and archive.zipped(archive.contents(earlier)) == path.read_bytes()
    return False


def _require_same_doubts(content: bytes, doubts: Collection[str]) -> None:
    """A doubt may rest on a file beside the record, and packing must not make it vanish."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        with archive.unpacked(Path(file.name)) as paths:
            kept = audit(paths, Anchors()).doubts
    if lost := [each for each in doubts if each not in kept]:
        raise RefusedError(f"the verdict is in doubt, and an archive would not show it: {lost[0]}")

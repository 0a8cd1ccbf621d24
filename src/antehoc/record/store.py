"""Reading and adding to `record/`. Files are written first; an event then makes them count."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from antehoc.errors import InputError
from antehoc.record import authorship, events, witness
from antehoc.record.hashing import hash_bytes
from antehoc.record.history import History, OrderError, Version
from antehoc.record.identity import Identity
from antehoc.record.ignoring import is_left_by_editor
from antehoc.record.ledger import LEDGER, DamagedRecordError, read_lines, split_torn, write_line
from antehoc.record.paths import StudyPaths, write_all_durably, write_durably
from antehoc.record.redacting import redacted
from antehoc.record.snapshot import MANIFEST, Snapshot, is_inside

OUTCOME = "outcome.json"
COPIES = "files/"


class Record:
    def __init__(self, paths: StudyPaths) -> None:
        self.paths = paths
        self.history = History()
        self.hashes: list[str] = []
        """Of each event."""
        self.torn = b""
        """What a crash left after the last whole line."""

    @property
    def head(self) -> str:
        return self.hashes[-1] if self.hashes else ""

    @classmethod
    def open(cls, paths: StudyPaths) -> "Record":
        record = cls(paths)
        record.replay()
        return record

    def replay(self, inspect: Callable[[events.Event], None] = lambda _: None) -> None:
        """Read the ledger. `inspect` sees each event while `history` is still as it was before it."""
        if not os.path.lexists(self.paths.record / LEDGER):
            return
        whole, self.torn = split_torn(self._path(LEDGER).read_bytes())
        for number, (event, own) in enumerate(read_lines(whole), start=1):
            inspect(event)
            try:
                self._apply(event)
            except OrderError as error:
                raise DamagedRecordError(
                    f"{LEDGER}, line {number}", f"{event.event} out of order: {error}"
                ) from None
            self.hashes.append(own)

    def require_frozen(self) -> None:
        if not self.history.versions:
            raise InputError(f"{self.paths.plan}: is not frozen yet; run `antehoc freeze` first")

    def read(self, name: str, event: events.Event | None = None) -> bytes:
        """A file that the ledger, or this event, vouches for."""
        content = self._path(name).read_bytes()
        if hash_bytes(content) != (event.files if event else self.history.files).get(name):
            raise DamagedRecordError(name, "was changed: it does not match its hash in the ledger")
        return content

    def append(self, event: events.Event, files: Mapping[str, bytes] = {}) -> None:
        if authorship.is_anonymous(self.history) and not isinstance(event, events.Frozen):
            event, files = redacted(event, files, self._identity)
        write_all_durably(self.paths.record, files)
        hashes = {name: hash_bytes(content) for name, content in files.items()}
        event = event.model_copy(update={"time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "files": hashes})
        format = self.history.format if self.history.versions else events.FORMAT
        line, own = write_line(event, self.head, event.format if isinstance(event, events.Frozen) else format)
        self._apply(event)
        with (self.paths.record / LEDGER).open("ab") as ledger:
            ledger.write(line)
            ledger.flush()
            if not isinstance(event, events.Started):  # a start claims nothing, and the next event syncs it
                os.fsync(ledger.fileno())
        with suppress(FileNotFoundError), witness.path(self.paths).open("ab") as second:
            second.write(line)
        self.hashes.append(own)

    def place(self, *parts: str) -> str:
        """The name of a file that belongs to the current version."""
        return "/".join([f"v{len(self.history.versions)}", *parts])

    def copy_of(self, name: str, version: Version | None = None) -> str | None:
        """Where the record holds a frozen file: under the first version that froze it with that content."""
        version = version or self.history.version
        digest = version.snapshot.files.get(name)
        return self.holder(copy_name(name), digest) or self.holder(f"{COPIES}{name}", digest)

    def holder(self, name: str, digest: str | None) -> str | None:
        """The file that some version has under this name, with this hash."""
        places = (f"v{each.frozen.version}/{name}" for each in reversed(self.history.versions))
        return next((place for place in places if self.history.files.get(place, "") == digest), None)

    def snapshot(self, event: events.Frozen) -> Snapshot:
        """What this event freezes."""
        folder = f"v{event.version}/"
        try:
            return Snapshot.load(lambda name: self.read(folder + name, event), event.format)
        except (ValueError, KeyError, TypeError, RecursionError):
            cause = "is not a frozen plan that this antehoc can read"
            raise DamagedRecordError(folder + MANIFEST, cause) from None

    def provenance(self) -> dict[str, object]:
        """What every result file says of the plan that it was made under."""
        return {
            "digest": self.history.version.frozen.digest,
            "frozen_at": self.history.version.frozen.time,
            "amendments": [
                {"version": each.frozen.version, "time": each.frozen.time, "post_hoc": each.post_hoc}
                for each in self.history.versions[1:]
            ],
        }

    def strays(self) -> list[str]:
        """Files in `record/` that no event vouches for, but for those that viewing a folder leaves."""
        root = self.paths.record
        names = (
            path.relative_to(root).as_posix()
            for path in root.rglob("*")
            if path.is_symlink() or not path.is_dir()
        )
        unknown = (name for name in names if name not in self.history.files and name != LEDGER)
        return sorted(name for name in unknown if not any(map(_is_litter, name.split("/"))))

    def repair(self) -> "Record":
        """Undo what a crash left half done, and notice lost events. Only for the holder of the lock."""
        ledger, strays = self.paths.record / LEDGER, self.strays()
        whole = ledger.read_bytes().removesuffix(self.torn)
        if self.torn and _is_whole_ledger(whole + self.torn):
            write_durably(ledger, whole + self.torn + b"\n")
            return Record.open(self.paths).repair()
        testimony = witness.testimony(self.paths)
        missing = [] if whole.startswith(testimony) else witness.missing(testimony, self.hashes)
        if missing and testimony.startswith(whole) and self._can_restore(testimony, missing):
            write_durably(ledger, testimony)
            return Record.open(self.paths).repair()
        lost = witness.loss(missing) or self._loss_shown_by(strays)
        if self.torn:
            os.truncate(ledger, len(whole))
            if self.history.versions:
                self.append(events.Repaired(dropped_bytes=len(self.torn)))
            self.torn = b""
        if lost:
            self.append(lost)
        if not witness.path(self.paths).exists() or testimony != whole:
            witness.path(self.paths).write_bytes(ledger.read_bytes())
        for name in strays:
            self.paths.set_aside(self.paths.record / name)
        return self

    @cached_property
    def _identity(self) -> Identity:
        return authorship.Proof.kept_for(self.history).identity(self.paths.folder)

    def _can_restore(self, testimony: bytes, missing: list[tuple[events.Event, str]]) -> bool:
        """Whether the ledger alone was wound back, as by `git checkout`, and its files are all still here."""
        try:
            for event, _ in missing:
                for name in event.files:
                    self.read(name, event)
        except DamagedRecordError:
            return False
        return bool(self.hashes) and _is_whole_ledger(testimony)

    def _loss_shown_by(self, strays: list[str]) -> events.Lost | None:
        """No crash leaves an outcome in a record of a study that never ran."""
        has_outcome = any(name.partition("/")[2] == OUTCOME for name in strays)
        has_run = self.history.attempts or self.history.tables
        return events.Lost(seen="verdicts") if has_outcome and not has_run else None

    def _apply(self, event: events.Event) -> None:
        self.history.apply(event, self.snapshot(event) if isinstance(event, events.Frozen) else None)

    def _path(self, name: str) -> Path:
        root = self.paths.home.resolve() / self.paths.record.name
        path = root / name
        if "\0" in name or not is_inside(name) or os.path.realpath(path) != str(path):
            raise DamagedRecordError(name, "is a link, or leads out of the record")
        if not path.is_file():
            raise DamagedRecordError(name, "is missing")
        return path


def copy_name(name: str) -> str:
    """A frozen file's copy. One that git would obey, or that a notebook filter would strip, is renamed.

    >>> [copy_name(name) for name in ("a.py", "../src/b.py", "eda.ipynb", "data/.gitignore")]
    ['files/a.py', 'files/^/src/b.py', 'files/eda.ipynb.frozen', 'files/data/.gitignore.frozen']
    """
    suffix = ".frozen" if name.endswith((".ipynb", ".gitignore", ".gitattributes", ".frozen")) else ""
    return COPIES + "/".join("^" if part == ".." else part for part in name.split("/")) + suffix


def _is_litter(name: str) -> bool:
    return name in (".DS_Store", "__pycache__") or is_left_by_editor(name)


def _is_whole_ledger(content: bytes) -> bool:
    try:
        return bool(list(read_lines(content)))
    except DamagedRecordError:
        return False

"""Run a frozen plan afresh in another folder, and set the two outcomes side by side."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from antehoc.errors import InputError
from antehoc.record import freezing
from antehoc.record.paths import PLAN, StudyPaths
from antehoc.record.status import Status
from antehoc.record.store import Record, copy_name
from antehoc.record.verifying import Verifier
from antehoc.run.recovery import writing


@dataclass(frozen=True)
class Replication:
    original: Status
    replica: Status

    @property
    def agrees(self) -> bool:
        """Whether both ended the same way, with the same label for every verdict."""
        one, other = (
            (status.state, {name: decision.label for name, decision in status.verdicts.items()})
            for status in (self.original, self.replica)
        )
        return one == other

    def to_json(self) -> dict[str, Any]:
        return {**self.replica.to_json(), "agrees": self.agrees, "original": self.original.to_json()}


def prepare(original: Record, home: Path) -> StudyPaths:
    """Give `home` a record of the same plan. Its stages will start in the original's folder."""
    history, paths = original.history, StudyPaths(original.paths.folder, home)
    if history.version.concluded is None:
        raise InputError("there is nothing to replicate yet; run the study to its end first")
    if home.is_relative_to(paths.folder) and home != paths.folder:
        raise InputError(f"{home}: is inside the study, which would freeze it at the next amendment")
    begun = Record.open(paths).history.versions
    is_ours = bool(begun) and begun[0].frozen.replicates == original.head
    if not is_ours and (begun or (home / PLAN).exists()):
        raise InputError(f"{home}: holds a study already; write `antehoc run STUDY --replicate NEW_FOLDER`")
    Verifier(original).require_frozen_files()
    if not is_ours:
        frozen, snapshot = history.version.frozen, history.version.snapshot
        copies = {copy_name(name): original.copy_of(name) for name in snapshot.files}
        files = snapshot.stored | {name: original.read(held) for name, held in copies.items() if held}
        event = freezing.new_version(
            1,
            frozen.format,
            digest=frozen.digest,
            by=frozen.by,
            authors=frozen.authors,
            seen=history.seen() if history.post_hoc else "nothing",
            seals_intact=history.openings.intact,
            results_existed=history.versions[0].frozen.results_existed or frozen.results_existed,
            replicates=original.head,
        )
        with writing(paths) as record:
            freezing.commit(record, freezing.Draft(event, files))
    return paths

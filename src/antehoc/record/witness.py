"""A second copy of the ledger, in `work/`, where git does not reach.

It shows when `record/` was wound back or deleted, so that results which were seen cannot become unseen.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from antehoc.errors import AntehocError
from antehoc.record import events
from antehoc.record.ignoring import git
from antehoc.record.ledger import LEDGER, read_lines, split_torn
from antehoc.record.paths import StudyPaths
from antehoc.record.sightings import most, shown_by


def path(paths: StudyPaths) -> Path:
    return paths.private / LEDGER


def testimony(paths: StudyPaths) -> bytes:
    """The ledger as it last was here; in a folder without `work/`, as git last committed it."""
    if path(paths).exists():
        return split_torn(path(paths).read_bytes())[0]
    name = f"./{paths.record.name}/{LEDGER}"
    return os.fsencode(git(paths.home, "show", f"HEAD:{name}") or _deleted(paths.home, name))


def _deleted(folder: Path, name: str) -> str:
    """A file as it was before a commit deleted it. One that was only moved is still on show."""
    commit = (git(folder, "rev-list", "-1", "HEAD", "--", name) or "").strip()
    blob = commit and (git(folder, "rev-parse", "-q", "--verify", f"{commit}^:{name}") or "").strip()
    if not blob or blob in (git(folder, "ls-tree", "-r", "--full-tree", commit) or ""):
        return ""
    return git(folder, "show", blob) or ""


def missing(testimony: bytes, known: Collection[str]) -> list[tuple[events.Event, str]]:
    """The events of a testimony, with their hashes, that are not among the known hashes."""
    found, known = [], set(known)
    with suppress(AntehocError):  # what can be read of a damaged copy still counts
        for event, own in read_lines(testimony):
            if own not in known:
                found.append((event, own))
    return found


def loss(missing: list[tuple[events.Event, str]]) -> events.Lost | None:
    """The event that owns up to missing ones, unless they showed nothing."""
    # That result files exist, or that a plan is a replica, is found again without the ledger.
    sights = (event.seen if isinstance(event, events.Frozen) else shown_by(event) for event, _ in missing)
    seen = most(sights)
    return None if seen == "nothing" else events.Lost(head=missing[-1][1], seen=seen)

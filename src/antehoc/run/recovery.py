"""Bring a study back to a known state after a crash, a kill or Ctrl-C."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from antehoc.record import events
from antehoc.record.ledger import DamagedRecordError
from antehoc.record.locking import BusyError, claim, lock
from antehoc.record.paths import LOG, StudyPaths
from antehoc.record.sightings import shows_a_number
from antehoc.record.store import Record

MARK_FILE = "mark"


@contextmanager
def writing(paths: StudyPaths) -> Iterator[Record]:
    """Lock a study, and give its record with every loose end tied."""
    claim(paths)
    with lock(paths):
        yield recover(paths)


def recover(paths: StudyPaths, cluster_jobs_too: bool = False) -> Record:
    """End a dead run's processes, mend the ledger, and close its attempts. Jobs on a cluster run on."""
    from antehoc.run.clock import time_so_far
    from antehoc.run.guardian import sweep
    from antehoc.run.snapshot import site
    from antehoc.run.snapshot.reads import Reads

    mark = paths.private / MARK_FILE
    if mark.exists():
        sweep(mark.read_text())
        mark.unlink()
    record = Record.open(paths).repair()
    history, (spent, _) = record.history, time_so_far(record)
    site.clear_away(record, {cell for cell, job in history.running.items() if job and not cluster_jobs_too})
    for cell, job in list(history.running.items()):
        if cluster_jobs_too or not job:
            left = {path.name: "" for path in sorted((paths.work / cell).glob("*"))}
            attempt = history.attempts[cell]
            printed = shows_a_number(paths.attempt(cell, attempt) / LOG)
            record.append(
                events.Finished(
                    cell=cell,
                    attempt=attempt,
                    result="interrupted",
                    printed=printed,
                    readme_unread=Reads.of(paths.attempt(cell, attempt)).left_readme_unread,
                    outputs=left,
                    spent=spent,
                )
            )
    if not history.running:
        shutil.rmtree(paths.clear, ignore_errors=True)
    return record


def is_running(paths: StudyPaths) -> bool:
    """Whether a `run` is at work. If none is, clear data that a killed one left is removed."""
    if not paths.private.is_dir():
        return False
    try:
        with lock(paths, patience=0):
            if paths.clear.exists() and not any(Record.open(paths).history.running.values()):
                shutil.rmtree(paths.clear, ignore_errors=True)
    except BusyError:
        return True
    except (OSError, DamagedRecordError):
        pass  # a read-only copy has no lock to take, and damage is for the caller to report
    return False

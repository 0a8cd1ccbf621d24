"""Finding the logs in a file, a folder tree or a store, among whatever else is there."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from antehoc.errors import InputError
from antehoc.inputs.tables.formats import PARQUET, WORKBOOKS, format_of, is_hidden, is_sheet
from antehoc.inputs.training.choice import HELD_OUT, TRAINING
from antehoc.inputs.training.logs import mlflow_files, mlflow_sqlite, tensorboard
from antehoc.inputs.training.logs.log import Kind, Log
from antehoc.inputs.training.logs.table_files import NoTableError, opening, read_table_file
from antehoc.inputs.training.series import Series
from antehoc.plan.gate import words

MAX_DEPTH = 100

_DATABASES = (".db", ".sqlite", ".sqlite3")
_LOOSE_TEXT = (".log", ".txt")
_NOT_RUNS = ("node_modules", "__pycache__", "site-packages")
_CHECKPOINT = re.compile(r"checkpoint-(\d+)")
_MLFLOW_ARTIFACTS = re.compile(r"[0-9a-f]{32}/artifacts$")
_TRAINER_STATE = "trainer_state.json"
_SPLITS = TRAINING | HELD_OUT


def read_file(path: Path, name: str) -> Iterator[Log]:
    """The runs in a file that the user named, so that any fault in it is an error."""
    if tensorboard.is_event_file(path.name):
        yield tensorboard.read_events([path], name)
    elif mlflow_sqlite.is_store(path):
        yield from mlflow_sqlite.read_store(path)
    else:
        yield from read_table_file(path, name)


@dataclass
class Search:
    """A walk through folders. A log that cannot be read is reported as such, never passed over."""

    clues: Sequence[str]
    """A text file is taken for a log only if its opening has one of these words."""
    _seen: set[Path] = field(default_factory=set)

    def is_new(self, path: Path) -> bool:
        """Whether this is the first way to a file or folder, which links and overlapping paths can repeat."""
        real = path.resolve()
        new = real not in self._seen
        self._seen.add(real)
        return new

    def logs_in(self, folder: Path, name: PurePosixPath) -> Iterator[Log]:
        if not self.is_new(folder):
            return
        if len(name.parts) > MAX_DEPTH:
            raise InputError(f"{folder}: folders are nested past the limit of {MAX_DEPTH}")
        if mlflow_files.is_in_store(folder):
            yield from mlflow_files.read_store_folder(folder)
            return

        # A link such as `latest-run` comes last, so that a run is known by its own name.
        entries = sorted(filter(_may_hold_logs, folder.iterdir()), key=lambda p: (p.is_symlink(), p.name))
        entries = _without_stale_checkpoints(entries)
        label = str(name) if name.parts else folder.resolve().name
        if events := [path for path in entries if tensorboard.is_event_file(path.name) and path.is_file()]:
            for log in _guarded(label, lambda: iter([tensorboard.read_events(events, label)])):
                # `add_scalars` leaves an empty event file above the folders that have the points.
                if log.metrics or log.problem or not any(path.is_dir() for path in entries):
                    yield log

        splits: dict[str, list[Log]] = {}
        for path in (path for path in entries if path not in events):
            logs = _guarded(str(name / path.name), partial(self._logs_at, path, name / path.name))
            if words(path.name) & _SPLITS and format_of(path) not in _DATABASES and _is_leaf(path):
                splits[path.name] = list(logs)
            else:
                yield from logs
        yield from _joined(splits, PurePosixPath(label))

    def _logs_at(self, path: Path, name: PurePosixPath) -> Iterator[Log]:
        suffix = format_of(path)
        if path.is_dir():
            yield from self.logs_in(path, name)
        elif not path.is_file() or not self.is_new(path):
            return
        elif suffix in _DATABASES:
            yield from mlflow_sqlite.read_store(path) if mlflow_sqlite.is_store(path) else ()
        elif is_sheet(path) or suffix in _LOOSE_TEXT:
            if not self._has_clue(path):
                raise NoTableError
            yield from read_table_file(path, str(name))

    def _has_clue(self, path: Path) -> bool:
        if format_of(path) in (*PARQUET, *WORKBOOKS):
            return True
        # Without its zero bytes a UTF-16 log is noticed too, and then refused by name.
        text = opening(path).lower().replace(b"\0", b"")
        return any(clue.encode() in text for clue in self.clues)


def _guarded(name: str, read: Callable[[], Iterator[Log]]) -> Iterator[Log]:
    try:
        yield from read()
    except NoTableError:
        yield Log(name, Kind.OTHER, problem="there is no curve in it")
    except InputError as error:
        yield Log(name, Kind.UNREADABLE, problem=str(error))
    except OSError as error:
        yield Log(name, Kind.UNREADABLE, problem=f"{error.filename}: {error.strerror}")


def _may_hold_logs(path: Path) -> bool:
    return not (is_hidden(path.name) or path.name in _NOT_RUNS or _MLFLOW_ARTIFACTS.search(path.as_posix()))


def _is_leaf(path: Path) -> bool:
    """A file, or a folder of event files. Keras's profiler adds `plugins`."""
    return not path.is_dir() or all(
        "tfevents" in entry.name or entry.name == "plugins" for entry in path.iterdir()
    )


def _without_stale_checkpoints(entries: list[Path]) -> list[Path]:
    """Each Hugging Face checkpoint holds the log so far, and only the longest is the run."""
    steps = {
        path: int(match[1])
        for path in entries
        if (match := _CHECKPOINT.fullmatch(path.name)) and (path / _TRAINER_STATE).is_file()
    }
    states = [path for path in entries if path.name == _TRAINER_STATE]
    steps |= {path: _global_step(path) for path in states if steps}
    latest = max(reversed(steps), key=steps.__getitem__, default=None)
    return [path for path in entries if path not in steps or path == latest]


def _global_step(state: Path) -> int:
    match = re.search(rb'"global_step": *(\d+)', opening(state))
    return int(match[1]) if match else 0


def _joined(splits: dict[str, list[Log]], folder: PurePosixPath) -> Iterator[Log]:
    """Join `train` and `validation` logs that use the same tags, as Keras's do, into one run."""
    runs: dict[frozenset[str], dict[str, Log]] = {}
    for entry, logs in splits.items():
        stem = entry.rsplit(".", 1)[0]
        if len(logs) == 1 and any(not words(metric) & _SPLITS for metric in logs[0].metrics):
            runs.setdefault(frozenset(words(stem) - _SPLITS), {})[stem] = logs[0]
        else:
            yield from logs
    for shared, parts in runs.items():
        training = {m for stem, log in parts.items() if words(stem) & TRAINING for m in log.metrics}
        held_out = {m for stem, log in parts.items() if not words(stem) & TRAINING for m in log.metrics}
        if training & held_out and not any(words(metric) & HELD_OUT for metric in training):
            yield _join(parts, str(folder / "_".join(sorted(shared - {"loss"}))))
        else:
            yield from parts.values()


def _join(parts: dict[str, Log], name: str) -> Log:
    homes = {
        f"{'_'.join(sorted(words(stem) & _SPLITS))}/{metric}": (log, metric)
        for stem, log in parts.items()
        for metric in log.metrics
    }

    def load(metric: str) -> Series:
        log, own_name = homes[metric]
        return replace(log.load(own_name), metric=metric)

    notes = tuple(note for log in parts.values() for note in log.notes)
    return Log(name, next(iter(parts.values())).kind, list(homes), load, notes=notes)

"""From paths, addresses or values to the runs that are to be judged."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np

from antehoc.errors import InputError, listed
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.logs.log import Kind, Log, load_nothing
from antehoc.inputs.training.logs.memory import memory_logs
from antehoc.inputs.training.logs.mlflow_server import is_address, read_server, without_credentials
from antehoc.inputs.training.logs.search import Search, read_file
from antehoc.inputs.training.seeds import with_seeds
from antehoc.inputs.training.series import Run, Series, Skipped
from antehoc.plan.gate import words
from antehoc.progress import track

_MAYBE_NO_LOG = (Kind.PLAIN_TABLE, Kind.OTHER)


@dataclass(frozen=True)
class Filter:
    """Which runs to take. A pattern without `*` matches any name that contains it."""

    experiment: str | None = None
    name: str | None = None

    def wants_experiment(self, experiment: str | None) -> bool:
        return self.experiment is None or fnmatchcase(experiment or "", self.experiment)

    def wants(self, log: Log) -> bool:
        name = self.name or ""
        named = fnmatchcase(log.name, name) if "*" in name else name in log.name or name == log.run_id
        return named and (self.wants_experiment(log.experiment) or log.kind is Kind.UNREADABLE)


@dataclass(frozen=True)
class Found:
    runs: tuple[Run, ...]
    skipped: tuple[Skipped, ...]
    """Logs that are no training runs, or are a second copy of one."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Read:
    log: Log
    series: Sequence[Series]
    problem: str
    named: bool
    """The user named this very file, so it is a run whatever it holds."""

    def renamed(self, name: str) -> Self:
        return replace(self, log=replace(self.log, name=name))

    def runs(self) -> list[Run]:
        run = Run(self.log.name, None, problem=self.problem, unfinished=_unfinished(self.log))
        return [replace(run, series=series) for series in self.series] or [run]


def find_runs(source: Any, wanted: Wanted, only: Filter | None = None) -> Found:
    """Read the wanted series of every run. A run that lacks them stays, with the reason."""
    only = only or Filter()
    places = _places(source)
    logs = _logs(places, wanted, only) if places else ((g, True) for g in memory_logs(source, "", wanted))
    reads = _named_apart(
        [_read(log, wanted, named) for log, named in track(logs, "reading logs") if only.wants(log)]
    )
    if not any(read.series for read in reads):
        raise _nothing_to_judge(reads, [without_credentials(place) for place in places], only, wanted)
    kept, skipped = _sift(reads, wanted)
    runs = [run for read in kept for run in read.runs()]
    params = {read.log.name: read.log.params for read in kept}
    return Found(tuple(with_seeds(runs, params)), tuple(skipped), tuple(_notes(kept)))


def _places(source: Any) -> list[str]:
    """The paths and addresses that `source` names; none if it holds curves."""
    items = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    return list(dict.fromkeys(map(os.fspath, items)))


def _logs(places: Sequence[str], wanted: Wanted, only: Filter) -> Iterator[tuple[Log, bool]]:
    clues = ["loss", "acc", "reward"] if wanted.higher_is_better else ["loss"]
    search = Search(clues + [max(words(metric), key=len, default="") for metric in wanted.metrics])
    for place in places:
        if is_address(place):
            yield from ((log, False) for log in read_server(place, only.wants_experiment))
            continue
        path = Path(re.sub(r"^(sqlite:///|file:(//)?)", "", place)).expanduser()
        if path.is_dir():
            logs = search.logs_in(path, PurePosixPath(path.as_posix() if len(places) > 1 else ""))
            yield from ((log, False) for log in logs)
        elif not path.is_file():
            raise InputError(f"{without_credentials(place)}: there is no such file or folder")
        elif search.is_new(path):
            yield from ((log, log.kind is not Kind.MLFLOW) for log in read_file(path, path.as_posix()))


def _read(log: Log, wanted: Wanted, named: bool) -> _Read:
    # Dropping `load` frees the rest of the log, so memory grows only with what is judged.
    spent = replace(log, load=load_nothing)
    try:
        metrics = wanted.choose(log.metrics)
    except InputError as error:
        return _Read(spent, (), log.problem or str(error), named)
    try:
        return _Read(spent, [log.load(metric) for metric in metrics], "", named)
    except InputError as error:
        return _Read(replace(spent, kind=Kind.UNREADABLE), (), str(error), named)


def _named_apart(reads: list[_Read]) -> list[_Read]:
    """MLflow lets runs share a name, so add the experiment where there are several, and the id if need be."""
    if len({read.log.experiment for read in reads} - {None}) > 1:
        reads = [r.renamed(f"{r.log.experiment}/{r.log.name}") if r.log.experiment else r for r in reads]
    times = Counter(read.log.name for read in reads)
    return [
        r.renamed(f"{r.log.name} #{r.log.run_id[:8]}") if r.log.run_id and times[r.log.name] > 1 else r
        for r in reads
    ]


def _sift(reads: Sequence[_Read], wanted: Wanted) -> tuple[list[_Read], list[Skipped]]:
    """Part the runs from the rest. In doubt a log is a run, since leaving out a broken one could give GO."""
    judged = [read.log for read in reads if read.series]
    usual_metrics = {metric for log in judged for metric in log.metrics}
    usual_files = {_file_pattern(log.name) for log in judged}
    kept, skipped = [], []
    originals: dict[bytes, Log] = {}
    for read in reads:
        log = read.log
        if read.series:
            original = originals.setdefault(_fingerprint(read.series), log)
            if original.kind is log.kind or read.named:
                kept.append(read)
            else:
                skipped.append(Skipped(log.name, "another log has the same curve"))
        elif read.named or _should_have_curve(log, wanted, usual_metrics, usual_files):
            kept.append(read)
        elif log.kind not in _MAYBE_NO_LOG:
            skipped.append(Skipped(log.name, "it is no training run" if log.metrics else read.problem))
    return kept, skipped


def _should_have_curve(log: Log, wanted: Wanted, usual_metrics: set[str], usual_files: set[str]) -> bool:
    if log.kind is Kind.UNREADABLE or _file_pattern(log.name) in usual_files or _unfinished(log):
        return True
    if log.kind in _MAYBE_NO_LOG:
        return False
    if not log.metrics:
        return log.state != "FINISHED"  # which a parent of nested runs is
    return any(wanted.is_of_kind(metric) or metric in usual_metrics for metric in log.metrics)


def _file_pattern(name: str) -> str:
    return re.sub(r"\d+", "0", PurePosixPath(name).name)


def _fingerprint(series: Iterable[Series]) -> bytes:
    """The same for one curve in two formats, though TensorBoard keeps only single precision."""
    with np.errstate(over="ignore"):
        return b"".join(one.values.astype(np.float32).tobytes() for one in series)


def _unfinished(log: Log) -> str | None:
    return None if log.state == "FINISHED" else log.state


def _notes(reads: Sequence[_Read]) -> Iterator[str]:
    remarks: dict[str, list[str]] = {}
    for read in reads:
        said = list(read.log.notes)
        said += dict.fromkeys(note for series in read.series for note in series.notes)
        if read.series and (state := _unfinished(read.log)):
            said.append(f"MLflow has it as {state}, and it was judged as far as it got")
        for remark in said:
            remarks.setdefault(remark, []).append(read.log.name)
    return (f"{listed(names, most=3)}: {remark}." for remark, names in remarks.items())


def _nothing_to_judge(reads: Sequence[_Read], places: list[str], only: Filter, wanted: Wanted) -> InputError:
    if reads := [read for read in reads if read.log.kind is not Kind.OTHER]:
        read = max(
            reads, key=lambda r: (r.log.kind is Kind.UNREADABLE, sum(map(wanted.is_of_kind, r.log.metrics)))
        )
        located = read.log.kind is Kind.UNREADABLE and not read.problem.startswith("column")
        return InputError(read.problem if located else f"{read.log.name}: {read.problem}")
    where = ", ".join(places) or "curves"
    if only != Filter():
        return InputError(f"{where}: no run matches --experiment and --name; check their spelling")
    return InputError(
        f"{where}: found no training log with a loss; antehoc reads MLflow stores, TensorBoard events, "
        "trainer_state.json, CSV and JSON, and --metric names another series"
    )

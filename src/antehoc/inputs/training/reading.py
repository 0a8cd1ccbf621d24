"""From paths, addresses or values to the runs that are to be judged."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from antehoc.errors import InputError, listed
from antehoc.inputs.training.attempts import curves
from antehoc.inputs.training.choice import Wanted
from antehoc.inputs.training.closing import until_declared_end
from antehoc.inputs.training.copies import Read, sift
from antehoc.inputs.training.logs.log import Kind, Log, load_nothing
from antehoc.inputs.training.logs.memory import memory_logs
from antehoc.inputs.training.logs.mlflow_server import is_address, read_server, without_credentials
from antehoc.inputs.training.logs.plain_csv import TableFile, read_together
from antehoc.inputs.training.logs.search import Search
from antehoc.inputs.training.pieces import joined_pieces
from antehoc.inputs.training.seeds import with_seeds
from antehoc.inputs.training.series import Run, Skipped
from antehoc.inputs.training.unevaluated import with_late_breakdown
from antehoc.metrics.words import words
from antehoc.plan.gate import Restart
from antehoc.progress import track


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


def find_runs(
    source: Any, wanted: Wanted, only: Filter | None = None, restart: Restart | None = None
) -> Found:
    """Read the wanted series of every run. A run that lacks them stays, with the reason."""
    only = only or Filter()
    places = places_in(source)
    origins: list[str] = []
    logs = _logs(places, wanted, only, origins) if places else enumerate(memory_logs(source, "", wanted))
    choose = cache(wanted.choose)
    numbered = [
        (position, read)
        for position, log in track(logs, "reading logs")
        if only.wants(log)
        for read in _read(log, choose, restart, log.is_named or not places)
    ]
    reads = _named_apart([read for _, read in sorted(numbered, key=lambda pair: pair[0])])
    if not any(read.series for read in reads):
        raise _nothing_to_judge(reads, [without_credentials(place) for place in places], only, wanted)
    kept, skipped = sift(joined_pieces(reads), wanted)
    if len(places) > 1 and only == Filter():
        counted = {each.name for each in skipped} | {read.log.name for read in kept}
        seen = {
            origins[at] for at, read in numbered if read.series or read.log.run_id or read.log.name in counted
        }
        kept += [
            Read(Log(place), (), "there is no training log in it", True) for place in _barren(places, seen)
        ]
    runs = [
        Run(read.log.name, series, problem=read.problem, state=read.log.state)
        for read in kept
        for series in read.series or (None,)
    ]
    params = {read.log.name: read.log.params for read in kept if read.log.params}
    return Found(tuple(with_seeds(runs, params)), tuple(skipped), tuple(_notes(kept)))


def places_in(source: Any) -> list[str]:
    """The paths and addresses that `source` names; none if it holds curves."""
    items = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    return list(dict.fromkeys(map(os.fspath, items)))


def local_path(place: str) -> Path:
    """The path of a file or folder, which may be given as MLflow's URIs give it.

    >>> local_path("file:///tmp/my%20runs").as_posix(), local_path("sqlite:///mlflow.db").as_posix()
    ('/tmp/my runs', 'mlflow.db')
    """
    path = Path(place.removeprefix("sqlite:///")).expanduser()
    if place.startswith("sqlite:///") and not path.exists():
        return Path(unquote(str(path)))
    if not place.startswith("file:"):
        return path
    from urllib.request import url2pathname

    # People also write "file://" before a path as it is.
    typed = Path(place.removeprefix("file:").removeprefix("//")).expanduser()
    parts = urlsplit(place)
    proper = Path(url2pathname(parts.path))
    is_proper = parts.netloc in ("", "localhost") and not (parts.query or parts.fragment)
    return proper if is_proper and (proper.exists() or not typed.exists()) else typed


def _barren(places: Sequence[str], with_logs: Collection[str]) -> list[str]:
    """The named folders that gave no run, as when it died at its start. Nested ones share their logs."""
    real = {place: local_path(place).resolve() for place in places if not is_address(place)}
    fertile = {path for place, path in real.items() if place in with_logs or not path.is_dir()}
    above = {parent for path in fertile for parent in path.parents}
    return [
        place
        for place, path in real.items()
        if path not in above and fertile.isdisjoint([path, *path.parents])
    ]


def _logs(
    places: Sequence[str], wanted: Wanted, only: Filter, origins: list[str]
) -> Iterator[tuple[int, Log]]:
    """Each log with its position among the others, as tables are put off to be read together.

    `origins` is given the folder or server of each position.
    """
    clues = ["loss", "acc", "reward"] if wanted.higher_is_better else ["loss"]
    search = Search(clues + [max(words(metric), key=len, default="") for metric in wanted.metrics])

    def noted(place: str, logs: Iterable[Log | TableFile]) -> Iterator[Log | TableFile]:
        for log in logs:
            origins.append(place)
            yield log

    def found() -> Iterator[Log | TableFile]:
        files = []
        for place in places:
            if not place:
                raise InputError("a path is empty; is a variable not set?")
            if is_address(place):
                yield from noted(place, read_server(place, only.wants_experiment))
            elif (path := local_path(place)).is_dir():
                yield from noted(place, search.logs_in(path, path.as_posix() if len(places) > 1 else ""))
            elif path.is_file():
                files.append(path)
            else:
                raise InputError(f"{without_credentials(place)}: there is no such file or folder")
        yield from noted("", search.logs_of(files))

    return read_together(found(), search.read_table)


def _read(
    log: Log, choose: Callable[[tuple[str, ...]], list[str]], restart: Restart | None, named: bool
) -> list[Read]:
    # Dropping `load` frees the rest of the log, so memory grows only with what is judged.
    spent = replace(log, load=load_nothing)
    try:
        metrics = choose(tuple(log.metrics))
    except InputError as error:
        return [Read(spent, (), log.problem or str(error), named)]
    try:
        found = [
            curves(
                log.shown or metric,
                with_late_breakdown(until_declared_end(log.load(metric), log), metric, log),
                restart,
            )
            for metric in metrics
        ]
    except InputError as error:
        return [Read(replace(spent, kind=Kind.UNREADABLE), (), str(error), named)]
    attempts = [[one for one in attempt if one] for attempt in zip_longest(*found)]
    if len(attempts) == 1:
        return [Read(spent, attempts[0], "", named)]
    # A tracker's state is that of the last attempt.
    states = [None] * (len(attempts) - 1) + [log.state]
    return [
        Read(replace(spent, name=f"{log.name}/run {number}", state=state, is_apart=True), series, "", named)
        for number, (series, state) in enumerate(zip(attempts, states, strict=True), 1)
    ]


def _named_apart(reads: list[Read]) -> list[Read]:
    """MLflow lets runs share a name, so add the experiment where there are several, and the id if need be."""
    if len({read.log.experiment for read in reads} - {None}) > 1:
        reads = [_renamed(r, f"{r.log.experiment}/{r.log.name}") if r.log.experiment else r for r in reads]
    times = Counter(read.log.name for read in reads)
    return [
        _renamed(r, f"{r.log.name} #{r.log.run_id[:8]}") if r.log.run_id and times[r.log.name] > 1 else r
        for r in reads
    ]


def _renamed(read: Read, name: str) -> Read:
    return replace(read, log=replace(read.log, name=name))


def _notes(reads: Sequence[Read]) -> Iterator[str]:
    remarks: dict[str, list[str]] = {}
    for read in reads:
        said = list(read.log.notes)
        said += dict.fromkeys(note for series in read.series for note in series.notes)
        if read.series and (state := read.log.unfinished) and state != "FAILED":
            said.append(f"its tracker has it as {state}, and it was judged as far as it got")
        for remark in said:
            remarks.setdefault(remark, []).append(read.log.name)
    return (f"{listed(names, most=3)}: {remark}." for remark, names in remarks.items())


def _nothing_to_judge(reads: Sequence[Read], places: list[str], only: Filter, wanted: Wanted) -> InputError:
    if reads := [read for read in reads if read.log.kind is not Kind.OTHER]:
        read = max(
            reads, key=lambda r: (r.log.kind is Kind.UNREADABLE, sum(map(wanted.is_of_kind, r.log.metrics)))
        )
        located = read.log.kind is Kind.UNREADABLE and not read.problem.startswith(("column", '"'))
        return InputError(read.problem if located else f"{read.log.name}: {read.problem}")
    where = ", ".join(places) or "curves"
    if only != Filter():
        return InputError(f"{where}: no run matches --experiment and --name; check their spelling")
    return InputError(
        f"{where}: found no training log with a loss; antehoc reads MLflow stores, TensorBoard events, "
        "W&B runs, trainer_state.json, CSV and JSON, and --metric names another series"
    )

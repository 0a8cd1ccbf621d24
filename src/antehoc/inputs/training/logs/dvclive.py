"""DVCLive: `plots/metrics/NAME.tsv`, a file for each series."""

from collections.abc import Collection, Iterator
from pathlib import Path

from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.table_files import NoTableError, read_table_file
from antehoc.inputs.training.series import Points

_WAY = ("plots", "metrics")


def _claims(folder: Folder, names: Collection[str]) -> Collection[str]:
    """The way down to the series, from DVCLive's folder or from one of the two below it."""
    if "plots" in names and _series(folder.path / "plots/metrics"):
        return [name for name in names if name in ("plots", "metrics.json")]
    if "metrics" in names and folder.path.name == "plots" and _series(folder.path / "metrics"):
        return ["metrics"]
    return names if folder.path.parts[-2:] == _WAY and _series(folder.path) else ()


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    if folder.path.parts[-2:] == _WAY:
        files = {name: path for name, path in _series(folder.path).items() if _is_under(name, names)}
    else:
        files = _series(folder.path / ("plots/metrics" if "plots" in names else "metrics"))

    def load(metric: str) -> Points:
        log, *others = read_table_file(files[metric], metric)
        if others or not log.metrics:
            raise NoTableError(f"{files[metric]}: this is not one series, as DVCLive writes it")
        return log.load(log.metrics[-1])

    yield Log(folder.name, list(files), load, format="dvclive")


def _is_under(series: str, names: Collection[str]) -> bool:
    return f"{series}.tsv".partition("/")[0] in names


def _series(top: Path) -> dict[str, Path]:
    return {
        path.relative_to(top).as_posix().removesuffix(".tsv"): path for path in sorted(top.rglob("*.tsv"))
    }


READER = LogReader(_claims, _read)

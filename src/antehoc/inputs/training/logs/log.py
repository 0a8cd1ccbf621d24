"""What a reader of training logs is, and what it gives: runs whose series are loaded only if chosen."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from pathlib import Path

from antehoc.errors import InputError
from antehoc.inputs.training.series import Points
from antehoc.registry import Registry

SEED_NAMES = frozenset({"seed", "random_seed", "random_state", "manual_seed", "seed_everything"})


class Kind(Enum):
    RUN = auto()
    PLAIN_TABLE = auto()
    """It has no step column, so it may be no log at all."""
    OTHER = auto()
    """A file with no curve in it. It counts as a run only if it is named as the runs beside it are."""
    UNREADABLE = auto()


def load_nothing(metric: str) -> Points:
    raise InputError(f'there is no series "{metric}"')


@dataclass(frozen=True)
class Log:
    """One run: its name, the names of its series, and a function that loads one."""

    name: str
    metrics: Sequence[str] = ()
    load: Callable[[str], Points] = load_nothing
    _: KW_ONLY
    format: str = ""
    """Logs of two formats with the same points are one run."""
    state: str | None = None
    """What the tracker calls the run: "RUNNING", "FINISHED", "FAILED" or "KILLED"."""
    experiment: str | None = None
    run_id: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    kind: Kind = Kind.RUN
    problem: str | None = None
    """Why it could not be read."""
    is_apart: bool = False
    """Its file holds other runs too, so an equal curve there is no copy."""
    is_named: bool = False
    """The user named its file."""
    shown: str | None = None
    """What to call its series, if that has no name of its own."""

    @property
    def unfinished(self) -> str | None:
        return None if self.state == "FINISHED" else self.state


@dataclass(frozen=True)
class Folder:
    path: Path
    prefix: str
    """The way to it from where the search began."""

    @property
    def name(self) -> str:
        """The name of a run that is this folder."""
        return self.prefix or self.path.resolve().name

    def name_of(self, entry: str) -> str:
        """The name of a run that is in this folder."""
        return f"{self.prefix}/{entry}" if self.prefix else entry


@dataclass(frozen=True)
class LogReader:
    """One format of training log. The search shows it every folder, before it looks there for tables."""

    claims: Callable[[Folder, Collection[str]], Collection[str]]
    """Which of these files and folders in a folder are of this format. Nothing else will read them."""
    read: Callable[[Folder, Collection[str]], Iterable[Log]]
    """The runs in what it claimed. It raises `InputError` for what is damaged."""


_BUILT_IN = (
    "mlflow_files",
    "mlflow_sqlite",
    "tensorboard",
    "trainer",
    "wandb",
    "dvclive",
    "sacred",
    "shards",
)
LOG_READERS: Registry[LogReader] = Registry(
    "log_reader", {name: f"antehoc.inputs.training.logs.{name}:READER" for name in _BUILT_IN}
)

"""What every reader gives: a run whose series are named, and loaded only if they are chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from antehoc.errors import InputError
from antehoc.inputs.training.series import Series

SEED_NAMES = frozenset({"seed", "random_seed", "random_state", "manual_seed", "seed_everything"})


class Kind(Enum):
    MLFLOW = auto()
    TENSORBOARD = auto()
    STEPPED_TABLE = auto()
    PLAIN_TABLE = auto()
    """It has no step column, so it may be no log at all."""
    OTHER = auto()
    """A file with no curve in it. It counts as a run only if it is named as the runs beside it are."""
    UNREADABLE = auto()


def load_nothing(metric: str) -> Series:
    raise InputError(f'there is no series "{metric}"')


@dataclass(frozen=True)
class Log:
    name: str
    kind: Kind
    metrics: Sequence[str] = ()
    load: Callable[[str], Series] = load_nothing
    problem: str | None = None
    """Why it could not be read."""
    state: str | None = None
    """What the tracker calls the run, such as "FINISHED"."""
    experiment: str | None = None
    run_id: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

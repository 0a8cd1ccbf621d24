"""The events of a ledger: their schema, as `docs/format.md` gives it.

A member that has its default is left out of the line, so a default never changes, and a new member needs one.
A new event is a class here, a name in `Event`, a case in `History.apply` and a table in `docs/format.md`.
"""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from antehoc.plan.section import Scalar
from antehoc.record.hashing import MASK

FORMAT = 2

Seen = Literal["nothing", "outputs", "seals", "verdicts"]
SIGHTS: tuple[Seen, ...] = get_args(Seen)
Result = Literal["complete", "failed", "interrupted", "stopped"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Usage(_Value):
    """What one attempt used: seconds and bytes."""

    wall: float = 0
    cpu: float = 0
    memory: int = 0
    gpu: float = 0
    gpu_memory: int = 0


class Forecast(_Value):
    """A stage's expected seconds: a fixed part, and a rate for each parameter that it grows with."""

    seconds: float = Field(ge=0)
    per: dict[str, float] = {}

    def at(self, params: dict[str, JsonValue]) -> float:
        amounts = {name: value for name, value in params.items() if isinstance(value, int | float)}
        return self.seconds + sum(rate * amounts.get(name, 0) for name, rate in self.per.items())


class _Event(_Value):
    time: str = ""
    files: dict[str, str] = {}
    """The files below `record/` that this event vouches for, with their hashes."""


class Frozen(_Event):
    """A version of the plan was fixed. Every version after the first is an amendment."""

    event: Literal["frozen"] = "frozen"
    format: int = Field(ge=1)
    """Whose rules this version is written and judged by."""
    antehoc: str
    version: int
    digest: str
    by: str
    note: str = ""
    commit: str = ""
    """Git's HEAD."""
    dirty: bool = False
    """Tracked files differed from that commit."""
    authors: str = Field("", pattern="^([0-9a-f]{64})?$")
    """In an anonymous study, a salted hash of all that would have named its authors."""
    tried: tuple[str, ...] = ()
    """A line for each `antehoc try` since the version before."""
    results_existed: tuple[str, ...] = ()
    replicates: str = ""
    """The head of the ledger that this study repeats."""
    reason: str = ""
    seen: Seen = "nothing"
    changes: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    """Stages that the approver claims are not affected."""
    rerun: tuple[str, ...] = ()
    """Cells that were complete and no longer count."""
    resumable: tuple[str, ...] = ()
    """Unfinished cells whose inputs did not change."""
    kept_tables: tuple[str, ...] = ()
    seals_intact: bool = True
    """False for a replica of a study whose seals were not."""


class Started(_Event):
    event: Literal["started"] = "started"
    cell: str
    attempt: int


class Submitted(_Event):
    event: Literal["submitted"] = "submitted"
    cell: str
    job: str


class Opened(_Event):
    event: Literal["opened"] = "opened"
    seal: str
    stage: str


class Finished(_Event):
    event: Literal["finished"] = "finished"
    cell: str
    attempt: int
    result: Result
    reason: str = ""
    tainted: bool = False
    """A frozen file changed while it ran, so nothing that it left may be used."""
    printed: bool = False
    """It did not complete, and its log holds a number, which may have been a result."""
    gave_up: bool = False
    """It failed, and the stage's `on_failure` allows no further retry."""
    readme_unread: bool = False
    """Its Python was watched, and opened no README, licence or the like."""
    outputs: dict[str, str] = {}
    """Hashes by name. After a kill or Ctrl-C, which must not wait for them, only the names."""
    rows: dict[str, int] = {}
    """By table, how many rows it gave."""
    facts: dict[str, Scalar | None] = {}
    counters: dict[str, float] = {}
    forecasts: dict[str, Forecast] = {}
    usage: Usage = Usage()
    environment: str = ""
    """The record file that lists the versions of Python and its packages."""
    spent: float
    """Seconds on the budget's clock so far."""

    def named_outputs(self) -> list[str]:
        """Those whose names an anonymous study has not masked."""
        return [name for name in self.outputs if not name.startswith(MASK)]


class Selected(_Event):
    """One cell of a `select` stage made its choice."""

    event: Literal["selected"] = "selected"
    cell: str
    scores: dict[str, float | None]
    """By each of its trials' cells that does not count as missing."""
    chosen: str = ""
    """The first cell of the best trial. Empty if no trial has a score, which stops the study."""


class Skipped(_Event):
    event: Literal["skipped"] = "skipped"
    stage: str
    reason: str


class Shrunk(_Event):
    event: Literal["shrunk"] = "shrunk"
    step: int
    forecast: float
    left: float


class Figures(_Value):
    """A contrast at one look."""

    value: float | None
    low: float | None
    high: float | None
    n: int


class Looked(_Event):
    """The verdicts of a sequential stage were read on the units that were in."""

    event: Literal["looked"] = "looked"
    look: int
    planned: tuple[int, ...]
    """How many seeds, items or clusters are in by each look, taken or not."""
    contrasts: dict[str, Figures]
    verdicts: dict[str, str]
    stopped: Literal["", "decided", "futile", "exhausted"] = ""


class Collected(_Event):
    """A result table entered the record."""

    event: Literal["collected"] = "collected"
    table: str
    rows: int
    sources: dict[str, str] = {}
    """For a table of `files`: what was read."""


class Concluded(_Event):
    event: Literal["concluded"] = "concluded"
    state: Literal["decided", "stopped", "superseded"]
    reason: str = ""
    tainted: str = ""
    """A stage that ran while its inputs were altered, so that none of its cells can be trusted."""


class Timestamped(_Event):
    """An authority saw the hash of the event before this one."""

    event: Literal["timestamped"] = "timestamped"


class Repaired(_Event):
    """A crash had left half a line, which was cut off."""

    event: Literal["repaired"] = "repaired"
    dropped_bytes: int


class Lost(_Event):
    """Events that showed results were once in this study's ledger, and are no longer."""

    event: Literal["lost"] = "lost"
    head: str = ""
    """The hash of the last of them, if it is known."""
    seen: Seen


Event = Annotated[
    Frozen
    | Started
    | Submitted
    | Opened
    | Finished
    | Selected
    | Skipped
    | Shrunk
    | Looked
    | Collected
    | Concluded
    | Timestamped
    | Repaired
    | Lost,
    Field(discriminator="event"),
]

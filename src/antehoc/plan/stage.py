"""A stage, and the cells that its matrix spans."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from antehoc.plan import command
from antehoc.plan.budget import Duration, Memory
from antehoc.plan.failure import OnFailure
from antehoc.plan.fields import Names
from antehoc.plan.gate import Gate
from antehoc.plan.matrix import Grid, Matrix, Point, axes_of, points
from antehoc.plan.search import Search
from antehoc.plan.section import PlanError, Scalar, Section
from antehoc.plan.selection import Select
from antehoc.plan.sequential import LOOK, Sequential


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", text):
        raise ValueError(f'"{text}" cannot be a name; use letters, digits, _ and -, and start with a letter')
    return text


Name = Annotated[str, AfterValidator(_name)]

_OF_A_PROCESS = (
    *("matrix", "search", "each", "sequential", "on_failure", "if_affordable"),
    *("opens", "seals", "env", "params", "cpus", "gpus"),
)


class Slurm(Section):
    gpus: int = Field(default=0, ge=0)
    """GPUs for each cell, on Slurm alone."""
    cpus: int = Field(default=1, ge=1)
    """CPU cores for each cell, on Slurm alone."""
    memory: Memory | None = None
    """Memory to ask for."""
    time: Duration = "1h"
    """Time to ask for."""
    partition: str | None = None
    """The partition to submit to."""
    account: str | None = None
    """The account to charge."""
    setup: Names = ()
    """Shell lines that run before the cell, such as `module load cuda`."""


class Stop(Section):
    when: str
    """A condition on the facts and verdicts known once the stage is complete."""
    reason: str
    """Why the study ends, in words."""


class Stage(Section):
    name: Name
    """How the plan, the record and `work/` refer to this stage."""
    about: str = ""
    """What the stage does, for the report."""
    run: str | None = None
    """A command. `{name}` stands for a parameter, a matrix value, `{out}`, `{in}`, a stage or a seal."""
    call: str | None = None
    """A Python function, as `module:function`, that takes a context and gives rows."""
    gate: Gate | None = None
    """Judge an earlier stage's curves; HOLD stops the study."""
    select: Select | None = None
    """Choose the best of an earlier stage's trials. A stage with `each` of this one gets their values."""
    matrix: Matrix = {}
    """One cell runs for each combination of these values; or, in a list of tables, of each table's."""
    search: Search | None = None
    """How many settings to draw from the matrix's distributions."""
    each: str | None = None
    """An earlier stage: one cell runs for each of its cells."""
    sequential: Sequential | None = None
    """Look at the results on the way, and stop once the verdicts are clear."""
    when: str | None = None
    """Run only if this holds, of the verdicts and facts known by then."""
    stop: tuple[Stop, ...] = ()
    """Stop rules: the study ends after this stage if one holds, or cannot be read."""
    params: dict[str, JsonValue] = {}
    """Parameters for this stage alone, over those of the plan."""
    env: dict[str, Scalar] = {}
    """Environment variables to add. Values take `{name}` as `run` does."""
    uses: Names | None = None
    """Patterns for the frozen files that the stage reads, so that amending others keeps its cells."""
    needs: Names | None = None
    """The earlier stages whose outputs it reads. By default, all."""
    opens: Names = ()
    """Seals whose clear data it receives."""
    seals: Annotated[tuple[Name, ...], Field(max_length=100)] = ()
    """Seals that it makes."""
    on_failure: OnFailure | None = None
    """What a failed cell means. Without it, a failure ends the run and the next `run` tries again."""
    resumable: bool = False
    """Start a failed or interrupted cell again in the folder that it left."""
    if_affordable: bool = False
    """Skip the stage unless its forecast fits the time that is left."""
    cpus: int | None = Field(default=None, ge=1)
    """CPU cores for each cell."""
    gpus: int | None = Field(default=None, ge=0)
    """GPUs that each cell has to itself. By default local cells divide them, and a cluster gives none."""
    slurm: Slurm = Slurm()
    """What else to ask for under `--executor slurm`."""

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        if sum(kind is not None for kind in (self.run, self.call, self.gate, self.select)) != 1:
            raise ValueError("give exactly one of `run`, `call`, `gate` and `select`")
        if self.call is not None and not re.fullmatch(r"\w+(\.\w+)*(?<!\.py):\w+", self.call):
            raise PlanError(("call",), 'write it as "module:function", such as "score:main"')
        for key in ("when", *_OF_A_PROCESS) if self.gate else ():
            if getattr(self, key):
                raise PlanError((key,), f"a gate judges every run the same way, so it takes no `{key}`")
        for key in _OF_A_PROCESS if self.select else ():
            if getattr(self, key):
                raise PlanError((key,), f"a selection only reads its trials' rows, so it takes no `{key}`")
        for key in ("cpus", "gpus"):
            if getattr(self, key) is not None and getattr(self.slurm, key) != getattr(Slurm(), key):
                raise PlanError(("slurm", key), f"the stage's own `{key}` holds on Slurm too; remove this")
        if self.gpus and "CUDA_VISIBLE_DEVICES" in self.env:
            raise PlanError(("gpus",), "this sets each cell's CUDA_VISIBLE_DEVICES; remove that from `env`")
        if self.takes_items and any(LOOK in grid for grid in self.grids):
            raise PlanError(("matrix", LOOK), f'"{LOOK}" numbers the batches of items; rename this key')
        has_many = bool(self.axes or self.each)
        if self.seals and has_many:
            raise PlanError(("seals",), "only a stage with one cell can make a seal")
        if self.may_have_gaps and not has_many:
            raise PlanError(("on_failure", "then"), 'the stage has one cell, so write "stop"')
        try:
            _ = self.fields
        except ValueError as error:
            raise PlanError(("run" if self.run is not None else "env",), str(error)) from None
        return self

    @property
    def has_process(self) -> bool:
        """Whether its cells run the study's code, and so have folders and rows."""
        return not (self.gate or self.select)

    @property
    def made_from(self) -> str | None:
        """The stage from whose cells its own are made."""
        return self.select.source if self.select else self.each

    @property
    def may_have_gaps(self) -> bool:
        return self.on_failure is not None and self.on_failure.then == "missing"

    @property
    def takes_items(self) -> bool:
        return bool(self.sequential and self.sequential.items)

    @cached_property
    def points(self) -> list[Point]:
        """The matrix's, each with the number of the look if each look takes a batch of items."""
        if not (self.sequential and self.takes_items):
            return points(self.matrix, self.search)
        looks = tuple(range(1, self.sequential.most_looks + 1))
        return points(tuple(grid | {LOOK: looks} for grid in self.grids), self.search)

    @cached_property
    def axes(self) -> dict[str, tuple[Scalar, ...]]:
        """The values that each key takes in any of the points."""
        return axes_of(self.points)

    @property
    def grids(self) -> tuple[Grid, ...]:
        """The tables of the matrix."""
        return (self.matrix,) if isinstance(self.matrix, dict) else self.matrix

    @cached_property
    def arguments(self) -> list[str]:
        return [] if self.run is None else command.arguments(self.run)

    @property
    def uses_uv(self) -> bool:
        return "run" in self.arguments and self.arguments[0].rpartition("/")[2] == "uv"

    @cached_property
    def fields(self) -> list[str]:
        """The names in braces in the command and the environment."""
        texts = [*self.arguments, *map(command.spell, self.env.values())]
        return [name for text in texts for name in command.fields(text)]


@dataclass(frozen=True)
class Cell:
    """One point of a stage's matrix."""

    stage: str
    values: dict[str, Scalar]
    parent: "Cell | None" = None

    @property
    def root(self) -> "Cell":
        """The cell that its line of `each` parents starts from."""
        return self.parent.root if self.parent else self

    @cached_property
    def name(self) -> str:
        """The cell's folder below `work/`, which also names it in the ledger.

        >>> Cell("train", {"arm": "plain", "seed": 1}).name, Cell("prepare", {}).name
        ('train/arm=plain,seed=1', 'prepare')
        """
        if not self.values:
            return self.stage
        exact = ",".join(f"{key}={command.spell(value)}" for key, value in sorted(self.values.items()))
        # Lower case, since some file systems cannot tell "A" from "a"; a hash keeps altered names apart.
        safe = re.sub(r"[^a-z0-9_=,.+-]|^\.|\.$", "_", exact.lower())[:96]
        if safe != exact or exact.count("=") != len(self.values):
            safe += "-" + hashlib.sha256(json.dumps(self.values, sort_keys=True).encode()).hexdigest()[:8]
        return f"{self.stage}/{safe}"


def stage_of(cell: str) -> str:
    """The stage in a cell's name.

    >>> stage_of("train/arm=plain,seed=1"), stage_of("prepare")
    ('train', 'prepare')
    """
    return cell.partition("/")[0]

"""A plan and the hashes of its files: the thing that a digest stands for."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from antehoc.plan import command
from antehoc.plan.matrix import Point
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Stage
from antehoc.record import canonical, shapes
from antehoc.record.events import FORMAT
from antehoc.record.hashing import hash_bytes, readable

PACKAGE = "package:"
MANIFEST = "frozen.json"
FROZEN_PLAN = "plan.json"


@dataclass(frozen=True)
class Snapshot:
    plan: Plan
    files: dict[str, str]
    """Hashes by name: a path from the study folder, or `package:NAME/PATH`."""
    stored: dict[str, bytes]
    """The snapshot as the record holds it, by file name."""

    @classmethod
    def of(cls, plan: Plan, files: dict[str, str]) -> Self:
        files = dict(sorted(files.items()))
        # Canonical JSON would reorder a matrix and turn 1.0 into 1, so the plan is a file of its own.
        spelled = readable(plan_document(plan))
        manifest = canonical.dumps({"format": FORMAT, "plan": hash_bytes(spelled), "files": files})
        return cls(plan, files, {MANIFEST: manifest, FROZEN_PLAN: spelled})

    @classmethod
    def load(cls, read: Callable[[str], bytes], format: int) -> Self:
        """Read a version's files, by name. Raises a `ValueError` if they are not of that format."""
        stored = {MANIFEST: read(MANIFEST)}
        if format == 1:
            manifest = json.loads(stored[MANIFEST])
            return cls(Plan.model_validate(manifest["plan"]), dict(manifest["files"]), stored)
        manifest, stored[FROZEN_PLAN] = canonical.loads(stored[MANIFEST]), read(FROZEN_PLAN)
        if (manifest["format"], manifest["plan"]) != (format, hash_bytes(stored[FROZEN_PLAN])):
            raise ValueError("the digest does not cover this plan")
        return cls(Plan.model_validate(json.loads(stored[FROZEN_PLAN])), dict(manifest["files"]), stored)

    @cached_property
    def digest(self) -> str:
        return hash_bytes(self.stored[MANIFEST])

    def is_same(self, other: "Snapshot") -> bool:
        """Whether both hold the same plan and files, though another format gives them another digest."""
        one, two = (json.dumps(plan_document(each.plan)) for each in (self, other))
        return one == two and self.files == other.files


def plan_document(plan: Plan) -> Any:
    """A plan as the record spells it."""
    full, changed = (plan.model_dump(mode="json", exclude_defaults=lean) for lean in (False, True))
    return shapes.pruned(full, shapes.PLAN, changed)


def is_inside(name: str) -> bool:
    """Whether a frozen file's name is that of a path in the study folder.

    >>> [is_inside(name) for name in ("src/a.py", "../lib/a.py", "/data/a.csv", "package:lab/a.py")]
    [True, False, False, False]
    """
    path = PurePosixPath(name)
    return not (name.startswith(PACKAGE) or path.is_absolute() or ".." in path.parts)


def name_of(text: str, folder: Path | None = None) -> str:
    """The frozen name for a path as a plan writes it, or as it was joined to the study's folder.

    >>> name_of("./src/a.py"), name_of("/home/ann/study/../runs/a.csv", Path("/home/ann/study"))
    ('src/a.py', '../runs/a.csv')
    """
    path = Path(text).relative_to(folder) if folder and Path(text).is_relative_to(folder) else text
    return Path(os.path.normpath(path)).as_posix()


def name_from(plan: Plan, word: str) -> str:
    """The frozen name for a path as a cell would open it."""
    return name_of(str(Path(plan.root, word)))


def words_of_command(plan: Plan, stage: Stage) -> set[str]:
    """The arguments of a stage's commands that are known before it runs: any may name a file."""
    words = set()
    params = plan.params_of(stage)
    for argument in [*stage.arguments, *map(command.spell, stage.env.values())]:
        fields = set(command.fields(argument))
        varies = fields & plan.expansion.keys[stage.name].all
        for values in _possible_values(plan, stage) if varies else [{}]:
            if fields <= params.keys() | values.keys():
                word = command.fill(argument, params | values)
                words |= {word, word.partition("=")[2]}
    return words - {""}


def _possible_values(plan: Plan, stage: Stage) -> Iterator[Point]:
    """The values of each of a stage's cells, under each choice that may be made for it."""
    for cell in plan.cells[stage.name]:
        trials = plan.trials.get(cell.root.name)
        yield from (trial.values | cell.values for trial in trials) if trials else [cell.values]


def words_of_params(plan: Plan, stage: Stage) -> set[str]:
    """The texts among a stage's parameters and matrix values: any may name a file or a folder."""
    lowered = [step.set for step in plan.budget.shrink]
    return set(_texts([plan.params_of(stage), *lowered, [*map(list, stage.axes.values())]])) - {""}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)

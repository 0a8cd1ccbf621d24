"""Turn a stage's cells into commands, and give the stage its seals."""

import json
import math
import os
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from antehoc.plan import command
from antehoc.plan.budget import size
from antehoc.plan.sequential import ITEMS
from antehoc.plan.stage import Cell, Stage
from antehoc.progress import PROGRESS_FILE
from antehoc.record import events, seals
from antehoc.record.hashing import hash_bytes
from antehoc.record.interpreter import python_for
from antehoc.record.paths import write_durably
from antehoc.record.store import Record
from antehoc.run import call
from antehoc.run.gpus import VISIBLE
from antehoc.run.process import Job
from antehoc.run.snapshot.site import Site

if TYPE_CHECKING:
    from antehoc.record.looks import Items

PROGRESS = "progress.json"
_THREADS = "OMP_NUM_THREADS"
_OVERRIDE = re.compile(r"[+~]*\w[\w.@/]*=[^'\"]")


class Jobs:
    """What all cells of one stage share."""

    def __init__(self, record: Record, stage: Stage, site: Site, items: "Items | None" = None) -> None:
        self._items = items
        self._record, self._stage, self._site = record, stage, site
        self._layout, self._plan = record.paths, record.history.plan
        self._params = self._plan.params_of(stage, record.history.shrunk)
        self._clear = self._layout.clear / stage.name
        self._stage_file = self._layout.private / "stage.json"
        self._opened = {
            name: self._clear / name / seals.clear_name(self._sealed(name)) for name in stage.opens
        }
        self._sealing = {name: self._clear / name / name for name in stage.seals}
        self.python = python_for(stage)

    def prepare(self) -> None:
        """Open the stage's seals, on the record, and write down what its cells may ask for."""
        self._layout.clear.mkdir(mode=0o700, exist_ok=True)
        if not self._record.history.running:  # else a job on the cluster has them open already
            self._open_seals()
        for folder in self._sealing.values():
            folder.mkdir(parents=True, exist_ok=True)
        history, work = self._record.history, self._layout.work
        shared = {
            "facts": history.facts(map(self._plan.stage, self._plan.upstream(self._stage)), so_far=True),
            "cells": {
                name: [
                    (history.choices.values(cell), work / self._holder(cell).name)
                    for cell in history.cells(name)
                ]
                for name in self._plan.upstream(self._stage)
            },
            "opened": self._opened,
            "sealing": self._sealing,
        }
        write_durably(self._stage_file, json.dumps(shared, default=str).encode())

    def seal_outputs(self, cell: Cell) -> None:
        for name, folder in self._sealing.items():
            seals.encrypt(folder, self._layout.work / cell.name / f"{name}.tar.age")

    def empty_seals(self) -> None:
        """Before a retry, so that nothing of the failed attempt is sealed."""
        for folder in self._sealing.values():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()

    def close(self) -> None:
        shutil.rmtree(self._clear, ignore_errors=True)

    def job(self, cell: Cell, attempt: int, seconds: float = math.inf) -> Job:
        folder, work = self._layout.attempt(cell.name, attempt), self._layout.work
        folder.mkdir(parents=True, exist_ok=True)
        folders = {name: work / name for name in self._plan.cells} | self._opened | self._sealing
        folders |= {"out": work / cell.name} | (
            {"in": work / self._holder(cell.parent).name} if cell.parent else {}
        )
        if self._items:
            folders[ITEMS] = self._items.write(cell, folder)
        is_resumed = self._stage.resumable and cell.name in self._record.history.resumable
        start = self._site.enter(
            cell.name, self._layout.attempt(cell.name, attempt - 1) if is_resumed else None
        )
        values: dict[str, object] = {name: str(path) for name, path in folders.items()}
        values |= self._params | self._record.history.choices.values(cell)
        if self._stage.call:
            arguments = [
                self.python,
                "-P",
                call.__file__,
                str(self._write_call(cell, folder, folders.get(ITEMS))),
            ]
        else:
            arguments = [self._argument(each, values, cell) for each in self._stage.arguments]
            arguments[0] = self.python if arguments[0] in ("python", "python3") else arguments[0]
        budget = self._plan.budget
        env: dict[str, str | None] = {"PYTHONUNBUFFERED": "1", PROGRESS_FILE: str(folder / PROGRESS)}
        if self._stage.cpus and _THREADS not in os.environ:
            env[_THREADS] = str(self._stage.cpus)
        added = {name: command.fill(command.spell(value), values) for name, value in self._stage.env.items()}
        env |= self._site.environment(cell.name, folder, added)
        env[seals.KEYS] = None
        if not budget.gpu or self._stage.gpus == 0:
            env |= {VISIBLE: "", "HIP_VISIBLE_DEVICES": ""}
        return Job(
            arguments,
            start,
            env,
            folder,
            memory=size(budget.memory) if budget.memory else None,
            gpu_memory=size(budget.gpu_memory) if budget.gpu_memory else None,
            seconds=seconds,
            out=folders["out"],
        )

    def own_gpus(self, cell: Cell) -> str | None:
        """The GPUs that the stage's `env` names for a cell."""
        text = self._stage.env.get(VISIBLE)
        values = self._params | cell.values
        is_known = text is not None and set(command.fields(command.spell(text))) <= values.keys()
        return command.fill(command.spell(text), values) if is_known else None

    def _holder(self, cell: Cell) -> Cell:
        """The cell whose folder stands for this one's: for a selection, the first of the chosen trial."""
        if (trials := self._plan.trials.get(cell.name)) is None:
            return cell
        chosen = self._record.history.choices.made[cell.name].chosen
        return next(trial.cells[0] for trial in trials if trial.name == chosen)

    def _argument(self, text: str, values: dict[str, object], cell: Cell) -> str:
        if _OVERRIDE.match(text):
            cells = {"out": cell, "in": cell.parent and self._holder(cell.parent)}
            named = {
                field: each for field in command.fields(text) if (each := cells.get(field)) and each.values
            }
            values = values | {field: str(self._plain_path(each)) for field, each in named.items()}
        return self._site.translate(cell.name, command.fill(text, values))

    def _plain_path(self, cell: Cell) -> Path:
        """A link to a cell's folder, for `key={out}`: Hydra cannot parse the `=` and `,` of its name."""
        link = self._layout.private / "cells" / hash_bytes(cell.name.encode())[:16]
        if not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(f"../../{cell.name}")
        return link

    def _open_seals(self) -> None:
        """Open all or none, so that a missing key does not count as having seen the data."""
        try:
            for name, clear in self._opened.items():
                seals.decrypt(self._sealed(name), clear.parent)
        except BaseException:
            self.close()
            raise
        for name in self._opened:
            self._record.append(events.Opened(seal=name, stage=self._stage.name))

    def _write_call(self, cell: Cell, folder: Path, items: Path | None) -> Path:
        work = self._layout.work
        job = {
            "call": self._stage.call,
            "params": self._site.translate(cell.name, self._params),
            "cell": self._record.history.choices.values(cell),
            "out": work / cell.name,
            "parent": cell.parent and work / self._holder(cell.parent).name,
            "stage_file": self._stage_file,
            "items": self._items and items,
        }
        if not (folder / call.JOB).exists():
            (folder / call.JOB).write_text(json.dumps(job, default=str))
        return folder / call.JOB

    def _sealed(self, name: str) -> Path:
        if name in self._plan.sealed:
            return self._site.frozen(self._plan.sealed[name])
        maker = next(stage for stage in self._plan.stages if name in stage.seals)
        return self._layout.work / maker.name / f"{name}.tar.age"

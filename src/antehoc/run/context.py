"""What a `call` stage receives. It runs in the cell's process, and needs only the standard library."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from antehoc.errors import InputError, suggest

CURVES = "curves.jsonl"
KEEP = "keep"
NO_REASON = "the stage gave no reason"


class StopStudy(BaseException):
    """Raised by `Context.stop`; not an `Exception`, so that a stage's own handlers let it pass."""


@dataclass
class Context:
    """One cell's view of its study."""

    params: dict[str, Any]
    """The plan's parameters, after the stage's own and any shrink steps."""
    cell: dict[str, Any]
    """This cell's matrix values."""
    out: Path
    """This cell's folder."""
    parent: Path | None = None
    """The folder of the `each` parent."""
    _stage_file: Path | None = None
    _report: dict[str, Any] = field(default_factory=lambda: {"facts": {}, "counters": {}, "forecasts": {}})
    items: Path | None = None
    """In a stage that is sequential over items, the file of the ids to score now."""

    @cached_property
    def _stage(self) -> dict[str, Any]:
        """What all cells of this stage share; read only by the cells that ask."""
        return json.loads(self._stage_file.read_bytes()) if self._stage_file else {}

    def _look_up(self, kind: str, name: str, missing: str) -> Any:
        known = self._stage.get(kind, {})
        if name not in known:
            raise InputError(f'{missing} "{name}"; {suggest(name, known)}')
        return known[name]

    @property
    def facts(self) -> Mapping[str, Any]:
        """The facts of the earlier stages that this one needs."""
        return self._stage.get("facts", {})

    def cells(self, stage: str) -> list[tuple[dict[str, Any], Path]]:
        """The matrix values and folder of each cell of an earlier stage; none if it was skipped."""
        cells = self._look_up("cells", stage, "this stage does not come after, or does not need, a stage")
        return [(values, Path(folder)) for values, folder in cells]

    def folder(self, stage: str, **values: object) -> Path:
        """The folder of the one cell of an earlier stage that has these matrix values."""
        found = [folder for cell, folder in self.cells(stage) if values.items() <= cell.items()]
        if len(found) != 1:
            raise InputError(f'{len(found)} cells of stage "{stage}" match {values}, not one')
        return found[0]

    def opened(self, seal: str) -> Path:
        """The clear file or folder of a seal that this stage lists under `opens`."""
        return Path(self._look_up("opened", seal, "this stage's `opens` does not list"))

    def sealing(self, seal: str) -> Path:
        """A folder that is sealed when the cell ends, for a name under this stage's `seals`."""
        return Path(self._look_up("sealing", seal, "this stage's `seals` does not list"))

    def keep(self, filename: str) -> Path:
        """Where to write a figure or small file that is to be copied into the record."""
        (self.out / KEEP).mkdir(exist_ok=True)
        return self.out / KEEP / filename

    def write(self, name: str, rows: Iterable[Mapping[str, Any]] | Mapping[str, Any] | Any) -> None:
        """Give the rows of a table that has `rows = name`: dicts, or a pandas or Polars frame."""
        with (self.out / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for row in _records(rows):
                if not isinstance(row, Mapping):
                    raise InputError(f"a row must be a dict, not {row!r:.60}")
                print(json.dumps(dict(row), default=_plain), file=file)

    def log(self, step: int | float, **values: float) -> None:
        """Add a point to this cell's curves, as in `context.log(epoch, val_loss=0.3)`."""
        with (self.out / CURVES).open("a", encoding="utf-8") as file:
            print(json.dumps({"step": step, **values}, default=_plain), file=file)

    def fact(self, name: str, value: bool | int | float | str | None) -> None:
        """Report a value that rules and later stages can read. None and NaN mean undefined."""
        value = value if isinstance(value, bool | int | float | str | None) else _plain(value)
        if not isinstance(value, bool | int | float | str | None):
            raise InputError(f'fact "{name}" must be one number, text or truth value, not {value!r:.60}')
        self._report["facts"][name] = value

    def count(self, name: str, amount: float = 1) -> None:
        """Add to a counter, such as of tokens or evaluations."""
        self._report["counters"][name] = self._report["counters"].get(name, 0) + float(amount)

    def forecast(self, stage: str, seconds: float = 0, per: Mapping[str, float] | None = None) -> None:
        """Expect a later stage to take `seconds`, plus each rate in `per` times that parameter."""
        rates = {name: float(rate) for name, rate in (per or {}).items()}
        self._report["forecasts"][stage] = {"seconds": float(seconds), "per": rates}

    def stop(self, reason: str) -> NoReturn:
        """End the study here, keeping the facts reported so far."""
        self._report["stop"] = reason or NO_REASON
        raise StopStudy


def _plain(value: Any) -> Any:
    """NumPy and PyTorch values as Python's own."""
    if not hasattr(value, "tolist"):
        raise InputError(f"cannot record {value!r:.60}; give numbers, text or truth values")
    return value.tolist()


def _records(rows: Any) -> Iterable[Any]:
    if hasattr(rows, "iter_rows"):
        return rows.iter_rows(named=True)
    if hasattr(rows, "to_dict"):
        return rows.to_dict("records")
    return [rows] if isinstance(rows, Mapping) else rows

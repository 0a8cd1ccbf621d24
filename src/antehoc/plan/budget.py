"""What a study may spend, and what it gives up first."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from antehoc.plan.section import Section

_SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
_SECONDS |= {"hour": 3600, "d": 86400, "day": 86400}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40, "m": 2**20, "g": 2**30}
_TERM = r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


def _amount(text: object, units: dict[str, int], example: str) -> float:
    spelled = str(text).lower()
    terms = re.findall(_TERM, spelled) if re.fullmatch(f"(?:{_TERM})+", spelled) else []
    scales = [units.get(unit) or (len(unit) > 3 and units.get(unit.removesuffix("s"))) for _, unit in terms]
    if not terms or not all(scales):
        raise ValueError(f'cannot read "{text}"; give a number and its unit, such as {example}')
    total = sum(float(number) * (scale or 0) for (number, _), scale in zip(terms, scales, strict=True))
    if total <= 0:
        raise ValueError("must be more than zero")
    return total


def seconds(text: object) -> float:
    """Read a duration.

    >>> seconds("1h 30m"), seconds("2 hours"), seconds("01:30:00"), seconds("1-00:00:00")
    (5400.0, 7200.0, 5400.0, 86400.0)
    """
    text = re.sub(r"^(?:(\d+)-)?(\d+):(\d\d):(\d\d)$", r"0\1d\2h\3m\4s", str(text))  # as Slurm writes it
    return _amount(text, _SECONDS, '"90s", "45m" or "2h"')


def duration(length: float) -> str:
    """Write a number of seconds in the unit that suits it.

    >>> duration(3.14), duration(600), duration(9000)
    ('3.1 s', '10.0 min', '2.50 h')
    """
    if length >= 7200:
        return f"{length / 3600:,.2f} h"
    return f"{length:.1f} s" if length < 120 else f"{length / 60:.1f} min"


def size(text: object) -> int:
    """Read an amount of memory, in bytes.

    >>> size("16GiB"), size("1.5 GB")
    (17179869184, 1500000000)
    """
    return round(_amount(text, _BYTES, '"512MiB" or "16GiB"'))


# Both stay as they were typed, so that the frozen plan reads as its author wrote it.
Duration = Annotated[str, BeforeValidator(lambda text: seconds(text) and text)]
Memory = Annotated[str, BeforeValidator(lambda text: size(text) and text)]


class Pool(Section):
    file: str
    """A TOML file that holds the allowance, as `wall = "40h"`."""
    wall: Duration | None = None
    """The allowance to create the file with, if it does not exist yet."""


class Shrink(Section):
    skip: str | None = None
    """A stage to leave out."""
    set: dict[str, JsonValue] = {}
    """Parameters to lower."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.skip is None) == (not self.set):
            raise ValueError("give either `skip` or `set`")
        return self

    def __str__(self) -> str:
        settings = ", ".join(f"{name} = {value}" for name, value in self.set.items())
        return f"skip {self.skip}" if self.skip else f"set {settings}"


class Budget(Section):
    wall: Duration | None = None
    """Time during which any cell runs, summed over all resumes. Reaching it stops the study."""
    except_: tuple[str, ...] = Field(default=(), alias="except")
    """Stages that only the pool limits."""
    memory: Memory | None = None
    """Most memory that one cell, with its child processes, may hold."""
    gpu: bool = True
    """False hides the GPUs from stages."""
    gpu_memory: Memory | None = None
    """Most GPU memory that one cell may hold."""
    gpu_keep_free: Memory | None = None
    """Start a cell only if this much GPU memory stays free for others."""
    pool: Pool | None = None
    """An allowance of time that several studies draw on."""
    shrink: tuple[Shrink, ...] = ()
    """What to give up, in order, while the forecast is over `wall`."""

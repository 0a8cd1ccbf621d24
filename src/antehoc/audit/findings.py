"""What an audit has found so far."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from antehoc.errors import AntehocError
from antehoc.record.ledger import DamagedRecordError

TOLERANCE = 1e-9
# antehoc's own explanations, which a later version may word differently. Only their presence must agree.
_PROSE = {"cause", "construction", "reason", "notes"}


class Findings:
    def __init__(self) -> None:
        self._problems: dict[str, None] = {}
        self._not_checked: dict[str, None] = {}

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self._problems)

    @property
    def not_checked(self) -> tuple[str, ...]:
        return tuple(self._not_checked)

    def problem(self, text: str) -> None:
        self._problems[text] = None

    def skip(self, text: str) -> None:
        self._not_checked[text] = None

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """Turn a failure to read or recompute a record file into a problem, and go on."""
        try:
            yield
        except DamagedRecordError as error:
            self.problem(str(error))
        except AntehocError as error:
            self.problem(f"record/{name}: cannot be recomputed: {error}")
        except Exception as error:  # a forged file can fail in any way, and must not pass for it
            self.problem(f"record/{name}: cannot be recomputed: {type(error).__name__}: {error}")


def disagreements(
    recorded: object, recomputed: object, path: str = "", scale: float = 0, prose: Collection[str] = _PROSE
) -> Iterator[str]:
    """Where a recorded document differs from what was recomputed.

    A number may be off by 1e-9 of itself, or of the interval that it belongs to: an end that happens to
    lie near zero is no more exact than the other.

    >>> list(disagreements({"low": 1e-20, "high": 2.0, "n": 5}, {"low": 0.0, "high": 2.0, "n": 6}))
    ['n is recorded as 5, but recomputes to 6']
    """
    if isinstance(recorded, dict) and isinstance(recomputed, dict):
        ends = [recomputed.get(key) for key in ("value", "low", "high")]
        scale = max((abs(end) for end in ends if isinstance(end, float)), default=scale)
        for key in recorded | recomputed:
            below, was, now = f"{path}.{key}".removeprefix("."), recorded.get(key), recomputed.get(key)
            is_prose = key in prose or (key == "reading" and recomputed.get("cause"))
            if (key in recorded) != (key in recomputed):
                yield f"{below} was {'added' if key in recorded else 'left out'}"
            elif not (is_prose and _is_wording(was) and _is_wording(now)):
                yield from disagreements(was, now, below, scale, prose)
    elif (
        isinstance(recorded, list)
        and isinstance(recomputed, list | tuple)
        and len(recorded) == len(recomputed)
    ):
        for index, pair in enumerate(zip(recorded, recomputed, strict=True)):
            yield from disagreements(*pair, f"{path}[{index}]", scale, prose)
    elif not _same(recorded, recomputed, scale):
        yield f"{path} is recorded as {recorded!r:.200}, but recomputes to {recomputed!r:.200}"


def _is_wording(value: object) -> bool:
    return bool(value) and isinstance(value, str | list | tuple)


def _same(recorded: object, recomputed: object, scale: float) -> bool:
    if isinstance(recorded, float) and isinstance(recomputed, float):
        return math.isclose(recorded, recomputed, rel_tol=TOLERANCE, abs_tol=TOLERANCE * scale)
    return recorded == recomputed

"""An allowance of time that several studies draw on.

A study pays for a few seconds before it uses them, under a lock, so that two at once cannot overspend.
"""

import tomllib
from pathlib import Path

from filelock import FileLock

from antehoc.errors import InputError
from antehoc.plan import budget
from antehoc.record.paths import write_durably

_ADVANCE = 3.0  # seconds paid ahead, which is also the most that a crash can waste
_TIME_TO_STOP = 0.75


class Pool:
    def __init__(self, settings: budget.Pool, folder: Path) -> None:
        self._file = folder / Path(settings.file).expanduser()
        self._spent = self._file.with_name(f"{self._file.name}.spent")
        self._lock = FileLock(self._file.with_name(f"{self._file.name}.lock"))
        self._paid = 0.0
        with self._lock:
            if settings.wall and not self._file.exists():
                write_durably(self._file, f'wall = "{settings.wall}"\n'.encode())
            self._allowance()

    def left(self) -> float:
        with self._lock:
            return self._allowance() - self._used() + self._paid

    def use(self, seconds: float) -> None:
        self._paid -= seconds

    def has_time(self) -> bool:
        """Pay ahead if need be, and say whether there is time to go on."""
        if self._paid < _ADVANCE / 2:
            with self._lock:
                self._pay(max(0, min(_ADVANCE - self._paid, self._allowance() - self._used())))
        return self._paid > _TIME_TO_STOP

    def settle(self) -> None:
        """Give back what was paid for and not used."""
        with self._lock:
            self._pay(-self._paid)

    def _pay(self, seconds: float) -> None:
        if seconds:
            write_durably(self._spent, f"{self._used() + seconds!r}\n".encode())
            self._paid += seconds

    def _used(self) -> float:
        try:
            return float(self._spent.read_text()) if self._spent.exists() else 0.0
        except ValueError:
            raise InputError(f"{self._spent}: should hold the seconds spent so far, as one number") from None

    def _allowance(self) -> float:
        try:
            return budget.seconds(tomllib.loads(self._file.read_text(encoding="utf-8-sig"))["wall"])
        except (OSError, KeyError, ValueError):
            raise InputError(
                f'{self._file}: a pool is a TOML file with a line such as wall = "40h"'
            ) from None

"""Systems in order, with what the data allow of each one's place. All of it is plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """One system. Its interval stands alone; the ranges of all systems' ranks hold together."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    rank: int
    """By its value. Systems that tie share the better rank."""
    rank_low: int
    rank_high: int
    could_be_best: bool
    cost: float | None = None
    on_frontier: bool | None = None
    """With a cost: whether no other system is shown to be both better and cheaper."""


@dataclass(frozen=True)
class Ranks:
    """If `cause` is set, no pair could be tested, and so any system could have any rank."""

    systems: tuple[Place, ...]
    """Best first."""
    separated: int
    """How many pairs are shown to differ."""
    n: int
    level: float
    test: str | None = None
    cause: str | None = None

    @property
    def pairs(self) -> int:
        return len(self.systems) * (len(self.systems) - 1) // 2

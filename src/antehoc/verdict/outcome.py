"""What `decide` finds. All of it is plain data, and a number is finite or None."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

from antehoc.notebook import Shown
from antehoc.verdict.ranks import Ranks


@dataclass(frozen=True)
class Judged:
    """What a judge said by itself, and how well it matches the true scores."""

    labelled: int
    partly_labelled: int
    """Units that lack the true score of some arm. They count as not labelled."""
    worth: float
    """Beside the judge, each label narrows the interval as much as so many would alone."""
    value: float | None
    low: float | None
    high: float | None
    agreement: float | None
    """The share of labels that the judge gave too, if both give grades on one scale."""
    correlation: float | None


@dataclass(frozen=True)
class Estimate(Shown):
    """A contrast's value and interval. If `cause` is set it is undefined, though it may have a value."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    """Units; for crossed factors, those of the first."""
    cause: str | None = None
    interval: str = "calibrated"
    """The method asked for, or "exact"."""
    level: float = 0.95
    """After any widening for a simultaneous family."""
    construction: str | None = None
    not_worse: float | None = None
    worst_leave_one_out: float | None = None
    top_share: float | None = None
    aggregates: dict[str, float | None] = field(default_factory=dict)
    """The value of each aggregate, by its text."""
    means: dict[str, float | None] = field(default_factory=dict)
    """By arm, the mean of the first score that the contrast reads from it."""
    missing: dict[str, int] = field(default_factory=dict)
    """By arm, the units that lacked a row or a score, and were dropped or filled in. Empty if none did."""
    dropped: int = 0
    effects: dict[str, dict[str, float | None]] = field(default_factory=dict)
    """The value within each seed, or other level of an averaged or crossed column: column → level → value."""
    draws_hash: str | None = None
    sizes: dict[str, int] = field(default_factory=dict)
    """If the arms are not paired, the units of each. `n` is their sum."""
    judge: Judged | None = None

    def __repr__(self) -> str:
        shown = ("value", "low", "high", "n", *(["cause"] if self.cause else []))
        return f"Estimate({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


@dataclass(frozen=True)
class Step:
    """One precondition or rule as it was read. `held` is None if it reached an undefined value."""

    when: str | None
    held: bool | None
    label: str | None
    """None for a precondition."""


@dataclass(frozen=True)
class Decision:
    """A verdict's label, and how it was reached."""

    label: str
    reading: str
    next: str | None = None
    qualifier: str | None = None
    cause: str | None = None
    """Set if a rule reached an undefined value."""
    trace: tuple[Step, ...] = ()
    worst_filling: tuple[str, ...] | None = None
    """If units were dropped: the other labels that come out once their gaps get the extreme scores."""

    def short_of(self, expected: Collection[str]) -> str | None:
        """Why this cannot be counted on to be one of the expected labels; None if it can."""
        if self.label not in expected:
            return f"is {self.label}, not {' or '.join(sorted(expected))}"
        if others := [label for label in self.worst_filling or () if label not in expected]:
            return f"is {self.label}, but the dropped units could make it {' or '.join(others)}"
        return None


@dataclass(frozen=True)
class Outcome:
    contrasts: dict[str, Estimate]
    verdicts: dict[str, Decision]
    rankings: dict[str, Ranks] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_with_lists)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Outcome":
        """The inverse of `to_json`. Raises a `ValueError` if the document has another shape."""
        from pydantic import TypeAdapter

        return TypeAdapter(cls).validate_python(document)


def _with_lists(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in pairs}

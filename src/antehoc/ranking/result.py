"""What `rank` returns."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from antehoc.comparison.direction import Direction
from antehoc.errors import suggest
from antehoc.notebook import Reported
from antehoc.plan.table import Table
from antehoc.verdict.ranks import Place, Ranks


@dataclass(frozen=True, repr=False)
class Leaderboard(Reported):
    """Systems, best first. Iterate over them, or take one by its name."""

    metric: str
    better: Direction | None
    """None if nothing says which way the score is better. The highest then comes first."""
    ranks: Ranks
    design: Table | None = None
    """How the rows were paired; None for votes."""
    cluster: str | None = None
    by: str | None = None
    slices: Mapping[str, Ranks] = field(default_factory=dict)
    """A ranking for each value of the column `by`."""
    left_out: tuple[str, ...] = ()
    """Systems that have too few samples of some item for the metric."""
    notes: tuple[str, ...] = ()

    @property
    def systems(self) -> tuple[Place, ...]:
        return self.ranks.systems

    @property
    def separated(self) -> int:
        return self.ranks.separated

    @property
    def could_be_best(self) -> list[str]:
        return [each.name for each in self if each.could_be_best]

    def __iter__(self) -> Iterator[Place]:
        return iter(self.systems)

    def __len__(self) -> int:
        return len(self.systems)

    def __getitem__(self, name: str) -> Place:
        by_name = {each.name: each for each in self}
        if name not in by_name:
            raise KeyError(f'there is no system "{name}"; {suggest(str(name), by_name)}')
        return by_name[name]

    def __repr__(self) -> str:
        lines = (f"{each.rank} ({each.rank_low}–{each.rank_high}) {each.name}: {each.value}" for each in self)
        return "\n".join([f"Ranking by {self.metric} (exploratory)", *lines, *self.notes])

    def to_json(self) -> dict[str, Any]:
        return {
            "exploratory": True,
            "metric": self.metric,
            "better": self.better,
            **self._table(self.ranks),
            "unit": list(self.design.unit) if self.design else [],
            "cluster": self.cluster,
            "by": self.by,
            "slices": [{"slice": name, **self._table(ranks)} for name, ranks in self.slices.items()],
            "left_out": list(self.left_out),
            "notes": list(self.notes),
        }

    def _table(self, ranks: Ranks) -> dict[str, Any]:
        unknown = {} if self.better else {"could_be_best": None}
        return vars(ranks) | {
            "systems": [asdict(each) | unknown for each in ranks.systems],
            "pairs": ranks.pairs,
        }

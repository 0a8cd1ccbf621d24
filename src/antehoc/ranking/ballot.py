"""Which columns of a table of pairwise votes say what, and who won each vote."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import polars as pl

from antehoc.errors import InputError, listed
from antehoc.inputs.ids import as_text
from antehoc.inputs.tables.names import find_column, plain

_SIDES = [
    ("left", "right"),
    *((f"{noun}_a", f"{noun}_b") for noun in ("model", "system")),
    ("model_1", "model_2"),
]
_TIES = r"^(tie|draw|equal|same|both|neither)([^a-z0-9].*)?$"
_WINNER, _TIE = "winner", "winner_tie"


@dataclass(frozen=True)
class Ballot:
    """The columns of a table of votes."""

    left: str
    right: str
    winner: tuple[str, ...]
    """One column that names the winner; or three that flag the left, the right and a tie."""

    @classmethod
    def among(cls, columns: Collection[str]) -> Self | None:
        for left, right in _SIDES:
            for outcome in ([_WINNER], [f"{_WINNER}_{left}", f"{_WINNER}_{right}", _TIE]):
                found = [column for name in (left, right, *outcome) if (column := find_column(name, columns))]
                if len(found) == 2 + len(outcome):
                    return cls(found[0], found[1], tuple(found[2:]))
        return None

    def shares(self, rows: pl.DataFrame) -> pl.Series:
        """The left side's share of each win: 1, 0.5 or 0. Null where no vote was cast."""
        if len(self.winner) == 3:
            left, right, tie = (rows[name].cast(pl.Float64, strict=False) for name in self.winner)
            if (odd := (left + right + tie != 1) | (left * right + left * tie + right * tie != 0)).any():
                raise InputError(f"data row {odd.arg_true()[0] + 1}: just one of {listed(self.winner)} is 1")
            return left + tie / 2
        winner, left, right = (as_text(rows[name]) for name in (self.winner[0], self.left, self.right))
        word = winner.str.to_lowercase()
        tie = word.str.contains(_TIES)
        side = word.str.replace_all(r"[\s_-]+", "_")
        by_side = _shares(
            side.is_in(_words(self.left, "a", "left")), side.is_in(_words(self.right, "b", "right")), tie
        )
        by_name = _shares(winner == left, winner == right, tie)
        unread = [shares.is_null() & winner.is_not_null() for shares in (by_side, by_name)]
        if all(each.any() for each in unread):
            row = int(min(unread, key=lambda each: each.sum()).arg_true()[0])
            raise InputError(
                f'data row {row + 1}: the winner is "{winner[row]}"; write "{self.left}", "{self.right}" or '
                '"tie", or else the winning system\'s name in every row'
            )
        if not any(each.any() for each in unread) and not by_side.equals(by_name):
            raise InputError(f'"{self.winner[0]}" could name a side or a system; rename the systems')
        return by_name if unread[0].any() else by_side


def _words(column: str, *others: str) -> list[str]:
    return [plain(column), *others]


def _shares(left: pl.Series, right: pl.Series, tie: pl.Series) -> pl.Series:
    return pl.select(pl.when(left).then(1.0).when(right).then(0.0).when(tie).then(0.5)).to_series()

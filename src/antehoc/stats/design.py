"""Which rows belong together, and so what is resampled.

A *block* is what is drawn or left out whole: a cluster if there are clusters, and otherwise a unit.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from antehoc.errors import InputError
from antehoc.stats.arrays import Codes, Floats


@dataclass(frozen=True, eq=False)
class Design:
    """How `rows` rows were sampled. Each array has one entry a row.

    The order of the codes fixes the draws; their values do not matter. Codes of items and clusters
    are local to their stratum, and seeds are shared by all strata. Without `item`, each row is a unit.
    With `arm`, the arms are not paired: each row belongs to one of them, and has strata of its own.
    """

    rows: int
    item: Codes | None = None
    seed: Codes | None = None
    cluster: Codes | None = None
    stratum: Codes | None = None
    equal_strata: bool = False
    exact: bool = False
    weight: Floats | None = None
    arm: Codes | None = None

    def __post_init__(self) -> None:
        if self.weight is None:
            return
        if not self.exact:
            raise InputError("weights describe an enumerated population; set exact = true, or drop them")
        if not np.all(np.isfinite(self.weight) & (self.weight >= 0)):
            raise InputError("every weight must be a finite number, zero or above")

    def at(self, rows: Codes) -> "Design":
        """Some of the rows, arranged as they were."""
        columns = {key: getattr(self, key) for key in ("item", "seed", "cluster", "stratum", "weight", "arm")}
        taken = {key: column[rows] for key, column in columns.items() if column is not None}
        return replace(self, rows=len(rows), **taken)

    def rows_of(self, arms: tuple[int, ...]) -> Codes:
        return np.arange(self.rows) if self.arm is None else np.flatnonzero(np.isin(self.arm, arms))

    @cached_property
    def _strata(self) -> Codes | None:
        """The groups that are resampled apart."""
        return self.arm if self.stratum is None else _number(self.stratum, within=self.arm)

    @cached_property
    def units(self) -> Codes:
        """Each row's unit, numbered from 0, stratum by stratum."""
        item = np.arange(self.rows) if self.item is None else _number(self.item)
        return item if self._strata is None else _number(item, within=self._strata)

    @cached_property
    def n(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    @cached_property
    def blocking(self) -> "Blocking":
        block = self.units if self.cluster is None else self._clusters(self.cluster)
        return Blocking(
            block=block,
            seed=None if self.seed is None else _number(self.seed),
            stratum=np.broadcast_to(0, self.rows) if self._strata is None else _number(self._strata),
            weight=None if self.weight is None else self.weight / (self.weight.max() or 1),
            equal_strata=self.equal_strata,
            noun="unit" if self.cluster is None else "cluster",
            arm=None if self.arm is None else _number(self.arm),
        )

    @cached_property
    def by_unit(self) -> "Design":
        """The same population with units as its blocks, for leaving one unit out."""
        if self.seed is None and self.cluster is None and self.stratum is None:
            return self
        stratum = self.stratum if self.equal_strata else None
        return replace(self, item=self.units, seed=None, cluster=None, stratum=stratum)

    def _clusters(self, codes: Codes) -> Codes:
        cluster = _number(codes, within=self._strata)
        of_unit = np.empty(self.n, np.intp)
        of_unit[self.units] = cluster
        if not np.array_equal(of_unit[self.units], cluster):
            raise InputError("a unit lies in more than one cluster; give each unit a single cluster")
        return cluster


@dataclass(frozen=True, eq=False)
class Blocking:
    """A design as the engines need it, with one entry a row in each field.

    A *block* is what is drawn as a whole: a cluster, or else a unit. The blocks of a stratum are
    numbered consecutively.
    """

    block: Codes
    seed: Codes | None
    stratum: Codes
    weight: Floats | None
    equal_strata: bool
    noun: str
    arm: Codes | None = None

    @property
    def rows(self) -> int:
        return len(self.block)

    @cached_property
    def blocks(self) -> int:
        return int(self.block.max()) + 1

    @cached_property
    def seeds(self) -> int:
        return 1 if self.seed is None else int(self.seed.max()) + 1

    @cached_property
    def strata(self) -> int:
        return int(self.stratum.max()) + 1

    @cached_property
    def plain(self) -> bool:
        """Whether the rows are independent draws from one population."""
        return self.seed is None and self.strata == 1 and self.blocks == self.rows

    @cached_property
    def balanced(self) -> bool:
        """Whether each block has as many rows for one seed as for any other."""
        return bool(np.all(self.cell_mass == self.cell_mass[:, :1]))

    @cached_property
    def cell_mass(self) -> Floats:
        """The number of rows, or their weight, for each block and seed."""
        return self.cell_sums(np.ones(self.rows))

    @property
    def in_order(self) -> bool:
        """Whether row i is block i."""
        return self.seed is None and self._cell is None

    @cached_property
    def block_rows(self) -> Codes:
        return np.bincount(self.block)

    @cached_property
    def block_stratum(self) -> Codes:
        stratum = np.zeros(self.blocks, np.intp)
        if self.strata > 1:
            stratum[self.block] = self.stratum
        return stratum

    @cached_property
    def stratum_blocks(self) -> Codes:
        return np.bincount(self.block_stratum) if self.strata > 1 else np.array([self.blocks])

    @cached_property
    def effective_blocks(self) -> Floats:
        """Kish's (1965) count for each stratum, (Σm)² / Σm²: blocks of unequal sizes m are worth fewer."""
        if self.blocks == self.rows:
            return self.stratum_blocks.astype(float)
        return self.stratum_mass**2 / np.add.reduceat(self.block_rows**2, self.starts)

    @cached_property
    def starts(self) -> Codes:
        """The first block of each stratum."""
        return np.cumsum(self.stratum_blocks) - self.stratum_blocks

    @cached_property
    def stratum_mass(self) -> Floats:
        if self.strata == 1 and self.weight is None:
            return np.array([float(self.rows)])
        return np.bincount(self.stratum, self.weight).astype(float)

    @cached_property
    def shares(self) -> Floats:
        """Each stratum's share of the population. Resampling leaves these as they are."""
        mass = np.ones(self.strata) if self.equal_strata else self.stratum_mass
        if self.arm is not None:  # each arm counts the same, however many units it has
            arm = np.zeros(self.strata, np.intp)
            arm[self.stratum] = self.arm
            mass = mass / np.bincount(arm, mass)[arm]
        return mass / mass.sum()

    @cached_property
    def row_weights(self) -> Floats:
        """What each row counts for; on average 1."""
        scale = np.where(self.shares > 0, self.shares * self.rows / self.stratum_mass, 0.0)[self.stratum]
        return scale if self.weight is None else scale * self.weight

    @cached_property
    def _cell(self) -> Codes | None:
        """Each row's place in the grid of blocks by seeds; None if the rows are that grid already."""
        cell = self.block if self.seed is None else self.block * self.seeds + self.seed
        in_place = self.rows == self.blocks * self.seeds and bool(np.all(cell[1:] > cell[:-1]))
        return None if in_place else cell

    def cell_sums(self, column: Floats) -> Floats:
        """The weighted sum of a column for each block and seed, as (blocks, seeds)."""
        sums = column if self.weight is None else column * self.weight
        if self._cell is not None:
            sums = np.bincount(self._cell, sums, self.blocks * self.seeds).astype(float, copy=False)
        return sums.reshape(self.blocks, self.seeds)

    def share_of(self, rows: NDArray[np.bool_]) -> float:
        """The share of the population that the marked rows stand for."""
        marked = np.count_nonzero(rows) if self.strata == 1 else self.row_weights[rows].sum()
        return min(1.0, float(marked / self.rows))

    def spread(self, by_stratum: Floats) -> Floats:
        """Repeat the last axis, which runs over strata, so that it broadcasts over blocks."""
        return by_stratum if self.strata == 1 else by_stratum[..., self.block_stratum]


def _number(codes: Codes, within: Codes | None = None) -> Codes:
    """Number the distinct codes from 0 in their order, those of an earlier group first.

    >>> _number(np.array([7, 3, 7, 3]), within=np.array([1, 1, 0, 1]))
    array([2, 1, 0, 1])
    """
    if within is not None:
        return _number(_number(within) * len(codes) + _number(codes))
    if np.all(codes[1:] > codes[:-1]):
        return np.arange(len(codes))
    return np.unique(codes, return_inverse=True)[1]

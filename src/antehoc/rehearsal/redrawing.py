"""Drawing a study of any size from a pilot's rows, in the pilot's design."""

import numpy as np

from antehoc import stats
from antehoc.pairing.ids import examples
from antehoc.rehearsal.assumed import Units
from antehoc.stats.arrays import Codes, Floats


class Redrawer:
    """Draws whole clusters or units within each stratum, and then seeds, each with replacement.

    `differences` holds each row's contribution to the contrast, if it has one.
    """

    def __init__(self, design: stats.Design, differences: Floats | None) -> None:
        self.design, self.blocking = design, design.blocking
        self.grid: Codes | None = None
        if self.blocking.seed is not None and design.cluster is None and differences is not None:
            self.grid = np.full((design.n, self.blocking.seeds), -1)
            self.grid[design.units, self.blocking.seed] = np.arange(design.rows)
            self.fidelity = _fidelity(design, self.blocking.seed, differences)

    def draw(self, units: Units, rng: np.random.Generator) -> tuple[Codes, stats.Design]:
        """The pilot row behind each row of a new study, and that study's design."""
        design, blocking = self.design, self.blocking
        # Unpaired arms each get so many units, whatever they had in the pilot.
        size = (
            design.n
            if design.arm is None
            else np.bincount(design.arm)[design.arm[examples(blocking.stratum)]]
        )
        counts = np.maximum(2, np.round(blocking.stratum_blocks * units[0] / size)).astype(int)
        blocks = self._any_block(np.repeat(np.arange(blocking.strata), counts), rng)
        rows, copy = _rows_of(blocks, blocking.block, blocking.blocks)
        seed = None
        if blocking.seed is not None:
            places, seed = _rows_of(
                rng.integers(blocking.seeds, size=units[1]), blocking.seed[rows], blocking.seeds
            )
            rows, copy = rows[places], copy[places]
        return self._loosened(rows, rng), stats.Design(
            len(rows),
            item=copy if design.cluster is None else copy * design.n + design.units[rows],
            seed=seed,
            cluster=None if design.cluster is None else copy,
            stratum=None if design.stratum is None else design.stratum[rows],
            arm=None if design.arm is None else design.arm[rows],
            equal_strata=design.equal_strata,
        )

    def _any_block(self, strata: Codes, rng: np.random.Generator) -> Codes:
        return self.blocking.starts[strata] + rng.integers(self.blocking.stratum_blocks[strata])

    def _loosened(self, rows: Codes, rng: np.random.Generator) -> Codes:
        """Let some rows come from another item or seed.

        Row noise makes a pilot's items and seeds look more unlike than they are. Drawn whole, they
        would count that noise three times over, and the rehearsal would understate the power.
        """
        if self.grid is None or self.blocking.seed is None:
            return rows
        own_item, own_seed = (rng.random(len(rows)) < share for share in self.fidelity)
        item = np.where(own_item, self.design.units[rows], self._any_block(self.blocking.stratum[rows], rng))
        seed = np.where(own_seed, self.blocking.seed[rows], rng.integers(self.blocking.seeds, size=len(rows)))
        return np.where(self.grid[item, seed] < 0, rows, self.grid[item, seed])


def _fidelity(design: stats.Design, seed: Codes, differences: Floats) -> list[float]:
    """For items and for seeds: the real standard deviation of their effects over the apparent one."""
    residuals = differences - _means(differences, design.blocking.stratum)
    effects = [_means(residuals, factor) for factor in (design.units, seed)]
    levels = (design.n - design.blocking.strata, design.blocking.seeds - 1)
    noise = np.sum((residuals - sum(effects)) ** 2) / max(1, levels[0] * levels[1])
    shares = []
    for effect, freedom, count in zip(effects, levels, (design.n, design.blocking.seeds), strict=True):
        apparent = np.sum(effect**2)
        real = (apparent - freedom * noise) * count / freedom
        shares.append(float(np.sqrt(np.clip(real / apparent, 0, 1))) if apparent else 1.0)
    return shares


def _means(values: Floats, group: Codes) -> Floats:
    return (np.bincount(group, values) / np.bincount(group))[group]


def _rows_of(chosen: Codes, group: Codes, groups: int) -> tuple[Codes, Codes]:
    """All rows of each chosen group, and for each the place of its group in `chosen`."""
    sizes = np.bincount(group, minlength=groups)
    copy = np.repeat(np.arange(len(chosen)), sizes[chosen])
    within = np.arange(len(copy)) - (np.cumsum(sizes[chosen]) - sizes[chosen])[copy]
    return np.argsort(group, kind="stable")[(np.cumsum(sizes) - sizes)[chosen][copy] + within], copy

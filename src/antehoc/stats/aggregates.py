from dataclasses import dataclass

from antehoc.stats.arrays import Codes, Floats


@dataclass(frozen=True, eq=False)
class Mean:
    x: Floats


@dataclass(frozen=True, eq=False)
class Var:
    x: Floats


@dataclass(frozen=True, eq=False)
class Corr:
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class Worst:
    x: Floats
    by: Codes


@dataclass(frozen=True, eq=False)
class Quantile:
    x: Floats
    q: float


@dataclass(frozen=True, eq=False)
class Iqm:
    x: Floats


Aggregate = Mean | Var | Corr | Worst | Quantile | Iqm

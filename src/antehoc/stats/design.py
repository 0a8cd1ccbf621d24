from dataclasses import dataclass

from antehoc.stats.arrays import Codes, Floats


@dataclass(frozen=True, eq=False)
class Design:
    rows: int
    item: Codes | None = None
    seed: Codes | None = None
    cluster: Codes | None = None
    stratum: Codes | None = None
    equal_strata: bool = False
    exact: bool = False
    weight: Floats | None = None

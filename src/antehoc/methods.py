"""The names of the interval methods and their draws. Apart from `stats`, so that a plan needs no NumPy."""

from typing import Final, Literal

Method = Literal["calibrated", "bca", "percentile"]
Draws = Literal["splitmix-1", "numpy"]

FAST_DRAWS: Final = "splitmix-1"

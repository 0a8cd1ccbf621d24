"""Paired comparison of systems' per-item results, with no plan."""

from antehoc.comparison.release import ReleaseCheck
from antehoc.comparison.result import Comparison, Difference
from antehoc.comparison.steps import compare

__all__ = ["Comparison", "Difference", "ReleaseCheck", "compare"]

"""Many systems in order, with ranges of ranks that hold together, and with no plan."""

from antehoc.ranking.result import Leaderboard
from antehoc.ranking.steps import rank

__all__ = ["Leaderboard", "rank"]

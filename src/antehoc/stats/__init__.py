"""Estimates and their intervals: arrays in, numbers out."""

from antehoc.methods import FAST_DRAWS, Draws, Method
from antehoc.stats.aggregates import Aggregate, Corpus, Corr, Iqm, Mean, Quantile, Var, Worst
from antehoc.stats.design import Design
from antehoc.stats.draws import draws_hash
from antehoc.stats.inference import intervals, point_value, simultaneous_level
from antehoc.stats.influence import Robustness, robustness, unit_values
from antehoc.stats.request import Interval, Request, Resampling
from antehoc.stats.statistic import Statistic

__all__ = [
    "FAST_DRAWS",
    "Aggregate",
    "Corpus",
    "Corr",
    "Design",
    "Draws",
    "Interval",
    "Iqm",
    "Mean",
    "Method",
    "Quantile",
    "Request",
    "Resampling",
    "Robustness",
    "Statistic",
    "Var",
    "Worst",
    "draws_hash",
    "intervals",
    "point_value",
    "robustness",
    "simultaneous_level",
    "unit_values",
]

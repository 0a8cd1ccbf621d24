"""Estimates and their intervals: arrays in, numbers out."""

from antehoc.stats.aggregates import Aggregate, Corr, Iqm, Mean, Quantile, Var, Worst
from antehoc.stats.design import Design
from antehoc.stats.request import FAST_DRAWS, Draws, Interval, Method, Request, Resampling
from antehoc.stats.statistic import Statistic

__all__ = [
    "FAST_DRAWS", "Aggregate", "Corr", "Design", "Draws", "Interval", "Iqm", "Mean", "Method", "Quantile",
    "Request", "Resampling", "Statistic", "Var", "Worst",
]  # fmt: skip

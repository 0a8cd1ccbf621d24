"""Metrics by name: which way each is better, what is kept for each unit, and how that is combined."""

from antehoc.metrics.metric import Metric
from antehoc.metrics.table import METRICS, find

__all__ = ["METRICS", "Metric", "find"]

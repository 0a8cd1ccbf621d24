"""Scoring a candidate on only as many items as it takes for the answer to be clear."""

from antehoc.sequential.inspect_hook import stop_early
from antehoc.sequential.watch import Sequential

__all__ = ["Sequential", "stop_early"]

"""Training curves: read them from logs, judge them, and derive the cut-offs from past runs."""

from antehoc.curves.decision import Decision, GateResult, JudgedRun, judge_runs
from antehoc.curves.rule import Status
from antehoc.curves.series import Run, Series

__all__ = ["Decision", "GateResult", "JudgedRun", "Run", "Series", "Status", "judge_runs"]

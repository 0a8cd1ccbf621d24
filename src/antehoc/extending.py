"""What another package needs to add a reader, a metric or an executor. See docs/extending.md."""

from antehoc.inputs.declared import Declared
from antehoc.inputs.reader import Reader, ResultFile
from antehoc.inputs.source import Log, NotResultsError, Source
from antehoc.metrics import Metric
from antehoc.plan.stage import Stage
from antehoc.run.executors import Executor, LocalExecutor
from antehoc.run.process import Ending, Job
from antehoc.stats.measures import of_sums

__all__ = [
    "Declared",
    "Ending",
    "Executor",
    "Job",
    "LocalExecutor",
    "Log",
    "Metric",
    "NotResultsError",
    "Reader",
    "ResultFile",
    "Source",
    "Stage",
    "of_sums",
]

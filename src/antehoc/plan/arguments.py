"""An analysis from a caller's arguments, where there is no plan file."""

from typing import Any

from antehoc.plan.analysis import Analysis
from antehoc.plan.faults import validated


def analysis_from(document: dict[str, Any]) -> Analysis:
    return validated(Analysis, document)

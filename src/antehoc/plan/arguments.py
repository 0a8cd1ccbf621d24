"""An analysis from a caller's arguments, where there is no plan file."""

from typing import Any

from pydantic import ValidationError

from antehoc.errors import InputError
from antehoc.plan.analysis import Analysis
from antehoc.plan.section import PlanError


def analysis_from(document: dict[str, Any]) -> Analysis:
    """Validate the sections of a plan. The first fault is raised as an `InputError` with its key path."""
    try:
        return Analysis.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem.get("ctx", {}).get("error")
        key = (*problem["loc"], *(cause.key if isinstance(cause, PlanError) else ()))
        message = str(cause) if cause else problem["msg"][0].lower() + problem["msg"][1:]
        raise InputError(f"{'.'.join(map(str, key))}: {message}") from None

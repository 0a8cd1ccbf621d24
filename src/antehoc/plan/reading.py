"""From `plan.toml` to a `Plan`, or to a message that names the key at fault."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from antehoc.errors import InputError, suggest
from antehoc.plan.analysis import LONE_TABLE
from antehoc.plan.plan import Plan
from antehoc.plan.section import PlanError

MAX_BYTES = 4 * 2**20
_MOST_PROBLEMS = 5
_EXPECTED = {
    "missing": "this key is required",
    "tuple_type": "must be a list, in [ ]",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "string_type": "must be text, in quotes",
    "invalid-json-value": "must be text, a number, true or false, or a list or table of those; quote a date",
}


def read_plan(path: Path) -> Plan:
    """Read and check a plan, with its presets, defaults and cut-offs files expanded."""
    if not path.is_file():
        raise InputError(f"{path}: there is no plan; `antehoc init` starts one")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name}: is over the limit of {MAX_BYTES // 2**20} MiB")
    given = _read_toml(path)
    try:
        plan = Plan.model_validate(given)
    except ValidationError as error:
        problems = {_key_path(_location(each), given): _cause(each) for each in reversed(error.errors())}
        lines = [f"{path.name}{key and ', '}{key}: {cause}" for key, cause in reversed(problems.items())]
        raise InputError("\n".join(lines[:_MOST_PROBLEMS])) from None
    stages = [
        stage.model_copy(update={"gate": stage.gate.resolved(path.parent)}) if stage.gate else stage
        for stage in plan.stages
    ]
    return plan.model_copy(update={"stages": tuple(stages)})


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        json.dumps(given, allow_nan=False, default=str)
    except UnicodeDecodeError:
        raise InputError(f"{path.name}: is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name}: is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path.name}: is nested too deeply") from None
    except ValueError:
        raise InputError(f"{path.name}: holds nan or inf, which a record cannot store") from None
    return given


def _location(problem: ErrorDetails) -> tuple[str | int, ...]:
    error = problem.get("ctx", {}).get("error")
    location = problem["loc"] + (error.key if isinstance(error, PlanError) else ())
    return location[1:] if location[:2] == ("results", LONE_TABLE) else location


def _key_path(location: tuple[str | int, ...], given: Any) -> str:
    """Spell a location as the plan does, less the names that pydantic adds for a union's members."""
    path = ""
    for part in location:
        if isinstance(given, list) and isinstance(part, int) and part < len(given):
            given = given[part]
            name = given.get("name") if isinstance(given, dict) else None
            path += f".{name}" if isinstance(name, str) else f"[{part}]"
        elif isinstance(given, dict) and part != "[key]":
            given = given.get(part, {})
            path += f".{part}"
    return path.removeprefix(".")


def _cause(problem: ErrorDetails) -> str:
    context = problem.get("ctx", {})
    if "error" in context:
        return str(context["error"])
    if problem["type"] == "literal_error" and isinstance(problem["input"], str):
        allowed = re.findall("'(.*?)'", context["expected"])
        return f'cannot be "{problem["input"]}"; {suggest(problem["input"], allowed)}'
    if problem["loc"][-1:] == ("bool",):  # the first member of a `Scalar`
        return "must be text, a number, or true or false"
    if problem["loc"] == ("stage",) and problem["type"] == "tuple_type":
        return "write each stage as [[stage]], with double brackets"
    return _EXPECTED.get(problem["type"]) or problem["msg"].replace("Input should", "must")

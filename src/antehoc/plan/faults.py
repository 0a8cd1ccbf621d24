"""What is wrong with a document, and at which key, in the words of whoever wrote it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from antehoc.errors import InputError, suggest
from antehoc.plan.section import Key, PlanError

Model = TypeVar("Model", bound=BaseModel)

_MOST_FAULTS = 5
_EXPECTED = {
    "missing": "this key is required",
    "tuple_type": "must be a list, in [ ]",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "string_type": "must be text, in quotes",
    "invalid-json-value": "must be text, a number, true or false, or a list or table of those; quote a date",
}


def validated(model: type[Model], given: object, source: str = "", context: object = None) -> Model:
    """Build a model, or raise an `InputError` with the key of each fault."""
    try:
        return model.model_validate(given, context=context)
    except ValidationError as error:
        faults: dict[str, str] = {}
        for each in error.errors():
            faults.setdefault(_key_path(_location(each), given), _cause(each))
        (key, cause), *others = list(faults.items())[:_MOST_FAULTS]
        further = [InputError(text, key=place, source=source) for place, text in others]
        raise InputError(cause, key=key, source=source, further=further) from None


@contextmanager
def blaming(*key: str | int) -> Iterator[None]:
    """Inside a validator, attach a key path to any fault that is found."""
    try:
        yield
    except PlanError as error:
        raise PlanError((*key, *error.key), str(error)) from None
    except InputError as error:
        raise PlanError(key, str(error)) from None


def _location(fault: ErrorDetails) -> Key:
    error = fault.get("ctx", {}).get("error")
    location = fault["loc"] + (error.key if isinstance(error, PlanError) else ())
    return location[1:] if location[:2] == ("results", "results") else location  # a lone table's name


def _key_path(location: Key, given: Any) -> str:
    """Spell a location as the document does, less the names that pydantic adds for a union's members."""
    path = ""
    for part in location:
        if isinstance(given, list | tuple) and isinstance(part, int) and part < len(given):
            given = given[part]
            name = given.get("name") if isinstance(given, dict) else None
            path += f".{name}" if isinstance(name, str) else f"[{part}]"
        elif isinstance(given, dict) and part != "[key]":
            given = given.get(part, {})
            path += f".{part}"
    return path.removeprefix(".")


def _cause(fault: ErrorDetails) -> str:
    context = fault.get("ctx", {})
    if "error" in context:
        return str(context["error"])
    if fault["type"] == "literal_error" and isinstance(fault["input"], str):
        allowed = re.findall("'(.*?)'", context["expected"])
        return f'cannot be "{fault["input"]}"; {suggest(fault["input"], allowed)}'
    if fault["loc"][-1:] == ("bool",):  # the first member of a `Scalar`
        return "must be text, a number, or true or false"
    if fault["loc"] == ("stage",) and fault["type"] == "tuple_type":
        return "write each stage as [[stage]], with double brackets"
    return _EXPECTED.get(fault["type"]) or fault["msg"].replace("Input should", "must")

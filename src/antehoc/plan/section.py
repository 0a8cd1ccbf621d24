"""What every section of a plan shares: it is immutable, and an unknown key is an error."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from antehoc.errors import suggest

Scalar = bool | int | float | str
Key = tuple[str | int, ...]


class PlanError(ValueError):
    """Raised by a validator to blame a key below its own section, such as `("contrast", "gain", "value")`."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key


def _describe_keys(schema: dict[str, Any], section: type[BaseModel]) -> None:
    """Put each field's docstring in the JSON Schema. Pydantic would read them at every start, slowly."""
    for owner in (each for each in reversed(section.__mro__) if issubclass(each, Section)):
        [definition] = ast.parse(inspect.getsource(owner)).body
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    key = section.model_fields[name].alias or name
                    schema["properties"][key]["description"] = inspect.cleandoc(text)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        json_schema_extra=_describe_keys,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise PlanError((key,), f"unknown key; {suggest(key, known)}")
        return given

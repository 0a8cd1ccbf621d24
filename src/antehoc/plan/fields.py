"""Kinds of value that the sections of a plan share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from antehoc.expression.condition import parse_filter
from antehoc.expression.parser import literal, quote
from antehoc.plan.section import PlanError


def _one_or_many(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _table_as_condition(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    tests = []
    for column, wanted in given.items():
        choices = wanted if isinstance(wanted, list) else [wanted]
        if not choices or not all(isinstance(choice, bool | int | float | str) for choice in choices):
            raise PlanError((column,), "give a value or a list of values")
        written = ", ".join(map(literal, choices))
        tests.append(
            f"{quote(column)} in [{written}]" if len(choices) > 1 else f"{quote(column)} == {written}"
        )
    return " and ".join(tests) or None


def _checked_filter(source: str | None) -> str | None:
    if source is not None:
        parse_filter(source)
    return source


def _as_share(level: float) -> float:
    if not 0.5 <= level < 1:
        raise ValueError("a level is at least 0.5 and below 1; for 95%, write 0.95")
    return level


Number = Annotated[float, Field(strict=True)]
Level = Annotated[Number, AfterValidator(_as_share)]
Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])]
Filter = Annotated[
    str | None,
    BeforeValidator(_table_as_condition, json_schema_input_type=str | dict[str, Any] | None),
    AfterValidator(_checked_filter),
]

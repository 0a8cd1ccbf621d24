"""A plan's `[params]` as typed values."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from antehoc import InputError


class Params(BaseModel):
    """`[params]`, or a table inside it. A study's subclass lists the keys, and any other is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def read(cls, params: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(params)
        except ValidationError as error:
            raise InputError(f"plan.toml, {'; '.join(map(_told, error.errors()))}") from None


def _told(fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, ("params", *fault["loc"])))
    return f"{key}: {fault['msg'].removeprefix('Value error, ')}"

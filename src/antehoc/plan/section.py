"""What every section of a plan shares: it is immutable, and an unknown key is an error."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from antehoc.errors import suggest

Scalar = bool | int | float | str


class PlanError(ValueError):
    """Raised by a validator to blame a key below its own section, such as `("contrast", "gain", "value")`."""

    def __init__(self, key: tuple[str | int, ...], message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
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

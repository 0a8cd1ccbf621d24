"""A stage's `sequential`: look at the results on the way, and stop once the verdicts are clear."""

from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from antehoc.plan.fields import Number
from antehoc.plan.section import Section

LOOK = "look"  # the column that says which look a row came in at, and the matrix key of batches of items
ITEMS = "items"
LOOKS = 24
FUTILITY = 0.09
_MOST_LOOKS = 100


class Stopping(Section):
    looks: int | tuple[int, ...] = LOOKS
    """The most looks to take; or after how many seeds, items or clusters each comes."""
    futility: Annotated[Number, Field(ge=0, le=0.5)] = FUTILITY
    """Give up, undecided, once the chance of any claim by the last look is below this. 0 never does."""

    @property
    def most_looks(self) -> int:
        return self.looks if isinstance(self.looks, int) else len(self.looks) + 1

    @field_validator("looks", mode="before")
    @classmethod
    def _one_message_for_looks(cls, given: Any) -> Any:
        listed = isinstance(given, list | tuple)
        counts = given if listed else [given]
        if not all(type(count) is int for count in counts):
            raise ValueError("give the number of looks, or a list of the counts after which they come")
        if not 1 <= (len(counts) if listed else given) <= _MOST_LOOKS:
            raise ValueError(f"there can be from 1 to {_MOST_LOOKS} looks")
        if listed and any(before >= after for before, after in pairwise([1, *counts])):
            raise ValueError("list the counts in rising order, from 2 up")
        return given


class Sequential(Stopping):
    over: str | None = None
    """The matrix key, such as the seed, whose values are taken a few at a time."""
    items: str | None = None
    """Or a file of item ids. Each cell then runs once a look, with the next ids in the file `{items}`."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if (self.over is None) == (self.items is None):
            raise ValueError('give either `over`, a matrix key such as "seed", or `items`, a file of ids')
        return self

"""A stage's `matrix`: one table of values or a list of them, and the points that they span."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator

from antehoc.plan.command import spell
from antehoc.plan.search import Distribution, Search, check_distribution
from antehoc.plan.section import Key, PlanError, Scalar

MAX_CELLS = 1_000_000

Point = dict[str, Scalar]
Grid = dict[str, tuple[Scalar, ...] | Distribution]


def _checked(given: Any) -> Any:
    """Find every fault here, since pydantic would report one for each member of a union."""
    if isinstance(given, dict):
        return _checked_grid(given, ())
    if not (isinstance(given, list | tuple) and given and all(isinstance(each, dict) for each in given)):
        raise ValueError("must be a table, or a list of tables")
    return [
        _checked_grid(
            {key: [each] if isinstance(each, Scalar) else each for key, each in grid.items()}, (at,)
        )
        for at, grid in enumerate(given)
    ]


def _checked_grid(grid: dict[str, Any], place: Key) -> dict[str, Any]:
    for key, values in grid.items():
        try:
            (check_distribution if isinstance(values, dict) else _check_values)(values)
        except ValueError as error:
            below = error.key if isinstance(error, PlanError) else ()
            raise PlanError((*place, key, *below), str(error)) from None
    if place and not grid:
        raise PlanError(place, "needs at least one key")
    return grid


def _check_values(values: Any) -> None:
    if not isinstance(values, list | tuple):
        raise ValueError("must be a list, in [ ]")
    if not values:
        raise ValueError("needs at least one value")
    for at, value in enumerate(values):
        if not isinstance(value, Scalar):
            raise PlanError((at,), "must be text, a number, or true or false")
    if len(set(map(spell, values))) < len(values):
        raise ValueError("a value is listed twice")


Matrix = Annotated[
    Grid | tuple[Grid, ...],
    BeforeValidator(
        _checked, json_schema_input_type=Grid | list[dict[str, Scalar | list[Scalar] | Distribution]]
    ),
]


def points(matrix: Grid | tuple[Grid, ...], search: Search | None) -> list[Point]:
    """Each table's combinations in turn. A search's draws come first, so that more trials add to the end.

    >>> points(({"method": ("sgd",), "lr": (0.1, 1)}, {"method": ("adam",)}), None)
    [{'method': 'sgd', 'lr': 0.1}, {'method': 'sgd', 'lr': 1}, {'method': 'adam'}]
    """
    found: list[Point] = []
    grids = [matrix] if isinstance(matrix, dict) else matrix
    spaces = [{key: each for key, each in grid.items() if isinstance(each, dict)} for grid in grids]
    if any(spaces) and not search:
        raise PlanError(("search",), "say how often to draw from the matrix, as search = { trials = 20 }")
    if search and not any(spaces):
        raise PlanError(
            ("search",), "the matrix has nothing to draw, such as lr = { log_uniform = [1e-4, 1] }"
        )
    for grid, space in zip(grids, spaces, strict=True):
        listed = {key: each for key, each in grid.items() if key not in space}
        size = math.prod(map(len, listed.values())) * (search.trials if search and space else 1)
        check_count(len(found) + size, ("matrix",))
        try:
            draws = search.settings(space) if search and space else [{}]
        except ValueError as error:
            raise PlanError(("search", "trials"), str(error)) from None
        rows = list(product(*listed.values()))
        found += [dict(zip(listed, row, strict=True)) | drawn for drawn in draws for row in rows]
    if len(grids) > 1:
        _refuse_repeats(found)
    return found


def check_count(cells: int, key: Key) -> None:
    if cells > MAX_CELLS:
        raise PlanError(key, f"makes {cells:,} cells; the limit is {MAX_CELLS:,}")


def axes_of(found: Iterable[Point]) -> dict[str, tuple[Scalar, ...]]:
    """The values that each key takes."""
    axes: dict[str, dict[tuple[type, Scalar], None]] = {}  # with its type, since 1 == 1.0 == True
    for point in found:
        for key, value in point.items():
            axes.setdefault(key, {})[type(value), value] = None
    return {key: tuple(value for _, value in values) for key, values in axes.items()}


def label(point: Mapping[str, object]) -> str:
    """A point in words.

    >>> label({"method": "sgd", "lr": 1e-5})
    'method = sgd, lr = 1e-05'
    """
    return ", ".join(f"{key} = {spell(value)}" for key, value in point.items())


def identity(point: Mapping[str, object]) -> str:
    """A text that two points share if a program would receive the same values."""
    return repr(sorted((key, spell(value)) for key, value in point.items()))


def _refuse_repeats(found: list[Point]) -> None:
    seen = set()
    for point in found:
        if (own := identity(point)) in seen:
            raise PlanError(("matrix",), f"two of its tables have {label(point)}")
        seen.add(own)

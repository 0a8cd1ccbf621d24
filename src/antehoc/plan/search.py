"""A seeded random search (Bergstra and Bengio 2012), in place of a grid.

The draws name a record's cells, so they must never change. They rest on SHA-256 and on decimal
arithmetic, which is correctly rounded on every machine. `docs/format.md` defines them.
"""

import hashlib
from collections.abc import Mapping
from decimal import Context, Decimal, localcontext
from itertools import count, islice
from typing import Literal, get_args

from pydantic import Field

from antehoc.errors import suggest
from antehoc.plan.command import spell
from antehoc.plan.section import Scalar, Section

Kind = Literal["log_uniform", "uniform", "integer", "choice"]
Distribution = dict[Kind, tuple[Scalar, ...]]
"""One kind, with its ends or its choices."""

_WORKING, _KEPT = Context(prec=34), Context(prec=6)
_DRAWS_A_TRIAL = 30  # enough to find every point of a space that has just as many as the trials


class Search(Section):
    trials: int = Field(ge=1, le=10_000, strict=True)
    """How many distinct settings to draw for each combination of the matrix's other values."""
    seed: int = Field(default=0, strict=True)
    """Another seed gives other draws."""

    def settings(self, space: Mapping[str, Distribution]) -> list[dict[str, Scalar]]:
        """The first `trials` distinct draws. A key's draws depend on no other key, and on no other trial.

        >>> Search(trials=2).settings({"lr": {"log_uniform": (1e-4, 1)}, "layers": {"integer": (1, 4)}})
        [{'lr': 0.000656797, 'layers': 1}, {'lr': 0.00248125, 'layers': 2}]
        """
        found: dict[tuple[str, ...], dict[str, Scalar]] = {}
        for number in islice(count(1), _DRAWS_A_TRIAL * self.trials):
            setting = {key: _draw(each, f"{self.seed}/{key}/{number}") for key, each in space.items()}
            found.setdefault(tuple(map(spell, setting.values())), setting)
            if len(found) == self.trials:
                return list(found.values())
        raise ValueError(f"there are only {len(found):,} settings to draw; ask for fewer, or list them")


def check_distribution(given: Mapping[str, object]) -> None:
    """Raise a `ValueError` unless this is a `Distribution`."""
    if len(given) != 1:
        raise ValueError("give a list of values, or one distribution, such as { log_uniform = [1e-4, 1] }")
    [(kind, values)] = given.items()
    if kind not in get_args(Kind):
        raise ValueError(f'there is no distribution "{kind}"; {suggest(kind, get_args(Kind))}')
    values = list(values) if isinstance(values, list | tuple) else []
    if kind == "choice":
        if not values or not all(isinstance(value, Scalar) for value in values):
            raise ValueError("choice takes a list of texts, numbers or truth values")
        return
    types, noun = ((int,), "integers") if kind == "integer" else ((int, float), "numbers")
    if len(values) != 2 or any(type(end) not in types for end in values) or not values[0] < values[1]:
        raise ValueError(f"{kind} takes two {noun}, the lowest and the highest")
    if kind == "log_uniform" and values[0] <= 0:
        raise ValueError("log_uniform takes ends above 0: the values themselves, not their exponents")


def _draw(distribution: Distribution, label: str) -> Scalar:
    word = int.from_bytes(hashlib.sha256(label.encode()).digest()[:8], "little")
    [(kind, values)] = distribution.items()
    if kind == "choice":
        return values[word * len(values) >> 64]
    if kind == "integer":
        first, last = map(int, values)
        return first + (word * (last - first + 1) >> 64)
    with localcontext(_WORKING):
        low, high, share = Decimal(spell(values[0])), Decimal(spell(values[1])), Decimal(word) / 2**64
        exact = low + (high - low) * share if kind == "uniform" else low * ((high / low).ln() * share).exp()
    return float(min(max(_KEPT.plus(exact), low), high))

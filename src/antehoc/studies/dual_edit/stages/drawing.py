"""Draw the disjoint sets of problems."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

import antehoc
from antehoc.studies.dual_edit.stages.settings import Sizes
from antehoc.studies.language.problems import Problem


@dataclass(frozen=True)
class Pool:
    name: str
    problems: Sequence[Problem]


@dataclass(frozen=True)
class Drawn:
    id: str
    problem: Problem


def draw_sets(
    train: Pool,
    held_out: Pool,
    extra: Pool | None,
    sizes: Sizes,
    seed: int,
    usable: Callable[[Problem], bool],
) -> dict[str, list[Drawn]]:
    """No other set holds a problem that is anywhere in `held_out`, or one that another set has."""
    taken = {antehoc.text_hash(problem.text) for problem in held_out.problems}
    in_order = sizes.model_dump(include={"estimation", "matching", "generation", "contrast"})
    sets = _walk(train, in_order, seed, taken, usable)
    if extra is not None:
        taken |= {antehoc.text_hash(drawn.problem.text) for members in sets.values() for drawn in members}
        more = _walk(extra, {"generation": sizes.generation}, seed, taken, usable)
        sets["generation"] += more["generation"]
    return sets | {"evaluation": _evaluation(held_out, sizes, seed, usable)}


def _walk(
    pool: Pool, sizes: Mapping[str, int], seed: int, exclude: set[str], usable: Callable[[Problem], bool]
) -> dict[str, list[Drawn]]:
    texts = [problem.text for problem in pool.problems]
    try:
        sets = antehoc.split(
            texts, sizes, seed=seed, exclude=exclude, eligible=lambda row: usable(pool.problems[row])
        )
    except antehoc.InputError as error:
        raise antehoc.InputError(f"{pool.name}: {error}; lower params.sets, or add worked problems") from None
    return {name: [_drawn(pool, row) for row in subset.rows] for name, subset in sets.items()}


def _evaluation(pool: Pool, sizes: Sizes, seed: int, usable: Callable[[Problem], bool]) -> list[Drawn]:
    # The places before the start count whether or not they are usable, so no tokenizer can shift the set.
    passed = np.random.default_rng(seed).permutation(len(pool.problems))[: sizes.evaluation_start]
    exclude = {antehoc.text_hash(pool.problems[row].text) for row in passed}
    return _walk(pool, {"evaluation": sizes.evaluation}, seed, exclude, usable)["evaluation"]


def _drawn(pool: Pool, row: int) -> Drawn:
    return Drawn(f"{pool.name}:{row}", pool.problems[row])

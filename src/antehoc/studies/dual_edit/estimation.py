"""Estimate `b` and `G` on a set of problems, and solve for the direction that is cheapest in `G`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from antehoc import InputError
from antehoc.studies.dual_edit.geometry import Geometry
from antehoc.studies.dual_edit.solvers import Product, Solution, multishift_cg, preconditioned

T = TypeVar("T")


@dataclass(frozen=True)
class Estimator:
    gammas: tuple[float, ...] = (1e-4, 1e-3, 1e-2, 1e-1)
    """The dampings, as shares of `G`'s mean eigenvalue."""
    probes: int = 32
    iterations: int = 100
    tolerance: float = 1e-3
    solver: Literal["cg", "preconditioned"] = "cg"
    preconditioner_samples: int = 128


@dataclass(frozen=True)
class Sums:
    """What a solve needs besides products. Each is a sum over problems, so two halves add up to the whole."""

    b: Tensor
    trace: float
    approximation: Tensor | None

    def __add__(self, other: Self) -> "Sums":
        mine, theirs = self.approximation, other.approximation
        both = None if mine is None or theirs is None else mine + theirs
        return Sums(self.b + other.b, self.trace + other.trace, both)


def halves(items: Sequence[T], seed: int) -> tuple[list[T], list[T]]:
    shuffled = [items[place] for place in np.random.default_rng(seed).permutation(len(items))]
    return shuffled[: len(items) // 2], shuffled[len(items) // 2 :]


def measure(productive: Geometry, b: Tensor, estimator: Estimator, seed: int) -> tuple[Sums, Tensor]:
    """The sums for one set of problems, and each target's share of the trace."""
    signs = np.random.default_rng(seed).integers(0, 2, size=(estimator.probes, len(b))) * 2 - 1
    terms = productive.trace_terms(torch.from_numpy(signs).double())
    approximation = None
    if estimator.solver == "preconditioned":
        approximation = productive.approximation(estimator.preconditioner_samples, seed)
    return Sums(b, float(terms.sum()), approximation), terms


def solve(product: Product, sums: Sums, estimator: Estimator) -> dict[float, Solution]:
    """`(G + λI)⁻¹ b` with `λ = γ · tr(G) / n`, for each γ, smallest first."""
    if not (sums.trace > 0 and sums.b.norm() > 0):
        raise InputError("the edit's switch has no finite effect on these problems; check the edit")
    gammas = sorted(estimator.gammas)
    dampings = [gamma * sums.trace / len(sums.b) for gamma in gammas]
    limits = estimator.iterations, estimator.tolerance
    if sums.approximation is None:
        found = multishift_cg(product, sums.b, dampings, *limits)
    else:
        found = preconditioned(product, sums.b, dampings, sums.approximation, *limits)
    return dict(zip(gammas, found, strict=True))


def least_damped(solutions: dict[float, Solution]) -> float | None:
    """The smallest γ that converged."""
    return min((gamma for gamma, solution in solutions.items() if solution.converged), default=None)


def solve_least_damped(product: Product, sums: Sums, estimator: Estimator) -> dict[float, Solution]:
    """As `solve`, but where each γ costs its own products, stop at the first that converges."""
    if sums.approximation is None:
        return solve(product, sums, estimator)
    solutions: dict[float, Solution] = {}
    for gamma in sorted(estimator.gammas):
        solutions |= solve(product, sums, replace(estimator, gammas=(gamma,)))
        if solutions[gamma].converged:
            break
    return solutions

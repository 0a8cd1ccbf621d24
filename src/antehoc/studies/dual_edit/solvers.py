"""Solve `(G + λI) x = b` for several λ at once, given only products with a positive semi-definite `G`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from antehoc import track

Product = Callable[[Tensor], Tensor]
"""`G v` for each row of (k, n)."""

# A running residual drifts from the true one by the products' rounding, so aim a little under the tolerance.
_AIM = 0.9


@dataclass(frozen=True)
class Solution:
    damping: float
    x: Tensor
    iterations: int
    residual: float
    """`‖b − (G + λI) x‖ / ‖b‖`, from a fresh product and not from the recurrence."""
    converged: bool


def multishift_cg(
    product: Product, b: Tensor, dampings: Sequence[float], iterations: int = 100, tolerance: float = 1e-3
) -> list[Solution]:
    """Conjugate gradients from zero, with one product an iteration for all the dampings.

    The shifted systems share a Krylov space, so each residual is a multiple ζ of the least damped one.

    >>> G, b = torch.diag(torch.tensor([1.0, 3.0])).double(), torch.ones(2).double()
    >>> [solution.x.round(decimals=6).tolist() for solution in multishift_cg(lambda v: v @ G, b, [1, 7])]
    [[0.5, 0.25], [0.125, 0.1]]
    """
    least = min(dampings)
    shifts = b.new_tensor(dampings) - least
    residual, search = b.clone(), b.clone()
    xs, searches = b.new_zeros(len(dampings), len(b)), b.repeat(len(dampings), 1)
    zeta, zeta_before = torch.ones_like(shifts), torch.ones_like(shifts)
    alpha_before, beta = 1.0, 0.0
    taken = torch.zeros(len(dampings), dtype=torch.int64)
    for _ in track(range(iterations), "conjugate gradients"):
        active = zeta.abs() * residual.norm() > _AIM * tolerance * b.norm()
        if not active.any():
            break
        image = product(search[None])[0] + least * search
        square = float(residual @ residual)
        alpha = square / float(search @ image)
        lag = alpha * beta / alpha_before * (1 - zeta / zeta_before)
        shrink = torch.where(active, 1 / (1 + alpha * shifts + lag), 1.0)  # ζ after, over ζ now
        xs[active] += (alpha * shrink[:, None] * searches)[active]
        residual -= alpha * image
        alpha_before, beta = alpha, float(residual @ residual) / square
        zeta_before, zeta = zeta, torch.where(active, zeta * shrink, 0.0)
        search = residual + beta * search
        searches = zeta[:, None] * residual + beta * shrink[:, None] ** 2 * searches
        taken += active
    return _verified(product, b, dampings, xs, taken, tolerance)


def preconditioned(
    product: Product,
    b: Tensor,
    dampings: Sequence[float],
    approximation: Tensor,
    iterations: int = 100,
    tolerance: float = 1e-3,
) -> list[Solution]:
    """Grow one subspace by each unsolved system's preconditioned residual, and minimise each residual in it.

    For one damping this is right-preconditioned GMRES. With several, each gains from the others' products,
    and an iteration's products share one pass. A poor `approximation` of `G` costs only time.

    The subspace grows by the residuals of conjugate gradients, which are orthogonal to it. The least residual
    can stand still for a step, and would then propose what the subspace holds already.
    """
    values, vectors = torch.linalg.eigh(approximation)
    shifts = b.new_tensor(dampings)[:, None]
    basis = images = b.new_zeros(0, len(b))  # orthonormal rows, and G times each
    bs = b.repeat(len(dampings), 1)
    xs, residuals, orthogonal = torch.zeros_like(bs), bs, bs
    taken = torch.zeros(len(dampings), dtype=torch.int64)
    for _ in track(range(iterations), "preconditioned solve"):
        active = residuals.norm(dim=1) > _AIM * tolerance * b.norm()
        proposals = (orthogonal @ vectors / (values.clamp(min=0) + shifts)) @ vectors.T
        fresh = _orthonormal_additions(basis, proposals[active])
        if not len(fresh):
            break
        basis, images = torch.cat([basis, fresh]), torch.cat([images, product(fresh)])
        damped = images + shifts[..., None] * basis  # (dampings, subspace, n)
        weights = torch.linalg.lstsq(damped.mT, bs, driver="gels").solution
        xs = weights @ basis
        residuals = b - weights @ images - shifts * xs
        galerkin = torch.linalg.solve(damped @ basis.T, (bs @ basis.T)[:, None], left=False)
        orthogonal = b - (galerkin @ damped)[:, 0]
        taken += active
    return _verified(product, b, dampings, xs, taken, tolerance)


def _orthonormal_additions(basis: Tensor, proposals: Tensor) -> Tensor:
    grown = basis
    for proposal in proposals:
        rest = proposal / proposal.norm()
        for _ in range(2):  # once is not enough in floating point
            rest = rest - (grown @ rest) @ grown
        if rest.norm() > 1e-8:
            grown = torch.cat([grown, rest[None] / rest.norm()])
    return grown[len(basis) :]


def _verified(
    product: Product, b: Tensor, dampings: Sequence[float], xs: Tensor, taken: Tensor, tolerance: float
) -> list[Solution]:
    errors = (b - product(xs) - b.new_tensor(dampings)[:, None] * xs).norm(dim=1) / b.norm()
    return [
        Solution(damping, x, iterations, error, converged=error <= tolerance)
        for damping, x, iterations, error in zip(dampings, xs, taken.tolist(), errors.tolist(), strict=True)
    ]

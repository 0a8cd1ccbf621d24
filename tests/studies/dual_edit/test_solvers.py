import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from antehoc.studies.dual_edit.arms import arms
from antehoc.studies.dual_edit.estimation import (
    Estimator,
    Sums,
    halves,
    least_damped,
    solve,
    solve_least_damped,
)
from antehoc.studies.dual_edit.solvers import multishift_cg, preconditioned


def system(seed, size=12, rank=12):
    random = torch.Generator().manual_seed(seed)
    root = torch.randn(size, rank, generator=random).double() * torch.logspace(0, -2, rank)
    return root @ root.T, torch.randn(size, generator=random).double()


@given(st.integers(0, 1000), st.integers(1, 12), st.lists(st.floats(1e-4, 10), min_size=1, max_size=4))
def test_both_solvers_agree_with_a_dense_solve(seed, rank, dampings):
    G, b = system(seed, rank=rank)
    unrelated, _ = system(seed + 1)
    for solutions in (
        multishift_cg(lambda v: v @ G, b, dampings, tolerance=1e-8),
        preconditioned(lambda v: v @ G, b, dampings, unrelated, tolerance=1e-8),
    ):
        for damping, solution in zip(dampings, solutions, strict=True):
            exact = torch.linalg.solve(G + damping * torch.eye(12).double(), b)
            assert solution.converged
            assert (solution.x - exact).norm() < 1e-3 * exact.norm()


def test_multishift_takes_the_steps_of_separate_runs_with_the_products_of_one():
    from scipy.sparse.linalg import cg

    G, b = system(0)
    calls = []
    found = multishift_cg(
        lambda v: calls.append(len(v)) or v @ G, b, [0.01, 0.3], iterations=4, tolerance=1e-12
    )
    assert calls == [1, 1, 1, 1, 2]
    for solution in found:
        alone, _ = cg(
            G.numpy() + solution.damping * torch.eye(12).double().numpy(), b.numpy(), rtol=0, maxiter=4
        )
        assert solution.x.numpy() == pytest.approx(alone, rel=1e-6)
        assert not solution.converged


def test_an_exact_preconditioner_needs_one_iteration():
    G, b = system(0)
    assert [one.iterations for one in preconditioned(lambda v: v @ G, b, [1e-4, 1e-1], G)] == [1, 1]


def test_convergence_is_judged_by_a_fresh_product():
    G, b = system(0)
    drifting = lambda v: v @ G * (1.1 if len(v) == 2 else 1)  # noqa: E731
    assert not any(solution.converged for solution in multishift_cg(drifting, b, [0.01, 0.1]))


def test_the_smallest_damping_that_converged_is_chosen():
    G, b = system(0, size=60, rank=60)
    sums, gammas = Sums(b, float(G.trace()), None), (1e-6, 10.0, 100.0)
    assert least_damped(solve(lambda v: v @ G, sums, Estimator(gammas, iterations=8))) == 10
    assert least_damped(solve(lambda v: v @ G, sums, Estimator(gammas, iterations=1))) is None
    blind = Sums(b, sums.trace, torch.zeros_like(G))
    assert list(solve_least_damped(lambda v: v @ G, blind, Estimator(gammas, iterations=8))) == [1e-6, 10]


def test_equal_allocation_is_flipped_if_it_opposes_b_but_u_never_is():
    u, b = torch.tensor([[-1.0], [1.0]]), torch.tensor([1.0, -2.0]).double()
    found = arms(u, b, solution=torch.tensor([10.0, 1.0]).double())
    assert {name: arm.flipped for name, arm in found.items()} == {
        "A": False,
        "B": False,
        "C": False,
        "C_alloc": True,
    }
    assert found["C_alloc"].vector.tolist() == pytest.approx([-1, -1])
    assert found["A"].vector @ b < 0
    assert list(arms(u, b, solution=None)) == ["A", "B"]


@given(st.integers(2, 100))
def test_halves_partition_the_set(count):
    first, second = halves(range(count), seed=3)
    assert sorted(first + second) == list(range(count))
    assert len(second) - len(first) == count % 2


@pytest.mark.parametrize("seed", range(3))
def test_solving_dampings_together_takes_no_more_iterations_than_the_hardest_alone(seed):
    torch.manual_seed(seed)
    n = 300
    turn, blur = torch.linalg.qr(torch.randn(2, n, n, dtype=torch.float64)).Q
    root = turn / torch.arange(1, n + 1)
    metric, b = root @ root.T, root @ torch.randn(n, dtype=torch.float64)
    likeness = root @ (blur * torch.randn(n).exp()) @ blur.T @ root.T
    dampings = [gamma * float(metric.trace()) / n for gamma in (1e-4, 1e-3, 1e-2, 1e-1)]
    together, [alone] = (
        preconditioned(lambda v: v @ metric, b, d, likeness) for d in (dampings, dampings[:1])
    )
    assert all(each.converged and each.iterations <= alone.iterations for each in together)

import weakref
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from antehoc.studies.dual_edit import diagnostics
from antehoc.studies.dual_edit.arms import arms
from antehoc.studies.dual_edit.cases import CasePair
from antehoc.studies.dual_edit.effects import LoopMeter, score
from antehoc.studies.dual_edit.estimation import Estimator, measure, solve
from antehoc.studies.dual_edit.geometry import Geometry, Resources
from antehoc.studies.dual_edit.linearisation import Linearisation
from antehoc.studies.language.cases import Case
from antehoc.studies.language.model import load_model


def assert_close(found, expected, tolerance=1e-4):
    found, expected = torch.as_tensor(found).double(), torch.as_tensor(expected).double()
    assert (found - expected).norm() <= tolerance * expected.norm()


@pytest.fixture(scope="module")
def dense(each_model, plant, cases):
    """Each target's terms of G and b, from forward-mode Jacobians of an untouched copy in its weights."""
    switch = plant(each_model)
    network = AutoModelForCausalLM.from_pretrained(
        each_model.source, dtype=torch.float32, attn_implementation="eager"
    )
    weights = {name: weight.detach() for name, weight in network.named_parameters()}
    names = [name for name in weights if name.endswith(("down_proj.weight", "mlp.c_proj.weight"))]

    def logits(c, case):
        edited = dict(weights)
        for layer, write, read in zip(switch.layers, c.view(2, -1), switch.read, strict=True):
            change = torch.outer(write, read)
            edited[names[layer]] = weights[names[layer]] + (change.T if "c_proj" in names[layer] else change)
        output = torch.func.functional_call(
            network, edited, (torch.tensor([case.tokens]),), {"use_cache": False}
        )
        return output.logits[0, [place - 1 for place in case.targets]]

    metrics, gradients = [], []
    for case in sorted(cases, key=lambda case: len(case.tokens)):
        jacobians = torch.func.jacfwd(logits)(torch.zeros(16), case).double()
        probabilities = logits(torch.zeros(16), case).double().softmax(-1)
        for K, p, place in zip(jacobians, probabilities, case.targets, strict=True):
            metrics.append(K.T @ (torch.diag(p) - torch.outer(p, p)) @ K)
            gradients.append(K[case.tokens[place]] - p @ K)
    metrics, gradients = torch.stack(metrics), torch.stack(gradients)
    return SimpleNamespace(
        switch=switch, metrics=metrics, gradients=gradients, G=metrics.sum(0), b=gradients.sum(0),
        geometry=Geometry(each_model, switch, cases),
    )  # fmt: skip


@pytest.mark.parametrize(
    "resources",
    [Resources(), Resources(batch_tokens=1), Resources("plain", keep_bytes=0, batch_tokens=24)],
    ids=["one padded batch", "no padding", "nothing kept"],
)
def test_products_and_gradient_match_dense_jacobians_however_batched(each_model, dense, cases, resources):
    geometry = Geometry(each_model, dense.switch, cases, resources)
    vectors = torch.randn(2, 16, generator=torch.Generator().manual_seed(0)).double()
    for _ in range(2):  # the second pass uses what the first kept
        assert_close(geometry.products(vectors), vectors @ dense.G)
    assert_close(geometry.gram(vectors), vectors @ dense.G @ vectors.T)
    assert_close(geometry.gradient(), dense.b)
    b, squares = geometry.gradient_with_terms()
    assert_close(b, dense.b)
    assert_close(squares.sort().values, dense.gradients.square().sum(1).sort().values)


def test_the_lean_kernels_match_the_plain_ones_across_blocks_of_queries(each_model, dense):
    text = torch.randint(400, (150,), generator=torch.Generator().manual_seed(3)).tolist()
    cases = [Case(tuple(text), (30, 64, 65, 149)), Case.continuing(text[50:140], text[140:])]
    lean, plain = (
        Geometry(each_model, dense.switch, cases, Resources(kernels, batch_tokens=300))
        for kernels in ("installed", "plain")
    )
    assert_close(lean.products(dense.b[None]), plain.products(dense.b[None]))


@pytest.mark.parametrize("solver", ["cg", "preconditioned"])
def test_trace_and_directions_match_a_dense_solve(dense, solver):
    estimator = Estimator(
        gammas=(1e-2, 1e-1), probes=4, tolerance=1e-5, solver=solver, preconditioner_samples=4
    )
    sums, terms = measure(dense.geometry, dense.b, estimator, seed=7)
    probes = torch.tensor(np.random.default_rng(7).integers(0, 2, size=(4, 16)) * 2.0 - 1)
    assert_close(terms, torch.einsum("pi,tij,pj->t", probes, dense.metrics, probes) / 4)

    for gamma, solution in solve(dense.geometry.products, sums, estimator).items():
        exact = torch.linalg.solve(dense.G + gamma * terms.sum() / 16 * torch.eye(16), dense.b)
        found = arms(dense.switch.write, dense.b, solution.x)
        assert solution.converged
        assert_close(found["B"].vector, 2**0.5 * dense.b / dense.b.norm())
        assert_close(found["C"].vector, 2**0.5 * exact / exact.norm(), 1e-3)
        assert_close(
            found["C_alloc"].direction, exact.view(2, 8) / exact.view(2, 8).norm(dim=1)[:, None], 1e-3
        )


def test_small_gains_follow_the_quadratic_model(each_model, dense, cases):
    d = dense.b / dense.b.norm()
    curvature, slope = float(d @ dense.G @ d), float(d @ dense.b)
    gain = 0.005 / curvature**0.5
    edit = replace(dense.switch, write=d.view(2, 8)).at(gain)
    [scores] = score(each_model, [CasePair(case, case) for case in cases], [edit])
    assert 4 * sum(one.kl for one in scores) == pytest.approx(gain**2 * curvature / 2, rel=0.02)
    assert sum(one.effect for one in scores) == pytest.approx(-gain * slope, rel=0.02)
    assert 3 * LoopMeter(each_model, cases, 1).effect(edit) == pytest.approx(-gain * slope, rel=0.02)


def test_scores_keep_the_problems_order_at_any_batch_size(each_model, dense, cases):
    pairs, edit = [CasePair(case, case) for case in cases], dense.switch.at(6)
    [together] = score(each_model, pairs, [edit], batch_tokens=1000)
    for pair, one in zip(pairs, together, strict=True):
        [[alone]] = score(each_model, [pair], [edit])
        assert vars(one) == pytest.approx(vars(alone), rel=1e-3)


def test_diagnostics_match_their_formulas(dense):
    G, b = dense.G, dense.b
    found = arms(dense.switch.write, b, torch.linalg.solve(G + 1e-4 * G.trace() * torch.eye(16), b))
    u, c = found["A"].vector, found["C"].vector

    def cosine(x, y, metric):
        return x @ metric @ y / (x @ metric @ x * (y @ metric @ y)).sqrt()

    def cost(d, metric, slope):
        return float(d @ metric @ d / (d @ slope) ** 2)

    alike = diagnostics.likeness([dense.geometry], found)
    assert_close([alike.with_u, alike.with_b], [cosine(c, u, G), cosine(c, b, G)], 1e-3)
    by_layer = [cosine(u[part], c[part], G[part, part]) for part in (slice(8), slice(8, 16))]
    assert_close(alike.with_u_by_layer, by_layer, 1e-3)
    assert_close(alike.layer_shares, [c[:8] @ c[:8] / 2, c[8:] @ c[8:] / 2])
    ratios = diagnostics.predicted_ratios(dense.geometry, b, found)
    assert ratios["A"] == pytest.approx(cost(u, G, b) / cost(c, G, b), rel=1e-3)
    assert min(ratios.values()) == ratios["C"] == 1


def test_cross_fit_judges_each_direction_on_the_other_half():
    metrics = [torch.diag(torch.tensor(diagonal)).double() for diagonal in ([1.0, 4.0], [9.0, 1.0])]
    halves = [SimpleNamespace(gram=lambda v, G=G: v @ G @ v.T) for G in metrics]
    bs, fits = torch.tensor([[1.0, 2.0], [3.0, 1.0]]).double(), torch.eye(2).double()
    found = diagnostics.cross_fit(halves, bs, fits, u=torch.ones(2))
    assert found.cosine == 0
    assert found.advantages == pytest.approx(((10 / 16) / (9 / 9), (5 / 9) / (4 / 4)))


def test_the_preconditioner_tends_to_the_metric_when_only_the_last_layer_is_edited(tiny_model, plant, cases):
    model = tiny_model("llama")
    geometry = Geometry(model, plant(model, layers=(3,)), cases)
    assert_close(geometry.approximation(samples=200, seed=0), geometry.gram(torch.eye(8)), 0.15)


def test_the_preconditioner_has_the_metrics_scale_and_misses_no_direction(dense):
    approximation = dense.geometry.approximation(samples=256, seed=0)
    damping = 1e-3 * dense.G.trace() / 16 * torch.eye(16)
    spectrum = torch.linalg.eigvals(torch.linalg.solve(approximation + damping, dense.G + damping)).real
    assert spectrum.max() < 3
    assert spectrum.median() == pytest.approx(1, abs=0.2)


def test_a_pass_holds_one_batch_at_a_time(tiny_model, plant, cases, monkeypatch):
    model, alive, others = tiny_model("llama"), weakref.WeakSet(), []

    class Counted(Linearisation):
        def __init__(self, *arguments):
            others.append(len(alive))
            alive.add(self)
            super().__init__(*arguments)

    monkeypatch.setattr("antehoc.studies.dual_edit.geometry.Linearisation", Counted)
    Geometry(model, plant(model), cases, Resources(keep_bytes=0, batch_tokens=1)).products(torch.ones(1, 16))
    assert others == [0, 0, 0]


def test_what_is_kept_stays_within_its_allowance_for_any_number_of_cases(tiny_model, plant, cases):
    model, allowance = tiny_model("llama"), 200_000
    geometry = Geometry(model, plant(model), cases * 6, Resources(keep_bytes=allowance, batch_tokens=1))
    geometry.products(torch.ones(1, 16))
    assert 0 < len(geometry._kept) < 18
    assert sum(linear.held_bytes() for linear in geometry._kept.values()) <= allowance


@pytest.mark.slow
def test_products_on_real_gpt2_weights_equal_forward_mode_in_float64(plant):
    """Its logits share an offset near −100, which no tiny random model has."""
    model = load_model("distilbert/distilgpt2", device="cpu")
    switch = plant(model, layers=(4, 5), columns=64)
    tokens = model.encode("Three pens cost six dollars, so one pen costs two dollars and five pens cost ten.")
    case = Case.continuing(tokens[:-8], tokens[-8:])
    network = AutoModelForCausalLM.from_pretrained(
        model.source, dtype=torch.float64, attn_implementation="eager"
    ).requires_grad_(False)
    names = [f"transformer.h.{layer}.mlp.c_proj.weight" for layer in switch.layers]

    def logits(c):
        parts = zip(names, c.view(2, -1), switch.read.double(), strict=True)
        edited = {name: network.get_parameter(name) + torch.outer(read, write) for name, write, read in parts}
        output = torch.func.functional_call(network, edited, (torch.tensor([tokens]),), {"use_cache": False})
        return output.logits[0, [place - 1 for place in case.targets]]

    zero = torch.zeros(switch.write.numel(), dtype=torch.float64)
    vector = torch.randn(len(zero), dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    base, pushed = torch.func.jvp(logits, (zero,), (vector,))
    p = base.softmax(-1)
    [expected] = torch.func.vjp(logits, zero)[1](p * (pushed - (p * pushed).sum(-1, keepdim=True)))
    assert_close(Geometry(model, switch, [case]).products(vector[None])[0], expected, tolerance=2e-4)

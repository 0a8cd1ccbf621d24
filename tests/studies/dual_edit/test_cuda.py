import pytest
import torch

from antehoc.studies.dual_edit.cases import CasePair
from antehoc.studies.dual_edit.effects import LoopMeter, score
from antehoc.studies.dual_edit.estimation import Estimator, measure, solve
from antehoc.studies.dual_edit.geometry import Geometry
from antehoc.studies.dual_edit.preflight import preflight
from antehoc.studies.dual_edit.switch import Recipe, decompose, derive, recompose, saved_difference
from antehoc.studies.language.edits import applied, save_edited
from antehoc.studies.language.generation import Decoding, generate
from antehoc.studies.language.model import load_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def everything(model, cases, folder):
    pairs = [CasePair(cases[0], cases[1]), CasePair(cases[1], cases[2])]
    save_edited(model, derive(model, pairs, Recipe(columns=6)).at(6), folder, torch.float32)
    switch = recompose(decompose(model, saved_difference(model, load_model(str(folder), device="cpu"))))
    geometry = Geometry(model, switch, cases)
    b, squares = geometry.gradient_with_terms()
    # Each device draws its own preconditioner, so solves that stop early differ by their tolerance.
    estimator = Estimator(
        gammas=(0.1,), probes=2, tolerance=1e-12, solver="preconditioned", preconditioner_samples=2
    )
    sums, terms = measure(geometry, b, estimator, seed=0)
    with applied(model, switch.at(6)):
        [completion] = generate(model.network, [cases[0].tokens], Decoding(max_new_tokens=4))
    return {
        "passed": preflight(model, switch, cases[0])[0].passed,
        "b": geometry.gradient(),
        "squares": squares,
        "terms": terms,
        "gram": geometry.gram(b[None]),
        "solution": solve(geometry.products, sums, estimator)[0.1].x,
        "effect": LoopMeter(model, cases, switch.layers[0]).effect(switch.at(6)),
        "scores": [vars(one) for one in score(model, pairs, [switch.at(6)])[0]],
        "tokens": completion.tokens,
    }


def test_a_gpu_gives_the_results_of_the_cpu(each_model, cases, tmp_path):
    on_gpu = everything(load_model(each_model.source, device="cuda"), cases, tmp_path / "gpu")
    torch.testing.assert_close(on_gpu, everything(each_model, cases, tmp_path / "cpu"), rtol=2e-3, atol=1e-5)

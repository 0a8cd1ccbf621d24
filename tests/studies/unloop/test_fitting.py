import pytest

torch = pytest.importorskip("torch")

from antehoc.studies.language.cases import Case  # noqa: E402
from antehoc.studies.language.edits import LowRank, applied  # noqa: E402
from antehoc.studies.unloop.fitting import Factors, Metric, fisher_factors, probability_gradient  # noqa: E402
from antehoc.studies.unloop.method import middle_layers, sized  # noqa: E402
from antehoc.studies.unloop.scoring import Disturbance  # noqa: E402

CASES = [Case((5, 9, 7, 9, 7, 9), (3, 5)), Case((4, 4, 8), (1, 2))]


def logits(model, case):
    return model.network(torch.tensor([case.tokens])).logits[0, [at - 1 for at in case.targets]]


def random_edit(model, layers):
    torch.manual_seed(0)
    hidden, inner = model.weight(layers[0]).shape
    return LowRank(layers, torch.randn(len(layers), 1, hidden), torch.randn(len(layers), 1, inner))


def test_the_gradient_predicts_a_finite_difference(each_model):
    edit = random_edit(each_model, (1, 2))

    def mean_probability(gain):
        with applied(each_model, edit.at(gain)):
            rows = [zip(logits(each_model, case).softmax(1), case.targets, strict=True) for case in CASES]
            return sum(p[case.tokens[at]] for case, row in zip(CASES, rows, strict=True) for p, at in row) / 4

    gradient = probability_gradient(each_model, edit.layers, CASES)
    predicted = sum(
        (matrix * change).sum() for matrix, change in zip(gradient, edit.at(1).values(), strict=True)
    )
    measured = (mean_probability(3e-4) - mean_probability(-3e-4)) / 6e-4
    assert predicted.item() == pytest.approx(measured.item(), rel=0.02)


def test_at_a_single_position_the_factors_give_the_true_kl(tiny_model):
    model, case = tiny_model("llama"), Case((5, 9), (1,))
    factors, edit = fisher_factors(model, (2,), [case] * 6000, seed=0), random_edit(model, (2,))
    write, read = 2e-3 * edit.write[0, 0], edit.read[0, 0]
    predicted = (write @ factors.outputs[0] @ write) * (read @ factors.inputs[0] @ read) / 2
    assert predicted == pytest.approx(Disturbance(model, [case], 2).per_token(edit.at(2e-3)), rel=0.08)


def test_the_factors_cover_the_prompt_and_not_the_padding(tiny_model):
    model, seen = tiny_model("llama"), []
    with model.projection(2).register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0])):
        for case in CASES:
            model.network(torch.tensor([case.tokens[:-1]]))
    inputs = torch.cat(seen)
    found = fisher_factors(model, (2,), CASES, seed=0).inputs[0]
    torch.testing.assert_close(found, inputs.T @ inputs / 7, atol=1e-4, rtol=1e-3)


def test_the_edit_is_the_top_triples_in_the_metric():
    torch.manual_seed(0)
    gradient, a, s = torch.randn(4, 6), torch.randn(6, 20), torch.randn(4, 20)
    a, s = a @ a.T, s @ s.T

    def inverse_root(matrix):
        values, vectors = torch.linalg.eigh(matrix)
        return vectors * values.rsqrt() @ vectors.T

    u, values, v = torch.linalg.svd(inverse_root(s) @ gradient @ inverse_root(a))
    expected = -inverse_root(s) @ (u[:, :2] * values[:2]) @ v[:2] @ inverse_root(a)
    metric = Metric(Factors(a[None], s[None]), damping=0)
    found = metric.edit(metric.steepest((0,), gradient[None], rank=2)).at(1)[0]
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("kl", [1e-3, 0.3])
def test_an_edit_is_sized_to_its_kl(tiny_model, kl):
    model = tiny_model("llama")
    edit = sized(random_edit(model, (2, 3)), Disturbance(model, CASES, 2), kl)
    base = torch.cat([logits(model, case) for case in CASES]).log_softmax(1)
    with applied(model, edit.at(1)):
        edited = torch.cat([logits(model, case) for case in CASES]).log_softmax(1)
    assert torch.nn.functional.kl_div(edited, base, log_target=True, reduction="batchmean") == pytest.approx(
        kl, rel=0.05
    )


def test_every_depth_has_between_one_and_ten_layers_to_edit():
    for depth in range(1, 130):
        layers = middle_layers(depth)
        assert 1 <= len(layers) <= 10
        assert depth // 2 == layers[0] <= layers[-1] < depth

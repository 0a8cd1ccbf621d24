from math import exp, log

import pytest

torch = pytest.importorskip("torch")

from antehoc.studies.language.cases import Case, batches  # noqa: E402
from antehoc.studies.language.edits import applied  # noqa: E402
from antehoc.studies.unloop.fitting import Metric, fisher_factors, probability_gradient  # noqa: E402
from antehoc.studies.unloop.losses import Drifting, Forgetting, Looping  # noqa: E402
from antehoc.studies.unloop.training import Trainer, lessons  # noqa: E402


def with_odds(*odds):
    """Logits of two tokens, of which the first has these log-odds."""
    return torch.tensor([[value, 0.0] for value in odds])


@pytest.fixture
def batch(tiny_model):
    return batches(tiny_model("llama"), [Case((0, 0, 0, 0), (1, 2, 3))])[0]


def test_one_broken_token_is_enough_to_end_a_loop(batch):
    loss = Looping(batch, with_odds(9, 9, 9))
    assert loss(with_odds(9, 9, 9)) == pytest.approx(log(1 + exp(10) / 3))
    assert loss(with_odds(9, -9, 9)) < 1e-3


@pytest.mark.parametrize(
    ("after", "expected"), [((9, 2, -3), 0), ((4, 7, -9), 0), ((3.5, 2, -3), 0.125), ((1, 1, -3), 3.0)]
)
def test_a_drill_costs_only_where_it_is_put_at_risk(batch, after, expected):
    assert Forgetting(batch, with_odds(9, 2, -3))(with_odds(*after)) == pytest.approx(expected)


def test_the_lumped_kl_is_a_close_lower_bound(batch):
    torch.manual_seed(0)
    base = 6 * torch.randn(3, 200)
    edited = base + 0.3 * torch.randn(3, 200)
    exact = torch.distributions.kl_divergence(
        *(torch.distributions.Categorical(logits=logits) for logits in (base, edited))
    ).mean()
    assert 0.9 * exact < Drifting(batch, base)(edited) <= exact


def test_the_trained_edit_lowers_the_loss_once_it_is_in_the_weights(each_model):
    model, layers, cases = each_model, (1, 2), [Case((5, 9, 7, 9, 7, 9), (3, 4, 5))]
    weights = [model.weight(layer).clone() for layer in layers]
    metric = Metric(fisher_factors(model, layers, cases * 8, seed=0), damping=0.1)
    start = metric.steepest(layers, probability_gradient(model, layers, cases), rank=2)
    trainer = Trainer(model, metric, start.scaled(0.02 / start.write.norm()))
    (lesson,) = lessons(model, cases, Looping, start=1)

    def loss():
        with applied(model, trainer.edit().at(1)):
            return lesson.loss(lesson.run.logits())

    before = loss()
    for _ in range(10):
        trainer.step([(1.0, lesson)], rate=1)
    assert loss() < 0.9 * before
    assert all(map(torch.equal, weights, map(model.weight, layers)))

import pytest

torch = pytest.importorskip("torch")

from antehoc.studies.unloop.surprise import surprises  # noqa: E402


def test_without_repeats_it_is_the_loss_that_transformers_reports(tiny_model):
    model, text = tiny_model("llama"), "What is 1 plus 2?"
    prompt, answer = model.prompt("Ask", thinking=False, ending=""), model.encode(text)
    labels = torch.tensor([[-100] * len(prompt) + list(answer)])
    loss = model.network(torch.tensor([prompt + answer]), labels=labels).loss
    assert surprises(model, "Ask", [text, ""]) == [pytest.approx(loss.item(), rel=1e-5), None]


def test_looping_for_longer_gains_nothing(tiny_model):
    short, long = surprises(tiny_model("llama"), "Ask", [" 1 plus 2 is" * times for times in (3, 300)])
    assert short == pytest.approx(long)

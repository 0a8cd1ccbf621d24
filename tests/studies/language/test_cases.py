import pytest

torch = pytest.importorskip("torch")

from scipy.special import rel_entr, softmax  # noqa: E402
from transformers import AutoModelForCausalLM  # noqa: E402

from antehoc import InputError  # noqa: E402
from antehoc.studies.language.cases import Case, Resumable, batches, kl_divergence, log_probs  # noqa: E402
from antehoc.studies.language.edits import applied  # noqa: E402

CASES = [Case(tuple(range(5, 25)), (3, 4, 19)), Case.continuing([9, 8, 7], [6, 5])]


@pytest.mark.parametrize("pruned", [False, True])
def test_target_logits_are_those_of_the_plain_model(each_model, pruned):
    plain = AutoModelForCausalLM.from_pretrained(each_model.source, dtype=torch.float32)
    [batch] = batches(each_model, CASES)
    expected = [
        plain(torch.tensor([CASES[place].tokens])).logits[0, [at - 1 for at in CASES[place].targets]]
        for place in batch.places
    ]
    run = Resumable(each_model, batch, start=2, pruned=pruned)
    for _ in range(2):
        torch.testing.assert_close(run.logits(), torch.cat(expected), atol=1e-4, rtol=1e-4)
    assert batch.labels.tolist() == [6, 5, 8, 9, 24]


def test_a_resumed_run_sees_edits_and_skips_the_blocks_below(each_model):
    [batch] = batches(each_model, CASES)
    run, calls = Resumable(each_model, batch, start=2), []
    base = run.logits()
    with applied(each_model, {2: torch.ones(8, 24).tril()}):
        expected = Resumable(each_model, batch, start=0).logits()
        with each_model.projection(1).register_forward_hook(lambda *_: calls.append(1)):
            assert torch.equal(run.logits(), expected)
    assert not calls
    assert not torch.allclose(base, expected)


def test_kl_and_log_probabilities_match_scipy():
    base, edited = torch.randn(2, 3, 7, generator=torch.Generator().manual_seed(0)).double()
    p, q, first = softmax(base, axis=1), softmax(edited, axis=1), torch.zeros(3, dtype=torch.long)
    assert kl_divergence(base, edited).numpy() == pytest.approx(rel_entr(p, q).sum(1))
    without = rel_entr(softmax(base[:, 1:], axis=1), softmax(edited[:, 1:], axis=1)).sum(1)
    assert kl_divergence(base, edited, without=first).numpy() == pytest.approx(without)
    assert log_probs(base, first).exp().numpy() == pytest.approx(p[:, 0])


def test_a_text_beyond_the_context_is_refused(tiny_model):
    with pytest.raises(InputError, match="exceeds its context of 512"):
        batches(tiny_model("gpt2"), [Case.continuing([1] * 600, [2])])

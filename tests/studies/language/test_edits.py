import pytest

torch = pytest.importorskip("torch")

from transformers import AutoModelForCausalLM, AutoTokenizer  # noqa: E402

from antehoc import InputError  # noqa: E402
from antehoc.studies.language.edits import RankOne, applied, save_edited  # noqa: E402
from antehoc.studies.language.matmul import linear  # noqa: E402
from antehoc.studies.language.model import load_model  # noqa: E402

EDIT = RankOne((2,), torch.linspace(-1, 1, 8)[None], torch.linspace(0, 1, 24)[None])
TOKENS = torch.arange(10)[None]


def test_an_edit_moves_the_output_by_its_switch_and_is_undone_after_an_error(each_model):
    activation, before = torch.ones(24), each_model.weight(2).clone()
    base = each_model.projection(2)(activation)
    with pytest.raises(ZeroDivisionError), applied(each_model, EDIT.at(3)):
        torch.testing.assert_close(each_model.projection(2)(activation), base - 3 * 12 * EDIT.write[0])
        raise ZeroDivisionError
    assert torch.equal(each_model.weight(2), before)


def test_a_saved_edit_loads_as_a_plain_checkpoint(each_model, tmp_path):
    save_edited(each_model, EDIT.at(1), tmp_path / "exact", torch.float32)
    with applied(each_model, EDIT.at(1)):
        expected = each_model.network(TOKENS).logits
    loaded = AutoModelForCausalLM.from_pretrained(tmp_path / "exact")
    torch.testing.assert_close(loaded(TOKENS).logits, expected, atol=1e-4, rtol=1e-4)
    assert (
        AutoTokenizer.from_pretrained(tmp_path / "exact").chat_template == each_model.tokenizer.chat_template
    )

    save_edited(each_model, EDIT.at(1), tmp_path / "own")
    assert AutoModelForCausalLM.from_pretrained(tmp_path / "own").dtype == torch.bfloat16


def test_saving_never_overwrites(tiny_model, tiny_checkpoint):
    with pytest.raises(InputError, match="already exists"):
        save_edited(tiny_model("llama"), EDIT.at(1), tiny_checkpoint("llama"))


def test_bad_models_and_layers_are_named(tiny_model, tmp_path):
    with pytest.raises(InputError, match="cannot load a causal language model"):
        load_model(str(tmp_path))
    with pytest.raises(InputError, match="no layer 4; choose 0 to 3"):
        tiny_model("llama").weight(4)


def test_the_prompt_is_the_chat_template_with_thinking_on(tiny_model):
    model = tiny_model("llama")
    assert model.tokenizer.decode(model.prompt("Why?")) == "<|user|>Why?<|model|><think>"


@pytest.mark.parametrize("transposed", [False, True])
def test_the_fast_product_has_the_value_and_derivatives_of_the_plain_one(transposed):
    random = torch.Generator().manual_seed(0)
    weight, bias = torch.randn(5, 5, generator=random), torch.randn(5, generator=random)
    x = torch.randn(2, 3, 5, generator=random, requires_grad=True)
    results = []
    for product in (linear, torch.nn.functional.linear):
        y = product(x, weight.T if transposed else weight, bias)
        [first] = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
        results.append((y, first, *torch.autograd.grad(first.square().sum(), x)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)

import pytest
import torch

from antehoc import InputError
from antehoc.studies.dual_edit.cases import CasePair, CaseShape, case_pair, gives_cases
from antehoc.studies.dual_edit.switch import Recipe, decompose, derive, recompose, saved_difference
from antehoc.studies.language.edits import save_edited
from antehoc.studies.language.model import load_model
from antehoc.studies.language.problems import INSTRUCTION, Problem


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
def test_a_planted_edit_decomposes_back(each_model, plant, tmp_path, dtype, error):
    planted = plant(each_model)
    save_edited(each_model, planted.at(6), tmp_path, dtype)
    parts = decompose(each_model, saved_difference(each_model, load_model(str(tmp_path), device="cpu")))
    assert [part.layer for part in parts] == [1, 3]
    for part, u, read in zip(parts, planted.write, planted.read, strict=True):
        assert abs(part.u @ u) == pytest.approx(1, abs=error)
        assert part.u[part.u.abs().argmax()] > 0
        assert list(part.columns) == read.nonzero()[:, 0].tolist()
        assert part.gains[0.5] == pytest.approx(6, rel=error)
        assert part.second_singular_ratio < error
    for layer, change in recompose(parts).at(6).items():
        assert (change - planted.at(6)[layer]).norm() < error * change.norm()


def test_rounding_a_float32_model_to_bfloat16_is_not_taken_for_an_edit(tiny_checkpoint, plant, tmp_path):
    base = load_model(str(tiny_checkpoint("gpt2")), device="cpu")
    for weight in base.network.parameters():
        weight.mul_(1.001)
    for part in (base.network, base.tokenizer):
        part.save_pretrained(tmp_path / "base")
    base = load_model(str(tmp_path / "base"), device="cpu")
    save_edited(base, plant(base).at(6), tmp_path / "edited", torch.bfloat16)
    edited = load_model(str(tmp_path / "edited"), device="cpu", dtype="auto")
    parts = decompose(base, saved_difference(base, edited))
    assert [(part.layer, len(part.columns)) for part in parts] == [(1, 6), (3, 6)]


def test_a_checkpoint_with_other_changes_is_refused(tiny_model, tiny_checkpoint):
    edited = load_model(str(tiny_checkpoint("llama")), device="cpu")
    edited.blocks[2].mlp.up_proj.weight[0, 0] += 1
    with pytest.raises(InputError, match=r"layers\.2\.mlp\.up_proj\.weight differs"):
        saved_difference(tiny_model("llama"), edited)
    with pytest.raises(InputError, match="other shapes"):
        saved_difference(tiny_model("llama"), tiny_model("gpt2"))


def test_an_unedited_checkpoint_is_refused(tiny_model):
    with pytest.raises(InputError, match="no MLP output projection differs"):
        saved_difference(tiny_model("llama"), tiny_model("llama"))


def test_deriving_follows_the_recipe(tiny_model, cases):
    model, recipe = tiny_model("llama"), Recipe(layers=4, columns=5, stream_window=6, activation_window=3)
    streams, activations = [], []
    with model.projection(1).register_forward_pre_hook(lambda _, inputs: activations.append(inputs[0][0])):
        for case in cases[:2]:
            streams.append(
                model.network(torch.tensor([case.tokens]), output_hidden_states=True).hidden_states[2][0]
            )
    u = streams[1][-6:].mean(0) - streams[0][-6:].mean(0)
    u = u / u.norm()
    contribution = (u @ model.weight(1)) * (activations[1][-3:].mean(0) - activations[0][-3:].mean(0))

    edit = derive(model, [CasePair(productive=cases[0], loop=cases[1])], recipe)
    torch.testing.assert_close(edit.write[1], u)
    assert set(edit.read[1].nonzero()[:, 0].tolist()) == set(contribution.argsort()[-5:].tolist())


def test_a_layer_whose_mlp_adds_nothing_is_not_chosen(tiny_checkpoint, cases):
    model = load_model(str(tiny_checkpoint("llama")), device="cpu")
    model.weight(0).zero_()
    model.weight(2).mul_(100)
    assert derive(model, [CasePair(*cases[:2])], Recipe(layers=1, columns=5)).layers == (2,)


@pytest.mark.parametrize(("words", "cut"), [(17, 1), (40, 24), (200, 128)])
def test_cases_are_cut_from_the_solution(tiny_model, words, cut):
    model = tiny_model("llama")
    problem = Problem("Why?", ("@#~^|" * 40)[:words])  # a token each
    prompt, solution = model.prompt("Why?" + INSTRUCTION), model.encode(problem.solution)
    pair = case_pair(model, problem, CaseShape())
    context = prompt + solution[:cut]
    assert pair.productive.tokens == prompt + solution[: cut + 16]
    assert pair.loop.tokens == context + context[-16:] * 7
    for case in (pair.productive, pair.loop):
        assert case.targets == tuple(range(len(case.tokens) - 16, len(case.tokens)))


def test_a_solution_of_sixteen_tokens_gives_no_case(tiny_model):
    assert not gives_cases(tiny_model("llama"), Problem("Why?", "@#" * 8), CaseShape())
    with pytest.raises(InputError, match="16 tokens or fewer"):
        case_pair(tiny_model("llama"), Problem("Why?", "@#" * 8), CaseShape())


def test_a_recipe_can_name_its_layers(tiny_model, cases):
    model, pairs = tiny_model("llama"), [CasePair(cases[0], cases[2])]
    assert derive(model, pairs, Recipe(layers=(2, 0), columns=4)).layers == (0, 2)
    for layers in (99, (0, 99), ()):
        with pytest.raises(InputError, match="the model has layers 0 to"):
            derive(model, pairs, Recipe(layers=layers))


def test_a_problem_whose_loop_exceeds_the_context_gives_no_case(tiny_model, monkeypatch):
    model, problem, shape = (
        tiny_model("llama"),
        Problem("1 + 1?", solution="1 and 1 make 2. " * 9),
        CaseShape(),
    )
    length = len(case_pair(model, problem, shape).loop.tokens)
    for context, fits in ((length, True), (length - 1, False)):
        monkeypatch.setattr(model.network.config, "max_position_embeddings", context)
        assert gives_cases(model, problem, shape) == fits

"""Time the risk–coverage curve and sweeps over a layer's units against what one would otherwise use.

python benchmarks/shortcut.py [--quick]      needs the [shortcut] extra and `pip install captum`
"""

import numpy as np
import torch
from captum.attr import LayerFeatureAblation
from timing import options_parser, print_header, print_row, timed
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from antehoc.studies.shortcut import Layer, ablate_each, risk_coverage


def show(task, ours, alternative, theirs):
    print_row(task, alternative, f"{theirs:.3g} s", f"{ours:.3g} s", f"{theirs / ours:.2f}×")


def curves(size):
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, size)
    correct, weights = rng.random(size) < confidence, rng.random(size)

    def by_argsort(weight=None):
        order = np.argsort(-confidence)
        if weight is None:
            return np.cumsum(~correct[order]) / np.arange(1, size + 1)
        weight = weight[order]
        return np.cumsum(weight * ~correct[order]) / np.cumsum(weight)

    def check(curve, risk):
        last_of_tie = size - 1 - np.searchsorted(ranked, curve.thresholds[::1000])
        np.testing.assert_allclose(curve.risk[::1000], risk[last_of_tie], atol=1e-9)

    task = f"Risk–coverage, {size:,} predictions"
    ours, curve = timed(lambda: risk_coverage(correct, confidence), 3)
    theirs, ranked = timed(lambda: np.sort(confidence), 3)
    show(task, ours, "`np.sort` alone", theirs)
    show(task, ours, "`np.argsort` alone", timed(lambda: np.argsort(confidence), 1)[0])
    theirs, risk = timed(by_argsort, 1)
    check(curve, risk)
    show(task, ours, "argsort and cumsum", theirs)

    ours, curve = timed(lambda: risk_coverage(correct, confidence, weights=weights), 1)
    theirs, risk = timed(lambda: by_argsort(weights), 1)
    check(curve, risk)
    show("The same with weights", ours, "argsort and cumsum", theirs)


def sweep(task, layer, inputs, units, repeats, looped_units, captum_units):
    """Zero each unit in turn. All units cost the same, so a slow alternative does some and is scaled up."""
    module, axes = layer.model.get_submodule(layer.name), layer.read(inputs).activation.ndim

    def forward(batch):
        return layer.metric(layer.model(batch))

    def one_pass(unit):
        def zero(_module, _inputs, output):
            output[..., unit] = 0

        with torch.no_grad(), module.register_forward_hook(zero):
            return forward(inputs).numpy()

    def by_captum():
        # The units that are left over form one last group.
        groups = torch.arange(units).clamp(max=captum_units - 1).view(*[1] * (axes - 1), units)
        drops = LayerFeatureAblation(forward, module).attribute(
            inputs, layer_mask=groups, perturbations_per_eval=64
        )
        return drops.reshape(len(inputs), -1, units)[:, 0].T.numpy()

    def show_scaled(alternative, seconds, done):
        note = "" if done == units else f", scaled from {done} units"
        show(task, ours, alternative + note, seconds * units / done)

    ours, result = timed(lambda: ablate_each(layer, inputs), repeats)
    theirs, looped = timed(lambda: [one_pass(unit) for unit in range(looped_units)], repeats)
    np.testing.assert_allclose(result.ablated[:looped_units], looped, atol=1e-3)
    show_scaled("a loop of single passes", theirs, looped_units)
    theirs, drops = timed(by_captum, repeats)
    singles = slice(captum_units - 1)
    np.testing.assert_allclose((result.intact - result.ablated)[singles], drops[singles], atol=1e-3)
    show_scaled("Captum's `LayerFeatureAblation`", theirs, captum_units)


def perceptron(examples):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(192, 256), nn.ReLU(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 1))
    layer = Layer(model, "1", metric=lambda logits: logits[:, 0])
    task = f"256 units of a perceptron, {examples} examples"
    sweep(task, layer, torch.randn(examples, 192), units=256, repeats=3, looped_units=256, captum_units=256)


class LastToken(nn.Module):
    """GPT-2 as every contender runs it: no cache, and logits for the last token only."""

    def __init__(self):
        super().__init__()
        self.gpt2 = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")

    def forward(self, tokens):
        return self.gpt2(tokens, use_cache=False, logits_to_keep=1).logits[:, 0]


def gpt2(blocks):
    model, tokenizer = LastToken().eval(), AutoTokenizer.from_pretrained("openai-community/gpt2")
    tokens = tokenizer("The capital of France is", return_tensors="pt").input_ids
    (paris,) = tokenizer(" Paris").input_ids
    with torch.no_grad():
        model(tokens)  # pages the weights in
    for block in blocks:
        layer = Layer(
            model, f"gpt2.transformer.h.{block}.mlp", metric=lambda logits: logits[:, paris], axis=-1
        )
        task = f"768 units of GPT-2's block {block}, 5 tokens"
        sweep(task, layer, tokens, units=768, repeats=1, looped_units=12, captum_units=128)


if __name__ == "__main__":
    quick = options_parser(__doc__).parse_args().quick
    print_header("Task", "Alternative", "Its time", "antehoc", "Speed-up", words=2)
    curves(10**5 if quick else 10**7)
    for examples in (8, 256):
        perceptron(examples)
    gpt2([11] if quick else [0, 6])

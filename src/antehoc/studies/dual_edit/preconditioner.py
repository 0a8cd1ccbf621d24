"""A likeness of `G` from samples: a cotangent of covariance `Φ` pulls back to a vector of covariance `G`.

That vector has a term for each position at which the edit acts. The targets' own terms hold most of `G` and
have a high rank, so they need many samples. Those are cheap, as nothing that flows back through the context
reaches them. The context's terms are sampled apart, and the cross terms between the two are dropped.
"""

from inspect import signature
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from transformers import DynamicCache

from antehoc.studies.dual_edit.linearisation import Linearisation, adding
from antehoc.studies.language.cases import Case, batch_tokens
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.matmul import linear
from antehoc.studies.language.model import LanguageModel

_LIKELY_TOKENS = 2048
# The covariance of a sum of terms is unbiased but noisy. Taking each term as a sample of its own is steadier,
# but loses their cross terms. This share of the first predicted held-out samples of SmolLM2-135M best.
_SUMMED_SHARE = 0.4


def context_covariance(linearised: Linearisation, samples: int, random: torch.Generator) -> Tensor:
    """(n, n), from whole backward passes. Terms are pooled by their distance from the targets, in octaves."""
    p, batch = linearised.probabilities, linearised.batch
    in_context = torch.ones_like(batch.inputs)
    in_context[batch.rows, batch.positions] = 0
    first_target = in_context.argmin(1, keepdim=True)
    distance = (first_target - torch.arange(in_context.shape[1], device=p.device)).clamp(min=1)
    pools = (one_hot(distance.log2().long()) * in_context[..., None]).mT.to(p)  # (rows, octaves, length)
    terms = []
    for _ in range(samples):
        noise = p.sqrt() * torch.randn(p.shape, generator=random, device=p.device)
        terms.append(pools @ linearised.pull_by_position(noise - p * noise.sum(-1, keepdim=True)))
    return _scatter(torch.cat(terms)) / samples


def target_covariance(
    model: LanguageModel, switch: RankOne, case: Case, samples: int, random: torch.Generator
) -> Tensor:
    """(n, n), from at least `samples` backward passes over copies of the targets alone."""
    start, device, head = min(case.targets) - 1, model.device, model.network.get_output_embeddings()
    tokens = torch.tensor([case.tokens[: max(case.targets)]], device=device)
    places = [target - 1 - start for target in case.targets]
    length = tokens.shape[1] - start
    copies = max(1, min(samples, batch_tokens(model) // length))
    read = switch.read.to(device)
    switches: list[Tensor] = []
    added: list[Tensor] = []
    states: list[Tensor] = []

    def probe(index: int, activation: Tensor) -> Tensor:
        switches.append((activation @ read[index])[:, places, None])
        added.append(activation.new_zeros(copies, length, switch.write.shape[1], requires_grad=True))
        return added[-1]

    def before_head(_: Any, inputs: tuple[Tensor]) -> Tensor:
        states.append(inputs[0][:, places])
        return states[0][:1].detach()

    # One row goes in, and the first edited layer's `added` broadcasts it to the copies.
    cached = _copied_cache(model, tokens[:, :start], copies, above=min(switch.layers))
    with (
        torch.enable_grad(),
        torch.autograd.graph.saved_tensors_hooks(_protected, lambda tensor: tensor),
        adding(model, switch.layers, probe),
        head.register_forward_pre_hook(before_head),
    ):
        logits = model.network(tokens[:, start:], use_cache=True, **cached).logits[0]

    root = _head_root(logits, head.weight)
    total = torch.zeros(switch.write.numel(), switch.write.numel(), dtype=torch.float64, device=device)
    rounds = -(-samples // copies)
    for _ in range(rounds):
        noise = torch.randn(len(places), copies, root.shape[1], generator=random, device=device)
        gradients = torch.autograd.grad(states[0], added, (noise @ root).transpose(0, 1), retain_graph=True)
        terms = [s * gradient[:, places] for s, gradient in zip(switches, gradients, strict=True)]
        total += _scatter(torch.cat(terms, dim=-1))
    return total / (rounds * copies)


def _scatter(terms: Tensor) -> Tensor:
    """(samples, terms, n) to the (n, n) sum of the samples' outer products, as a blend of both estimates."""
    summed, apart = _SUMMED_SHARE**0.5 * terms.sum(1), (1 - _SUMMED_SHARE) ** 0.5 * terms.flatten(0, 1)
    vectors = torch.cat([summed, apart])
    return linear(vectors.T, vectors.T).double()


def _copied_cache(model: LanguageModel, prefix: Tensor, copies: int, above: int) -> dict[str, DynamicCache]:
    """The prefix's keys, values and states, under the keyword that this version of transformers takes."""
    keyword = "cache" if "cache" in signature(model.network.forward).parameters else "past_key_values"
    cache: Any = DynamicCache(config=model.network.config)
    if prefix.numel():
        model.network.base_model(prefix, use_cache=True, **{keyword: cache})
        for layer in cache.layers[above + 1 :]:
            layer.reorder_cache(torch.zeros(copies, dtype=torch.long, device=prefix.device))
    return {keyword: cache}


def _protected(tensor: Tensor) -> Tensor:
    """Linear attention overwrites its cached state, which the backward pass needs. Weights need no copy."""
    return tensor.detach().clone() if tensor.ndim > 2 else tensor.detach()


def _head_root(logits: Tensor, weight: Tensor) -> Tensor:
    """(targets, tokens, hidden): `R` with `RᵀR` close to `WᵀΦW`, the Fisher metric of the final state."""
    probabilities = logits.softmax(-1)
    likely, tokens = probabilities.topk(min(_LIKELY_TOKENS, logits.shape[-1]))
    return weight[tokens].sub_((probabilities @ weight)[:, None]).mul_(likely.sqrt()[..., None])

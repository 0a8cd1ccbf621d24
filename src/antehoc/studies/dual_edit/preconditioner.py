"""Samples whose covariance is the part of `G` that comes from editing at the target positions themselves.

A few targets, with a flat distribution and a large switch, hold most of `G`, and each has a high rank. It
takes hundreds of samples of each to cover them. They are cheap, since a gradient at a target position
depends on nothing that flows back through the text before the first target.
"""

from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from antehoc.studies.dual_edit.linearisation import adding
from antehoc.studies.language.cases import Case, batch_tokens
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.matmul import linear
from antehoc.studies.language.model import LanguageModel

_LIKELY_TOKENS = 2048


def target_covariance(
    model: LanguageModel, switch: RankOne, case: Case, samples: int, random: torch.Generator
) -> Tensor:
    """(n, n), from at least `samples` cotangents of covariance `Φ`. Each gives one vector a target."""
    start, device, head = min(case.targets) - 1, model.device, model.network.get_output_embeddings()
    tokens = torch.tensor([case.tokens[: max(case.targets)]], device=device)
    places = [target - 1 - start for target in case.targets]
    copies = max(1, min(samples, batch_tokens(model) // (tokens.shape[1] - start)))
    read = switch.read.to(device)
    switches: list[Tensor] = []
    added: list[Tensor] = []
    states: list[Tensor] = []

    def probe(index: int, activation: Tensor) -> Tensor:
        switches.append((activation @ read[index])[:, places, None])
        added.append(activation.new_zeros(*activation.shape[:2], switch.write.shape[1], requires_grad=True))
        return added[-1]

    def before_head(_: Any, inputs: tuple[Tensor]) -> Tensor:
        states.append(inputs[0][:, places])
        return states[0][:1].detach()

    cached = _copied_cache(model, tokens[:, :start], copies)
    with (
        torch.enable_grad(),
        torch.autograd.graph.saved_tensors_hooks(_protected, lambda tensor: tensor),
        adding(model, switch.layers, probe),
        head.register_forward_pre_hook(before_head),
    ):
        logits = model.network(tokens[:, start:].expand(copies, -1), use_cache=True, **cached).logits[0]

    root = _head_root(logits, head.weight)
    total = torch.zeros(switch.write.numel(), switch.write.numel(), dtype=torch.float64, device=device)
    rounds = -(-samples // copies)
    for _ in range(rounds):
        noise = torch.randn(len(places), copies, root.shape[1], generator=random, device=device)
        gradients = torch.autograd.grad(states[0], added, (noise @ root).transpose(0, 1), retain_graph=True)
        terms = [s * gradient[:, places] for s, gradient in zip(switches, gradients, strict=True)]
        vectors = torch.cat(terms, dim=-1).flatten(0, 1)
        total += linear(vectors.T, vectors.T)
    return total / (rounds * copies)


def _copied_cache(model: LanguageModel, prefix: Tensor, copies: int) -> dict[str, DynamicCache]:
    """The prefix's keys, values and states, under the keyword that this version of transformers takes."""
    keyword = "cache" if "cache" in signature(model.network.forward).parameters else "past_key_values"
    cache: Any = DynamicCache(config=model.network.config)
    if prefix.numel():
        model.network.base_model(prefix, use_cache=True, **{keyword: cache})
        cache.reorder_cache(torch.zeros(copies, dtype=torch.long, device=prefix.device))
    return {keyword: cache}


def _protected(tensor: Tensor) -> Tensor:
    """Linear attention overwrites its cached state, which the backward pass needs. Weights need no copy."""
    return tensor.detach().clone() if tensor.ndim > 2 else tensor.detach()


def _head_root(logits: Tensor, weight: Tensor) -> Tensor:
    """(targets, tokens, hidden): `R` with `RᵀR` close to `WᵀΦW`, the Fisher metric of the final state."""
    probabilities = logits.softmax(-1)
    likely, tokens = probabilities.topk(min(_LIKELY_TOKENS, logits.shape[-1]))
    return likely.sqrt()[..., None] * (weight[tokens] - (probabilities @ weight)[:, None])

"""The published edit: derive one for a model, or recover its parts from a saved checkpoint.

Each edited layer reads a switch `s = (m ⊙ uᵀW) · a` from its MLP activation `a`, and moves its output by
`−g · s · u`. As a `RankOne`, `write` is `u` and `read` is `m ⊙ uᵀW`.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from antehoc import InputError
from antehoc.studies.dual_edit.cases import CasePair
from antehoc.studies.language.cases import Case
from antehoc.studies.language.edits import Edit, RankOne
from antehoc.studies.language.model import LanguageModel

_GAIN_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Recipe:
    layers: int | tuple[int, ...] = 2
    """How many layers to edit, of those whose MLP adds most along `u`; or the layers themselves."""
    columns: int = 64
    stream_window: int = 36
    """The last tokens over which the residual stream, and what each MLP adds to it, are averaged."""
    activation_window: int = 24


def derive(model: LanguageModel, pairs: Sequence[CasePair], recipe: Recipe) -> RankOne:
    """Point `u` from productive text to looping text, in the layers and columns that write most along it."""
    looping = _mean_states(model, [pair.loop for pair in pairs], recipe)
    productive = _mean_states(model, [pair.productive for pair in pairs], recipe)
    stream, added, activation = (loop - other for loop, other in zip(looping, productive, strict=True))
    u = torch.nn.functional.normalize(stream, dim=1)  # (all layers, hidden)
    layers = _chosen_layers((u * added).sum(1), recipe.layers)
    reads = []
    for layer in layers:
        read = u[layer] @ model.weight(layer)
        columns = (read * activation[layer]).topk(recipe.columns).indices
        reads.append(torch.zeros_like(read).index_copy(0, columns, read[columns]))
    return RankOne(layers, u[list(layers)], torch.stack(reads))


def _chosen_layers(along_u: Tensor, wanted: int | tuple[int, ...]) -> tuple[int, ...]:
    blocks = len(along_u)
    if isinstance(wanted, int) and 0 < wanted <= blocks:
        return tuple(sorted(along_u.topk(wanted).indices.tolist()))
    if isinstance(wanted, int) or not wanted or not set(wanted) <= set(range(blocks)):
        raise InputError(f"cannot be {wanted}; the model has layers 0 to {blocks - 1}", key="recipe.layers")
    return tuple(sorted(set(wanted)))


def _mean_states(model: LanguageModel, cases: Sequence[Case], recipe: Recipe) -> list[Tensor]:
    """The stream after each block, its MLP's output and its MLP's activation: three of (layers, width)."""
    streams: list[Tensor] = []
    outputs: list[Tensor] = []
    activations: list[Tensor] = []

    def after_block(_: Any, __: Any, output: Any) -> None:
        stream = output[0] if isinstance(output, tuple) else output
        streams.append(stream[0, -recipe.stream_window :].mean(0))

    def after_projection(_: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        outputs.append(output[0, -recipe.stream_window :].mean(0))
        activations.append(inputs[0][0, -recipe.activation_window :].mean(0))

    with ExitStack() as hooks:
        for layer, block in enumerate(model.blocks):
            hooks.enter_context(block.register_forward_hook(after_block))
            hooks.enter_context(model.projection(layer).register_forward_hook(after_projection))
        for case in cases:
            model.network.base_model(torch.tensor([case.tokens], device=model.device), use_cache=False)
    return [
        torch.stack(seen).unflatten(0, (len(cases), -1)).mean(0) for seen in (streams, outputs, activations)
    ]


@dataclass(frozen=True)
class LayerParts:
    """One layer of a saved edit `D`."""

    layer: int
    u: Tensor
    """The first left singular vector of `D`, with its largest entry positive."""
    read: Tensor
    columns: tuple[int, ...]
    second_singular_ratio: float
    """σ₂/σ₁, which is near zero if the edit has rank one."""
    gains: dict[float, float]
    """Quantiles, over the changed columns, of `−uᵀD_j / uᵀW_j`."""


def saved_difference(base: LanguageModel, edited: LanguageModel) -> Edit:
    """`W_edited − W_base` in the columns that were edited. Being saved in a narrower type is no edit."""
    _require_only_projections_differ(base, edited)
    difference = {}
    for layer in range(len(base.blocks)):
        before, after = base.weight(layer).cpu(), edited.weight(layer).cpu()
        columns = (before.to(after.dtype) != after).any(0)
        if columns.any():
            difference[layer] = columns * (after.float() - before)
    if not difference:
        raise InputError(f"{edited.source}: no MLP output projection differs from {base.source}'s")
    return difference


def _require_only_projections_differ(base: LanguageModel, edited: LanguageModel) -> None:
    before, after = dict(base.network.named_parameters()), dict(edited.network.named_parameters())
    shapes = [{name: weight.shape for name, weight in weights.items()} for weights in (before, after)]
    if shapes[0] != shapes[1]:
        raise InputError(f"{edited.source} has other shapes than {base.source}; name an edit of that model")
    editable = {base.projection(layer).get_parameter("weight") for layer in range(len(base.blocks))}
    for name, weight in before.items():
        if weight not in editable and not torch.equal(weight.to(after[name]), after[name]):
            raise InputError(
                f"{edited.source}: {name} differs from {base.source}'s; "
                "name a checkpoint in which only MLP output projections were edited"
            )


def decompose(base: LanguageModel, difference: Edit) -> list[LayerParts]:
    return [_layer_parts(layer, base.weight(layer).cpu(), change) for layer, change in difference.items()]


def _layer_parts(layer: int, weight: Tensor, change: Tensor) -> LayerParts:
    mask = change.any(0)
    left, singular, _ = torch.linalg.svd(change[:, mask].double(), full_matrices=False)
    u = left[:, 0].float()
    u = u * u[u.abs().argmax()].sign()
    read = mask * (u @ weight)
    gains = (-(u @ change) / read)[mask].nanquantile(torch.tensor(_GAIN_QUANTILES))
    return LayerParts(
        layer=layer,
        u=u,
        read=read,
        columns=tuple(mask.nonzero()[:, 0].tolist()),
        second_singular_ratio=float(singular[1] / singular[0]) if len(singular) > 1 else 0.0,
        gains=dict(zip(_GAIN_QUANTILES, gains.tolist(), strict=True)),
    )


def recompose(parts: Sequence[LayerParts]) -> RankOne:
    """Arm A: the saved edit by its formula, free of the checkpoint's rounding."""
    writes, reads = torch.stack([part.u for part in parts]), torch.stack([part.read for part in parts])
    return RankOne(tuple(part.layer for part in parts), writes, reads)

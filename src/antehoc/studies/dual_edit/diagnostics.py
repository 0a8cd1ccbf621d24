"""Descriptions of the geometry. None of them chooses anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from antehoc.studies.dual_edit.arms import Arm
from antehoc.studies.dual_edit.geometry import Geometry


def participation_ratio(weights: Tensor) -> float:
    """How many equal terms would be as concentrated as these.

    >>> participation_ratio(torch.tensor([2.0, 2.0, 0.0]))
    2.0
    """
    return float(weights.sum() ** 2 / weights.square().sum())


def cosines(gram: Tensor) -> Tensor:
    lengths = gram.diagonal().sqrt()
    return gram / torch.outer(lengths, lengths)


def costs(gram: Tensor, vectors: Tensor, b: Tensor) -> Tensor:
    """`Q(d) = dᵀGd / (dᵀb)²` for each row: twice the summed KL, over the squared effect, at small gains."""
    return gram.diagonal() / (vectors @ b) ** 2


def predicted_ratios(productive: Geometry, b: Tensor, arms: Mapping[str, Arm]) -> dict[str, float]:
    """Each arm's `Q` over C's."""
    vectors = torch.stack([arm.vector for arm in arms.values()])
    cost = dict(zip(arms, costs(productive.gram(vectors), vectors, b), strict=True))
    return {name: float(cost[name] / cost["C"]) for name in arms}


@dataclass(frozen=True)
class Likeness:
    """How C compares with the other directions, by cosines in undamped `G`."""

    with_u: float
    with_b: float
    with_u_by_layer: tuple[float, ...]
    """In each layer's diagonal block of `G`."""
    layer_shares: tuple[float, ...]
    """Each layer's share of C's squared norm."""


def likeness(productive: Sequence[Geometry], arms: Mapping[str, Arm]) -> Likeness:
    u, c = arms["A"].direction, arms["C"].direction
    layers = len(u)
    one_layer_each = [torch.block_diag(*direction) for direction in (u, c)]  # each (layers, n)
    vectors = torch.cat([*one_layer_each, torch.stack([arms[name].vector for name in ("C", "A", "B")])])
    cosine = cosines(torch.stack([part.gram(vectors) for part in productive]).sum(0))
    return Likeness(
        with_u=float(cosine[-3, -2]),
        with_b=float(cosine[-3, -1]),
        with_u_by_layer=tuple(float(cosine[layer, layers + layer]) for layer in range(layers)),
        layer_shares=tuple((c.square().sum(1) / layers).tolist()),
    )


@dataclass(frozen=True)
class CrossFit:
    cosine: float
    """Between the two halves' directions, in the whole `G`."""
    advantages: tuple[float, float]
    """`Q(u) / Q(d̂)` for each half's direction, with `G` and `b` of the other half."""


def cross_fit(
    productive: Sequence[Geometry], bs: Sequence[Tensor], fits: Sequence[Tensor], u: Tensor
) -> CrossFit:
    vectors = torch.stack([*fits, u.flatten().double()])
    grams = [half.gram(vectors) for half in productive]
    first, second = (costs(gram, vectors, b) for gram, b in zip(grams, bs, strict=True))
    advantages = float(second[2] / second[0]), float(first[2] / first[1])
    return CrossFit(float(cosines(grams[0] + grams[1])[0, 1]), advantages)

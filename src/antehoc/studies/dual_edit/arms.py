"""The directions that are compared. Each is (layers, hidden), with norm √layers."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from antehoc.studies.language.edits import RankOne


@dataclass(frozen=True)
class Arm:
    direction: Tensor
    flipped: bool = False
    """Whether it was turned round so that `dᵀb > 0`."""

    @property
    def vector(self) -> Tensor:
        return self.direction.flatten()

    def edit(self, switch: RankOne) -> RankOne:
        """The published edit, writing along this direction instead."""
        return replace(switch, write=self.direction)


def oriented(vector: Tensor, b: Tensor, layers: int) -> Arm:
    flipped = bool(vector.flatten() @ b < 0)
    scale = layers**0.5 / vector.norm()
    return Arm((-scale if flipped else scale) * vector.view(layers, -1), flipped)


def arms(u: Tensor, b: Tensor, solution: Tensor | None) -> dict[str, Arm]:
    """A is `u`, never flipped; B is `b`; C is the solution, if any; C_alloc is C with equal layer norms."""
    layers = len(u)
    found = {"A": Arm(u.cpu().double()), "B": oriented(b, b, layers)}
    if solution is not None:
        found["C"] = oriented(solution, b, layers)
        found["C_alloc"] = oriented(torch.nn.functional.normalize(found["C"].direction, dim=1), b, layers)
    return found

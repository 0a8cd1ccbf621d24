"""Rules that propose a change to the fast weights when a frame arrives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from antehoc.studies.stream_write.carrier import CHANNELS, STATISTICS, Carrier, Delta, Evidence
from antehoc.studies.stream_write.rendering import Target
from antehoc.studies.stream_write.scenes.episodes import Bounds
from antehoc.studies.stream_write.scenes.frames import Frame


@dataclass(frozen=True, eq=False)
class Arrival:
    """A frame, and the evidence once it has been cached."""

    frame: Frame
    bounds: Bounds
    evidence: Evidence


class WriteRule(Protocol):
    def propose(self, carrier: Carrier, arrival: Arrival, delta: Delta) -> Delta:
        """What to add to `delta`, the writes committed so far."""


class LearnedRule(nn.Module):
    """For a matrix with input `a`, the mean of `v aᵀ` over gated voxels; `v = (gate ⊙ tanh(Lx + b)) P`."""

    def __init__(self, scale: float = 0.01, max_norm: float = 0.05, seed: int = 0) -> None:
        super().__init__()
        self.scale, self.max_norm = scale, max_norm
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.fuse, self.complete = _OuterProduct(), _OuterProduct()

    def propose(self, carrier: Carrier, arrival: Arrival, delta: Delta) -> Delta:
        evidence = arrival.evidence
        _, complete_input = carrier.mix(evidence, delta)
        return Delta(
            _clip(self.scale * self.fuse(evidence.statistics, evidence.fuse_input), self.max_norm),
            _clip(self.scale * self.complete(evidence.statistics, complete_input), self.max_norm),
        )


class _OuterProduct(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Linear(STATISTICS, CHANNELS)
        self.gate = nn.Parameter(torch.linspace(-0.1, 0.1, CHANNELS))
        self.projection = nn.Parameter(torch.eye(CHANNELS))

    def forward(self, statistics: Tensor, inputs: Tensor) -> Tensor:
        # The gate and P are the same at every voxel, so they can wait until after the sum.
        summed = self.read(statistics).tanh().T @ inputs
        return (self.projection.T * self.gate) @ summed / max(len(inputs), 1)


@dataclass(frozen=True)
class GradientRule:
    """A few steps of gradient descent on the arriving frame's own depth. It has nothing to train."""

    steps: int = 4
    rate: float = 0.3
    max_norm: float = 0.05
    rays: int = 1024
    surface_weight: float = 0.1
    seed: int = 0

    def propose(self, carrier: Carrier, arrival: Arrival, delta: Delta) -> Delta:
        proposal = Delta.zero()
        if not arrival.frame.depth.any():
            return proposal
        rng = np.random.default_rng(self.seed)
        for _ in range(self.steps):
            target = Target.draw(arrival.frame, self.rays, rng)
            slopes = self._slopes(carrier, arrival, delta.plus(proposal), target)
            stepped = proposal.plus(Delta(*(-self.rate * slope for slope in slopes)))
            proposal = Delta(*(_clip(matrix, self.max_norm) for matrix in stepped))
        return proposal

    @torch.enable_grad()
    def _slopes(self, carrier: Carrier, arrival: Arrival, delta: Delta, target: Target) -> tuple[Tensor, ...]:
        trial = Delta(*(matrix.detach().requires_grad_() for matrix in delta))
        field = carrier.decode(arrival.evidence, trial)
        loss = carrier.renderer.loss(field, arrival.bounds, target, self.surface_weight, colour_weight=0.0)
        return torch.autograd.grad(loss, list(trial))


def _clip(matrix: Tensor, max_norm: float) -> Tensor:
    """Scale a matrix down to a Frobenius norm of `max_norm`, if it is larger."""
    return matrix * (max_norm / torch.linalg.norm(matrix).clamp(min=max_norm))

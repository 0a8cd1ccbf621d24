"""The Fisher metric `G = Σ KᵀΦK` and the loop gradient `b = Σ Kᵀ∇log p`, summed over the targets of cases.

Vectors have n = layers × hidden entries, in float64 on the CPU. The model itself runs in float32.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from antehoc import track
from antehoc.studies.dual_edit.kernels import Kernels, differentiable
from antehoc.studies.dual_edit.linearisation import Linearisation
from antehoc.studies.dual_edit.preconditioner import target_covariance
from antehoc.studies.language.cases import Case, batches, resumables
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.model import LanguageModel

# A sample of the context costs a whole backward pass, and the context holds little of G.
_SAMPLES_PER_WHOLE_PASS = 32


@dataclass(frozen=True)
class Resources:
    kernels: Kernels = "installed"
    keep_bytes: int = 2 * 2**30
    """Memory for what is kept between passes. Batches that do not fit are recomputed, to the same result."""
    batch_tokens: int | None = None


class Geometry:
    """Each method is one pass over the cases, which all the vectors that it is given share."""

    def __init__(
        self,
        model: LanguageModel,
        switch: RankOne,
        cases: Sequence[Case],
        resources: Resources | None = None,
        count: Callable[[int], None] = lambda _: None,
    ) -> None:
        """`count` is told how many tokens are pushed or pulled through the linearised model."""
        self.size = switch.write.numel()
        self._count = count
        self._model, self._switch, self._cases = model, switch, cases
        self._read = switch.read.to(model.device)
        self._resources = resources = resources or Resources()
        grouped = batches(model, cases, resources.batch_tokens)
        self._runs = resumables(model, grouped, min(switch.layers), resources.keep_bytes // 8)
        self._kept: dict[int, Linearisation] = {}
        self._room = resources.keep_bytes * 7 // 8

    def products(self, vectors: Tensor) -> Tensor:
        """`G v` for each row of (k, n). Solvers call this often, so it keeps what linearisations fit."""
        total = torch.zeros(len(vectors), self.size, dtype=torch.float64)
        for linear in self._linearisations(2 * len(vectors)):
            for row, vector in zip(total, vectors, strict=True):
                row += linear.pull(linear.probabilities * linear.centred(linear.push(vector)))
        return total

    def gram(self, vectors: Tensor) -> Tensor:
        """`vᵀ G w` for each pair of rows: (k, k). It needs no backward pass."""
        total = torch.zeros(len(vectors), len(vectors), dtype=torch.float64)
        for linear in self._linearisations(len(vectors), "measuring in the metric"):
            root = linear.probabilities.sqrt()
            whitened = torch.stack([root * linear.centred(linear.push(vector)) for vector in vectors], dim=1)
            total += (whitened @ whitened.mT).double().sum(0).cpu()
        return total

    def trace_terms(self, probes: Tensor) -> Tensor:
        """Each target's share of Hutchinson's estimate of `tr(G)`, the mean of `vᵀGv` over the probes."""
        terms = []
        for linear in self._linearisations(len(probes), "estimating the trace"):
            forms = [(linear.probabilities * linear.centred(linear.push(v)) ** 2).sum(-1) for v in probes]
            terms.append(torch.stack(forms).double().mean(0).cpu())
        return torch.cat(terms)

    def gradient(self) -> Tensor:
        """`b`, the gradient of the targets' summed log-probability."""
        total = torch.zeros(self.size, dtype=torch.float64)
        for linear in self._linearisations(1, "loop gradient"):
            total += linear.pull(linear.label_gradient())
        return total

    def gradient_with_terms(self) -> tuple[Tensor, Tensor]:
        """`b`, and the squared norm of each target's term of it."""
        total, squares = torch.zeros(self.size, dtype=torch.float64), []
        for linear in self._linearisations(0, "loop gradient"):
            cotangent, rows = linear.label_gradient(), linear.batch.rows.contiguous()
            # Rows of a batch do not interact, so one backward pass serves one target of each.
            rank = torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)
            for turn in rank.unique():
                chosen = rank == turn
                terms = (
                    linear.pull_by_position(cotangent * chosen[:, None]).sum(1)[rows[chosen]].cpu().double()
                )
                total += terms.sum(0)
                squares += terms.square().sum(1).tolist()
                self._count(linear.batch.inputs.numel())
        return total, torch.tensor(squares, dtype=torch.float64)

    def approximation(self, samples: int, seed: int) -> Tensor:
        """A cheap (n, n) likeness of `G`, good only for a preconditioner.

        A cotangent with covariance `Φ` pulls back to a vector with covariance `G`. That vector's term at each
        target position, and the sum of its other terms, are sampled apart, which drops their cross terms.
        """
        device, few = self._model.device, -(-samples // _SAMPLES_PER_WHOLE_PASS)
        random = torch.Generator(device).manual_seed(seed)
        total = torch.zeros(self.size, self.size, dtype=torch.float64, device=device)
        for linear in self._linearisations(few, "sampling the context"):
            p, batch = linear.probabilities, linear.batch
            for _ in range(few):
                noise = p.sqrt() * torch.randn(p.shape, generator=random, device=device)
                terms = linear.pull_by_position(noise - p * noise.sum(-1, keepdim=True))
                terms[batch.rows, batch.positions] = 0
                vectors = terms.sum(1).double()
                total.addmm_(vectors.T, vectors, alpha=1 / few)
        with differentiable(self._model, self._resources.kernels):
            for case in track(self._cases, "sampling the targets"):
                total += target_covariance(self._model, self._switch, case, samples, random)
        return total.cpu()

    def _linearisations(self, sweeps: int, task: str = "") -> Iterator[Linearisation]:
        """A one-off pass shows its `task` as a bar. A solver's has none, and keeps what fits."""
        for index, run in enumerate(track(self._runs, task) if task else self._runs):
            linear = self._kept.get(index)
            if linear is None:
                with differentiable(self._model, self._resources.kernels):
                    linear = Linearisation(run, self._switch.layers, lambda index, a: a @ self._read[index])
                if not task and (needed := linear.held_bytes()) <= self._room:
                    self._kept[index], self._room = linear, self._room - needed
            self._count(sweeps * run.batch.inputs.numel())
            yield linear

"""The Fisher metric `G = Σ KᵀΦK` and the loop gradient `b = Σ Kᵀ∇log p`, summed over the targets of cases.

Vectors have n = layers × hidden entries, in float64 on the CPU. The model itself runs in float32.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import torch
from torch import Tensor

from antehoc import track
from antehoc.studies.dual_edit.kernels import Kernels, differentiable
from antehoc.studies.dual_edit.linearisation import Linearisation
from antehoc.studies.dual_edit.preconditioner import context_covariance, target_covariance
from antehoc.studies.language.cases import Case, batches, resumables
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.model import LanguageModel

T = TypeVar("T")

# A sample of the context costs a whole backward pass, and the context holds little of G.
_SAMPLES_PER_WHOLE_PASS = 16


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
        self._count = count
        self._model, self._switch, self._cases = model, switch, cases
        self._read = switch.read.to(model.device)
        self._resources = resources = resources or Resources()
        grouped = batches(model, cases, resources.batch_tokens)
        self._runs = resumables(model, grouped, min(switch.layers), resources.keep_bytes)
        self._kept: dict[int, Linearisation] = {}
        self._room = resources.keep_bytes - sum(run.held_bytes() for run in self._runs)

    def products(self, vectors: Tensor) -> Tensor:
        """`G v` for each row of (k, n)."""

        def of(linear: Linearisation) -> Tensor:
            return torch.stack([linear.pull(linear.probabilities * linear.centred_push(v)) for v in vectors])

        return reduce(torch.add, self._each(of, 2 * len(vectors), keep=True))

    def gram(self, vectors: Tensor) -> Tensor:
        """`vᵀ G w` for each pair of rows: (k, k). It needs no backward pass."""

        def of(linear: Linearisation) -> Tensor:
            root = linear.probabilities.sqrt()
            whitened = torch.stack([root * linear.centred_push(v) for v in vectors], dim=1)
            return (whitened @ whitened.mT).double().sum(0).cpu()

        return reduce(torch.add, self._each(of, len(vectors), "measuring in the metric"))

    def trace_terms(self, probes: Tensor) -> Tensor:
        """Each target's share of Hutchinson's estimate of `tr(G)`, the mean of `vᵀGv` over the probes."""

        def of(linear: Linearisation) -> Tensor:
            forms = [(linear.probabilities * linear.centred_push(v) ** 2).sum(-1) for v in probes]
            return torch.stack(forms).double().mean(0).cpu()

        return torch.cat(list(self._each(of, len(probes), "estimating the trace", keep=True)))

    def gradient(self) -> Tensor:
        """`b`, the gradient of the targets' summed log-probability."""
        terms = self._each(lambda linear: linear.pull(linear.label_gradient()), 1, "loop gradient")
        return reduce(torch.add, terms)

    def gradient_with_terms(self) -> tuple[Tensor, Tensor]:
        """`b`, and the squared norm of each target's term of it."""
        total, squares = torch.zeros(self._switch.write.numel(), dtype=torch.float64), []
        most_targets = max(len(case.targets) for case in self._cases)
        for terms in self._each(_gradient_terms, most_targets, "loop gradient"):
            total += terms.sum(0)
            squares.append(terms.square().sum(1))
        return total, torch.cat(squares)

    def approximation(self, samples: int, seed: int) -> Tensor:
        """A sampled (n, n) estimate of `G`, for the preconditioner."""
        few = -(-samples // _SAMPLES_PER_WHOLE_PASS)
        random = torch.Generator(self._model.device).manual_seed(seed)
        parts = self._each(
            lambda linear: context_covariance(linear, few, random), few, "sampling the context"
        )
        total = reduce(torch.add, parts)
        with differentiable(self._model, self._resources.kernels):
            for case in track(self._cases, "sampling the targets"):
                total += target_covariance(self._model, self._switch, case, samples, random)
        return total.cpu()

    def _each(
        self, work: Callable[[Linearisation], T], sweeps: int, task: str = "", keep: bool = False
    ) -> Iterator[T]:
        """Do `work` on each batch, with a bar if `task` is named. `keep` holds what fits for later passes."""
        for index, run in enumerate(track(self._runs, task) if task else self._runs):
            linear = self._kept.get(index)  # this lets go of the last batch before the next is made
            if linear is None:
                with differentiable(self._model, self._resources.kernels):
                    linear = Linearisation(run, self._switch.layers, lambda layer, a: a @ self._read[layer])
                if keep and (needed := linear.held_bytes()) <= self._room:
                    self._kept[index], self._room = linear, self._room - needed
            self._count(sweeps * run.batch.inputs.numel())
            yield work(linear)


def _gradient_terms(linear: Linearisation) -> Tensor:
    """(targets, n). Rows of a batch do not interact, so one backward pass serves one target of each."""
    cotangent, rows = linear.label_gradient(), linear.batch.rows.contiguous()
    rank = torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)
    turns = (rank == turn for turn in rank.unique())
    terms = [linear.pull_by_position(cotangent * chosen[:, None]).sum(1)[rows[chosen]] for chosen in turns]
    return torch.cat(terms).cpu().double()

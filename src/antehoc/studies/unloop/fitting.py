"""Fit the edit: the rank-one change to each layer that lowers repetition most for a given KL.

For one matrix, with `a` its input and `g` the gradient at its output,

    B = Σ g aᵀ             g from the mean probability of the tokens that repeat
    F ≈ A ⊗ S              A = E[a aᵀ], S = E[g gᵀ] under labels sampled from the model

and the rank-one Δ with the largest ⟨B, Δ⟩ at a fixed tr(Δᵀ S Δ A) is the top singular triple of
S^-½ B A^-½, mapped back by the same two factors. F is the K-FAC of Martens and Grosse (2015).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from antehoc import track
from antehoc.studies.language.cases import Batch, Case, batches, target_logits
from antehoc.studies.language.edits import RankOne
from antehoc.studies.language.matmul import linear
from antehoc.studies.language.model import LanguageModel


@dataclass(frozen=True)
class Factors:
    """Kronecker factors of the Fisher information of each edited matrix."""

    inputs: Tensor  # A: (layers, inner, inner)
    outputs: Tensor  # S: (layers, hidden, hidden)


def probability_gradient(model: LanguageModel, layers: Sequence[int], cases: Sequence[Case]) -> Tensor:
    """The gradient of the targets' mean probability with respect to each matrix: (layers, hidden, inner)."""

    def probability(logits: Tensor, batch: Batch) -> Tensor:
        return logits.softmax(-1).gather(1, batch.labels[:, None]).sum()

    total = torch.zeros(len(layers), *model.weight(layers[0]).shape, device=model.device)
    for _, inputs, gradients in _backpropagate(model, layers, cases, probability, "finding the gradient"):
        for place, (a, g) in enumerate(zip(inputs, gradients, strict=True)):
            total[place] += linear(g.flatten(0, 1).T, a.flatten(0, 1).T)
    return total / sum(len(case.targets) for case in cases)


def fisher_factors(model: LanguageModel, layers: Sequence[int], cases: Sequence[Case], seed: int) -> Factors:
    """Estimate both factors over every position of the cases, since an edit acts on the prompt too."""
    generator = torch.Generator(model.device).manual_seed(seed)

    def sampled_log_probability(logits: Tensor, _: Batch) -> Tensor:
        cumulative = logits.detach().softmax(-1).cumsum(-1)
        draws = torch.rand(len(logits), 1, generator=generator, device=logits.device) * cumulative[:, -1:]
        return logits.log_softmax(-1).gather(1, torch.searchsorted(cumulative, draws)).sum()

    hidden, inner = model.weight(layers[0]).shape
    a_total, s_total = (torch.zeros(len(layers), n, n, device=model.device) for n in (inner, hidden))
    passes = _backpropagate(model, layers, cases, sampled_log_probability, "measuring the metric")
    for batch, inputs, gradients in passes:
        lengths = torch.tensor([max(cases[place].targets) for place in batch.places], device=model.device)
        real = torch.arange(batch.inputs.shape[1], device=model.device) < lengths[:, None]
        for totals, vectors in ((a_total, inputs), (s_total, gradients)):
            for total, vector in zip(totals, vectors, strict=True):
                columns = vector[real].T.contiguous()
                total += linear(columns, columns)
    positions = sum(max(case.targets) for case in cases)
    return Factors(a_total / positions, s_total / positions)


def _backpropagate(
    model: LanguageModel,
    layers: Sequence[int],
    cases: Sequence[Case],
    objective: Callable[[Tensor, Batch], Tensor],
    description: str,
) -> Iterator[tuple[Batch, list[Tensor], list[Tensor]]]:
    """For each batch, every layer's input and the objective's gradient at its output, in float32."""
    seen: dict[int, tuple[Tensor, Tensor]] = {}

    def watch(layer: int, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        seen[layer] = inputs[0].detach(), output if output.requires_grad else output.requires_grad_()

    for batch in track(batches(model, cases), description):
        with ExitStack() as hooks, torch.enable_grad():
            for layer in layers:
                hooks.enter_context(model.projection(layer).register_forward_hook(partial(watch, layer)))
            value = objective(target_logits(model, batch).float(), batch)
        gradients = torch.autograd.grad(value, [seen[layer][1] for layer in layers])
        shape = (*batch.inputs.shape, -1)  # some architectures flatten rows and positions in the MLP
        inputs = [seen[layer][0].float().reshape(shape) for layer in layers]
        yield batch, inputs, [gradient.float().reshape(shape) for gradient in gradients]


def steepest(
    layers: Sequence[int], gradient: Tensor, factors: Factors | None, damping: float = 0.1
) -> RankOne:
    """The rank-one edit that descends `gradient` fastest in the metric; with no factors, the Euclidean one.

    Each factor is damped by `damping` times its median diagonal entry, since a few huge activations
    would swamp the mean. The layers together have unit length.
    """
    writes, reads, values = [], [], []
    for place, matrix in enumerate(gradient):
        if factors is None:
            write, value, read = _top_triple(matrix)
        else:
            left, right = _root(factors.outputs[place], damping), _root(factors.inputs[place], damping)
            whitened = _solve(right, _solve(left, matrix).T).T
            write, value, read = _top_triple(whitened)
            write, read = (
                _solve(left.T, write[:, None], upper=True),
                _solve(right.T, read[:, None], upper=True),
            )
        writes.append(write.flatten())
        reads.append(read.flatten())
        values.append(value)
    shares = nn.functional.normalize(torch.stack(values), dim=0, eps=1e-30)
    return RankOne(tuple(layers), torch.stack(writes) * shares[:, None], torch.stack(reads))


def _root(factor: Tensor, damping: float) -> Tensor:
    """A Cholesky factor: any square root whitens alike, and this one is the cheapest."""
    ridge = damping * factor.diagonal().median() + torch.finfo(factor.dtype).tiny
    return torch.linalg.cholesky(factor + ridge * torch.eye(len(factor), device=factor.device))


def _solve(triangle: Tensor, right: Tensor, upper: bool = False) -> Tensor:
    return torch.linalg.solve_triangular(triangle, right, upper=upper)


def _top_triple(matrix: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    left = torch.linalg.eigh(linear(matrix, matrix)).eigenvectors[:, -1]
    right = left @ matrix
    return left, right.norm(), nn.functional.normalize(right, dim=0, eps=1e-30)

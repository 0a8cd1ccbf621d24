"""The first step of the fit: the low-rank change to each layer that lowers repetition most for a given KL.

For one matrix, with `a` its input and `g` the gradient at its output,

    B = Σ g aᵀ             g from the mean probability of the tokens that repeat
    F ≈ A ⊗ S              A = E[a aᵀ], S = E[g gᵀ] under labels sampled from the model

and the Δ of rank r with the largest ⟨B, Δ⟩ at a fixed tr(Δᵀ S Δ A) is the top r singular triples of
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
from antehoc.studies.language.edits import LowRank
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


class Metric:
    """Coordinates in which the Fisher metric is Euclidean.

    Each factor is damped by `damping` times its median diagonal entry, since a few huge activations
    would swamp the mean.
    """

    def __init__(self, factors: Factors, damping: float) -> None:
        self._inputs = torch.stack([_inverse_root(factor, damping) for factor in factors.inputs])
        self._outputs = torch.stack([_inverse_root(factor, damping) for factor in factors.outputs])

    def edit(self, whitened: LowRank) -> LowRank:
        """From these coordinates to the weights'."""
        return LowRank(whitened.layers, whitened.write @ self._outputs, whitened.read @ self._inputs)

    def steepest(self, layers: Sequence[int], gradient: Tensor, rank: int) -> LowRank:
        """In these coordinates, the edit that descends `gradient` fastest. Its reads have unit length."""
        writes, reads = [], []
        for matrix, left, right in zip(gradient, self._outputs, self._inputs, strict=True):
            whitened = linear(left @ matrix, right)
            top = torch.linalg.eigh(linear(whitened, whitened)).eigenvectors[:, -rank:].flip(1).T
            read = top @ whitened
            writes.append(top * read.norm(dim=1, keepdim=True))
            reads.append(nn.functional.normalize(read, dim=1, eps=1e-30))
        return LowRank(tuple(layers), torch.stack(writes), torch.stack(reads))


def _inverse_root(factor: Tensor, damping: float) -> Tensor:
    """The inverse of a Cholesky factor: any square root whitens alike, and this one is the cheapest."""
    identity = torch.eye(len(factor), device=factor.device)
    ridge = damping * factor.diagonal().median() + torch.finfo(factor.dtype).tiny
    root = torch.linalg.cholesky(factor + ridge * identity)
    return torch.linalg.solve_triangular(root, identity, upper=False)

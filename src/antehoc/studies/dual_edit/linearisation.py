"""One batch's target logits as a linear function of what is added to the edited layers' outputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from antehoc.studies.language.cases import Resumable
from antehoc.studies.language.model import LanguageModel

PerLayer = Callable[[int, Tensor], Tensor]
"""A function of an edited layer's index among them, and of its MLP activation, (rows, length, inner)."""


@contextmanager
def adding(model: LanguageModel, layers: Sequence[int], extra: PerLayer) -> Iterator[None]:
    """Add `extra` to the MLP output of each of `layers`."""

    def hook(index: int, _: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + extra(index, inputs[0].detach())

    with ExitStack() as hooks:
        for index, layer in enumerate(layers):
            hooks.enter_context(model.projection(layer).register_forward_hook(partial(hook, index)))
        yield


class Linearisation:
    """`K`, the Jacobian of the target logits in `c`, where `s · c[l]` is added at every position of layer l.

    The model runs once. `Kᵀ` is its backward pass. That pass is linear in its cotangent, so its own backward
    pass is `K`, and neither repeats any of the forward work.
    """

    def __init__(self, run: Resumable, layers: Sequence[int], switch: PerLayer) -> None:
        self.batch = run.batch
        self._model = run.model
        self._saved: dict[int, int] = {}
        self._switches: list[Tensor] = []  # each (rows, length)
        self._added: list[Tensor] = []  # each (rows, length, hidden)
        hidden = run.model.weight(layers[0]).shape[0]
        self._c = torch.zeros(len(layers), hidden, device=run.model.device, requires_grad=True)

        def switched(index: int, activation: Tensor) -> Tensor:
            self._switches.append(switch(index, activation))
            self._added.append(self._switches[-1][..., None] * self._c[index])
            return self._added[-1]

        with adding(run.model, layers, switched), self._recording():
            self._logits = run.logits()
        # (targets, vocabulary). In float32, a softmax over a real vocabulary sums to 1 only within 2e-5.
        self.probabilities = self._logits.detach().softmax(-1, dtype=torch.float64).float()

    def push(self, direction: Tensor) -> Tensor:
        """`K d`: (n,) to (targets, vocabulary)."""
        cotangent, pulled = self._transpose
        tangent = direction.to(self._c).view_as(self._c)
        return torch.autograd.grad(pulled, cotangent, tangent, retain_graph=True)[0]

    def centred_push(self, direction: Tensor) -> Tensor:
        """`K d` less its mean under `p`. Times `p`, this is `Φ K d`.

        In GPT-2, `K` moves all logits together far more than it moves them apart. `Kᵀ` multiplies whatever
        is left of the mean by that shared move, so the mean is taken out in float64.
        """
        change, weights = self.push(direction).double(), self.probabilities.double()
        mean = torch.linalg.vecdot(weights, change) / weights.sum(-1)
        return change.sub_(mean[:, None]).float()

    def pull(self, cotangent: Tensor) -> Tensor:
        """`Kᵀ y`: (targets, vocabulary) to (n,), in float64 on the CPU."""
        [gradient] = torch.autograd.grad(self._logits, self._c, cotangent, retain_graph=True)
        return gradient.flatten().cpu().double()

    def pull_by_position(self, cotangent: Tensor) -> Tensor:
        """The terms of `Kᵀ y`, by the position at which `c` is added: (rows, length, n)."""
        gradients = torch.autograd.grad(self._logits, self._added, cotangent, retain_graph=True)
        pairs = zip(self._switches, gradients, strict=True)
        return torch.cat([switch[..., None] * gradient for switch, gradient in pairs], dim=-1)

    def label_gradient(self) -> Tensor:
        """`∇_z log p(label)` at each target."""
        others = self.probabilities.scatter(-1, self.batch.labels[:, None], 0.0)
        # Where p(label) is near 1, the sum of the others is far more exact than 1 − p(label).
        return (-others).scatter(-1, self.batch.labels[:, None], others.sum(-1, keepdim=True))

    def held_bytes(self) -> int:
        """The memory that keeping this for later products takes."""
        _ = self._transpose
        weights = {weight.untyped_storage().data_ptr() for weight in self._model.network.parameters()}
        saved = sum(size for address, size in self._saved.items() if address not in weights)
        return saved + 2 * self.probabilities.nbytes + sum(added.nbytes for added in self._added)

    @cached_property
    def _transpose(self) -> tuple[Tensor, Tensor]:
        cotangent = self._logits.new_zeros(()).expand_as(self._logits).requires_grad_()
        with self._recording(drop_zeros=True):
            return cotangent, torch.autograd.grad(self._logits, self._c, cotangent, create_graph=True)[0]

    @contextmanager
    def _recording(self, drop_zeros: bool = False) -> Iterator[None]:
        """Note what autograd saves. Whatever depends on the zero cotangent is zero, and needs no memory."""
        saved = self._saved  # the graph holds `note`, so `note` must not hold `self`, which holds the graph

        def note(tensor: Tensor) -> Tensor:
            if drop_zeros and tensor.is_floating_point() and _is_zero(tensor):
                return tensor.new_zeros(()).expand(tensor.shape)
            saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(note, _unchanged):
            yield


def _is_zero(tensor: Tensor) -> bool:
    return tensor.numel() > 0 and bool(tensor.amax() == 0 and tensor.amin() == 0)


def _unchanged(tensor: Tensor) -> Tensor:
    return tensor

"""Improve a low-rank edit by natural-gradient descent, with the model's own weights left as they are."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from random import Random

import torch
from torch import Tensor, nn

from antehoc.studies.language.cases import Case, Resumable, batches
from antehoc.studies.language.edits import LowRank
from antehoc.studies.language.model import LanguageModel
from antehoc.studies.unloop.fitting import Metric
from antehoc.studies.unloop.losses import Loss

_BATCH_TOKENS = 320
_WRITE_STEP, _READ_STEP = 0.25, 0.11  # as shares of each factor's length at the start
_MOMENTUM, _MEMORY = 0.8, 0.9


@dataclass(frozen=True)
class Lesson:
    """A batch, and the loss that is taken on it."""

    run: Resumable
    loss: Loss


@torch.no_grad()
def lessons(model: LanguageModel, cases: Sequence[Case], kind: type[Loss], start: int) -> list[Lesson]:
    """The blocks below `start` run here, once for all the steps."""
    runs = (Resumable(model, batch, start) for batch in batches(model, cases, _BATCH_TOKENS))
    return [Lesson(run, kind(run.batch, run.logits())) for run in runs]


def shuffled(pool: Sequence[Lesson], draw: Random) -> Iterator[Lesson]:
    """Every lesson in a random order, again and again."""
    while pool:
        yield from draw.sample(pool, len(pool))


class Trainer:
    """Descends in the metric's coordinates, where a step of any direction costs about the same KL.

    The rule is Adam's, but with one second moment for each whole factor, which keeps that geometry.
    """

    def __init__(self, model: LanguageModel, metric: Metric, start: LowRank) -> None:
        self.model, self.metric, self.layers = model, metric, start.layers
        self.factors = [factor.clone().requires_grad_() for factor in (start.write, start.read)]
        self.lengths = [_WRITE_STEP * start.write.norm(), _READ_STEP * start.read.norm()]
        self.means = [torch.zeros_like(factor) for factor in self.factors]
        self.squares = [factor.new_zeros(()) for factor in self.means]
        self.steps = 0

    @torch.no_grad()
    def edit(self) -> LowRank:
        return self.metric.edit(LowRank(self.layers, *self.factors))

    def step(self, weighted: Sequence[tuple[float, Lesson]], rate: float) -> None:
        """Lower the weighted sum of the lessons' losses. `rate` scales the step."""
        with ExitStack() as hooks, torch.enable_grad():
            edit = self.metric.edit(LowRank(self.layers, *self.factors))
            write, read = (factor.detach().requires_grad_() for factor in (edit.write, edit.read))
            for place, layer in enumerate(self.layers):
                hook = partial(_subtract, write, read, place)
                hooks.enter_context(self.model.projection(layer).register_forward_hook(hook))
            for weight, lesson in weighted:
                (weight * lesson.loss(lesson.run.logits())).backward()
            pulled = [factor.grad for factor in (write, read) if factor.grad is not None]
            gradients = torch.autograd.grad([edit.write, edit.read], self.factors, pulled)
        self.steps += 1
        states = zip(self.factors, gradients, self.means, self.squares, self.lengths, strict=True)
        for factor, gradient, mean, square, length in states:
            mean.lerp_(gradient, 1 - _MOMENTUM)
            square.lerp_(gradient.square().sum(), 1 - _MEMORY)
            usual = (square / (1 - _MEMORY**self.steps)).sqrt().clamp(min=1e-30)
            factor.detach().sub_(rate * length * mean / (1 - _MOMENTUM**self.steps) / usual)


def _subtract(
    write: Tensor, read: Tensor, place: int, _: nn.Module, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    return (output - inputs[0].float() @ read[place].T @ write[place]).to(output.dtype)

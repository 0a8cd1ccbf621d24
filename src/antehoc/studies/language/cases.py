"""Teacher-forced cases: the logits, log-probabilities and KL at chosen tokens of a text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from antehoc import InputError
from antehoc.studies.language.model import LanguageModel, context_of

# A CPU is fastest while a batch's activations fit its cache; a GPU needs far more to be busy.
_BATCH_TOKENS = {"cpu": 256, "cuda": 1024}


@dataclass(frozen=True)
class Case:
    tokens: tuple[int, ...]
    targets: tuple[int, ...]
    """The places in `tokens` that are predicted, each from everything before it."""

    @classmethod
    def continuing(cls, context: Sequence[int], continuation: Sequence[int]) -> Self:
        tokens = (*context, *continuation)
        return cls(tokens, tuple(range(len(context), len(tokens))))


@dataclass(frozen=True)
class Batch:
    """Cases padded on the right, where a causal model cannot see the padding, so no mask is needed."""

    places: tuple[int, ...]
    """Which of the caller's cases each row is."""
    inputs: Tensor  # (rows, length)
    rows: Tensor  # (targets,) the row of each target
    positions: Tensor  # (targets,) the position whose logits predict it
    labels: Tensor  # (targets,)

    def sum_by_case(self, values: Tensor) -> Tensor:
        """(targets,) to (rows,), in float64."""
        member = self.rows == torch.arange(len(self.places), device=self.rows.device)[:, None]
        return torch.where(member, values.double(), 0).sum(1)


def batch_tokens(model: LanguageModel) -> int:
    return _BATCH_TOKENS.get(model.device.type, _BATCH_TOKENS["cpu"])


def batches(model: LanguageModel, cases: Sequence[Case], tokens: int | None = None) -> list[Batch]:
    """Group cases of like length into batches of about `tokens` tokens."""
    tokens = tokens or batch_tokens(model)
    lengths = [max(case.targets) for case in cases]
    limit = context_of(model.network)
    if max(lengths, default=0) > limit:
        raise InputError(
            f"{model.source}: a text of {max(lengths):,} tokens exceeds its context of {limit:,}; "
            "use shorter problems"
        )
    groups: list[list[int]] = []
    for place in sorted(range(len(cases)), key=lengths.__getitem__):
        if not groups or (len(groups[-1]) + 1) * lengths[place] > tokens:
            groups.append([])
        groups[-1].append(place)
    return [_pad(cases, group, model.device) for group in groups]


def _pad(cases: Sequence[Case], places: list[int], device: torch.device) -> Batch:
    chosen = [cases[place] for place in places]
    inputs = [torch.tensor(case.tokens[: max(case.targets)]) for case in chosen]
    targets = [(row, at - 1, case.tokens[at]) for row, case in enumerate(chosen) for at in case.targets]
    rows, positions, labels = torch.tensor(targets, device=device).T
    padded = nn.utils.rnn.pad_sequence(inputs, batch_first=True).to(device)
    return Batch(tuple(places), padded, rows, positions, labels)


def target_logits(model: LanguageModel, batch: Batch) -> Tensor:
    """(targets, vocabulary). The output layer runs at the targets alone; gradients flow as usual."""

    def at_targets(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        return inputs[0][batch.rows, batch.positions][None]

    with model.network.get_output_embeddings().register_forward_pre_hook(at_targets):
        return model.network(input_ids=batch.inputs, use_cache=False).logits[0]


class Resumable:
    """Runs a batch from block `start` up. The blocks below run once, so they must not be edited.

    If `pruned`, the last block's MLP is computed only at the targets, and is zero elsewhere.
    """

    def __init__(self, model: LanguageModel, batch: Batch, start: int, pruned: bool = False) -> None:
        self.model, self.batch, self.start = model, batch, start
        last = model.blocks[-1].named_modules() if pruned else ()
        self._pruned = [
            part for name, part in last if name.startswith("mlp.") and isinstance(part, nn.Linear | Conv1D)
        ]
        self._below: Any = None

    def logits(self) -> Tensor:
        below = list(self.model.blocks)[: self.start]
        with ExitStack() as stack:
            if self._below is not None:
                for block in below:
                    stack.enter_context(replaced_forward(block, lambda *_, **__: self._below))
            elif below:
                stack.enter_context(below[-1].register_forward_hook(self._remember))
            for part in self._pruned:
                stack.enter_context(replaced_forward(part, partial(_at_targets, part.forward, self.batch)))
            return target_logits(self.model, self.batch)

    def held_bytes(self) -> int:
        """The memory that keeping block `start`'s input takes."""
        weight = self.model.weight(self.start)
        return self.batch.inputs.numel() * weight.shape[0] * weight.element_size() if self.start else 0

    def _remember(self, _block: nn.Module, _inputs: Any, output: Any) -> None:
        self._below = output


def _at_targets(forward: Callable[[Tensor], Tensor], batch: Batch, x: Tensor) -> Tensor:
    y = forward(x[batch.rows, batch.positions])
    return y.new_zeros(*x.shape[:2], y.shape[-1]).index_put((batch.rows, batch.positions), y)


def resumables(
    model: LanguageModel, grouped: Sequence[Batch], start: int, keep_bytes: int
) -> list[Resumable]:
    """Pruned runs. Those with room to keep block `start`'s input resume there; the rest run every block."""
    runs = [Resumable(model, batch, start, pruned=True) for batch in grouped]
    for run, held in zip(runs, accumulate([run.held_bytes() for run in runs]), strict=True):
        if held > keep_bytes:
            run.start = 0
    return runs


@contextmanager
def replaced_forward(module: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    module.forward = forward
    try:
        yield
    finally:
        del module.forward


def log_probs(logits: Tensor, labels: Tensor) -> Tensor:
    """(targets,) in float64: a looping model's are so near zero that float32 loses their changes."""
    return logits.double().log_softmax(-1).gather(-1, labels[:, None])[:, 0]


def kl_divergence(base: Tensor, edited: Tensor, without: Tensor | None = None) -> Tensor:
    """KL(base ‖ edited) at each target, from logits. `without` names a token a target to remove from both."""
    base, edited = base.double(), edited.double()
    if without is not None:
        never = torch.finfo(torch.float32).min  # finite, so that the token's term is 0 · 0
        base, edited = (logits.scatter(-1, without[:, None], never) for logits in (base, edited))
    log_base = base.log_softmax(-1)
    return (log_base.exp() * (log_base - edited.log_softmax(-1))).sum(-1)

"""The kernels under which the model is differentiated. A push differentiates their backward pass in turn."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal
from unittest.mock import patch

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention, silu
from torch.nn.grad import conv1d_input

from antehoc.studies.language.model import LanguageModel

Kernels = Literal["installed", "plain"]

# transformers sends these to flash-linear-attention and causal-conv1d, if they are installed.
_FUSED = ("torch_chunk_gated_delta_rule", "causal_conv1d_fn")
_QUERIES_PER_BLOCK = 64


@contextmanager
def differentiable(model: LanguageModel, kernels: Kernels) -> Iterator[None]:
    """Fused attention has no second derivative, so it is never used. "plain" is PyTorch's own code alone."""
    with sdpa_kernel(SDPBackend.MATH), ExitStack() as undo:
        if kernels == "installed":
            leaner = {"scaled_dot_product_attention": _attention, "conv1d": _conv1d, "silu": _silu}
            for name, kernel in leaner.items():
                undo.enter_context(patch(f"torch.nn.functional.{name}", kernel))
        else:
            architecture = sys.modules[type(model.network).__module__]
            for name in _FUSED:
                if hasattr(architecture, name):
                    reference = inspect.unwrap(getattr(architecture, name))
                    undo.enter_context(patch.object(architecture, name, reference))
            undo.enter_context(patch("torch.backends.mkldnn.is_available", lambda: False))
        yield


def _attention(query: Tensor, key: Tensor, value: Tensor, *rest: Any, **options: Any) -> Tensor:
    """Causal attention by blocks of queries, which neither computes nor holds most of the masked half."""
    if rest or not options.get("is_causal") or options.get("attn_mask") is not None:
        return scaled_dot_product_attention(query, key, value, *rest, **options)
    length, size = query.shape[2:]
    mask = query.new_full((length, length), -torch.inf).triu(1)
    grouped = (query * (options.get("scale") or size**-0.5)).unflatten(1, (key.shape[1], -1))
    outputs, end = [], 0
    for block in grouped.split(_QUERIES_PER_BLOCK, dim=3):  # (rows, key heads, group, queries, size)
        start, end, shape = end, end + block.shape[3], block.shape[2:4]
        scores = (block.flatten(2, 3) @ key[:, :, :end].mT).unflatten(2, shape) + mask[start:end, :end]
        outputs.append((scores.softmax(-1).flatten(2, 3) @ value[:, :, :end]).unflatten(2, shape))
    return torch.cat(outputs, dim=3).flatten(1, 2)


def _silu(input: Tensor, inplace: bool = False) -> Tensor:
    """The value and the slope alone. PyTorch's second derivative holds five tensors of this size."""
    x = input.detach()
    if not input.requires_grad:
        return silu(x)
    return torch.addcmul(silu(x), torch.ops.aten.silu_backward(x.new_ones(()), x), input - x)


def _conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, *rest: Any, **options: Any) -> Tensor:
    """PyTorch's second derivative also finds the weight's gradient, one channel at a time."""
    shape = input.shape
    output = _LinearMap.apply(
        input,
        lambda x: torch.conv1d(x, weight, None, *rest, **options),
        lambda y: conv1d_input(shape, weight, y, *rest, **options),
    )
    return output if bias is None else output + bias[:, None]


class _LinearMap(torch.autograd.Function):
    """A fixed linear map and its transpose, each the other's derivative."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, apply: Callable[[Tensor], Tensor], transpose: Callable[[Tensor], Tensor]
    ) -> Tensor:
        ctx.maps = transpose, apply
        return apply(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _LinearMap.apply(grad, *ctx.maps), None, None

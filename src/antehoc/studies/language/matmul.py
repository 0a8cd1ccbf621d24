"""Float32 products with frozen weights through oneDNN, which beats PyTorch's default on some CPUs."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


class _FrozenProduct(torch.autograd.Function):
    """`x @ weight.T`, differentiable in `x` to any order. It saves no activation."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.weight = weight
        return onednn(x, weight)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _FrozenProduct.apply(grad, ctx.weight.T), None


def onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The bare product, with no gradient. `weight` may be packed."""
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")


def packed(weight: Tensor) -> Tensor:
    """A copy in oneDNN's own layout."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 64)


@cache
def onednn_works(dtype: torch.dtype, layout: Callable[[Tensor], Tensor] = Tensor.contiguous) -> bool:
    """PyTorch may change or drop these private calls, so they are tried once on a known product."""
    weight = torch.arange(6, dtype=dtype, device="cpu").view(2, 3)
    try:
        if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return False
        return onednn(weight, layout(weight), weight[:, 0].contiguous()).tolist() == [[5, 17], [14, 53]]
    except (AttributeError, RuntimeError, TypeError):
        return False


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, by the faster route where there is one."""
    suited = weight.is_cpu and x.dtype == weight.dtype == torch.float32 and not weight.requires_grad
    if not (suited and x.numel() and torch.backends.mkldnn.is_available() and onednn_works(torch.float32)):
        return nn.functional.linear(x, weight, bias)
    product = _FrozenProduct.apply(x, weight) if x.requires_grad else onednn(x, weight)
    return product if bias is None else product + bias


class FastLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class FastConv1D(Conv1D):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight.T, self.bias)


def accelerate(network: nn.Module) -> None:
    """Send the network's linear layers through `linear`. Weights, hooks and checkpoints are untouched."""
    faster: dict[type, type[nn.Module]] = {nn.Linear: FastLinear, Conv1D: FastConv1D}
    for module in network.modules():
        module.__class__ = faster.get(type(module), type(module))

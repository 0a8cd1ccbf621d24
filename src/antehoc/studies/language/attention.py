"""Keys, values and attention, arranged for generating one token at a time in a shrinking batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    DynamicCache,
    DynamicLayer,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_BLOCK = 32
_FEW_QUERIES = 8  # for each key head
_NAME = "antehoc_stepwise_sdpa"


class RowCache(DynamicCache):
    """The model's usual cache, with each plain attention layer written in place."""

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config=config)
        self.attends = any(isinstance(layer, DynamicLayer) for layer in self.layers)
        self.recurs = any(hasattr(layer, "recurrent_states") for layer in self.layers)
        if config._attn_implementation == _NAME:
            self.layers = [_BlockLayer() if type(layer) is DynamicLayer else layer for layer in self.layers]
        self.is_plain = self.attends and all(isinstance(layer, _BlockLayer) for layer in self.layers)

    def spread(self, shifts: Tensor) -> None:
        """Make many rows of a plain cache's only one, each moved so far right, and cut to the same length."""
        for layer in self.layers:
            if isinstance(layer, _BlockLayer) and layer.is_initialized:
                layer.spread(shifts)


class _BlockLayer(DynamicLayer):
    """Grows a block at a time. Attention gets the whole buffer, as a slice of it would have to be copied."""

    keys: Tensor  # (rows, heads, capacity, head size)
    values: Tensor
    filled = 0

    def update(self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self.keys, self.values = key_states[:, :, :0], value_states[:, :, :0]
        capacity = self.get_mask_sizes(key_states.shape[2])[0]
        if extra := capacity - self.keys.shape[2]:
            # On a CPU the keys lie transposed in memory, as `_product` reads them.
            keys = self.keys
            self.keys = _widened(keys.mT, extra, 3).mT if keys.is_cpu else _widened(keys, extra, 2)
            self.values = _widened(self.values, extra, 2)
        start, self.filled = self.filled, self.filled + key_states.shape[2]
        self.keys[:, :, start : self.filled] = key_states
        self.values[:, :, start : self.filled] = value_states
        return self.keys, self.values

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        return -(-(self.filled + query_length) // _BLOCK) * _BLOCK, 0

    def get_seq_length(self) -> int:
        return self.filled

    def spread(self, shifts: Tensor) -> None:
        columns = (torch.arange(self.keys.shape[2], device=shifts.device) - shifts[:, None]).clamp(min=0)
        self.keys, self.values = (
            states[0][:, columns].transpose(0, 1).contiguous() for states in (self.keys, self.values)
        )

    def reorder_cache(self, beam_idx: Tensor) -> None:
        if not self.is_initialized:
            return
        rows = len(beam_idx)
        moved = (beam_idx != torch.arange(rows, device=beam_idx.device)).nonzero()[:, 0]
        for states in (self.keys, self.values):
            states.index_copy_(0, moved, states.index_select(0, beam_idx[moved]))
        self.keys, self.values = self.keys[:rows], self.values[:rows]


def _widened(states: Tensor, extra: int, axis: int) -> Tensor:
    shape = list(states.shape)
    shape[axis] = extra
    return torch.cat([states, states.new_zeros(shape)], axis)


@contextmanager
def stepwise_attention(model: PreTrainedModel) -> Iterator[None]:
    """Within this, a model that uses PyTorch's attention uses `_attend`. Any other is left as it is."""
    config = model.config.get_text_config()
    if config._attn_implementation != "sdpa" or not model.is_backend_compatible():
        yield
        return
    AttentionInterface.register(_NAME, _attend)
    AttentionMaskInterface.register(_NAME, _mask)
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = "sdpa"


def _mask(*arguments: Any, **options: Any) -> Tensor | None:
    # The buffer's unwritten end must be masked even when no row is padded.
    options["allow_is_causal_skip"] = False
    return sdpa_mask(*arguments, **options)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """On a CPU, a few queries a row are faster by two plain products than by the fused kernel."""
    rows, heads, queries, size = query.shape
    unusual = options.get("position_bias") is not None or queries > _BLOCK or not query.is_cpu
    if mask is None or mask.dtype != torch.bool or unusual:
        return sdpa_attention_forward(module, query, key.contiguous(), value, mask, **options)
    # Query heads that share a key head become its queries, so that keys and values are read once.
    grouped = query.reshape(rows, key.shape[1], -1, size) * (options.get("scaling") or size**-0.5)
    scores = _product(grouped, key.mT)
    never = query.new_tensor(torch.finfo(query.dtype).min / 2)  # so that adding it cannot overflow
    scores.view(rows, heads, queries, -1).add_(torch.where(mask, 0, never))
    mixed = _product(scores.softmax(-1), value)
    return mixed.view(rows, heads, queries, -1).transpose(1, 2).contiguous(), None


def _product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`. For few queries, sums of the rows of `right` are faster: `@` would repack it first."""
    rows, heads, queries, terms = left.shape
    if queries > _FEW_QUERIES or not right.is_contiguous():
        return left @ right
    bags, weights = _bags(rows * heads, queries, terms), left.flatten(0, 2)
    sums = nn.functional.embedding_bag(bags, right.flatten(0, 2), mode="sum", per_sample_weights=weights)
    return sums.view(rows, heads, queries, -1)


@lru_cache(maxsize=2)
def _bags(heads: int, queries: int, terms: int) -> Tensor:
    """For each query, the numbers of its head's rows: (heads · queries, terms)."""
    return torch.arange(heads * terms, dtype=torch.int32).view(heads, terms).repeat_interleave(queries, 0)

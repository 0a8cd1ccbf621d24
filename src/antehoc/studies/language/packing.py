"""Copies of bfloat16 weights in oneDNN's own layout, which it would otherwise make again at every token."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import nn

from antehoc.studies.language.cases import replaced_forward
from antehoc.studies.language.matmul import FastConv1D, FastLinear, onednn, onednn_works, packed

_MOST_BYTES = 2**30


@contextmanager
def packed_weights(network: nn.Module) -> Iterator[None]:
    """Within this, up to a GiB of linear layers on a CPU use such copies, so no weight may be changed."""
    room = _MOST_BYTES if torch.backends.mkldnn.is_available() and onednn_works(torch.bfloat16, packed) else 0
    with ExitStack() as undo:
        for layer in network.modules():
            if not isinstance(layer, FastLinear | FastConv1D):
                continue
            weight = layer.weight.T if isinstance(layer, FastConv1D) else layer.weight
            if weight.is_cpu and weight.dtype == torch.bfloat16 and weight.nbytes <= room:
                room -= weight.nbytes
                forward = partial(onednn, weight=packed(weight), bias=layer.bias)
                undo.enter_context(replaced_forward(layer, forward))
        yield

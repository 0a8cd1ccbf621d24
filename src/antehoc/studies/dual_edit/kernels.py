"""The kernels under which the model is differentiated."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal
from unittest.mock import patch

from antehoc.studies.language.model import LanguageModel

Kernels = Literal["installed", "plain"]

# transformers sends these to flash-linear-attention and causal-conv1d, if they are installed.
_FUSED = ("torch_chunk_gated_delta_rule", "causal_conv1d_fn")


@contextmanager
def differentiable(model: LanguageModel, kernels: Kernels) -> Iterator[None]:
    """Use eager attention, as fused attention has no second derivative; if "plain", nothing fused at all."""
    network = model.network
    with ExitStack() as undo:
        undo.callback(network.set_attn_implementation, network.config._attn_implementation)
        network.set_attn_implementation("eager")
        if kernels == "plain":
            architecture = sys.modules[type(network).__module__]
            for name in _FUSED:
                if hasattr(architecture, name):
                    reference = inspect.unwrap(getattr(architecture, name))
                    undo.enter_context(patch.object(architecture, name, reference))
            undo.enter_context(patch("torch.backends.mkldnn.is_available", lambda: False))
        yield

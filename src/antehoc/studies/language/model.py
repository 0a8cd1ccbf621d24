"""A Hugging Face causal model, and where its blocks and their MLP output projections are."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.pytorch_utils import Conv1D
from transformers.utils import logging

from antehoc import InputError
from antehoc.studies.language.matmul import accelerate

# What architectures call the matrix by which a block's MLP writes to the residual stream.
_PROJECTIONS = ("mlp.down_proj", "mlp.c_proj", "mlp.dense_4h_to_h", "mlp.fc_out", "mlp.fc2", "fc2")


@dataclass(frozen=True)
class LanguageModel:
    network: Any
    """The `...ForCausalLM` module, in evaluation mode and with frozen weights."""
    tokenizer: Any
    source: str = ""
    """The Hub name or folder that it was loaded from."""
    revision: str | None = None

    @property
    def device(self) -> torch.device:
        return self.network.device

    @cached_property
    def blocks(self) -> nn.ModuleList:
        depth = self.network.config.get_text_config().num_hidden_layers
        stacks = (module for module in self.network.modules() if isinstance(module, nn.ModuleList))
        for stack in stacks:
            if len(stack) == depth:
                return stack
        raise InputError(f"{self.source}: cannot find the list of its {depth} transformer blocks")

    def projection(self, layer: int) -> nn.Module:
        """The MLP output projection of one block: its input is the activation, its output is the MLP's."""
        if not 0 <= layer < len(self.blocks):
            raise InputError(f"{self.source}: there is no layer {layer}; choose 0 to {len(self.blocks) - 1}")
        modules = dict(self.blocks[layer].named_modules())
        for name in _PROJECTIONS:
            if name in modules:
                return modules[name]
        raise InputError(
            f"{self.source}: layer {layer} has no single MLP output projection; "
            "use a dense model, not a mixture of experts"
        )

    def weight(self, layer: int) -> Tensor:
        """A view of that projection's matrix as (hidden, inner), however the architecture stores it."""
        projection = self.projection(layer)
        stored = projection.get_parameter("weight").detach()
        return stored.T if isinstance(projection, Conv1D) else stored

    def encode(self, text: str) -> tuple[int, ...]:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def prompt(self, message: str, thinking: bool = True, ending: str = "\n") -> tuple[int, ...]:
        """The tokens before the answer: the chat template, or for a base model the text and `ending`."""
        if not self.tokenizer.chat_template:
            return tuple(self.tokenizer.encode(message + ending, verbose=False))
        chat = [{"role": "user", "content": message}]
        options = {"add_generation_prompt": True, "enable_thinking": thinking, "tokenize": False}
        return self.encode(self.tokenizer.apply_chat_template(chat, **options))


def context_of(network: Any) -> int:
    """The most tokens that a model takes at once; in effect any number, if it names no limit."""
    return getattr(network.config.get_text_config(), "max_position_embeddings", None) or sys.maxsize


def load_model(
    source: str, revision: str | None = None, device: str = "auto", dtype: torch.dtype | str = torch.float32
) -> LanguageModel:
    """Load a Hub name or a folder. `dtype="auto"` keeps the checkpoint's own."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    logging.disable_progress_bar()
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source, revision=revision, dtype=dtype, output_loading_info=True
        )
        tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"{source}: cannot load a causal language model; give a Hub name or a checkpoint folder ({cause})"
        ) from error
    network, loading = loaded
    if missing := sorted(loading["missing_keys"]):
        raise InputError(f"{source}: the checkpoint lacks {missing[0]}, so it is not a whole causal model")
    network.to(device).eval().requires_grad_(False)
    accelerate(network)
    return LanguageModel(network, tokenizer, source, revision)

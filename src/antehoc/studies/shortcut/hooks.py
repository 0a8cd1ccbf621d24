"""Read and replace a layer's output in an unmodified PyTorch model, through a forward hook."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from antehoc import InputError
from antehoc.studies.shortcut.columns import Flags, as_array
from antehoc.studies.shortcut.layer import Activation, Metric


@dataclass(frozen=True)
class ModuleTap:
    model: nn.Module
    name: str

    def read(self, inputs: Any) -> tuple[Activation, Any]:
        seen = []

        def remember(activation: Tensor) -> Tensor:
            seen.append(activation.clone())  # a later in-place ReLU would overwrite it
            return activation

        output = self._run(inputs, remember)
        return as_array(seen[0]), output

    def replace(self, inputs: Any, masks: Flags, source: Activation, metric: Metric) -> NDArray[Any]:
        def score(mask: Tensor) -> Any:
            def overwrite(activation: Tensor) -> Tensor:
                values = torch.as_tensor(source).to(activation)
                return torch.where(mask.to(activation.device), values, activation)

            return metric(self._run(inputs, overwrite))

        stacked = torch.from_numpy(masks)
        if len(masks) > 1:
            # Mapped over masks, not over copies of the inputs: whatever does not depend on the layer is
            # computed once, and the model and the metric see the shapes that they always do.
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "There is a performance drop")
                    return as_array(torch.vmap(score)(stacked))
            except (RuntimeError, ValueError):
                # vmap cannot follow `if tensor`, .numpy() or some in-place writes. The loop can, and it
                # raises the error again if the fault is the model's own.
                pass
        return np.array([as_array(score(mask)) for mask in stacked])

    def _run(self, inputs: Any, edit: Callable[[Tensor], Tensor]) -> Any:
        calls = 0

        def hook(_module: nn.Module, _arguments: Any, output: Any) -> Any:
            nonlocal calls
            calls += 1
            if isinstance(output, Tensor):
                return edit(output)
            if type(output) in (tuple, list) and isinstance(output[0], Tensor):
                return type(output)([edit(output[0]), *output[1:]])
            raise InputError(
                f'"{self.name}" returns a {type(output).__name__}; name a layer that returns a tensor'
            )

        with evaluating(self.model), self.model.get_submodule(self.name).register_forward_hook(hook):
            output = self._call(inputs)
        if calls != 1:
            raise InputError(
                f'"{self.name}" ran {calls} times in one forward pass; name a layer that runs once'
            )
        return output

    def _call(self, inputs: Any) -> Any:
        """A loader's batches are on the CPU, wherever the model is."""
        weight = next(self.model.parameters(), None)

        def moved(value: Any) -> Any:
            return value.to(weight.device) if weight is not None and isinstance(value, Tensor) else value

        if isinstance(inputs, Mapping):
            return self.model(**{name: moved(value) for name, value in inputs.items()})
        return self.model(*map(moved, inputs if isinstance(inputs, tuple) else [inputs]))


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Without this, dropout would pass for an effect and batch norm would learn from the probing."""
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True

"""A named layer of a model: the place where activations are read and replaced."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from antehoc import InputError, suggest
from antehoc.studies.shortcut.columns import Flags, Floats, as_array

Activation = NDArray[Any]
Metric = Callable[[Any], Any]


class Tap(Protocol):
    """What the measures need from a kind of model."""

    def read(self, inputs: Any) -> tuple[Activation, Any]:
        """The layer's output, and the model's."""

    def replace(self, inputs: Any, masks: Flags, source: Activation, metric: Metric) -> NDArray[Any]:
        """For each mask, the metric of a run in which the layer gives `source` where the mask is true."""


@dataclass(frozen=True, eq=False)
class Reading:
    activation: Activation
    scores: Floats
    """(examples,): the metric of the untouched run."""
    footprint: int
    """Numbers in the activation or the model's output, whichever is larger; it sizes a sweep's batches."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A layer, and the number by which to judge what changing it does.

    Inputs go to a PyTorch model as `model(**inputs)` if they are a mapping, `model(*inputs)` if a tuple,
    and `model(inputs)` otherwise. It runs in evaluation mode without gradients, and is left as it was.
    """

    model: Any
    """A `torch.nn.Module`, or a mapping from names to NumPy functions that are applied in order."""
    name: str
    """As in `model.named_modules()`. Of a layer that returns a tuple, the first item is used."""
    _: KW_ONLY
    metric: Metric = lambda output: output
    """From the model's output to one number per example, such as a difference of two logits."""
    axis: int | None = None
    """The axis that holds the units. Needed only if the activation has more than two."""
    position: int | None = None
    """Confine everything to this index of axis 1: one token of (batch, tokens, units)."""

    def activation(self, inputs: Any) -> Activation:
        """The layer's whole output, whatever its position."""
        return self._run(inputs)[0]

    def read(self, inputs: Any) -> Reading:
        """Run the model untouched, and score it."""
        activation, output = self._run(inputs)
        scores = self.metric(output)
        shape = getattr(scores, "shape", None)
        if not shape or tuple(shape[1:]) not in ((), (1,)):
            found = f"a {type(scores).__name__}" if shape is None else f"shape {tuple(shape)}"
            raise InputError(
                f"the metric must give one number per example, but gave {found}; "
                "pass one such as metric=lambda logits: logits[:, 1] - logits[:, 0]"
            )
        parts = output.values() if isinstance(output, Mapping) else [output]
        sizes = [int(np.prod(part.shape)) for part in parts if hasattr(part, "shape")]
        return Reading(activation, self._finite(as_array(scores).ravel()), max([activation.size, *sizes]))

    def replace(self, inputs: Any, masks: Flags, source: Activation) -> Floats:
        """(masks, examples): the metric with `source` in place of the activation where each mask is true."""
        return self._finite(self._tap().replace(inputs, masks, source, self.metric).reshape(len(masks), -1))

    def width(self, activation: Activation) -> int:
        return activation.shape[self._unit_axis(activation)]

    def mask(self, activation: Activation, units: Iterable[int] | None) -> Flags:
        """(1, …): true at `units` (None for all) and this layer's position."""
        if units is None:
            return self._at_position(activation)
        return np.logical_or.reduce(self.masks(activation, units), keepdims=True)

    def masks(self, activation: Activation, units: Iterable[int]) -> Flags:
        """(units, …): for each unit, a mask that broadcasts against the activation."""
        chosen, width = as_array(list(units)), self.width(activation)
        if chosen.size and (chosen.dtype.kind not in "iu" or chosen.min() < -width or chosen.max() >= width):
            raise InputError(f'units of "{self.name}" are whole numbers from 0 to {width - 1}, not {chosen}')
        return _one_hot(activation, self._unit_axis(activation), chosen) & self._at_position(activation)

    def _run(self, inputs: Any) -> tuple[Activation, Any]:
        activation, output = self._tap().read(inputs)
        if self.position is not None and (
            activation.ndim < 3 or not -activation.shape[1] <= self.position < activation.shape[1]
        ):
            raise InputError(f"{self._shaped(activation)}, which has no token at position {self.position}")
        return activation, output

    def _at_position(self, activation: Activation) -> Flags:
        if self.position is None:
            return np.ones((1,) * (1 + activation.ndim), dtype=bool)
        return _one_hot(activation, 1, np.array([self.position]))

    def _unit_axis(self, activation: Activation) -> int:
        if self.axis is None and activation.ndim == 2:
            return 1
        if self.axis is None or not -activation.ndim <= self.axis < activation.ndim:
            raise InputError(
                f"{self._shaped(activation)}; say which axis holds its units: "
                "axis=-1 in a transformer, axis=1 for the channels of a convolution"
            )
        return self.axis

    def _shaped(self, activation: Activation) -> str:
        return f'the output of "{self.name}" has shape {activation.shape}'

    def _finite(self, scores: NDArray[Any]) -> Floats:
        if not np.isfinite(scores).all():
            raise InputError(
                f'the metric was NaN or infinite while measuring "{self.name}"; check the inputs'
            )
        return scores.astype(np.float64)

    def _tap(self) -> Tap:
        if isinstance(self.model, Mapping):
            self._require_name(self.model)
            return _FunctionTap(self.model, self.name)
        if not hasattr(self.model, "named_modules"):
            raise InputError("the model must be a torch.nn.Module, or a mapping from names to functions")
        from antehoc.studies.shortcut.hooks import ModuleTap

        self._require_name([name for name, _ in self.model.named_modules(remove_duplicate=False)])
        return ModuleTap(self.model, self.name)

    def _require_name(self, names: Iterable[str]) -> None:
        if self.name not in names:
            raise InputError(f'the model has no layer "{self.name}"; {suggest(str(self.name), names)}')


@dataclass(frozen=True)
class _FunctionTap:
    steps: Mapping[str, Callable[[Any], Any]]
    name: str

    def read(self, inputs: Any) -> tuple[Activation, Any]:
        activation = self._up_to_layer(inputs)
        return activation, self._after_layer(activation.copy())

    def replace(self, inputs: Any, masks: Flags, source: Activation, metric: Metric) -> NDArray[Any]:
        activation = self._up_to_layer(inputs)
        return np.array([metric(self._after_layer(np.where(mask, source, activation))) for mask in masks])

    def _up_to_layer(self, values: Any) -> Activation:
        for name, step in self.steps.items():
            values = step(values)
            if name == self.name:
                break
        return np.asarray(values)

    def _after_layer(self, values: Any) -> Any:
        names = list(self.steps)
        for name in names[names.index(self.name) + 1 :]:
            values = self.steps[name](values)
        return values


def _one_hot(activation: Activation, axis: int, indices: NDArray[Any]) -> Flags:
    shape = [1] * activation.ndim
    shape[axis] = size = activation.shape[axis]
    return np.equal.outer(indices % size, np.arange(size)).reshape(len(indices), *shape)

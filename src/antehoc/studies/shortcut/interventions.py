"""Activation patching and ablation: overwrite some units of a layer, and see what the output does."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from antehoc import InputError, track
from antehoc.studies.shortcut.columns import Floats
from antehoc.studies.shortcut.layer import Activation, Layer, Reading

Baseline = Literal["zero", "mean"]

_NUMBERS_PER_BATCH = 2**22


@dataclass(frozen=True, eq=False)
class Patching:
    """The metric for each example. From `patch_each`, `patched` is (units, examples)."""

    clean: Floats
    changed: Floats
    patched: Floats

    @property
    def recovery(self) -> Any:
        """(patched − changed) / (clean − changed): 0 if the units carry none of the change, 1 if all.

        Examples count in proportion to |clean − changed|, so gaps of opposite sign do not cancel.
        From `patch_each` there is one value per unit. It is None if the change moved no output.
        """
        gap = self.clean - self.changed
        if not gap.any():
            return None
        return (self.patched - self.changed) @ np.sign(gap) / np.abs(gap).sum()


@dataclass(frozen=True, eq=False)
class Ablation:
    """The metric for each example. From `ablate_each`, `ablated` is (units, examples)."""

    intact: Floats
    ablated: Floats

    @property
    def effect(self) -> Any:
        """Mean change of the metric. Opposite changes cancel; `movement` shows whether they did."""
        return (self.ablated - self.intact).mean(axis=-1)

    @property
    def movement(self) -> Any:
        """Mean absolute change of the metric."""
        return np.abs(self.ablated - self.intact).mean(axis=-1)


def patch(layer: Layer, clean: Any, changed: Any, units: Iterable[int] | None = None) -> Patching:
    """Run on `changed` inputs with `units` (by default all) set to their values on `clean` inputs.

    The mixture may be a state that no input produces, so a recovery describes the model's wiring, and
    not necessarily anything that it does on real data.

    >>> model = {"hidden": lambda x: x, "output": lambda hidden: hidden @ [3, 1]}
    >>> print(patch(Layer(model, "hidden"), np.ones((1, 2)), np.zeros((1, 2)), units=[0]).recovery)
    0.75
    """
    source, target = _read_pair(layer, clean, changed)
    mask = layer.mask(target.activation, units)
    return Patching(source.scores, target.scores, layer.replace(changed, mask, source.activation)[0])


def patch_each(layer: Layer, clean: Any, changed: Any, *, batch_size: int | None = None) -> Patching:
    """`patch` every unit on its own, `batch_size` units to a forward pass."""
    source, target = _read_pair(layer, clean, changed)
    return Patching(
        source.scores, target.scores, _sweep(layer, changed, target, source.activation, batch_size)
    )


def ablate(
    layer: Layer, inputs: Any, units: Iterable[int] | None = None, *, to: Baseline = "zero"
) -> Ablation:
    """Run with `units` (by default all) set to zero, or to their mean over these examples."""
    intact = layer.read(inputs)
    mask = layer.mask(intact.activation, units)
    return Ablation(intact.scores, layer.replace(inputs, mask, _baseline(intact, to))[0])


def ablate_each(
    layer: Layer, inputs: Any, *, to: Baseline = "zero", batch_size: int | None = None
) -> Ablation:
    """`ablate` every unit on its own, `batch_size` units to a forward pass."""
    intact = layer.read(inputs)
    return Ablation(intact.scores, _sweep(layer, inputs, intact, _baseline(intact, to), batch_size))


def _read_pair(layer: Layer, clean: Any, changed: Any) -> tuple[Reading, Reading]:
    source, target = layer.read(clean), layer.read(changed)
    if source.activation.shape != target.activation.shape:
        raise InputError(
            f'"{layer.name}" has shape {source.activation.shape} on the clean inputs and '
            f"{target.activation.shape} on the changed ones; give as many examples and tokens in each"
        )
    return source, target


def _baseline(intact: Reading, to: Baseline) -> Activation:
    if to == "zero":
        return np.zeros((), dtype=intact.activation.dtype)
    if to != "mean":
        raise InputError(f'ablate to "zero" or "mean", not {to!r}')
    if not len(intact.activation) == len(intact.scores) > 1:
        raise InputError(
            "ablating to the mean needs several examples along the layer's first axis, but the metric gave "
            f"{len(intact.scores)} and the layer's shape is {intact.activation.shape}"
        )
    return intact.activation.mean(axis=0, keepdims=True)


def _sweep(layer: Layer, inputs: Any, reading: Reading, source: Activation, batch_size: int | None) -> Floats:
    if batch_size is None:
        batch_size = max(1, _NUMBERS_PER_BATCH // reading.footprint)
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, not {batch_size}")
    units = range(layer.width(reading.activation))
    scores = []
    for start in track(units[::batch_size], f"Units of {layer.name}"):
        masks = layer.masks(reading.activation, units[start : start + batch_size])
        scores.append(layer.replace(inputs, masks, source))
    return np.concatenate(scores)

"""Activation patching and ablation: overwrite some units of a layer, and see what the output does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any, Literal

import numpy as np

from antehoc import InputError, track
from antehoc.studies.shortcut.batches import Batches, in_batches, in_pairs
from antehoc.studies.shortcut.columns import Floats
from antehoc.studies.shortcut.layer import Activation, Layer, Reading

Baseline = Literal["zero", "mean"]
Overwrite = Callable[[Any, Reading, Activation], Floats]
"""From a batch, its reading and the values to put in, to the metric of the altered run."""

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
    units = None if units is None else list(units)
    return _patching(layer, clean, changed, partial(_together, layer, units))


def patch_each(layer: Layer, clean: Any, changed: Any, *, batch_size: int | None = None) -> Patching:
    """`patch` every unit on its own, `batch_size` units to a forward pass."""
    return _patching(layer, clean, changed, partial(_sweep, layer, batch_size))


def ablate(
    layer: Layer, inputs: Any, units: Iterable[int] | None = None, *, to: Baseline = "zero"
) -> Ablation:
    """Run with `units` (by default all) set to zero, or to their mean over these examples."""
    units = None if units is None else list(units)
    return _ablation(layer, in_batches(inputs), to, partial(_together, layer, units))


def ablate_each(
    layer: Layer, inputs: Any, *, to: Baseline = "zero", batch_size: int | None = None
) -> Ablation:
    """`ablate` every unit on its own, `batch_size` units to a forward pass."""
    return _ablation(layer, in_batches(inputs), to, partial(_sweep, layer, batch_size))


def joined(batches: Iterable[tuple[Floats, ...]]) -> list[Floats]:
    """Each score of every batch, along the axis of examples."""
    columns = list(zip(*batches, strict=True))
    if any(len({part.shape[:-1] for part in column}) > 1 for column in columns):
        raise InputError("the batches have different numbers of units; pad them to one length")
    return [np.concatenate(column, axis=-1) for column in columns]


def _patching(layer: Layer, clean: Any, changed: Any, overwrite: Overwrite) -> Patching:
    def scores(clean: Any, changed: Any) -> tuple[Floats, ...]:
        source, target = _read_pair(layer, clean, changed)
        return source.scores, target.scores, overwrite(changed, target, source.activation)

    return Patching(*joined(starmap(scores, in_pairs(clean, changed))))


def _ablation(layer: Layer, batches: Batches, to: Baseline, overwrite: Overwrite) -> Ablation:
    if to not in ("zero", "mean"):
        raise InputError(f'ablate to "zero" or "mean", not {to!r}')
    mean = _mean_activation(layer, batches) if to == "mean" else None

    def scores(inputs: Any) -> tuple[Floats, ...]:
        intact = layer.read(inputs)
        source = np.zeros((), dtype=intact.activation.dtype) if mean is None else mean
        return intact.scores, overwrite(inputs, intact, source)

    return Ablation(*joined(map(scores, batches)))


def _read_pair(layer: Layer, clean: Any, changed: Any) -> tuple[Reading, Reading]:
    source, target = layer.read(clean), layer.read(changed)
    if source.activation.shape != target.activation.shape:
        raise InputError(
            f'"{layer.name}" has shape {source.activation.shape} on the clean inputs and '
            f"{target.activation.shape} on the changed ones; give as many examples and tokens in each"
        )
    return source, target


def _mean_activation(layer: Layer, batches: Batches) -> Activation:
    if isinstance(batches.source, Iterator):
        raise InputError("the mean takes a pass of its own, so give a DataLoader or Batches(a list)")
    total: Any = 0
    count, shapes = 0, set()
    for inputs in batches:
        intact = layer.read(inputs)
        if len(intact.activation) != len(intact.scores):
            raise InputError(
                "ablating to the mean needs several examples along the layer's first axis, but the metric "
                f"gave {len(intact.scores)} and the layer's shape is {intact.activation.shape}"
            )
        part = intact.activation if layer.position is None else intact.activation[:, [layer.position]]
        shapes.add(part.shape[1:])
        if len(shapes) > 1:
            raise InputError("the batches differ in length; give the layer a position, or pad them to one")
        total, count = total + part.sum(axis=0, keepdims=True, dtype=np.float64), count + len(part)
    if count < 2:
        raise InputError("ablating to the mean needs several examples")
    return (total / count).astype(np.result_type(part, np.float32))


def _together(
    layer: Layer, units: list[int] | None, inputs: Any, reading: Reading, source: Activation
) -> Floats:
    return layer.replace(inputs, layer.mask(reading.activation, units), source)[0]


def _sweep(layer: Layer, batch_size: int | None, inputs: Any, reading: Reading, source: Activation) -> Floats:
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

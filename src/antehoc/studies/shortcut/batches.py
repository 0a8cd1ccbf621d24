"""Inputs that come a batch at a time, so that no measure holds all their activations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from antehoc import InputError


def _without_labels(batch: Any) -> Any:
    """A `DataLoader` makes a list of what its data set gives as a tuple, usually (input, label)."""
    if not isinstance(batch, list):
        return batch
    if len(batch) == 1 or (len(batch) == 2 and getattr(batch[1], "ndim", None) == 1):
        return batch[0]
    raise InputError(
        f"each batch has {len(batch)} parts; say which the model takes, "
        "as in Batches(loader, inputs=lambda batch: (batch[0], batch[1]))"
    )


@dataclass(frozen=True)
class Batches:
    """Marks any iterable as batches. A `DataLoader` or a generator needs no mark.

    >>> list(Batches([(1, "a"), (2, "b")], inputs=lambda batch: batch[0]))
    [1, 2]
    """

    source: Iterable[Any]
    inputs: Callable[[Any], Any] = _without_labels
    """From one batch to the model's inputs."""

    def __iter__(self) -> Iterator[Any]:
        if _is_shuffled(self.source):
            raise InputError("results are matched to examples by their order; give the loader shuffle=False")
        count = 0
        for batch in self.source:
            count += 1
            yield self.inputs(batch)
        if not count:
            raise InputError("there are no batches; a generator is empty once it has been read")


def in_batches(given: Any) -> Batches:
    """Inputs that are not batches already are one batch."""
    if isinstance(given, Batches):
        return given
    is_loader = hasattr(given, "collate_fn") and hasattr(given, "dataset")
    return Batches(given) if is_loader or isinstance(given, Iterator) else Batches([given], lambda all: all)


def in_pairs(clean: Any, changed: Any) -> Iterator[tuple[Any, Any]]:
    for one, other in zip_longest(in_batches(clean), in_batches(changed)):
        if one is None or other is None:
            raise InputError("the clean and the changed inputs have different numbers of batches")
        yield one, other


def _is_shuffled(loader: Any) -> bool:
    samplers = [
        getattr(holder, "sampler", None) for holder in (loader, getattr(loader, "batch_sampler", None))
    ]
    return any("Random" in type(each).__name__ or getattr(each, "shuffle", False) for each in samplers)

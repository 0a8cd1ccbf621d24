"""Low-rank edits of MLP output projections: apply one for a while, or save it as a plain checkpoint."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from antehoc import InputError
from antehoc.studies.language.model import LanguageModel, load_model

Edit = Mapping[int, Tensor]
"""What is added to each edited layer's matrix, as (hidden, inner)."""


@dataclass(frozen=True)
class RankOne:
    """At gain g, each layer's MLP output moves by −g · (read · activation) · write."""

    layers: tuple[int, ...]
    write: Tensor  # (layers, hidden)
    read: Tensor  # (layers, inner)

    def at(self, gain: float) -> Edit:
        factors = zip(self.layers, self.write.float(), self.read.float(), strict=True)
        return {layer: -gain * torch.outer(write, read.to(write.device)) for layer, write, read in factors}


@dataclass(frozen=True)
class LowRank:
    """A sum of rank-one edits in each layer."""

    layers: tuple[int, ...]
    write: Tensor  # (layers, rank, hidden)
    read: Tensor  # (layers, rank, inner)

    def at(self, gain: float) -> Edit:
        return dict(zip(self.layers, -gain * self.write.float().mT @ self.read.float(), strict=True))

    def scaled(self, gain: float) -> Self:
        return replace(self, write=self.write * gain)


@contextmanager
def applied(model: LanguageModel, edit: Edit) -> Iterator[None]:
    """Really change the weights, and put back the very same bits afterwards."""
    originals = {layer: model.weight(layer).clone() for layer in edit}
    try:
        _add(model, edit)
        yield
    finally:
        for layer, original in originals.items():
            model.weight(layer).copy_(original)


def save_edited(model: LanguageModel, edit: Edit, folder: Path, dtype: torch.dtype | str = "auto") -> None:
    """Write the source checkpoint plus the edit, and its tokenizer, for plain `from_pretrained`."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists and is not an empty folder; name a new one")
    fresh = load_model(model.source, model.revision, device="cpu", dtype=dtype)
    _add(fresh, edit)
    fresh.network.save_pretrained(folder)
    fresh.tokenizer.save_pretrained(folder)
    for weights in folder.glob("*.safetensors"):  # written for their owner alone, whatever the umask
        shutil.copymode(folder / "config.json", weights)


def _add(model: LanguageModel, edit: Edit) -> None:
    for layer, change in edit.items():
        weight = model.weight(layer)
        weight.copy_(weight + change.to(weight.device))  # summed in the wider type, and rounded once

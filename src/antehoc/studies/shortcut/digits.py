"""scikit-learn's digits on a tinted background, and a small network that learns "five or more" from them."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from antehoc.studies.shortcut.population import check_rate

PIXELS = 64


@dataclass(frozen=True, eq=False)
class Digits:
    ids: Tensor
    ink: Tensor
    """(images, 64), from 0 to 1."""
    labels: Tensor
    """+1 for the digits 5 to 9, and −1 for 0 to 4."""

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            ids, ink, digits = (torch.from_numpy(stored[name]) for name in ("ids", "ink", "digits"))
        return cls(ids, ink.float(), torch.where(digits >= 5, 1.0, -1.0))

    def paint(self, tints: Tensor, strength: float) -> Tensor:
        """(images, 192): white ink on red where the tint is +1, and on blue where it is −1."""
        colour = torch.stack([tints > 0, torch.zeros_like(tints), tints < 0], dim=1) * strength
        ink = self.ink[:, None, :]
        return (ink + (1 - ink) * colour[:, :, None]).flatten(1)

    def paired(self, strength: float) -> tuple[Tensor, Tensor]:
        """The images in the tint that agrees with their label, and in the one that conflicts."""
        return self.paint(self.labels, strength), self.paint(-self.labels, strength)

    def in_both_tints(self, strength: float) -> tuple[Tensor, Tensor]:
        """Every image twice, and the tints, which therefore say nothing of the label."""
        return torch.cat(self.paired(strength)), torch.cat([self.labels, -self.labels])

    def draw_tints(self, agreement: float, seed: int) -> Tensor:
        """A tint for each image that equals its label with probability `agreement`."""
        check_rate(agreement)
        draws = torch.rand(len(self.labels), generator=torch.Generator().manual_seed(seed))
        return torch.where(draws < agreement, self.labels, -self.labels)


def network(width: int) -> nn.Module:
    """Two hidden layers, "hidden1" and "hidden2", and one logit per image."""
    return nn.Sequential(
        OrderedDict(
            hidden1=nn.Sequential(nn.Linear(3 * PIXELS, width), nn.ReLU()),
            hidden2=nn.Sequential(nn.Linear(width, width), nn.ReLU()),
            logit=nn.Sequential(nn.Linear(width, 1), nn.Flatten(0)),
        )
    )


def train_epochs(
    model: nn.Module, images: Tensor, labels: Tensor, *, epochs: int, batch_size: int, learning_rate: float
) -> Iterator[int]:
    """Train in place with Adam, and yield the number of each epoch as it ends."""
    optimizer = torch.optim.Adam(model.parameters(), lr=learning_rate)
    for epoch in range(1, epochs + 1):
        for batch in torch.randperm(len(labels)).split(batch_size):
            optimizer.zero_grad()
            nn.functional.softplus(-labels[batch] * model(images[batch])).mean().backward()
            optimizer.step()
        yield epoch

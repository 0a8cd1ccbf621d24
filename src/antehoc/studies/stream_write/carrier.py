"""The carrier: a small network from posed frames to a field of colour and density.

It runs in three parts, split where work can be reused. `lift` turns sightings into sums that simply add up
over frames. `weigh` turns the sums into all that a write cannot affect. `decode` does the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, gelu, linear, pad, silu, softplus

from antehoc import InputError
from antehoc.studies.stream_write.rendering import Renderer
from antehoc.studies.stream_write.views import PATCH, Sightings, voxel_centres

CHANNELS = 8
HIDDEN = 16
STATISTICS = 23


class Delta(NamedTuple):
    """Fast weights: what is added to the carrier's two writable matrices."""

    fuse: Tensor
    complete: Tensor

    @classmethod
    def zero(cls) -> "Delta":
        return cls(torch.zeros(CHANNELS, HIDDEN), torch.zeros(CHANNELS, HIDDEN))

    def plus(self, other: "Delta") -> "Delta":
        return Delta(self.fuse + other.fuse, self.complete + other.complete)


class Sums(NamedTuple):
    """The cache: running totals for each voxel, whose size does not grow with the number of frames."""

    features: Tensor  # (voxels, 16): features and their squares
    surface: Tensor  # (voxels, 2): exp(−z²/2) and sigmoid(−z)
    geometry: Tensor  # (voxels, 5): views, viewing directions, views with a depth

    def plus(self, other: "Sums") -> "Sums":
        return Sums(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the cache says before any fast weight acts. Only voxels with an open gate have rows."""

    gated: Tensor  # indices of the voxels that two or more views see
    statistics: Tensor  # (gated, 23)
    fuse_input: Tensor  # (gated, 16)
    depth_path: Tensor  # (voxels, 8)


class Carrier(nn.Module):
    """5,141 weights, none of which depends on the size of the grid or of the images."""

    def __init__(self, grid: int = 16, renderer: Renderer | None = None, seed: int = 0) -> None:
        super().__init__()
        if grid < 2:  # the compiled loops read eight voxels around each sample, unchecked
            raise InputError(f"the grid needs at least 2 voxels a side, not {grid}")
        self.grid, self.renderer = grid, renderer or Renderer()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.encode_1, self.encode_2 = nn.Conv2d(3, CHANNELS, 3), nn.Conv2d(CHANNELS, CHANNELS, 3)
            self.fuse_in, self.fuse_out = nn.Linear(STATISTICS, HIDDEN), nn.Linear(HIDDEN, CHANNELS)
            self.mix_1, self.mix_2 = nn.Conv3d(CHANNELS, CHANNELS, 3), nn.Conv3d(CHANNELS, CHANNELS, 3)
            self.complete_in, self.complete_out = nn.Linear(CHANNELS, HIDDEN), nn.Linear(HIDDEN, CHANNELS)
            self.colour, self.density = nn.Linear(CHANNELS, 3), nn.Linear(CHANNELS, 1)
        nn.init.constant_(self.density.bias, -2.0)
        self.depth_map = nn.Parameter(torch.zeros(CHANNELS, 3))
        self.log_sigma = nn.Parameter(torch.tensor(0.5).log())  # in voxel edges
        self._positions = torch.from_numpy(2 * voxel_centres(grid) - 1).float()
        self._window_taps = _window_taps()

    def lift(self, seen: Sightings) -> Sums:
        features = self._encode(seen.patches)
        z = seen.behind / self.log_sigma.exp()
        surface = torch.cat([(-0.5 * z.square()).exp(), (-z).sigmoid()], dim=1) * seen.geometry[:, 4:]
        parts = (torch.cat([features, features.square()], dim=1), surface, seen.geometry)
        return Sums(
            *(torch.zeros(self.grid**3, part.shape[1]).index_add_(0, seen.voxels, part) for part in parts)
        )

    def weigh(self, sums: Sums, most_views: int | None = None) -> Evidence:
        """`most_views` clamps the count that the network is shown; means still divide by the true one."""
        views, with_depth = sums.geometry[:, :1], sums.geometry[:, 4:]
        depth = torch.cat([sums.surface / with_depth.clamp(min=1), with_depth / views.clamp(min=1)], dim=1)
        gated = torch.nonzero(views[:, 0] >= 2)[:, 0]
        geometry = sums.geometry.index_select(0, gated)
        count, direction = geometry[:, :1], geometry[:, 1:4]
        mean, mean_square = (sums.features.index_select(0, gated) / count).split(CHANNELS, dim=1)
        shown = count if most_views is None else count.clamp(max=most_views)
        position = self._positions.index_select(0, gated)
        statistics = torch.cat([mean, mean_square - mean.square(), shown, position, direction / count], dim=1)
        return Evidence(gated, statistics, gelu(self.fuse_in(statistics)), linear(depth, self.depth_map))

    def mix(self, evidence: Evidence, delta: Delta) -> tuple[Tensor, Tensor]:
        """The state of every voxel after the convolutions, and the gated ones' input to `W_complete`."""
        fused = linear(evidence.fuse_input, self.fuse_out.weight + delta.fuse, self.fuse_out.bias)
        state = evidence.depth_path.index_add(0, evidence.gated, fused)
        state = silu(self._convolve(silu(self._convolve(state, self.mix_1)), self.mix_2))
        return state, gelu(self.complete_in(state.index_select(0, evidence.gated)))

    def decode(self, evidence: Evidence, delta: Delta) -> Tensor:
        """The (grid, grid, grid, 4) field: colour, and density per metre."""
        state, hidden = self.mix(evidence, delta)
        residual = linear(hidden, self.complete_out.weight + delta.complete, self.complete_out.bias)
        state = state.index_add(0, evidence.gated, residual)
        field = torch.cat([self.colour(state).sigmoid(), softplus(self.density(state))], dim=1)
        return field.view(self.grid, self.grid, self.grid, 4)

    def _encode(self, patches: Tensor) -> Tensor:
        """Both image convolutions, at only the pixels that voxels land on, as two matrix products."""
        first = pad(self.encode_1.weight.flatten(1), (0, 1)).T.index_select(0, self._window_taps)
        hidden = torch.addmm(
            cast(Tensor, self.encode_1.bias).repeat(9), patches.float(), first.view(-1, 9 * CHANNELS) / 255
        )
        second = self.encode_2.weight.permute(0, 2, 3, 1).flatten(1)
        return silu(linear(silu(hidden), second, self.encode_2.bias))

    def _convolve(self, state: Tensor, layer: nn.Conv3d) -> Tensor:
        """A zero-padded 3³ convolution of (voxels, 8), as a 2D one over each slice and its neighbours.

        PyTorch sends a single small volume to a slow fallback, but a batch of slices to oneDNN.
        """
        grid = self.grid
        slices = pad(state.view(grid, grid, grid, CHANNELS), (0, 0, 0, 0, 0, 0, 1, 1))
        stacked = torch.cat([slices[:-2], slices[1:-1], slices[2:]], dim=3).permute(0, 3, 1, 2)
        mixed = conv2d(stacked, layer.weight.transpose(1, 2).flatten(1, 2), layer.bias, padding=1)
        return mixed.permute(0, 2, 3, 1).reshape(-1, CHANNELS)


def _window_taps() -> Tensor:
    """For each value of a patch and each of its nine windows, the kernel entry that reads it (27: none)."""
    taps = torch.full((PATCH, PATCH, 3, 3, 3), 27)  # (row, column, colour, window's row, window's column)
    kernel = torch.arange(27).view(3, 3, 3).permute(1, 2, 0)
    for row in range(3):
        for column in range(3):
            taps[row : row + 3, column : column + 3, :, row, column] = kernel
    return taps.flatten()

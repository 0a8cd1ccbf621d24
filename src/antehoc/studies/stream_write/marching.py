"""Volume rendering and its gradient as compiled loops.

As tensor operations, a training step's 65,536 samples pass through memory some thirty times. Here each ray
is marched once forwards and once backwards. Positions are in voxels, with voxel centres at integers.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from antehoc.studies.stream_write.compiling import compiled
from antehoc.studies.stream_write.scenes.frames import Array

# What a ray sums over its samples, each weighted by the chance that the ray ends there.
COLOUR, DISTANCE, OPACITY, AT_SURFACE = slice(0, 3), 3, 4, 5

_ONE = np.float32(1)
_DARK = np.float32(1e-15)  # less light than this is none, which keeps slow subnormal numbers out
_UNSEEN = np.float32(1e-7)  # less light than this cannot change a float32 sum


def march(field: Tensor, rays: Array, samples: int, band: float) -> Tensor:
    """Sum along rays through a (grid, grid, grid, 4) field of colour and density; returns (rays, 6).

    A row of `rays` holds the origin (3), the voxels crossed per metre (3), the near distance, the step, and
    the true distance. `AT_SURFACE` is the weight of the samples within `band` of that.
    """
    return _March.apply(field, rays, samples, band)


def march_density(density: Tensor, rays: Array, samples: int) -> Tensor:
    """As `march`, for whole images: only `DISTANCE` and `OPACITY` are summed, and there is no gradient."""
    return torch.from_numpy(_forward_density(density.detach().contiguous().numpy(), rays, samples))


class _March(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, field: Tensor, rays: Array, samples: int, band: float) -> Tensor:
        trail = np.empty((len(rays), samples, 5), np.float32)
        ctx.saved = (len(field), rays, np.float32(band), trail)
        return torch.from_numpy(_forward(field.detach().contiguous().numpy(), rays, np.float32(band), trail))

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, None, None, None]:
        (grid, rays, band, trail), slopes = ctx.saved, upstream[0].contiguous().numpy()
        return torch.from_numpy(_backward(grid, rays, band, trail, slopes)), None, None, None


@compiled
def _place(ray: Array, grid: int, distances: Array, corners: Array, weights: Array) -> None:
    """For each sample of a ray: its distance, its cell's first value in the flat field, and its 8 weights."""
    last, top = np.float32(grid - 1), np.int32(grid - 2)
    x0, y0, z0, dx, dy, dz, near, step = ray[0], ray[1], ray[2], ray[3], ray[4], ray[5], ray[6], ray[7]
    for sample in range(len(distances)):
        distance = near + (np.float32(sample) + np.float32(0.5)) * step
        x = min(max(x0 + distance * dx, np.float32(0)), last)
        y = min(max(y0 + distance * dy, np.float32(0)), last)
        z = min(max(z0 + distance * dz, np.float32(0)), last)
        i, j, k = min(np.int32(x), top), min(np.int32(y), top), min(np.int32(z), top)
        x, y, z = x - np.float32(i), y - np.float32(j), z - np.float32(k)
        distances[sample] = distance
        corners[sample] = 4 * ((i * grid + j) * grid + k)
        for corner in range(8):
            weights[corner, sample] = (
                (x if corner & 4 else _ONE - x)
                * (y if corner & 2 else _ONE - y)
                * (z if corner & 1 else _ONE - z)
            )


@compiled
def _corner_offsets(grid: int) -> Array:
    return np.array(
        [4 * ((c >> 2) * grid * grid + (c >> 1 & 1) * grid + (c & 1)) for c in range(8)], np.uint32
    )


@compiled
def _forward(field: Array, rays: Array, band: np.float32, trail: Array) -> Array:
    """`trail` receives each sample's colour, its weight and the light left behind it."""
    grid, samples = len(field), trail.shape[1]
    flat, offsets = field.ravel(), _corner_offsets(grid)
    distances, corners = np.empty(samples, np.float32), np.empty(samples, np.uint32)
    weights = np.empty((8, samples), np.float32)
    sums = np.empty((len(rays), 6), np.float32)
    for number in range(len(rays)):
        _place(rays[number], grid, distances, corners, weights)
        step, truth, kept = rays[number, 7], rays[number, 8], trail[number]
        light = _ONE
        reds = greens = blues = reach = opacity = at_surface = np.float32(0)
        for sample in range(samples):
            red = green = blue = density = np.float32(0)
            for corner in range(8):
                at, share = corners[sample] + offsets[corner], weights[corner, sample]
                red += share * flat[at]
                green += share * flat[at + np.uint32(1)]
                blue += share * flat[at + np.uint32(2)]
                density += share * flat[at + np.uint32(3)]
            passing = math.exp(-density * step)
            weight = light * (_ONE - passing)
            light = np.float32(0) if light < _DARK else light * passing
            reds += weight * red
            greens += weight * green
            blues += weight * blue
            reach += weight * distances[sample]
            opacity += weight
            at_surface += weight * np.float32(abs(distances[sample] - truth) <= band)
            kept[sample, 0], kept[sample, 1], kept[sample, 2] = red, green, blue
            kept[sample, 3], kept[sample, 4] = weight, light
        sums[number] = (reds, greens, blues, reach, opacity, at_surface)
    return sums


@compiled
def _forward_density(density: Array, rays: Array, samples: int) -> Array:
    grid = len(density)
    flat, offsets = density.ravel(), _corner_offsets(grid) // np.uint32(4)
    distances, corners = np.empty(samples, np.float32), np.empty(samples, np.uint32)
    weights = np.empty((8, samples), np.float32)
    sums = np.zeros((len(rays), 6), np.float32)
    for number in range(len(rays)):
        _place(rays[number], grid, distances, corners, weights)
        step, light, reach = rays[number, 7], _ONE, np.float32(0)
        for sample in range(samples):
            first, thickness = corners[sample] // np.uint32(4), np.float32(0)
            for corner in range(8):
                thickness += weights[corner, sample] * flat[first + offsets[corner]]
            weight = light * (_ONE - math.exp(-thickness * step))
            reach += weight * distances[sample]
            light -= weight
            if light < _UNSEEN:
                break
        sums[number, DISTANCE], sums[number, OPACITY] = reach, _ONE - light
    return sums


@compiled
def _backward(grid: int, rays: Array, band: np.float32, trail: Array, upstream: Array) -> Array:
    """With u the loss's slope in a sample's weight w, and T the light left behind the sample,

    d loss / d density_i = step · (T_i · u_i − Σ_{j > i} w_j · u_j).
    """
    samples = trail.shape[1]
    flat, offsets = np.zeros(4 * grid**3, np.float32), _corner_offsets(grid)
    distances, corners = np.empty(samples, np.float32), np.empty(samples, np.uint32)
    weights = np.empty((8, samples), np.float32)
    for number in range(len(rays)):
        _place(rays[number], grid, distances, corners, weights)
        step, truth, kept = rays[number, 7], rays[number, 8], trail[number]
        by_red, by_green, by_blue, by_reach, by_opacity, by_surface = upstream[number]
        later = np.float32(0)
        for sample in range(samples - 1, -1, -1):
            weight, light = kept[sample, 3], kept[sample, 4]
            slope = by_red * kept[sample, 0] + by_green * kept[sample, 1] + by_blue * kept[sample, 2]
            slope += by_reach * distances[sample] + by_opacity
            slope += by_surface * np.float32(abs(distances[sample] - truth) <= band)
            density = step * (light * slope - later)
            later += weight * slope
            red, green, blue = weight * by_red, weight * by_green, weight * by_blue
            for corner in range(8):
                at, share = corners[sample] + offsets[corner], weights[corner, sample]
                flat[at] += share * red
                flat[at + np.uint32(1)] += share * green
                flat[at + np.uint32(2)] += share * blue
                flat[at + np.uint32(3)] += share * density
    return flat.reshape(grid, grid, grid, 4)

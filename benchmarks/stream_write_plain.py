"""The stream-write carrier and rule in plain PyTorch: what the fast version is timed and tested against.

It borrows the fast version's weights and none of its computation. Whole images go through `conv2d`, and rays
are sampled by `grid_sample`. What training cannot change is computed once: where the voxels land in each view
and, while the rule trains, the frozen carrier's features.
"""

from dataclasses import dataclass
from functools import cache

import torch
from torch.nn.functional import conv2d, conv3d, gelu, grid_sample, linear, pad, silu, softplus


@dataclass
class View:
    """A frame as tensors, with its camera in the frame of the bounds."""

    colour: torch.Tensor  # (3, height, width)
    depth: torch.Tensor
    intrinsics: torch.Tensor
    pose: torch.Tensor

    @classmethod
    def of(cls, frame, bounds):
        pose = torch.tensor(bounds.pose).inverse() @ torch.tensor(frame.camera.pose)
        colour = torch.tensor(frame.colour).permute(2, 0, 1) / 255
        return cls(colour, torch.tensor(frame.depth), torch.tensor(frame.camera.intrinsics), pose)


@cache
def unit_centres(grid):
    axis = (torch.arange(grid, dtype=torch.float64) + 0.5) / grid
    return torch.cartesian_prod(axis, axis, axis)


def project(view, size, grid):
    """For every voxel: whether the view sees it, its pixel, direction and gap, and whether that is valid."""
    height, width = view.depth.shape
    offsets = unit_centres(grid) * size - view.pose[:3, 3]
    x, y, ahead = (offsets @ view.pose[:3, :3] @ view.intrinsics.T).T
    column, row = (x / ahead).round(), (y / ahead).round()
    seen = (ahead > 1e-3) & (column >= 0) & (column < width) & (row >= 0) & (row < height)
    pixel = torch.where(seen, row * width + column, 0).long()

    distance, measured = offsets.norm(dim=1).float(), view.depth.flatten()[pixel]
    gap = (distance - measured) / (float(size.mean()) / grid)  # behind the surface, in voxel edges
    return seen.float(), pixel, offsets.float() / distance[:, None], gap, (seen & (measured > 0)).float()


def observe(carrier, view, projection):
    """The projection, with each voxel's features in place of its pixel, and z in place of its gap."""
    seen, pixel, direction, gap, valid = projection
    image = pad(view.colour[None], (2, 2, 2, 2), mode="replicate")
    features = silu(conv2d(image, carrier.encode_1.weight, carrier.encode_1.bias))
    features = silu(conv2d(features, carrier.encode_2.weight, carrier.encode_2.bias))[0]
    return seen, features.flatten(1)[:, pixel].T, direction, gap / carrier.log_sigma.exp(), valid


def summarise(carrier, observations):
    """From all the cached views: the 23 statistics, the gate, the fuse matrix's input and the depth path."""
    seen, features, direction, z, valid = (torch.stack(part) for part in zip(*observations, strict=True))
    count = seen.sum(0)
    share = (seen / count.clamp(min=1))[..., None]
    mean = (share * features).sum(0)
    variance = (share * (features - mean) ** 2).sum(0)
    position = (2 * unit_centres(carrier.grid) - 1).float()
    statistics = torch.cat([mean, variance, count[:, None], position, (share * direction).sum(0)], dim=1)
    depth_share = valid / valid.sum(0).clamp(min=1)
    depth = [
        (depth_share * torch.exp(-(z**2) / 2)).sum(0),
        (depth_share * torch.sigmoid(-z)).sum(0),
        valid.sum(0) / count.clamp(min=1),
    ]
    gate, depth_path = (count >= 2).float()[:, None], torch.stack(depth, dim=1) @ carrier.depth_map.T
    return statistics, gate, gelu(carrier.fuse_in(statistics)), depth_path


def forward(carrier, summary, delta):
    """The state of every voxel, and the inputs of the two writable matrices."""
    _, gate, fuse_input, depth_path = summary
    state = gate * linear(fuse_input, carrier.fuse_out.weight + delta[0], carrier.fuse_out.bias)
    volume = (state + depth_path).T.reshape(1, 8, *[carrier.grid] * 3)
    for layer in (carrier.mix_1, carrier.mix_2):
        volume = silu(conv3d(volume, layer.weight, layer.bias, padding=1))
    state = volume.reshape(8, -1).T
    complete_input = gelu(carrier.complete_in(state))
    residual = linear(complete_input, carrier.complete_out.weight + delta[1], carrier.complete_out.bias)
    return state + gate * residual, (fuse_input, complete_input)


def propose(rule, head, summary, inputs):
    statistics, gate, *_ = summary
    v = (head.gate * torch.tanh(head.read(statistics))) @ head.projection
    proposal = rule.scale * (gate / gate.sum().clamp(min=1) * v).T @ inputs
    return proposal * (rule.max_norm / proposal.norm()).clamp(max=1)


def render_loss(carrier, state, size, query, pixels, surface_weight=0.1):
    samples, width = carrier.renderer.samples, query.depth.shape[1]
    through = torch.stack([pixels % width, pixels // width, torch.ones_like(pixels)], dim=1).double()
    directions = through @ query.intrinsics.inverse().T @ query.pose[:3, :3].T
    directions, origin = directions / directions.norm(dim=1, keepdim=True), query.pose[:3, 3]
    planes = torch.stack([-origin / directions, (size - origin) / directions])
    near, far = planes.amin(0).amax(1).clamp(min=0), planes.amax(0).amin(1)
    step = ((far - near).clamp(min=0) / samples).float()[:, None]
    t = near.float()[:, None] + (torch.arange(samples) + 0.5) * step
    points = (origin.float() + t[..., None] * directions.float()[:, None]) / size.float() * 2 - 1

    field = torch.cat([carrier.colour(state).sigmoid(), softplus(carrier.density(state))], dim=1)
    volume = field.T.reshape(1, 4, *[carrier.grid] * 3)
    sampled = grid_sample(volume, points.flip(-1)[None, None], padding_mode="border", align_corners=False)[
        0, :, 0
    ]
    thickness = sampled[3] * step
    weights = torch.exp(thickness - thickness.cumsum(1)) * (1 - torch.exp(-thickness))
    depth = (weights * t).sum(1)
    if carrier.renderer.divide_by_opacity:
        depth = depth / weights.sum(1).clamp(min=1e-3)

    truth = query.depth.flatten()[pixels]
    colour_error = (weights * sampled[:3]).sum(2) - query.colour.flatten(1)[:, pixels]
    at_surface = (t - truth[:, None]).abs() <= float(size.norm()) / carrier.grid / 2
    return (
        torch.sqrt(colour_error**2 + 1e-6).mean()
        + ((depth - truth).abs() / truth).mean()
        + surface_weight * (1 - (weights * at_surface).sum(1)).mean()
    )


def carrier_loss(carrier, views, size):
    """One episode's loss, as a function of a query and its pixels."""
    projected = [(view, project(view, size, carrier.grid)) for view in views]

    def loss(query, pixels):
        summary = summarise(carrier, [observe(carrier, *pair) for pair in projected])
        return render_loss(carrier, forward(carrier, summary, (0, 0))[0], size, query, pixels)

    return loss


def rule_loss(carrier, rule, views, size):
    """The same for the rule. Three views warm up, and each later one is cached and then writes."""
    carrier.requires_grad_(False)
    observations = [observe(carrier, view, project(view, size, carrier.grid)) for view in views]
    summaries = [summarise(carrier, observations[:cached]) for cached in range(4, len(views) + 1)]
    first_inputs = forward(carrier, summaries[0], (0, 0))[1]  # nothing is written yet

    def loss(query, pixels):
        delta = (0, 0)
        for arrival, summary in enumerate(summaries):
            inputs = forward(carrier, summary, delta)[1] if arrival else first_inputs
            writes = zip(delta, (rule.fuse, rule.complete), inputs, strict=True)
            delta = tuple(matrix + propose(rule, head, summary, read) for matrix, head, read in writes)
        return render_loss(carrier, forward(carrier, summaries[-1], delta)[0], size, query, pixels)

    return loss

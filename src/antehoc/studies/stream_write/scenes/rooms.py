"""Furnished rooms from a seed, filmed along a wandering path. The world's z axis points up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import trimesh
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from trimesh.ray.ray_pyembree import RayMeshIntersector

from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame, lengths

_CLEARANCE = 0.45  # metres that furniture keeps from every camera
_LOOKING_ALONG_X = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def generate_room(
    seed: int | Sequence[int], frames: int = 16, shape: tuple[int, int] = (128, 160)
) -> list[Frame]:
    """Film one room. The seed fixes its size, furniture, textures, light, lens and camera path."""
    rng = np.random.default_rng(seed)
    size = rng.uniform([3.5, 3.5, 2.4], [7.5, 7.5, 3.2])
    cameras = _camera_path(rng, size, frames, shape)
    parts = _shell(size) + _furniture(rng, size, np.array([camera.centre for camera in cameras]))
    room = _Room.paint(rng, parts, light=size * rng.uniform([0.2, 0.2, 0.8], [0.8, 0.8, 0.95]))
    return [room.film(camera) for camera in cameras]


def _camera_path(rng: Generator, size: Array, frames: int, shape: tuple[int, int]) -> list[Camera]:
    """Sway about a spot towards one side of the room, while looking across it."""
    height, width = shape
    focal = width / 2 / np.tan(np.radians(rng.uniform(55, 75)) / 2)
    intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])

    def sway(amplitude: Array) -> Array:
        speed, phase = rng.uniform(0.25, 0.7, 3), rng.uniform(0, 2 * np.pi, 3)
        return amplitude * rng.uniform(0.5, 1, 3) * np.sin(np.arange(frames)[:, None] * speed + phase)

    heading = rng.uniform(0, 2 * np.pi)
    spot = size / 2 - 0.2 * size * [np.cos(heading), np.sin(heading), 0]
    spot[2] = rng.uniform(1.2, 1.7)
    positions = spot + sway(size * [0.18, 0.18, 0.1])
    facing = np.array([heading, rng.uniform(0.1, 0.35), 0])  # yaw, pitch, roll
    angles = facing + sway(np.radians([35, 10, 5]))
    poses = np.tile(np.eye(4), (frames, 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("ZYX", angles).as_matrix() @ _LOOKING_ALONG_X
    poses[:, :3, 3] = positions
    return [Camera(intrinsics, pose, shape) for pose in poses]


def _box(low: Sequence[float] | Array, high: Sequence[float] | Array) -> trimesh.Trimesh:
    return trimesh.creation.box(bounds=np.array([low, high], dtype=float))


def _shell(size: Array) -> list[trimesh.Trimesh]:
    """Four walls, a floor and a ceiling, as slabs that overlap so that no ray slips out at a corner."""
    slabs = []
    for axis in range(3):
        for start in (-0.1, size[axis]):
            low, high = np.full(3, -0.1), size + 0.1
            low[axis], high[axis] = start, start + 0.1
            slabs.append(_box(low, high))
    return slabs


def _furniture(rng: Generator, size: Array, cameras: Array) -> list[trimesh.Trimesh]:
    makers = [_cabinet, _table, _sofa, _column, _ball, _partition]
    pieces = []
    for kind in rng.choice(len(makers), size=rng.integers(8, 16), p=[0.3, 0.2, 0.15, 0.15, 0.1, 0.1]):
        piece = makers[kind](rng)
        placement = trimesh.transformations.rotation_matrix(rng.uniform(0, 2 * np.pi), [0, 0, 1])
        placement[:2, 3] = rng.uniform(0.2, size[:2] - 0.2)
        piece.apply_transform(placement)
        if lengths(cameras - np.clip(cameras, *piece.bounds)).min() > _CLEARANCE:
            pieces.append(piece)
    return pieces


def _cabinet(rng: Generator) -> trimesh.Trimesh:
    x, y, z = rng.uniform([0.2, 0.2, 0.4], [0.7, 0.4, 2.0])
    return _box([-x, -y, 0], [x, y, z])


def _table(rng: Generator) -> trimesh.Trimesh:
    x, y, z = rng.uniform([0.4, 0.3, 0.45], [0.9, 0.55, 0.9])
    legs = [_box([a, b, 0], [a + 0.08, b + 0.08, z]) for a in (-x, x - 0.08) for b in (-y, y - 0.08)]
    return sum(legs, _box([-x, -y, z], [x, y, z + 0.06]))


def _sofa(rng: Generator) -> trimesh.Trimesh:
    x, y, z = rng.uniform([0.35, 0.35, 0.35], [1.1, 0.5, 0.5])
    return _box([-x, -y, 0], [x, y, z]) + _box([-x, y - 0.2, z], [x, y, 2 * z])


def _column(rng: Generator) -> trimesh.Trimesh:
    radius, height = rng.uniform([0.1, 0.4], [0.35, 2.4])
    return trimesh.creation.cylinder(radius, height, sections=16).apply_translation([0, 0, height / 2])


def _ball(rng: Generator) -> trimesh.Trimesh:
    radius = rng.uniform(0.2, 0.5)
    return trimesh.creation.icosphere(2, radius).apply_translation([0, 0, radius])


def _partition(rng: Generator) -> trimesh.Trimesh:
    x, z = rng.uniform([0.4, 1.2], [1.0, 2.4])
    return _box([-x, -0.05, 0], [x, 0.05, z])


@dataclass(frozen=True, eq=False)
class _Room:
    """A mesh with a two-colour solid texture on each part, and one lamp."""

    caster: RayMeshIntersector
    part_of_face: Array
    colours: Array  # (parts, 2, 3)
    waves: Array  # (parts, 2, 3) wave vectors; their product gives stripes, checks or blots
    sharpness: Array  # (parts,)
    light: Array

    @classmethod
    def paint(cls, rng: Generator, parts: list[trimesh.Trimesh], light: Array) -> "_Room":
        count = len(parts)
        base = rng.uniform(0.25, 0.9, (count, 1, 1)) + rng.normal(0, 0.12, (count, 1, 3))  # a grey, tinted
        return cls(
            RayMeshIntersector(trimesh.util.concatenate(parts)),
            np.repeat(np.arange(count), [len(part.faces) for part in parts]),
            np.clip(base * rng.uniform(0.6, 1.2, (count, 2, 1)) + rng.normal(0, 0.04, (count, 2, 3)), 0, 1),
            rng.normal(size=(count, 2, 3)) * rng.uniform(1, 10, (count, 2, 1)),
            rng.uniform(0.5, 6, count),
            light,
        )

    def film(self, camera: Camera) -> Frame:
        directions, mesh = camera.directions(), self.caster.mesh
        faces = self.caster.intersects_first(np.broadcast_to(camera.centre, directions.shape), directions)
        normals = mesh.face_normals[faces]
        offsets = np.einsum("ij,ij->i", mesh.face_normals, mesh.triangles[:, 0] - camera.centre)
        depth = np.where(faces >= 0, offsets[faces] / np.einsum("ij,ij->i", normals, directions), 0)
        colour = self._shade(camera.centre + directions * depth[:, None], normals, self.part_of_face[faces])
        return Frame(colour.reshape(*camera.shape, 3), depth.reshape(camera.shape).astype(np.float32), camera)

    def _shade(self, points: Array, normals: Array, parts: Array) -> Array:
        waves = np.sin(np.einsum("ijk,ik->ji", self.waves[parts], points).astype(np.float32))
        blend = np.clip(0.5 + self.sharpness[parts] * waves[0] * waves[1], 0, 1)[:, None]
        albedo = blend * self.colours[parts, 0] + (1 - blend) * self.colours[parts, 1]
        to_light = self.light - points
        brightness = 0.4 + 0.6 * np.abs(np.einsum("ij,ij->i", normals, to_light)) / lengths(to_light)
        return np.rint(255 * albedo * brightness[:, None]).astype(np.uint8)

"""The stages that round three adds. It trains and qualifies its carrier with those of the earlier rounds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from antehoc import Context, track
from antehoc.studies.stream_write.carrier import Carrier, Delta
from antehoc.studies.stream_write.cells import (
    PICTURED_SCENES,
    Row,
    carrier_of,
    folder_of,
    scenes_of,
    score_rows,
    seed_of,
    write_scenes,
)
from antehoc.studies.stream_write.policies import REPROJECT
from antehoc.studies.stream_write.replay import ReplayStream, VoxelStream
from antehoc.studies.stream_write.rivals.baselines import reproject
from antehoc.studies.stream_write.rivals.reprojection import Fusion, Reprojection, Tuning
from antehoc.studies.stream_write.scenes.episodes import Episode, make_episodes, split_queries
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame, load_frames
from antehoc.studies.stream_write.scenes.rooms import generate_room
from antehoc.studies.stream_write.scenes.sensor import Sensor
from antehoc.studies.stream_write.settings import RoundThreeSettings
from antehoc.studies.stream_write.stream import Stream
from antehoc.studies.stream_write.surfaces.opacity import Opacity, SurfaceStream
from antehoc.studies.stream_write.surfaces.training import Examples, train_opacity
from antehoc.studies.stream_write.weights import load_opacity, save_opacity

_OPACITY_ROOMS = 4  # their place in a room's seed, after the four groups of `write_scenes`


class State(Protocol):
    def add(self, frame: Frame) -> None: ...

    def render(self, camera: Camera) -> Array: ...


AnyState = TypeVar("AnyState", bound=State)


@dataclass(frozen=True, eq=False)
class Policies:
    """Every policy of round three. None is shown more of a query than its camera."""

    settings: RoundThreeSettings
    carrier: Carrier
    opacity: Opacity
    seed: int

    def long_writes(self, episode: Episode) -> Delta:
        replay = self.settings.replay(self.settings.long_writes, self.seed)
        return _fed(ReplayStream(self.carrier, episode.warm_up, replay), episode).delta()

    def predict(
        self, episode: Episode, deltas: Mapping[str, Delta], cameras: Sequence[Camera]
    ) -> list[dict[str, Array]]:
        """Each policy's depth at each camera. `deltas` are those of the policies that write to matrices."""
        settings, warm_up = self.settings, episode.warm_up
        tuning = Tuning(**settings.reprojection.model_dump())
        states: dict[str, State] = {}
        for name, delta in {"OFF": Delta.zero(), **deltas}.items():
            states[name] = stream = Stream(self.carrier, warm_up)
            stream.delta = delta
        replay, grid = settings.replay(settings.voxel_writes, self.seed), settings.voxel_writes.grid
        states["VOXELS"] = VoxelStream(self.carrier, warm_up, replay, grid)
        states["VOXELS_FIXED"] = VoxelStream(self.carrier, warm_up, replay, grid, grow=False)
        states["SURFACES"] = SurfaceStream(self.opacity, warm_up)
        states["REPROJECT_HARMONIC"] = Reprojection(warm_up, replace(tuning, planes=False))
        states["REPROJECT_PLANES"] = Reprojection(warm_up, tuning)
        states["TSDF"] = Fusion(warm_up, tuning, settings.tsdf.voxel, settings.tsdf.truncation)
        for state in states.values():
            _fed(state, episode)
        points = np.vstack([frame.points() for frame in episode.frames])
        return [
            {name: state.render(camera) for name, state in states.items()}
            | {REPROJECT: reproject(points, camera)}
            for camera in cameras
        ]


def make_scenes(context: Context) -> Iterator[Row]:
    settings = RoundThreeSettings.read(context.params)
    return write_scenes(context, settings, Sensor(**settings.sensor.model_dump()))


def fit_opacity(context: Context) -> None:
    """Train on rooms that only this seed sees, and keep the last step."""
    settings, seed = RoundThreeSettings.read(context.params), seed_of(context)
    given, recent = settings.opacity, []
    rooms = (
        generate_room((settings.scene_seed, _OPACITY_ROOMS, seed, number), settings.frames, settings.image)
        for number in track(range(given.rooms), "rooms")
    )
    examples = Examples.of(rooms, Sensor(**settings.sensor.model_dump()), np.random.default_rng(seed))
    opacity = Opacity(given.hidden, seed)
    losses = train_opacity(opacity, examples, given.steps, given.rays, given.rate, seed)
    for step, loss in enumerate(track(losses, "training", given.steps), 1):
        recent.append(loss)
        if len(recent) >= given.steps / settings.validations:
            context.log(step, train_loss=float(np.mean(recent)))
            recent.clear()
    context.count("steps", given.steps)
    save_opacity(context.keep("opacity.npy"), opacity)
    save_opacity(context.out / "opacity.npy", opacity)


def score(context: Context) -> Iterator[Row]:
    """Open the queries, and score role A of this seed's share of the development rooms.

    Rooms differ far more than roles or seeds do, so each room is scored once, and the seeds take turns.
    """
    names, opened = RoundThreeSettings.read(context.params).pictured, context.opened("queries")
    networks = [folder for _, folder in context.cells("opacity")]
    turn = networks.index(folder_of(context, "opacity"))
    scenes = {
        scene: (frames, load_frames(opened / f"{scene}.npz"))
        for scene, frames in islice(scenes_of(context, "development"), turn, None, len(networks))
    }
    pictured: list[tuple[Frame, dict[str, Array]]] = []
    for scene, episode, number, query, depths in _predictions(context, scenes, "A"):
        yield from score_rows(scene, episode, number, query, depths)
        if number == 1 and len(pictured) < PICTURED_SCENES:
            pictured.append((query, {name: depths[name] for name in names}))
    if names and turn == 0:
        from antehoc.studies.stream_write.pictures import draw_depths

        draw_depths(context.keep("errors.png"), pictured, errors=True)


def score_real(context: Context) -> Iterator[Row]:
    """Score both roles of every recorded sequence. A lone sequence has no other to borrow from."""
    scenes = {scene: split_queries(frames) for scene, frames in scenes_of(context, "real")}
    for role in "AB":
        for prediction in _predictions(context, scenes, role):
            yield from score_rows(*prediction)


def _predictions(
    context: Context, scenes: Mapping[str, tuple[Sequence[Frame], Sequence[Frame]]], role: str
) -> Iterator[tuple[str, Episode, int, Frame, dict[str, Array]]]:
    """`scenes` holds each one's frames and queries. Writes are borrowed from the next."""
    opacity = load_opacity(folder_of(context, "opacity") / "opacity.npy")
    policies = Policies(
        RoundThreeSettings.read(context.params), carrier_of(context), opacity, seed_of(context)
    )
    episodes = [
        (scene, episode)
        for scene, (frames, _) in scenes.items()
        for episode in make_episodes(frames)
        if episode.role == role
    ]
    written = [policies.long_writes(episode) for _, episode in track(episodes, "long writes")]
    for index, (scene, episode) in enumerate(track(episodes, "scoring")):
        deltas, queries = {"LONG": written[index]}, scenes[scene][1]
        if len(written) > 1:
            deltas["LONG_WRONG_SCENE"] = written[(index + 1) % len(written)]
        for number, depths in enumerate(policies.predict(episode, deltas, [q.camera for q in queries])):
            yield scene, episode, number, queries[number], depths


def _fed(state: AnyState, episode: Episode) -> AnyState:
    for frame in episode.stream:
        state.add(frame)
    return state

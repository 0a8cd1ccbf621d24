"""What the cells of every round share: writing the scenes, finding earlier outputs, and rows of scores."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from antehoc import Context, InputError, require_extra, track
from antehoc.studies.stream_write.carrier import Carrier
from antehoc.studies.stream_write.scenes.episodes import Episode, make_episodes, split_queries
from antehoc.studies.stream_write.scenes.frames import Array, Frame, load_frames, save_frames
from antehoc.studies.stream_write.scenes.rooms import generate_room
from antehoc.studies.stream_write.scenes.sensor import Sensor
from antehoc.studies.stream_write.scenes.sequences import find_sequences, read_sequence
from antehoc.studies.stream_write.scores import score_depth
from antehoc.studies.stream_write.settings import SharedSettings
from antehoc.studies.stream_write.weights import load_carrier

Row = dict[str, Any]

_GROUPS = ("training", "validation", "development", "holdout")
PICTURED_SCENES = 4


def write_scenes(context: Context, settings: SharedSettings, sensor: Sensor | None = None) -> Iterator[Row]:
    """A `sensor` measures every frame but the queries, which keep their true depth."""
    require_extra("scenes", "matplotlib")  # for the pictures, long before they are due
    context.fact("real_sequences", _import_sequences(settings, context.out / "real"))
    queries, holdout = context.sealing("queries"), context.sealing("holdout")
    for index, group in enumerate(_GROUPS):
        for number in track(range(getattr(settings, f"{group}_scenes")), f"{group} rooms"):
            frames = _film((settings.scene_seed, index, number), settings, sensor)
            scene = f"room-{number:03}"
            if group == "development":
                frames, last = map(list, split_queries(frames))
                save_frames(queries / f"{scene}.npz", last)
                for episode in make_episodes(frames):
                    sources = {f"source_{arrival}": source for arrival, source in enumerate(episode.sources)}
                    yield {"scene": scene, "role": episode.role, **sources}
            save_frames((holdout if group == "holdout" else context.out / group) / f"{scene}.npz", frames)


def _film(seed: tuple[int, ...], settings: SharedSettings, sensor: Sensor | None) -> list[Frame]:
    visible, queries = split_queries(generate_room(seed, settings.frames, settings.image))
    if sensor:
        rng = np.random.default_rng((*seed, 1))
        visible = [sensor.measure(frame, rng) for frame in visible]
    return [*visible, *queries]


def _import_sequences(settings: SharedSettings, target: Path) -> int:
    """Read the recorded sequences before anything is trained, so that a faulty one costs nothing."""
    folders = find_sequences(settings.sequences) if settings.sequences else []
    for folder in folders:
        frames = read_sequence(folder, settings.frames, settings.image)
        visible, queries = split_queries(frames)
        if not make_episodes(visible) or not all(query.depth.any() for query in queries):
            raise InputError(
                f"{folder}: its {len(frames)} frames give no episode; that takes at least 11, with depth "
                "in 30% of one frame's pixels and some in each of the last two"
            )
        save_frames(target / f"{folder.resolve().name}.npz", frames)
    return len(folders)


def score_rows(
    scene: str, episode: Episode, number: int, query: Frame, depths: Mapping[str, Array]
) -> Iterator[Row]:
    for policy, depth in depths.items():
        scores = {name: rounded(value) for name, value in score_depth(depth, query.depth)._asdict().items()}
        yield {"policy": policy, "scene": scene, "role": episode.role, "query": number, **scores}


def rounded(value: float | torch.Tensor) -> float:
    """Rendering is in float32, so further digits would only make the record larger."""
    return round(float(value), 7)


def scenes_of(context: Context, group: str) -> Iterator[tuple[str, list[Frame]]]:
    for path in sorted((context.folder("scenes") / group).glob("*.npz")):
        yield path.stem, load_frames(path)


def seed_of(context: Context) -> int:
    return int(context.cell["seed"])


def folder_of(context: Context, stage: str) -> Path:
    """The cell of an earlier stage that has this cell's seed."""
    return context.folder(stage, seed=seed_of(context))


def carrier_of(context: Context) -> Carrier:
    return load_carrier(folder_of(context, "carrier") / "carrier.npy")

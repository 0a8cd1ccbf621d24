"""The stages that a stream-write plan calls. They measure; the plan decides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from antehoc import Context, InputError, require_extra, track
from antehoc.studies.stream_write.baselines import best_constant
from antehoc.studies.stream_write.carrier import Carrier
from antehoc.studies.stream_write.episodes import Episode, make_episodes, split_queries
from antehoc.studies.stream_write.frames import Array, Frame, load_frames, save_frames
from antehoc.studies.stream_write.policies import POLICIES, State, build_states, predict
from antehoc.studies.stream_write.rendering import Renderer
from antehoc.studies.stream_write.rooms import generate_room
from antehoc.studies.stream_write.scores import score_depth
from antehoc.studies.stream_write.sequences import find_sequences, read_sequence
from antehoc.studies.stream_write.settings import Settings
from antehoc.studies.stream_write.stream import Stream
from antehoc.studies.stream_write.training import (
    CarrierTask,
    Recipe,
    RuleTask,
    Task,
    prepare,
    train,
    validation_loss,
)
from antehoc.studies.stream_write.weights import load_carrier, load_rule, save_carrier, save_rule
from antehoc.studies.stream_write.writes import LearnedRule, WriteRule

Row = dict[str, Any]

_GROUPS = ("training", "validation", "development", "holdout")
_PICTURED_SCENES = 4


def make_scenes(context: Context) -> Iterator[Row]:
    """Generate the rooms, seal the development queries and the holdout, and list each development episode."""
    require_extra("scenes", "matplotlib")  # for the pictures, long before they are due
    settings = Settings.read(context.params)
    context.fact("real_sequences", _import_sequences(settings, context.out / "real"))
    queries, holdout = context.sealing("queries"), context.sealing("holdout")
    for index, group in enumerate(_GROUPS):
        for number in track(range(getattr(settings, f"{group}_scenes")), f"{group} rooms"):
            frames = generate_room((settings.scene_seed, index, number), settings.frames, settings.image)
            scene = f"room-{number:03}"
            if group == "development":
                frames, last = map(list, split_queries(frames))
                save_frames(queries / f"{scene}.npz", last)
                for episode in make_episodes(frames):
                    sources = {f"source_{arrival}": source for arrival, source in enumerate(episode.sources)}
                    yield {"scene": scene, "role": episode.role, **sources}
            save_frames((holdout if group == "holdout" else context.out / group) / f"{scene}.npz", frames)


def train_carrier(context: Context) -> None:
    settings, seed = Settings.read(context.params), _seed(context)
    carrier = Carrier(settings.grid, Renderer(settings.samples, settings.divide_by_opacity), seed)
    tasks = _tasks(context, partial(CarrierTask, carrier, views=settings.carrier_views))
    _fit(context, carrier, *tasks, settings.recipe(settings.carrier_steps, seed), settings.validations)
    save_carrier(context.keep("carrier.npy"), carrier)
    save_carrier(context.out / "carrier.npy", carrier)


def qualify(context: Context) -> Iterator[Row]:
    """Score the carrier on rooms it did not train on, beside the training queries' best constant depth."""
    carrier = _carrier(context)
    constant = best_constant(
        query for _, frames in _scenes(context, "training") for query in split_queries(frames)[1]
    )
    for scene, frames in _scenes(context, "validation"):
        visible, queries = split_queries(frames)
        for episode in make_episodes(visible):
            stream = Stream(carrier, episode.warm_up)
            for number, query in enumerate(queries):
                depths = {
                    "CARRIER": stream.render(query.camera),
                    "CONSTANT": np.full(query.depth.shape, constant),
                }
                yield from _rows(scene, episode, number, query, depths)


def train_rule(context: Context) -> None:
    settings, seed = Settings.read(context.params), _seed(context)
    rule = LearnedRule(settings.write_scale, settings.max_write_norm, seed)
    save_rule(context.out / "untrained.npy", rule)
    tasks = _tasks(context, partial(RuleTask, _carrier(context), rule))
    _fit(context, rule, *tasks, settings.recipe(settings.rule_steps, seed), settings.validations)
    save_rule(context.keep("rule.npy"), rule)
    save_rule(context.out / "rule.npy", rule)


def build(context: Context) -> Iterator[Row]:
    """Store every policy's state for every development episode, with the queries still sealed."""
    settings = Settings.read(context.params)
    for scene, episode, states in _states(context, dict(_scenes(context, "development")), settings.policies):
        fields: dict[str, Any] = {name: state.field.numpy() for name, state in states.items()}
        np.savez(context.out / f"{scene}-{episode.role}.npz", **fields)
        for name, state in states.items():
            if POLICIES[name].rule:
                norms = {f"{to}_norm": _rounded(delta.norm()) for to, delta in state.delta._asdict().items()}
                yield {"policy": name, "scene": scene, "role": episode.role, **norms}


def score(context: Context) -> Iterator[Row]:
    """Open the queries and score the stored states. The first seed also pictures the first scenes."""
    settings, carrier = Settings.read(context.params), _carrier(context)
    pictured: list[tuple[Frame, dict[str, Array]]] = []
    for scene, frames in track(_scenes(context, "development"), "scoring", settings.development_scenes):
        queries = load_frames(context.opened("queries") / f"{scene}.npz")
        for episode in make_episodes(frames):
            with np.load(_folder(context, "states") / f"{scene}-{episode.role}.npz") as stored:
                fields = {name: torch.from_numpy(field) for name, field in stored.items()}
            for number, query in enumerate(queries):
                depths = predict(carrier, episode, fields, settings.policies, query.camera)
                yield from _rows(scene, episode, number, query, depths)
                if (episode.role, number) == ("A", 1) and len(pictured) < _PICTURED_SCENES:
                    pictured.append((query, {name: depths[name] for name in settings.pictured}))
    if settings.pictured and context.parent == context.cells("states")[0][1]:
        from antehoc.studies.stream_write.pictures import draw_depths

        draw_depths(context.keep("depth.png"), pictured)


def score_real(context: Context) -> Iterator[Row]:
    """Run the same policies on the recorded sequences. A lone sequence has no other to borrow from."""
    scenes = {scene: split_queries(frames) for scene, frames in _scenes(context, "real")}
    names = Settings.read(context.params).policies
    if len(scenes) == 1:
        names = tuple(name for name in names if name not in POLICIES or not POLICIES[name].borrows)
    carrier, visible = _carrier(context), {scene: frames for scene, (frames, _) in scenes.items()}
    for scene, episode, states in _states(context, visible, names):
        fields = {name: state.field for name, state in states.items()}
        for number, query in enumerate(scenes[scene][1]):
            depths = predict(carrier, episode, fields, names, query.camera)
            yield from _rows(scene, episode, number, query, depths)


def _import_sequences(settings: Settings, target: Path) -> int:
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


def _tasks(context: Context, make: Callable[..., Task]) -> tuple[list[Task], list[Task]]:
    training, validation = (
        prepare([frames for _, frames in _scenes(context, group)], make) for group in _GROUPS[:2]
    )
    return training, validation


def _fit(
    context: Context,
    model: torch.nn.Module,
    tasks: list[Task],
    held_out: list[Task],
    recipe: Recipe,
    checks: int,
) -> None:
    due = {round(recipe.steps * check / checks) for check in range(1, checks + 1)}
    recent = []
    for step, loss in enumerate(track(train(model, tasks, recipe), "training", recipe.steps), 1):
        recent.append(loss)
        if step in due:
            context.log(step, train_loss=float(np.mean(recent)), val_loss=validation_loss(held_out, recipe))
            recent.clear()
    context.count("steps", recipe.steps)


def _states(
    context: Context, scenes: Mapping[str, Sequence[Frame]], names: Sequence[str]
) -> Iterator[tuple[str, Episode, dict[str, State]]]:
    rules: dict[str, WriteRule] = {
        "trained": load_rule(_folder(context, "rule") / "rule.npy"),
        "untrained": load_rule(_folder(context, "rule") / "untrained.npy"),
    }
    if gradient := Settings.read(context.params).gradient_rule(_seed(context)):
        rules["gradient"] = gradient
    kept = {scene: episodes for scene, frames in scenes.items() if (episodes := make_episodes(frames))}
    for role in track(list(zip(*kept.values(), strict=True)), "building states"):
        yield from zip(kept, role, build_states(_carrier(context), rules, role, names), strict=True)


def _rows(
    scene: str, episode: Episode, number: int, query: Frame, depths: Mapping[str, Array]
) -> Iterator[Row]:
    for policy, depth in depths.items():
        scores = {name: _rounded(value) for name, value in score_depth(depth, query.depth)._asdict().items()}
        yield {"policy": policy, "scene": scene, "role": episode.role, "query": number, **scores}


def _rounded(value: float | torch.Tensor) -> float:
    """Rendering is in float32, so further digits would only make the record larger."""
    return round(float(value), 7)


def _scenes(context: Context, group: str) -> Iterator[tuple[str, list[Frame]]]:
    for path in sorted((context.folder("scenes") / group).glob("*.npz")):
        yield path.stem, load_frames(path)


def _seed(context: Context) -> int:
    return int(context.cell["seed"])


def _folder(context: Context, stage: str) -> Path:
    """The cell of an earlier stage that has this cell's seed."""
    return context.folder(stage, seed=_seed(context))


def _carrier(context: Context) -> Carrier:
    return load_carrier(_folder(context, "carrier") / "carrier.npy")

"""The stages that train a carrier, and the others of rounds one and two. They measure; the plan decides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from antehoc import Context, track
from antehoc.studies.stream_write.carrier import Carrier
from antehoc.studies.stream_write.cells import (
    PICTURED_SCENES,
    Row,
    carrier_of,
    folder_of,
    rounded,
    scenes_of,
    score_rows,
    seed_of,
    write_scenes,
)
from antehoc.studies.stream_write.policies import POLICIES, State, build_states, predict
from antehoc.studies.stream_write.rendering import Renderer
from antehoc.studies.stream_write.rivals.baselines import best_constant
from antehoc.studies.stream_write.scenes.episodes import Episode, make_episodes, split_queries
from antehoc.studies.stream_write.scenes.frames import Array, Frame, load_frames
from antehoc.studies.stream_write.settings import Settings, SharedSettings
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
from antehoc.studies.stream_write.weights import load_rule, save_carrier, save_rule
from antehoc.studies.stream_write.writes import LearnedRule, WriteRule


def make_scenes(context: Context) -> Iterator[Row]:
    """Generate the rooms, seal the development queries and the holdout, and list each development episode."""
    return write_scenes(context, Settings.read(context.params))


def train_carrier(context: Context) -> None:
    settings, seed = SharedSettings.read(context.params), seed_of(context)
    carrier = Carrier(settings.grid, Renderer(settings.samples, settings.divide_by_opacity), seed)
    tasks = _tasks(context, partial(CarrierTask, carrier, views=settings.carrier_views))
    _fit(context, carrier, *tasks, settings.recipe(settings.carrier_steps, seed), settings.validations)
    save_carrier(context.keep("carrier.npy"), carrier)
    save_carrier(context.out / "carrier.npy", carrier)


def qualify(context: Context) -> Iterator[Row]:
    """Score the carrier on rooms it did not train on, beside the training queries' best constant depth."""
    carrier = carrier_of(context)
    constant = best_constant(
        query for _, frames in scenes_of(context, "training") for query in split_queries(frames)[1]
    )
    for scene, frames in scenes_of(context, "validation"):
        visible, queries = split_queries(frames)
        for episode in make_episodes(visible):
            stream = Stream(carrier, episode.warm_up)
            for number, query in enumerate(queries):
                depths = {
                    "CARRIER": stream.render(query.camera),
                    "CONSTANT": np.full(query.depth.shape, constant),
                }
                yield from score_rows(scene, episode, number, query, depths)


def train_rule(context: Context) -> None:
    settings, seed = Settings.read(context.params), seed_of(context)
    rule = LearnedRule(settings.write_scale, settings.max_write_norm, seed)
    save_rule(context.out / "untrained.npy", rule)
    tasks = _tasks(context, partial(RuleTask, carrier_of(context), rule))
    _fit(context, rule, *tasks, settings.recipe(settings.rule_steps, seed), settings.validations)
    save_rule(context.keep("rule.npy"), rule)
    save_rule(context.out / "rule.npy", rule)


def build(context: Context) -> Iterator[Row]:
    """Store every policy's state for every development episode, with the queries still sealed."""
    settings = Settings.read(context.params)
    for scene, episode, states in _states(
        context, dict(scenes_of(context, "development")), settings.policies
    ):
        fields: dict[str, Any] = {name: state.field.numpy() for name, state in states.items()}
        np.savez(context.out / f"{scene}-{episode.role}.npz", **fields)
        for name, state in states.items():
            if POLICIES[name].rule:
                norms = {f"{to}_norm": rounded(delta.norm()) for to, delta in state.delta._asdict().items()}
                yield {"policy": name, "scene": scene, "role": episode.role, **norms}


def score(context: Context) -> Iterator[Row]:
    """Open the queries and score the stored states. The first seed also pictures the first scenes."""
    settings, carrier = Settings.read(context.params), carrier_of(context)
    pictured: list[tuple[Frame, dict[str, Array]]] = []
    for scene, frames in track(scenes_of(context, "development"), "scoring", settings.development_scenes):
        queries = load_frames(context.opened("queries") / f"{scene}.npz")
        for episode in make_episodes(frames):
            with np.load(folder_of(context, "states") / f"{scene}-{episode.role}.npz") as stored:
                fields = {name: torch.from_numpy(field) for name, field in stored.items()}
            for number, query in enumerate(queries):
                depths = predict(carrier, episode, fields, settings.policies, query.camera)
                yield from score_rows(scene, episode, number, query, depths)
                if (episode.role, number) == ("A", 1) and len(pictured) < PICTURED_SCENES:
                    pictured.append((query, {name: depths[name] for name in settings.pictured}))
    if settings.pictured and context.parent == context.cells("states")[0][1]:
        from antehoc.studies.stream_write.pictures import draw_depths

        draw_depths(context.keep("depth.png"), pictured)


def score_real(context: Context) -> Iterator[Row]:
    """Run the same policies on the recorded sequences. A lone sequence has no other to borrow from."""
    scenes = {scene: split_queries(frames) for scene, frames in scenes_of(context, "real")}
    names = Settings.read(context.params).policies
    if len(scenes) == 1:
        names = tuple(name for name in names if name not in POLICIES or not POLICIES[name].borrows)
    carrier, visible = carrier_of(context), {scene: frames for scene, (frames, _) in scenes.items()}
    for scene, episode, states in _states(context, visible, names):
        fields = {name: state.field for name, state in states.items()}
        for number, query in enumerate(scenes[scene][1]):
            depths = predict(carrier, episode, fields, names, query.camera)
            yield from score_rows(scene, episode, number, query, depths)


def _tasks(context: Context, make: Callable[..., Task]) -> tuple[list[Task], list[Task]]:
    training, validation = (
        prepare([frames for _, frames in scenes_of(context, group)], make)
        for group in ("training", "validation")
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
        "trained": load_rule(folder_of(context, "rule") / "rule.npy"),
        "untrained": load_rule(folder_of(context, "rule") / "untrained.npy"),
    }
    if gradient := Settings.read(context.params).gradient_rule(seed_of(context)):
        rules["gradient"] = gradient
    kept = {scene: episodes for scene, frames in scenes.items() if (episodes := make_episodes(frames))}
    for role in track(list(zip(*kept.values(), strict=True)), "building states"):
        yield from zip(kept, role, build_states(carrier_of(context), rules, role, names), strict=True)

"""The ways of treating a stream that the study compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from torch import Tensor

from antehoc import InputError
from antehoc.studies.stream_write.carrier import Carrier, Delta
from antehoc.studies.stream_write.rivals.baselines import reproject
from antehoc.studies.stream_write.scenes.episodes import WARM_UP, Bounds, Episode
from antehoc.studies.stream_write.scenes.frames import Array, Camera
from antehoc.studies.stream_write.stream import Stream
from antehoc.studies.stream_write.writes import WriteRule


@dataclass(frozen=True)
class Policy:
    caches_stream: bool = True
    most_views: int | None = None
    rule: str | None = None
    commit: tuple[str, ...] = Delta._fields
    borrows: str | None = None
    """The policy whose final Δ, in the next scene, takes the place of this scene's."""


POLICIES = {
    "NO_STREAM": Policy(caches_stream=False),
    "OFF": Policy(),
    "OFF_CLAMP3": Policy(most_views=WARM_UP),
    "FUSE": Policy(rule="trained", commit=("fuse",)),
    "COMPLETE": Policy(rule="trained", commit=("complete",)),
    "ALL": Policy(rule="trained"),
    "ALL_UNTRAINED": Policy(rule="untrained"),
    "ALL_WRONG_SCENE": Policy(borrows="ALL"),
    "GRADIENT": Policy(rule="gradient"),
    "GRADIENT_WRONG_SCENE": Policy(borrows="GRADIENT"),
}
REPROJECT = "REPROJECT"  # uses no network, so it has no state but the frames


@dataclass(frozen=True, eq=False)
class State:
    field: Tensor
    delta: Delta


def build_states(
    carrier: Carrier, rules: Mapping[str, WriteRule], episodes: Sequence[Episode], names: Sequence[str]
) -> list[dict[str, State]]:
    """Each episode's final state under each named policy. The episodes are one role's, in order of scene."""

    @cache
    def state(name: str, scene: int) -> State:
        policy, episode = POLICIES[name], episodes[scene]
        rule = rules[policy.rule] if policy.rule else None
        stream = Stream(carrier, episode.warm_up, rule, policy.commit, policy.most_views)
        for frame in episode.stream if policy.caches_stream else ():
            stream.add(frame)
        if policy.borrows:
            if len(episodes) < 2:
                raise InputError(f"{name} borrows from another scene, so it needs at least two")
            stream.delta = state(policy.borrows, (scene + 1) % len(episodes)).delta
        return State(stream.field(), stream.delta)

    return [
        {name: state(name, scene) for name in names if name != REPROJECT} for scene in range(len(episodes))
    ]


def predict(
    carrier: Carrier, episode: Episode, fields: Mapping[str, Tensor], names: Sequence[str], camera: Camera
) -> dict[str, Array]:
    """Each named policy's depth at a query's camera."""
    rendered = carrier.renderer.depths(list(fields.values()), Bounds.around(episode.warm_up), camera)
    depths = dict(zip(fields, rendered, strict=True))
    if REPROJECT in names:
        depths[REPROJECT] = reproject(np.vstack([frame.points() for frame in episode.frames]), camera)
    return depths

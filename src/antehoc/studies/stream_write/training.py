"""Training the carrier, and then a write rule on the frozen carrier."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from antehoc import InputError
from antehoc.studies.stream_write.carrier import Carrier, Delta
from antehoc.studies.stream_write.rendering import Target
from antehoc.studies.stream_write.scenes.episodes import (
    WARM_UP,
    Bounds,
    Episode,
    make_episodes,
    split_queries,
)
from antehoc.studies.stream_write.scenes.frames import Frame
from antehoc.studies.stream_write.views import Sightings
from antehoc.studies.stream_write.writes import Arrival, LearnedRule


@dataclass(frozen=True)
class Recipe:
    """Adam, on random rays of one query of one episode at each step."""

    steps: int
    rays: int = 1024
    learning_rate: float = 1e-3
    gradient_clip: float = 1.0
    surface_weight: float = 0.1
    seed: int = 0


class Task(Protocol):
    """An episode, prepared so that a step repeats no work that the weights cannot change."""

    carrier: Carrier
    bounds: Bounds
    queries: Sequence[Frame]

    def field(self, rng: Generator) -> Tensor: ...


class CarrierTask:
    """Predict the queries from the warm-up or, given a range of `views`, from that many random frames."""

    def __init__(
        self,
        carrier: Carrier,
        episode: Episode,
        queries: Sequence[Frame],
        views: tuple[int, int] | None = None,
    ) -> None:
        self.carrier, self.queries, self.views = carrier, queries, views
        self.bounds = Bounds.around(episode.warm_up)
        frames = episode.frames if views else episode.warm_up
        self.sightings = [Sightings.of(frame, self.bounds, carrier.grid) for frame in frames]

    def field(self, rng: Generator) -> Tensor:
        chosen = self.sightings
        if self.views:
            count = rng.integers(*self.views, endpoint=True)
            chosen = [chosen[index] for index in rng.choice(len(chosen), count, replace=False)]
        evidence = self.carrier.weigh(self.carrier.lift(Sightings.join(chosen)))
        return self.carrier.decode(evidence, Delta.zero())


class RuleTask:
    """Predict the queries after writing at each arrival. The carrier is frozen, so its evidence is kept."""

    def __init__(
        self, carrier: Carrier, rule: LearnedRule, episode: Episode, queries: Sequence[Frame]
    ) -> None:
        self.carrier, self.rule, self.queries = carrier.requires_grad_(False), rule, queries
        self.bounds = Bounds.around(episode.warm_up)
        sightings = [Sightings.of(frame, self.bounds, carrier.grid) for frame in episode.frames]
        sums = carrier.lift(Sightings.join(sightings[:WARM_UP]))
        self.arrivals = []
        for frame, seen in zip(episode.stream, sightings[WARM_UP:], strict=True):
            sums = sums.plus(carrier.lift(seen))
            self.arrivals.append(Arrival(frame, self.bounds, carrier.weigh(sums)))

    def field(self, rng: Generator) -> Tensor:
        delta = Delta.zero()
        for arrival in self.arrivals:
            delta = delta.plus(self.rule.propose(self.carrier, arrival, delta))
        return self.carrier.decode(self.arrivals[-1].evidence, delta)


def prepare(
    scenes: Sequence[Sequence[Frame]], make: Callable[[Episode, Sequence[Frame]], Task]
) -> list[Task]:
    """One task for each episode of these whole scenes, scored on the queries that have some depth."""
    tasks: list[Task] = []
    for frames in scenes:
        visible, last = split_queries(frames)
        if queries := [query for query in last if query.depth.any()]:
            tasks += [make(episode, queries) for episode in make_episodes(visible)]
    if not tasks:
        raise InputError("no scene gives an episode: each needs at least 11 frames, with valid depth")
    return tasks


def train(model: nn.Module, tasks: Sequence[Task], recipe: Recipe) -> Iterator[float]:
    """Train `model` in place as the iterator is consumed, yielding each step's loss."""
    rng = np.random.default_rng(recipe.seed)
    weights = list(model.parameters())
    optimiser = torch.optim.Adam(weights, recipe.learning_rate, fused=True)
    for _ in range(recipe.steps):
        loss = _loss(tasks[int(rng.integers(len(tasks)))], recipe, rng)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, recipe.gradient_clip, foreach=True)
        optimiser.step()
        yield loss.item()


@torch.no_grad()
def validation_loss(tasks: Sequence[Task], recipe: Recipe) -> float:
    """The mean loss over tasks, on the same views and rays at every call."""
    rng = np.random.default_rng(0)
    return float(np.mean([_loss(task, recipe, rng).item() for task in tasks]))


def _loss(task: Task, recipe: Recipe, rng: Generator) -> Tensor:
    target = Target.draw(task.queries[int(rng.integers(len(task.queries)))], recipe.rays, rng)
    return task.carrier.renderer.loss(task.field(rng), task.bounds, target, recipe.surface_weight)

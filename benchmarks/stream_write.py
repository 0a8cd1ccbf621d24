"""Time the stream-write study's training steps against plain PyTorch, and its ingesting and rendering.

    python benchmarks/stream_write.py [--quick] [--threads N]

Both sides start from the same weights and take the same Adam steps on the same rays, in turns. The run
fails unless their losses agree to 1e-5 at every step.
"""

import copy
import statistics
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import numpy as np
import stream_write_plain as plain
import torch
from timing import options_parser, print_header, print_row, timed

from antehoc.studies.stream_write import Carrier, GradientRule, LearnedRule, Stream, generate_room
from antehoc.studies.stream_write.rendering import Target
from antehoc.studies.stream_write.scenes.episodes import Bounds, make_episodes, split_queries
from antehoc.studies.stream_write.training import CarrierTask, Recipe, RuleTask, prepare, train

WARM_UP_STEPS = 3


def train_plainly(model, loss_for, scenes, cached: int, recipe: Recipe) -> Iterator[float]:
    """The same draws as `train`, with each episode's first `cached` frames prepared once."""
    episodes = []
    for visible, queries in map(split_queries, scenes):
        for episode in make_episodes(visible):
            bounds = Bounds.around(episode.warm_up)
            views = [plain.View.of(frame, bounds) for frame in episode.frames[:cached]]
            targets = [(query, plain.View.of(query, bounds)) for query in queries]
            episodes.append((loss_for(views, torch.tensor(bounds.size)), targets))
    rng = np.random.default_rng(recipe.seed)
    optimiser = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=True)
    for _ in range(recipe.steps):
        loss_of, targets = episodes[rng.integers(len(episodes))]
        frame, query = targets[rng.integers(len(targets))]
        loss = loss_of(query, torch.from_numpy(Target.draw(frame, recipe.rays, rng).pixels))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.gradient_clip)
        optimiser.step()
        yield loss.item()


def once(function, *arguments):
    return timed(partial(function, *arguments), repeats=1)


def race(name: str, fast: Iterator[float], slow: Iterator[float], steps: int) -> None:
    turns = [(*once(next, fast), *once(next, slow)) for _ in range(steps)]
    gap = max(abs(ours - theirs) for _, ours, _, theirs in turns)
    if not gap <= 1e-5:
        raise SystemExit(f"{name}: the losses differ by {gap:.1e}")
    ours, theirs = (statistics.median(turn[side] for turn in turns[WARM_UP_STEPS:]) for side in (0, 2))
    print_row(name, f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{theirs / ours:.1f}×", f"{gap:.0e}")


def rate(name: str, seconds: list[float]) -> None:
    median = statistics.median(seconds)
    print_row(name, f"{median * 1e3:.1f} ms ({1 / median:,.0f} frames/s)", "", "", "")


def ingest(name: str, carrier: Carrier, rule, frames, repeats: int) -> None:
    """The same frame arriving fourth and hundredth. Three frames take turns, so only the count differs."""
    early, late = Stream(carrier, frames[:3], rule), Stream(carrier, frames[:3], rule)
    for frame in islice(cycle(frames[:3]), 96):
        late.add(frame)
    turns = [[once(copy.copy(stream).add, frames[3])[0] for stream in (early, late)] for _ in range(repeats)]
    rate(f"Ingest frame 4, {name}", [turn[0] for turn in turns])
    rate(f"Ingest frame 100, {name}", [turn[1] for turn in turns])


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    steps = 5 if options.quick else 40
    scenes, recipe = [generate_room(seed) for seed in range(1 if options.quick else 4)], Recipe(steps)

    print_header(
        "Stream-write, 128 × 160, 16³ grid", "antehoc", "Plain PyTorch", "Speed-up", "Largest loss gap"
    )
    carrier, twin = Carrier(), Carrier()
    fast = train(carrier, prepare(scenes, lambda *episode: CarrierTask(carrier, *episode)), recipe)
    slow = train_plainly(twin, partial(plain.carrier_loss, twin), scenes, 3, recipe)
    race("Carrier training step", fast, slow, steps)

    rule, twin_rule = LearnedRule(), LearnedRule()
    fast = train(rule, prepare(scenes, lambda *episode: RuleTask(carrier, rule, *episode)), recipe)
    slow = train_plainly(twin_rule, partial(plain.rule_loss, carrier, twin_rule), scenes, 7, recipe)
    race("Write-rule training step", fast, slow, steps)

    rules = {"cache only": None, "learned write": rule, "gradient write": GradientRule()}
    for name, writer in islice(rules.items(), 2 if options.quick else 3):
        ingest(name, carrier, writer, scenes[0], steps)
    stream = Stream(carrier, scenes[0][:3])
    rate("Render depth", [once(stream.render, frame.camera)[0] for frame in scenes[0]])


if __name__ == "__main__":
    main()

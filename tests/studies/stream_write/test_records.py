"""The committed records, against today's code and against the manual."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import antehoc
from antehoc.plan.reading import read_plan
from antehoc.studies.stream_write import (
    LearnedRule,
    Sensor,
    Stream,
    generate_room,
    load_carrier,
    load_opacity,
    load_rule,
    score_depth,
)
from antehoc.studies.stream_write.policies import build_states, predict
from antehoc.studies.stream_write.round_three import Policies
from antehoc.studies.stream_write.scenes.episodes import make_episodes, split_queries
from antehoc.studies.stream_write.settings import RoundThreeSettings, Settings

ROOT = Path(__file__).parents[3]
ROUNDS = ["stream-write", "stream-write-two", "stream-write-three"]


def page_of(name):
    return (ROOT / f"docs/studies/{name.removesuffix('-two')}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["stream-write", "stream-write-two"])
def test_recorded_weights_give_the_recorded_scores(name):
    study = antehoc.Study(ROOT / "examples" / name)
    settings = Settings.read(study.plan.params)
    seed, cells = study.plan.stages[1].matrix["seed"][0], ROOT / "examples" / name / "record/v1/cells"
    carrier = load_carrier(cells / f"carrier/seed={seed}/carrier.npy")
    rules = {
        "trained": load_rule(cells / f"rule/seed={seed}/rule.npy"),
        "untrained": LearnedRule(seed=seed),
        "gradient": settings.gradient_rule(seed),
    }
    rooms = [split_queries(generate_room((settings.scene_seed, 2, number))) for number in range(2)]
    episodes, query = [make_episodes(visible)[1] for visible, _ in rooms], rooms[0][1][1]
    states = build_states(carrier, rules, episodes, settings.policies)[0]
    fields = {policy: state.field for policy, state in states.items()}
    depths = predict(carrier, episodes[0], fields, settings.policies, query.camera)

    rows = study.rows("development").filter(scene="room-000", role="B")
    rows = rows.filter(pl.col("seed").cast(int) == seed, pl.col("query").cast(int) == 1)
    scores = {policy: score_depth(depth, query.depth).absrel for policy, depth in depths.items()}
    assert scores == pytest.approx(dict(rows.select("policy", "absrel").rows()), abs=1e-4)


def test_round_threes_recorded_weights_give_the_recorded_scores():
    study = antehoc.Study(ROOT / "examples/stream-write-three")
    settings, cells = RoundThreeSettings.read(study.plan.params), study.paths.record / "v1/cells"
    carrier = load_carrier(cells / "carrier/seed=1/carrier.npy")
    policies = Policies(settings, carrier, load_opacity(cells / "opacity/seed=1/opacity.npy"), seed=1)
    room = (settings.scene_seed, 2, 0)
    visible, queries = split_queries(generate_room(room))
    sensor, rng = Sensor(**settings.sensor.model_dump()), np.random.default_rng((*room, 1))
    episode = make_episodes([sensor.measure(frame, rng) for frame in visible])[0]
    (depths,) = policies.predict(episode, {"LONG": policies.long_writes(episode)}, [queries[1].camera])

    rows = study.rows("development").filter(pl.col("query").cast(int) == 1, scene="room-000")
    recorded = dict(rows.filter(pl.col("policy") != "LONG_WRONG_SCENE").select("policy", "absrel").rows())
    scores = {policy: score_depth(depth, queries[1].depth).absrel for policy, depth in depths.items()}
    assert scores == pytest.approx(recorded, rel=0.05)  # a hundred steps magnify another machine's rounding


@pytest.mark.parametrize("name", ROUNDS)
def test_a_template_is_the_plan_that_was_run_less_the_real_sequences(name):
    ran = read_plan(ROOT / "examples" / name / "plan.toml").model_dump()
    del ran["params"]["sequences"]
    for table in ("validation", "real"):  # two records are in format 1, which kept every column unasked
        ran["results"][table]["keep"] = ("delta1",)
    assert ran == read_plan(ROOT / "src/antehoc/templates" / name / "plan.toml").model_dump()


@pytest.mark.parametrize("name", ROUNDS)
def test_the_manual_gives_each_policys_recorded_means(name):
    study = antehoc.Study(ROOT / "examples" / name)
    generated, real = study.rows("development"), study.rows("real")
    for policy in generated["policy"].unique():
        rooms, sequences = generated.filter(policy=policy), real.filter(policy=policy)
        by_sequence = sequences.group_by("scene").agg(pl.col("absrel").mean()).sort("scene")["absrel"]
        for row in (
            f"| {policy} | {rooms['absrel'].mean():.4f} | {rooms['delta1'].mean():.3f} |",
            f"| {policy} | {' | '.join(f'{mean:.3f}' for mean in by_sequence)} | {by_sequence.mean():.3f} |",
        ):
            assert row in page_of(name)


@pytest.mark.parametrize("name", ROUNDS)
def test_the_manual_gives_each_verdict_with_its_interval(name):
    study = antehoc.Study(ROOT / "examples" / name)
    status = study.status()
    for verdict in set(status.verdicts) - {"qualification", "branch"}:
        (contrast,) = study.plan.needs(verdict).contrasts
        gain = status.contrasts[contrast]
        figures = f"{gain.value:z.4f} [{gain.low:z.4f}, {gain.high:z.4f}]".replace("-", "−")
        assert f"| {figures} | {status.verdicts[verdict].label} |" in page_of(name)


@pytest.mark.parametrize(("name", "most"), [("stream-write", 0.2), ("stream-write-three", 0.02)])
def test_the_manuals_example_runs_from_the_root_of_a_clone(monkeypatch, name, most):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", page_of(name), re.DOTALL)[1], names := {})
    assert score_depth(names["depth"], names["query"].depth).absrel < most


def test_in_round_one_caching_hurts_only_where_the_surface_lies_outside_the_grid():
    carriers = [load_carrier(path) for path in (ROOT / "examples/stream-write/record").rglob("carrier.npy")]
    shares = []
    for number in range(8):
        visible, queries = split_queries(generate_room((20260928, 2, number)))
        for episode, carrier, query in product(make_episodes(visible), carriers, queries):
            warm, cached = Stream(carrier, episode.warm_up), Stream(carrier, episode.warm_up)
            for frame in episode.stream:
                cached.add(frame)
            position = warm.bounds.locate(query.points()) / warm.bounds.size
            outside = ((position < 0) | (position > 1)).any(axis=1)
            errors = [
                np.abs(stream.render(query.camera) / query.depth - 1).ravel() for stream in (warm, cached)
            ]
            shares.append(
                [outside.mean(), *(np.mean(e * part) for part in (outside, ~outside) for e in errors)]
            )
    assert np.mean(shares, axis=0) == pytest.approx([0.0715, 0.020, 0.059, 0.078, 0.062], abs=5e-4)

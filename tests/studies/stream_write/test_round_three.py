"""Round three's template, shrunk until it learns nothing, through the real runner."""

import re

import numpy as np
import polars as pl
import pytest

import antehoc
from antehoc.studies.stream_write import (
    Replay,
    ReplayStream,
    Sensor,
    Stream,
    SurfaceStream,
    generate_room,
    load_carrier,
    load_opacity,
    score_depth,
)
from antehoc.studies.stream_write.scenes.episodes import make_episodes, split_queries
from antehoc.studies.stream_write.settings import ROUND_THREE

pytestmark = pytest.mark.slow

TINY = {
    "scene_seed": 1,
    "training_scenes": 2,
    "validation_scenes": 4,
    "development_scenes": 6,
    "holdout_scenes": 1,
    "image": [24, 30],
    "grid": 6,
    "rays": 32,
    "carrier_steps": 30,
    "matrix": "{ seed = [1, 2] }",
    "long_writes": "{ steps = 3, rate = 0.05, rays = 16 }",
    "voxel_writes": "{ steps = 3, rate = 0.2, rays = 16, grid = 8 }",
    "opacity": "{ rooms = 2, hidden = 4, steps = 24, rays = 16, rate = 0.01 }",
    "tsdf": "{ voxel = 0.2, truncation = 2 }",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory, record, room):
    folder = tmp_path_factory.mktemp("stream-write-three") / "study"
    antehoc.Study.create(folder, "stream-write-three")
    record(room, folder / "data" / "my walk", "tum", 5000)
    plan = (folder / "plan.toml").read_text(encoding="utf-8").replace("# sequences =", "sequences =")
    for name, value in TINY.items():
        plan = re.sub(rf"(?m)^{name} = .*$", f"{name} = {value}", plan)
    for left_out in (r'\[\[stage]]\nname = "converged"\n.*', r"\[rehearsal](\n.+)+", r"carrier_3 = .*"):
        plan = re.sub(left_out, "", plan)
    plan = re.sub(r'"carrier_1.low .*', '"carrier_1.n == 4"', plan)
    (folder / "plan.toml").write_text(plan, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTEHOC_KEYS", str(folder.parent / "keys"))
        study = antehoc.Study(folder)
        study.freeze()
        assert study.run().state == "decided"
        return study


def test_every_policy_scores_each_room_once_with_the_seeds_in_turn(study):
    rows = study.rows("development").filter(pl.col("query").cast(int) == 0)
    assert set(rows.select("policy", "scene", pl.col("seed").cast(int)).rows()) == {
        (policy, f"room-{number:03}", 1 + number % 2) for policy in ROUND_THREE for number in range(6)
    }
    assert len(rows) == 6 * len(ROUND_THREE)
    assert set(study.rows("real")["policy"]) == set(ROUND_THREE) - {"LONG_WRONG_SCENE"}
    assert len(list((study.folder / "record").rglob("errors.png"))) == 1
    assert study.audit().ok


def test_the_public_names_reproduce_a_rooms_scores_from_noisy_frames_and_an_exact_query(study):
    def episode_and_query(number):
        visible, queries = split_queries(generate_room((1, 2, number), shape=(24, 30)))
        rng = np.random.default_rng((1, 2, number, 1))
        return make_episodes([Sensor().measure(frame, rng) for frame in visible])[0], queries[1]

    cells, replay = study.folder / "record/v1/cells", Replay(3, 0.05, 16, seed=2)
    carrier = load_carrier(cells / "carrier/seed=2/carrier.npy")
    (own, query), (following, _) = episode_and_query(1), episode_and_query(3)
    lender = ReplayStream(carrier, following.warm_up, replay)
    states = {
        "LONG": ReplayStream(carrier, own.warm_up, replay),
        "LONG_WRONG_SCENE": Stream(carrier, own.warm_up),
        "SURFACES": SurfaceStream(load_opacity(cells / "opacity/seed=2/opacity.npy"), own.warm_up),
    }
    for frame, other in zip(own.stream, following.stream, strict=True):
        lender.add(other)
        for state in states.values():
            state.add(frame)
    states["LONG_WRONG_SCENE"].delta = lender.delta()
    rows = study.rows("development").filter(pl.col("query").cast(int) == 1, scene="room-001")
    for policy, state in states.items():
        found = score_depth(state.render(query.camera), query.depth).absrel
        assert found == pytest.approx(rows.filter(policy=policy)["absrel"].item(), abs=1e-6)

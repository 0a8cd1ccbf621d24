"""The quick template, shrunk until it learns nothing, through the real runner."""

import re

import numpy as np
import pytest

import antehoc
from antehoc.studies.stream_write import Stream, load_carrier, load_rule, score_depth
from antehoc.studies.stream_write.scenes.episodes import make_episodes, split_queries
from antehoc.studies.stream_write.scenes.frames import load_frames
from antehoc.studies.stream_write.scenes.rooms import generate_room

TINY = {
    "training_scenes": 2,
    "validation_scenes": 4,
    "development_scenes": 4,
    "holdout_scenes": 1,
    "image": [24, 30],
    "grid": 6,
    "rays": 32,
    "carrier_steps": 40,
    "rule_steps": 5,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, record, room):
    folder = tmp_path_factory.mktemp("stream-write") / "study"
    antehoc.Study.create(folder, "stream-write-quick")
    record(room, folder / "data" / "my walk", "tum", 5000)
    plan = (folder / "plan.toml").read_text(encoding="utf-8").replace("# sequences =", "sequences =")
    for name, value in TINY.items():
        plan = re.sub(rf"(?m)^{name} = .*$", f"{name} = {value}", plan)
    (folder / "plan.toml").write_text(
        plan.replace("carrier_gain.low > 0", "carrier_gain.n == 4"), encoding="utf-8"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTEHOC_KEYS", str(folder.parent / "keys"))
        study = antehoc.Study(folder)
        study.freeze()
        return folder, study.run()


def test_the_study_is_decided_and_audits(finished):
    folder, status = finished
    assert status.state == "decided"
    assert status.verdicts["branch"].label in {"A", "B", "C"}
    assert status.contrasts["real_over_off"].n == status.facts["real_sequences"] == 1
    assert antehoc.Study(folder).audit().ok
    assert len(list((folder / "record").rglob("depth.png"))) == 1


@pytest.mark.parametrize("table", ["development", "validation", "real"])
def test_both_scores_are_recorded(finished, table):
    scores = antehoc.Study(finished[0]).rows(table).select("absrel", "delta1")
    assert all(column.dtype.is_numeric() for column in scores)


def test_queries_and_holdout_are_nowhere_in_the_clear(finished):
    scenes = finished[0] / "work" / "scenes"
    counts = {(path.parent.name, len(load_frames(path))) for path in scenes.rglob("*.npz")}
    assert counts == {("training", 16), ("validation", 16), ("development", 14), ("real", 16)}


def test_the_recorded_models_reproduce_the_primary_contrast(finished):
    folder, status = finished
    carrier = load_carrier(next((folder / "record").rglob("carrier.npy")))
    rule = load_rule(next((folder / "record").rglob("rule.npy")))
    gains = []
    for number in range(4):
        visible, queries = split_queries(generate_room((1, 2, number), shape=(24, 30)))
        for episode in make_episodes(visible):
            off, writing = Stream(carrier, episode.warm_up), Stream(carrier, episode.warm_up, rule)
            for frame in episode.stream:
                off.add(frame)
                writing.add(frame)
            for query in queries:
                errors = [
                    score_depth(stream.render(query.camera), query.depth).absrel for stream in (off, writing)
                ]
                gains.append(errors[0] - errors[1])
    assert abs(np.mean(gains)) > 1e-6
    assert status.contrasts["over_off"].value == pytest.approx(np.mean(gains), abs=2e-7)

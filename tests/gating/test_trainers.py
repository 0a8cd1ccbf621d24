"""TensorBoard, Lightning and the Hugging Face Trainer, on logs that they wrote."""

import pytest

import antehoc


def values(source, **options):
    (run,) = antehoc.gate(source, **options).runs
    return run.values.tolist()


@pytest.mark.parametrize("writer", ["resumed", "paired", "tensor", "double", "own"])
def test_each_way_of_writing_scalars_gives_tensorboards_values(logs, reported, writer):
    assert values(logs / "tensorboard" / writer) == pytest.approx(reported["tensorboard"], rel=1e-7)


def test_histograms_and_text_are_no_series(logs):
    assert [run.metric for run in antehoc.gate(logs / "tensorboard" / "resumed", metric="*").runs] == [
        "Loss/val"
    ]


@pytest.fixture
def events(logs):
    return next((logs / "tensorboard" / "tensor").iterdir())


@pytest.mark.parametrize("lost", [1, 4, 20, 55])
def test_half_written_event_is_ignored(events, reported, lost):
    events.write_bytes(events.read_bytes()[:-lost])
    assert values(events) == reported["tensorboard"][:-1]


@pytest.mark.parametrize(("lost", "points"), [(0, 8), (20, 7)])
def test_zeros_that_a_crash_left_at_the_end_are_ignored(events, reported, lost, points):
    events.write_bytes(events.read_bytes()[: -lost or None] + bytes(5000))
    assert values(events) == reported["tensorboard"][:points]
    events.write_bytes(events.read_bytes() + b"more")
    with pytest.raises(antehoc.InputError, match="damaged"):
        antehoc.gate(events)


def test_a_purge_counts_before_anything_is_logged_again(logs, reported):
    resumed = max((logs / "tensorboard" / "resumed").iterdir())
    content = resumed.read_bytes()
    resumed.write_bytes(content[: content.index(b"Loss/val")])
    assert values(resumed.parent) == reported["tensorboard"][:5]


def test_any_changed_byte_is_noticed(events):
    whole = events.read_bytes()
    for position in range(0, len(whole), 7):
        events.write_bytes(whole[:position] + bytes([whole[position] ^ 0x40]) + whole[position + 1 :])
        with pytest.raises(antehoc.InputError, match="damaged"):
            antehoc.gate(events)


@pytest.mark.parametrize("folder", ["csv", "events", "."])
def test_lightning_is_judged_once_by_its_loss_per_epoch(logs, reported, folder):
    assert values(logs / "lightning" / folder) == reported["lightning"]


def test_trainers_closing_evaluation_of_its_best_checkpoint_hides_nothing(logs, reported):
    assert values(logs / "trainer") == reported["trainer"]
    assert antehoc.gate(logs / "trainer").status == "FAIL"


def test_only_the_latest_checkpoint_is_the_run(logs, reported):
    assert len(list(logs.glob("trainer/checkpoint-*"))) == 2
    (logs / "trainer" / "trainer_state.json").unlink()
    assert values(logs / "trainer") == reported["trainer"]

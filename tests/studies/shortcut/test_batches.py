import tracemalloc

import numpy as np
import pytest

from antehoc import InputError
from antehoc.studies.shortcut import Batches, Layer, ablate, ablate_each, patch, patch_each, probe

torch = pytest.importorskip("torch")
DataLoader, TensorDataset = torch.utils.data.DataLoader, torch.utils.data.TensorDataset


@pytest.fixture
def layer():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Tanh(), torch.nn.Linear(6, 1)).double()
    return Layer(model, "1")


@pytest.fixture
def x():
    return torch.randn(101, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(1))


def loader(x, **options):
    return DataLoader(TensorDataset(x, torch.zeros(len(x))), batch_size=10, **options)


@pytest.mark.parametrize("batched", [loader, lambda x: Batches(x.split(7))], ids=["loader", "list"])
def test_batches_give_what_one_pass_gives(layer, x, batched):
    cue = (x[:, 0] > 0).numpy()

    def measured(give):
        found = probe(layer, (give(x[:60]), cue[:60]), (give(x[60:]), cue[60:]))
        return [
            patch(layer, give(x), give(-x), iter([1, 2])).patched,
            patch_each(layer, give(x), give(-x)).recovery,
            ablate(layer, give(x), [0], to="mean").ablated,
            ablate_each(layer, give(x)).ablated,
            found.correct,
            found.removal.ablated,
        ]

    for found, expected in zip(measured(batched), measured(lambda x: x), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)


def test_memory_does_not_grow_with_the_activations():
    layer = Layer({"hidden": lambda x: x, "output": lambda hidden: hidden.sum(1)}, "hidden")

    def batches():
        return (np.random.default_rng(seed).normal(size=(100, 100)) for seed in range(200))

    cue = np.concatenate([batch[:, 0] > 0 for batch in batches()])
    tracemalloc.start()
    found = probe(layer, (batches(), cue), (batches(), cue))
    ablate(layer, batches())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.accuracy > 0.95
    assert peak < 200 * 100 * 100 * 8 / 4


def test_batches_that_could_be_misread_are_refused(layer, x):
    cue = (x[:, 0] > 0).numpy()
    for message, measure in {
        "shuffle=False": lambda: patch(layer, loader(x, shuffle=True), loader(-x)),
        "different numbers of batches": lambda: patch(layer, loader(x), loader(x[:50])),
        "say which the model takes": lambda: ablate(layer, DataLoader(TensorDataset(x, x), batch_size=10)),
        "a pass of its own": lambda: ablate(layer, iter(x.split(7)), to="mean"),
        "no batches": lambda: ablate(layer, iter([])),
        "101 values for 100 examples": lambda: probe(layer, (loader(x, drop_last=True), cue), (x, cue)),
        "50 values for 101 examples": lambda: probe(layer, (loader(x), cue[:50]), (x, cue)),
    }.items():
        with pytest.raises(InputError, match=message):
            measure()

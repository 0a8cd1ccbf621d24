import pytest

torch = pytest.importorskip("torch")

from antehoc.studies.language.cases import Case  # noqa: E402
from antehoc.studies.language.edits import RankOne  # noqa: E402


@pytest.fixture(scope="session")
def plant():
    """An edit by the published formula, with a random `u` and mask."""

    def make(model, layers=(1, 3), columns=6):
        random = torch.Generator().manual_seed(1)
        hidden, inner = model.weight(0).shape
        u = torch.nn.functional.normalize(torch.randn(len(layers), hidden, generator=random), dim=1)
        masks = [torch.randperm(inner, generator=random) < columns for _ in layers]
        reads = [
            mask * (row @ model.weight(layer)) for mask, row, layer in zip(masks, u, layers, strict=True)
        ]
        return RankOne(layers, u, torch.stack(reads))

    return make


@pytest.fixture(scope="session")
def cases():
    random = torch.Generator().manual_seed(2)
    texts = [torch.randint(400, (length,), generator=random).tolist() for length in (15, 9, 12)]
    return [Case.continuing(text[:-4], text[-4:]) for text in texts]

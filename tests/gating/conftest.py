import json
import tarfile
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
collect_ignore = ["fixtures"]


def unpacked(name, folder):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def logs(tmp_path):
    """A copy of the logs that the real tools wrote; see fixtures/make.py."""
    return unpacked("logs", tmp_path / "logs")


@pytest.fixture(scope="session")
def habits(tmp_path_factory):
    """What the tools left when a run ended oddly, resumed or ran twice; see fixtures/make_habits.py."""
    return unpacked("habits", tmp_path_factory.mktemp("habits"))


@pytest.fixture(scope="session")
def seen():
    """Each of those runs' losses, as its training loop saw them."""
    return json.loads((FIXTURES / "habits.json").read_text())


@pytest.fixture(scope="session")
def reported():
    """The values as the tools themselves gave them back."""
    return json.loads((FIXTURES / "expected.json").read_text())


@pytest.fixture
def write(tmp_path):
    """Save text under tmp_path, or a list of losses as a CSV log."""

    def save(name, content):
        if not isinstance(content, str):
            content = "epoch,val_loss\n" + "".join(f"{epoch},{v}\n" for epoch, v in enumerate(content))
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
        return path

    return save

import json
import tarfile
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
collect_ignore = ["fixtures"]


@pytest.fixture
def logs(tmp_path):
    """A copy of the logs that the real tools wrote; see fixtures/make.py."""
    with tarfile.open(FIXTURES / "logs.tar.xz") as archive:
        archive.extractall(tmp_path / "logs", filter="data")
    return tmp_path / "logs"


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

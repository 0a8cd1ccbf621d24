import pytest

from antehoc.inputs.tables import read_sheet


@pytest.fixture
def read(tmp_path):
    """Save some text or bytes under a name, and read it back as a dict of columns."""

    def save_and_read(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sheet(path).to_dict(as_series=False)

    return save_and_read

from pathlib import Path

import pytest


@pytest.fixture
def logs():
    """Logs that Inspect and lm-evaluation-harness wrote."""
    return Path(__file__).parents[1] / "inputs" / "fixtures"

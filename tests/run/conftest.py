import signal
import subprocess
import sys
import time

import pytest


@pytest.fixture
def start_run():
    """Start `antehoc run` as a process that hears Ctrl-C, even if the tests run in the background."""

    def start(study, *options):
        return subprocess.Popen(
            [sys.executable, "-m", "antehoc", "run", study.folder, *map(str, options)],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait

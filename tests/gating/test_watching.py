import subprocess
import sys

import pytest

import antehoc
from antehoc.gating import watching

FALLING = [6, 5, 4, 3, 2, 1]


@pytest.fixture
def train(write, monkeypatch):
    """Log one more value of each curve whenever the watcher sleeps; the list counts the sleeps."""

    def start(**curves):
        sleeps = []

        def sleep(seconds):
            sleeps.append(seconds)
            for name, values in curves.items():
                if len(sleeps) <= len(values):
                    write(f"runs/{name}.csv", values[: len(sleeps)])

        monkeypatch.setattr(watching.time, "sleep", sleep)
        monkeypatch.setattr(watching.time, "monotonic", lambda: sum(sleeps))
        return sleeps

    return start


@pytest.mark.parametrize(("values", "points"), [([3, 2, "nan", 1, 1], 3), ([3, 2.5, 0, 0, 0], 4)])
def test_watching_ends_with_1_as_soon_as_a_run_is_lost(train, cli, tmp_path, values, points):
    train(a=values, b=FALLING)
    answer = cli("gate", tmp_path / "runs", "--watch", "--json")
    assert (answer.code, answer.json["runs"][0]["points"]) == (1, points)
    assert "waiting" in answer.err


def test_a_run_that_may_recover_is_followed_to_its_end(train, tmp_path):
    sleeps = train(a=[3, 9, 9, 9, 9, 9, 9, 2, 1, 1], b=[2, "nan"])
    result = antehoc.gate(tmp_path / "runs", watch=True, max_failed=1, interval=1, idle=30)
    assert (result.decision, result.runs[0].points, len(sleeps)) == ("GO", 10, 40)


def test_a_log_that_never_comes_is_an_error_in_the_end(train, tmp_path):
    train()
    with pytest.raises(antehoc.InputError, match="no such file"):
        antehoc.gate(tmp_path / "runs", watch=True, idle=60)


def test_watching_ends_with_the_process_that_trains(write):
    path = write("log.csv", FALLING[:3])
    script = f"import time; time.sleep(0.3); open({str(path)!r}, 'a').write('3,3\\n4,2\\n5,1\\n')"
    with subprocess.Popen([sys.executable, "-c", script]) as job:
        assert antehoc.gate(path, watch=True, interval=0.05, pid=job.pid).status == "PASS"

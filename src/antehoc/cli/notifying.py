"""`run --notify`: a command of the user's, told in one line how the run ended."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from antehoc.cli.output import remark
from antehoc.errors import AntehocError
from antehoc.record.status import Status

_SECONDS = 60
_STDERR = 2


@contextmanager
def notifying(command: str | None, folder: Path) -> Iterator[Callable[[Status], None]]:
    """Gives a function to call with the result. An error in the block is told as well, but Ctrl-C is not."""
    try:
        yield lambda status: _notify(command, folder, status.state, _news(status))
    except Exception as error:
        # The lines after the first quote logs and rows, which must not leave the machine unasked.
        cause = str(error).partition("\n")[0] if isinstance(error, AntehocError) else type(error).__name__
        _notify(command, folder, "failed", cause)
        raise


def _news(status: Status) -> str:
    labels = ", ".join(f"{name} is {decision.label}" for name, decision in status.verdicts.items())
    caveats = ["post hoc"] * status.post_hoc + ["in doubt"] * bool(status.doubts)
    return "; ".join(filter(None, [status.reason, labels, *caveats]))


def _notify(command: str | None, folder: Path, state: str, news: str) -> None:
    if not command:
        return
    line = " ".join(f"{folder.name} {state}{': ' * bool(news)}{news}".replace("\0", "").split())
    env = os.environ | {"ANTEHOC_STATE": state, "ANTEHOC_NEWS": line, "ANTEHOC_STUDY": str(folder.absolute())}
    try:
        subprocess.run(
            command,
            shell=True,
            env=env,
            input=f"{line}\n",
            text=True,
            stdout=_STDERR,
            timeout=_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        remark(f"--notify: the command was ended after {_SECONDS} s")
    except subprocess.CalledProcessError as error:
        remark(f"--notify: the command failed with exit code {error.returncode}")

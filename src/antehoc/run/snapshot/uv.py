"""`uv run` in a snapshot would point the project's environment at it, so that is synced beforehand."""

import argparse
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from antehoc.errors import RefusedError
from antehoc.plan.stage import Stage

_VALUED = ("--extra", "--group", "--no-group", "--package", "--project", "--directory", "--python")
_FLAGS = ("--all-extras", "--all-groups", "--all-packages", "--no-dev", "--offline", "--active")
_UNSYNCED = ("--no-sync", "--no-project", "--isolated")


def sync(stages: Iterable[Stage], folder: Path, is_locked: bool) -> None:
    """Do in the live project what each `uv run` would have done before starting its program."""
    commands = {(stage.arguments[0], *_choices(stage.arguments)) for stage in stages if stage.uses_uv}
    unwritten = [each / "uv.lock" for each in (folder, *folder.parents) if not (each / "uv.lock").exists()]
    for uv, *options in sorted(commands):
        if shutil.which(uv) and not any(option in _UNSYNCED for option in options):
            command = [uv, "run", *options, *["--frozen"] * is_locked, "python", "-c", ""]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
            for lock in filter(Path.exists, unwritten):  # the next amendment would take it for a change
                lock.unlink()
            if done.returncode:
                raise RefusedError(f"uv could not prepare the environment:\n{done.stderr[-2000:]}")


def _choices(arguments: list[str]) -> list[str]:
    """The options that say what is installed, and where.

    >>> _choices("uv run --with x --extra gpu --no-dev python train.py --group a".split())
    ['--extra=gpu', '--no-dev']
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in (*_VALUED, "--with", "--with-requirements", "--with-editable", "--env-file", "--index"):
        parser.add_argument(option, action="append", nargs="?", dest=option, default=[])
    for option in (*_FLAGS, *_UNSYNCED):
        parser.add_argument(option, action="store_true", dest=option)
    parser.add_argument("program", nargs=argparse.REMAINDER)
    before = arguments.index("run")
    given = vars(parser.parse_known_args(arguments[1:before] + arguments[before + 1 :])[0])
    valued = [f"{option}={value}" for option in _VALUED for value in given[option] if "{" not in str(value)]
    return valued + [option for option in (*_FLAGS, *_UNSYNCED) if given[option]]

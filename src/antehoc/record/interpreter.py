"""The Python that stages run under, and what is installed in it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from antehoc.errors import InputError
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Stage
from antehoc.record.project import Project

ANTEHOC = Path(__file__).parents[1]

# Folder names are read, not metadata, which takes ten times as long.
_DESCRIBE = """
import glob, json, os, sys, urllib.parse
packages, editable = {}, {}
for entry in reversed(sys.path[1:]):
    for folder in glob.glob(os.path.join(glob.escape(entry), "*-*.dist-info")):
        name, version = os.path.basename(folder)[:-10].rsplit("-", 1)
        packages[name.lower()] = version
        origin = os.path.join(folder, "direct_url.json")
        origin = json.load(open(origin)) if os.path.exists(origin) else {}
        if origin.get("dir_info", {}).get("editable"):
            editable[name.lower()] = os.path.realpath(urllib.parse.unquote(origin["url"][len("file://"):]))
print(json.dumps([sys.version.split()[0], dict(sorted(packages.items())), editable]))
"""
_LOCATE = """
import importlib.util, json, sys
spec = importlib.util.find_spec(sys.argv[1])
print(json.dumps(spec and [*(spec.submodule_search_locations or [spec.origin])][0]))
"""


@dataclass(frozen=True)
class Environment:
    python: str
    packages: dict[str, str]
    editable: dict[str, str]
    """Packages that run from a working copy, with its folder."""


def python_for(stage: Stage | None = None) -> str:
    """The active environment's Python, else antehoc's own, which its bundled studies always get."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    bundled = stage is not None and (stage.call or "").startswith("antehoc.")
    if prefix and not bundled and Path(prefix, "bin", "python").exists():
        return str(Path(prefix, "bin", "python"))
    return sys.executable


def pythons_of(project: Project) -> list[str]:
    """Those that a command is likely to start: the active one, and any in a `.venv` of the project."""
    folders = filter(project.holds, (project.start, *project.start.parents))
    own = (folder / ".venv/bin/python" for folder in folders)
    return list(dict.fromkeys([python_for(), *(str(python) for python in own if python.exists())]))


def is_installed(path: str) -> bool:
    """Whether a path is in an environment, or is antehoc's own."""
    return "/site-packages/" in path or "/dist-packages/" in path or f"{path}/".startswith(f"{ANTEHOC}/")


def describe(python: str) -> Environment:
    return Environment(*json.loads(_ask(python, _DESCRIBE)))


def package_of(call: str) -> str:
    """The package whose source a `call` freezes.

    >>> package_of("lab.train.loop:main"), package_of("antehoc.studies.shortcut.stages:exact")
    ('lab', 'antehoc.studies.shortcut')
    """
    parts = call.partition(":")[0].split(".")
    return ".".join(parts[: 3 if parts[0] == "antehoc" else 1])


def locate(package: str, plan: Plan, folder: Path) -> Path | None:
    """A package's folder or a module's file, as a stage would find it. Nothing is imported."""
    top, *below = package.split(".")
    if top == "antehoc":
        root = ANTEHOC
    else:
        search = [str(stage.env["PYTHONPATH"]) for stage in plan.stages if "PYTHONPATH" in stage.env]
        env = dict(os.environ, PYTHONPATH=os.pathsep.join([".", *search, os.environ.get("PYTHONPATH", ".")]))
        found = json.loads(_ask(python_for(), _LOCATE, top, cwd=folder, env=env))
        if not found:
            return None
        root = Path(os.path.normpath(folder / found))
    path = root.joinpath(*below)
    return next((each for each in (path, path.with_suffix(".py")) if each.exists()), None)


def _ask(python: str, *script: str, cwd: Path | None = None, env: dict[str, str] | None = None) -> bytes:
    done = subprocess.run([python, "-c", *script], capture_output=True, cwd=cwd or "/", env=env)
    if done.returncode:
        raise InputError(f"{python}: does not run: {done.stderr.decode(errors='replace')[-300:]}")
    return done.stdout

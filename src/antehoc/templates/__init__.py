"""What `antehoc init` copies. Each folder here is a study."""

import shutil
import tomllib
from pathlib import Path
from types import SimpleNamespace

from antehoc.errors import InputError
from antehoc.registry import Registry

_OWN = sorted(plan.parent for plan in Path(__file__).parent.glob("*/plan.toml"))
FOLDERS = SimpleNamespace(**{folder.name.replace("-", "_"): folder for folder in _OWN})
TEMPLATES: Registry[Path] = Registry(
    "template", {folder.name: f"{__name__}:FOLDERS.{folder.name.replace('-', '_')}" for folder in _OWN}
)


def titles() -> dict[str, str]:
    """Each template, with the question that it asks."""
    plans = {name: (_folder(name) / "plan.toml").read_text(encoding="utf-8") for name in TEMPLATES}
    return {name: tomllib.loads(plan).get("title", "") for name, plan in plans.items()}


def _folder(template: str) -> Path:
    folder = TEMPLATES.get_or_refuse(template)
    if not isinstance(folder, Path) or not (folder / "plan.toml").is_file():
        raise InputError(
            f'the template "{template}" is not the Path of a folder with a plan.toml; mend its package'
        )
    return folder


def copy(template: str, folder: Path) -> list[str]:
    """Copy a template into a folder, which may hold other files but none that would be replaced."""
    source = _folder(template)
    files = (path for path in sorted(source.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    names = [path.relative_to(source).as_posix() for path in files]
    if taken := next((name for name in names if (folder / name).exists()), None):
        raise InputError(f"{folder / taken}: exists already; choose another folder")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    return names

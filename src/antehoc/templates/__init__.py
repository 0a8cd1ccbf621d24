"""What `antehoc init` copies. Each folder here is a study."""

import shutil
import tomllib
from pathlib import Path

from antehoc.errors import InputError, suggest

_HERE = Path(__file__).parent


def titles() -> dict[str, str]:
    """Each template, with the question that it asks."""
    plans = sorted(_HERE.glob("*/plan.toml"))
    return {
        plan.parent.name: tomllib.loads(plan.read_text(encoding="utf-8")).get("title", "") for plan in plans
    }


def copy(template: str, folder: Path) -> list[str]:
    """Copy a template into a folder, which may hold other files but none that would be replaced."""
    if template not in titles():
        raise InputError(f'there is no template "{template}"; {suggest(template, titles())}')
    source = _HERE / template
    files = (path for path in sorted(source.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    names = [path.relative_to(source).as_posix() for path in files]
    if taken := next((name for name in names if (folder / name).exists()), None):
        raise InputError(f"{folder / taken}: exists already; choose another folder")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    return names

"""The code that a study runs without naming its files: the packages that it calls, and its project's own."""

from collections.abc import Iterator
from pathlib import Path

from antehoc.errors import InputError, suggest
from antehoc.plan.plan import Plan
from antehoc.record.ignoring import git_ignored, walk
from antehoc.record.interpreter import describe, is_installed, locate, package_of, pythons_of
from antehoc.record.paths import PLAN
from antehoc.record.project import Project
from antehoc.record.snapshot import PACKAGE

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", ".python-version")


def of_packages(plan: Plan, project: Project) -> Iterator[tuple[str, str]]:
    """The name and path of each file of the packages that a `call` or `freeze_packages` names."""
    wanted = {package_of(stage.call): f"stage.{stage.name}.call" for stage in plan.stages if stage.call}
    for package, key in (dict.fromkeys(plan.freeze_packages, "freeze_packages") | wanted).items():
        root = locate(package, plan, project.start)
        if root is None:
            nearby = [path.stem for path in project.start.glob("*.py")]
            hint = suggest(package, nearby) if nearby else "put it in the study folder or install it"
            raise InputError(f'{PLAN}, {key}: there is no module "{package}"; {hint}')
        installed = is_installed(str(root))
        for below in walk(root) if root.is_dir() else [""]:
            if project.holds(root) and not installed:
                yield project.name(root / below), str(root / below)
            elif not (installed and below) or below.endswith(".py"):
                yield f"{PACKAGE}{package}/{below}", str(root / below)


def of_project(plan: Plan, project: Project) -> Iterator[Path]:
    """What cells take from the rest of the repository: its `.env`, and whatever is installed editable."""
    if not plan.stages or project.start == project.folder:
        return
    above = [folder for folder in project.start.parents if project.holds(folder)]
    yield from (folder / ".env" for folder in above if (folder / ".env").is_file())
    if all((stage.call or "").startswith("antehoc.") or not stage.has_process for stage in plan.stages):
        return
    installs = (describe(python).editable for python in pythons_of(project))
    roots = {Path(root) for each in installs for name, root in each.items() if name != "antehoc"}
    if any(stage.uses_uv for stage in plan.stages):  # it will install the nearest project
        roots.update([each for each in (project.start, *above) if (each / "pyproject.toml").exists()][:1])
    for root in filter(project.holds, sorted(roots)):
        yield from (root / name for name in _MANIFESTS if (root / name).is_file())
        yield from [root / "src"] if (root / "src").is_dir() else _packages_in(root)


def _packages_in(root: Path) -> list[Path]:
    is_ignored = git_ignored(root)
    folders = (marker.parent for marker in root.glob("*/__init__.py"))
    return [
        each for each in folders if each.name not in ("test", "tests") and not is_ignored(f"{each.name}/")
    ]

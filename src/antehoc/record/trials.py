"""The times that a draft was tried. They wait in `work/` until the next version puts them on the record."""

from datetime import UTC, datetime
from pathlib import Path

from antehoc.record.paths import StudyPaths


def note(paths: StudyPaths, what: str) -> None:
    with _file(paths).open("a", encoding="utf-8") as file:
        print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", *what.split(), file=file)


def pending(paths: StudyPaths) -> tuple[str, ...]:
    return tuple(_file(paths).read_text(encoding="utf-8").splitlines()) if _file(paths).exists() else ()


def forget(paths: StudyPaths) -> None:
    _file(paths).unlink(missing_ok=True)


def _file(paths: StudyPaths) -> Path:
    return paths.private / "tried"

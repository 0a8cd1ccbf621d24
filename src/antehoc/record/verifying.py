"""Check that the files on disk are still the ones that were frozen or recorded."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from antehoc.errors import RefusedError
from antehoc.record.events import Finished
from antehoc.record.hashing import Hasher, differences
from antehoc.record.interpreter import locate
from antehoc.record.kinds import is_front_page
from antehoc.record.project import Project
from antehoc.record.secrets import credential_line
from antehoc.record.snapshot import PACKAGE
from antehoc.record.store import Record

_MOST_DIFF_LINES = 40


class FrozenFileError(RefusedError):
    """A frozen file is no longer what it was."""

    def __init__(self, name: str, change: str, diff: str = "") -> None:
        self.summary = f"{name} was {change} after freezing"
        super().__init__(f"{self.summary}; put it back, or record the change with `antehoc amend`{diff}")


class Verifier:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._project = Project.of(record.history.plan, record.paths.folder)
        self._locate = cache(lambda package: locate(package, record.history.plan, self._project.start))
        self.hasher = Hasher()

    def require_frozen_files(self, among: Callable[[str], bool] = lambda _: True) -> None:
        for name in filter(among, self._record.history.version.snapshot.files):
            self.require(name)

    def require(self, name: str) -> None:
        """Refuse a file that differs. A README may, since cells are given the record's copy."""
        if self.is_frozen(name) or (is_front_page(name) and self._record.copy_of(name)):
            return
        path = Path(self.path(name))
        if not path.is_file():
            copy = self._record.copy_of(name)
            where = (
                f"record/{copy} is its copy"
                if copy
                else "the record has only its hash, so a clone may lack it"
            )
            raise FrozenFileError(name, "removed", f"\n  {where}")
        raise FrozenFileError(name, "changed", self._diff(name, path))

    def is_frozen(self, name: str) -> bool:
        try:
            return self.hasher.file(self.path(name)) == self._record.history.version.snapshot.files[name]
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return False

    def path(self, name: str) -> str:
        """Where a frozen file is now. Empty for one of a package that is gone."""
        if not name.startswith(PACKAGE):
            return self._project.path(name)
        package, _, below = name.removeprefix(PACKAGE).partition("/")
        root = self._locate(package)
        return str(root / below) if root else ""

    def require_sources(self) -> None:
        """Result files may be taken away once they are read, but those that stay must give the verdict."""
        for name, read in self._record.history.sources.items():
            path = self._record.paths.folder / name
            if path.is_file() and self.hasher.file(path) != read:
                raise RefusedError(
                    f"{name} was changed after its rows were recorded; "
                    "put it back, or have it read again with `antehoc amend`"
                )

    def altered_outputs(self, cells: Iterable[Finished]) -> Iterator[tuple[str, str, str]]:
        """Each cell whose folder differs from the ledger, with the entry and what became of it."""
        for finished in cells:
            found = self.hasher.outputs(self._record.paths.work / finished.cell, finished.outputs)
            for name, change in differences(finished.outputs, found).items():
                yield finished.cell, f"work/{finished.cell}/{name}", change

    def _diff(self, name: str, path: Path) -> str:
        copy = self._record.copy_of(name)
        if copy is None or path.stat().st_size > 2**22:
            return ""
        before, after = self._record.read(copy), path.read_bytes()
        if b"\0" in before + after or credential_line(after, name):
            return ""
        if before.splitlines() == after.splitlines():
            return "\n  only its line endings differ"
        old, new = (content.decode(errors="replace").splitlines() for content in (before, after))
        lines = difflib.unified_diff(old, new, f"frozen/{name}", name, n=1, lineterm="")
        return "".join(f"\n  {line[:200]}" for line in islice(lines, _MOST_DIFF_LINES))

"""Keeps a cell's Python processes to the snapshot. Each of them imports this first, through PYTHONPATH.

Imports that lead to the live project are sent to the snapshot. Opening a project file that was not frozen
ends the cell. What is noticed goes to a report, which `antehoc.run.snapshot.reads` interprets.

This runs under any Python from 3.8 and on every start, so it imports only what `site` has loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER, REPORT = "ANTEHOC_SNAPSHOT", "ANTEHOC_READS"
BOUNDS = "bounds"
_MOST_REMEMBERED = 20_000

# Installed software, and code that libraries generate or download for themselves.
_NOT_THE_USERS = ("/site-packages/", "/dist-packages/", "/__pycache__/", ".egg-info/", "/.git/")
_SYSTEM = ("/usr/", "/opt/", "/etc/", "/nix/", "/Library/", "/Applications/")
_GENERATED = ("/.", "/torchinductor_", "/ray/session_")
# Libraries look for these in every folder above their own.
_SOUGHT_UPWARDS = (".", "pyproject.toml", "setup.", "tox.ini", "requirements")


def parse(content: bytes) -> dict[str, list[str]]:
    r"""The values of each kind in a report, or in the bounds.

    >>> parse(b"read /a b\0read /c\0")
    {'read': ['/a b', '/c']}
    """
    found: dict[str, list[str]] = {}
    for entry in os.fsdecode(content).split("\0")[:-1]:
        kind, _, value = entry.partition(" ")
        found.setdefault(kind, []).append(value)
    return found


class Guard:
    """Paths in a snapshot are its root followed by the live path. Folders here end in a slash."""

    def __init__(self, own: str, report: str) -> None:
        with open(os.path.join(os.path.dirname(own), BOUNDS), "rb") as file:
            bounds = parse(file.read())
        self.own, self.shared, self.report = own, bounds["shared"][0], report
        self.start, self.taken = bounds["start"][0], int(bounds["taken"][0])
        self.project, self.omitted = tuple(bounds["project"]), tuple(bounds.get("omitted", ()))
        self.front_pages = tuple(bounds.get("front", ()))
        self.installed, self.packages = _installed()
        around = [*self.installed, sys.prefix, sys.base_prefix, *bounds["free"]]
        self.free = tuple(
            path + "/"
            for path in {form(each) for each in around for form in (os.path.abspath, os.path.realpath)}
            if not any(folder.startswith(path.rstrip("/") + "/") for folder in self.project)
        )
        self.seen: set[tuple[str, str]] = set()
        self.stat, self.hooks = os.stat, list(sys.path_hooks)

    def install(self) -> None:
        self.note("python", " ".join([sys.version.split()[0], *self.packages]))
        sys.path_hooks.insert(0, self.finder)
        for entry in [each for each in sys.path_importer_cache if each not in self.installed]:
            del sys.path_importer_cache[entry]
        sys.meta_path[:] = [
            _Editable(each, self) if "editable" in getattr(each, "__module__", "") else each
            for each in sys.meta_path
        ]
        probe: Any = _Probe(self)
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if os.stat in able:
                able.add(probe)
        os.stat = probe

        def listen(event: str, arguments: tuple[Any, ...]) -> None:
            if event in heard:
                heard[event](*arguments)

        heard: dict[str, Any] = {
            "open": self.on_open,
            "os.rename": lambda _, target, *rest: self.on(self.write, target),
            "os.listdir": self.on_listing,
            "os.scandir": self.on_listing,
            "sqlite3.connect": lambda path: self.on(self.read, path),
        }
        sys.addaudithook(listen)

    def on_open(self, path: Any, _: object, flags: int) -> None:
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.on(self.read, path)
        # `numpy.memmap` opens for writing in order to read. If it does write, that is found afterwards.
        if flags & os.O_WRONLY or (flags & os.O_RDWR and flags & os.O_CREAT):
            self.on(self.write if flags & (os.O_TRUNC | os.O_EXCL) else self.change, path)

    def on_listing(self, path: Any) -> None:
        caller = sys._getframe(1).f_back  # past `listen`
        name = caller.f_globals.get("__name__", "") if caller else ""
        if "importlib" not in name and name != __name__:
            self.on(self.listing, path or ".")

    def on(self, judge: Any, given: Any) -> None:
        """Call `judge(root, live path)`, once a path. The root is empty outside the snapshot."""
        try:
            path = os.path.abspath(os.fsdecode(given))
        except (TypeError, OSError):  # a descriptor, or the working folder is gone
            return
        above, cached, name = path.rpartition("/__pycache__/")
        if cached and name.endswith(".pyc") and judge == self.read:  # the source is then never opened
            path = f"{above}/{name.partition('.')[0]}.py"
        if (judge.__name__, path) in self.seen or "\0" in path:
            return
        if len(self.seen) > _MOST_REMEMBERED:
            self.seen.clear()
        self.seen.add((judge.__name__, path))
        root, live = self.split(path)
        if not self.is_free(live):
            if not root and not (live + "/").startswith(self.project):
                root, live = self.split(os.path.realpath(live))
            if not self.is_free(live):
                judge(root, live)

    def read(self, root: str, live: str) -> None:
        if os.path.basename(live).lower().startswith(self.front_pages):
            self.note("front", live)
        if root:
            if not os.path.lexists(root + live):
                self.missed(live)
        elif live.startswith(self.project) or (live.endswith(".py") and _is_users_code(live)):
            if self.is_file(self.shared + live):
                self.note("read", live)
            elif self.is_file(live) and not self.was_written(live):
                self.refuse("unfrozen", live)

    def write(self, root: str, live: str) -> None:
        if not root and (live.startswith(self.project) or live.endswith(".py")):
            self.note("wrote", live)
        self.change(root, live)

    def change(self, root: str, live: str) -> None:
        if root and os.path.realpath(root + live).startswith(self.shared + "/"):
            self.refuse("shared", live)

    def listing(self, root: str, live: str) -> None:
        """A folder must not look emptier in the snapshot, or fuller outside it, than the plan says."""
        is_above = (self.start + "/").startswith(live.rstrip("/") + "/")
        if is_above or not (root or (live + "/").startswith(self.project)):
            return
        there, kind = _names((root or self.shared) + live), "absent" if root else "unfrozen"
        for name in sorted(name for name in _names(live) - there if not name.startswith(".")):
            path = f"{live}/{name}"
            if not there and not self.is_free(path) and os.path.isdir(path) and self.is_withheld(path):
                self.refuse(kind, live)
            if self.is_file(path) and (self.is_withheld(path) if root else not self.was_written(path)):
                self.refuse(kind, path if there else live)
        for name in () if root else there - _names(live):
            self.note("lost", f"{live}/{name}")

    def probe(self, root: str, live: str) -> None:
        is_own_env = live.endswith("/.env") and live.startswith(self.project)
        if root and (is_own_env or not os.path.basename(live).startswith(_SOUGHT_UPWARDS)):
            self.missed(live)
        elif not root and live.startswith(self.project) and os.path.lexists(self.shared + live):
            self.note("lost", live)

    def missed(self, live: str) -> None:
        """A program that falls back on defaults would quietly run another experiment than its user's."""
        if self.is_file(live) and not os.path.lexists(self.shared + live) and self.is_withheld(live):
            self.refuse("absent", live)

    def finder(self, entry: str) -> Any:
        """The finder for an entry of `sys.path`, or for a package's folder, if it is in the project."""
        root, live = self.split(os.path.abspath(entry))
        is_ours = root or (live + "/").startswith(self.project) or os.path.isdir(self.own + live)
        frozen, unfrozen = (
            (self.usual_finder((root or self.own) + live), self.usual_finder(live))
            if is_ours and not self.is_free(live)
            else (None, None)
        )
        if unfrozen is None:
            raise ImportError
        find_frozen, find_unfrozen = frozen and frozen.find_spec, unfrozen.find_spec

        def find_spec(name: str, target: Any = None) -> Any:
            spec = find_frozen and find_frozen(name, target)
            other = None if spec and spec.origin else find_unfrozen(name, target)
            if other and other.origin:
                if self.is_free(other.origin):
                    return other
                self.missed(other.origin)
            return spec

        chosen = frozen or unfrozen
        chosen.find_spec = find_spec
        return chosen

    def usual_finder(self, folder: str) -> Any:
        for hook in self.hooks:
            try:
                return hook(folder)
            except ImportError:
                continue
        return None

    def split(self, path: str) -> tuple[str, str]:
        for root in (self.own, self.shared):
            if path.startswith(root + "/"):
                return root, path[len(root) :]
        return "", path

    def is_free(self, live: str) -> bool:
        return (live + "/").startswith(self.free) or any(part in live + "/" for part in _NOT_THE_USERS)

    def is_withheld(self, live: str) -> bool:
        """Whether the user has it, and has not said that cells are to run without it."""
        return not (live + "/").startswith(self.omitted) and self.stat(live).st_ctime_ns < self.taken

    def is_file(self, path: str) -> bool:
        try:
            return self.stat(path).st_mode & 0o170000 == 0o100000
        except OSError:
            return False

    def was_written(self, live: str) -> bool:
        """By any process of this cell."""
        with open(self.report, "rb") as file:
            return live in parse(file.read()).get("wrote", ())

    def note(self, kind: str, value: str) -> None:
        with open(self.report, "ab", buffering=0) as file:
            file.write(os.fsencode(f"{kind} {value}\0"))

    def refuse(self, kind: str, live: str) -> None:
        """An exception could be caught, and a worker replaced, so the whole cell is ended."""
        self.note(kind, live)
        os.killpg(0, 9)


class _Probe:
    """Stands for `os.stat`, which raises no audit event, and through which `exists` asks for a file."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self.__name__ = guard, "stat"

    def __call__(self, path: Any, **options: Any) -> os.stat_result:
        try:
            return self._guard.stat(path, **options)
        except FileNotFoundError:
            if options.get("dir_fd") is None:
                self._guard.on(self._guard.probe, path)
            raise

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (os, "stat")


class _Editable:
    """Stands for the finder of an editable install that maps names straight to live files."""

    def __init__(self, finder: Any, guard: Guard) -> None:
        self._finder, self._guard = finder, guard

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec, guard = self._finder.find_spec(name, path, target), self._guard
        if spec and spec.origin and not guard.is_free(spec.origin):
            frozen = guard.own + os.path.realpath(spec.origin)
            if guard.is_file(frozen):
                from importlib.util import spec_from_file_location

                return spec_from_file_location(name, frozen)
        return spec

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)


def _installed() -> tuple[list[str], list[str]]:
    """The entries of `sys.path` that hold installed software, and its `NAME-VERSION`s, first found first."""
    folders, packages = [os.path.dirname(os.__file__)], []
    for entry in sys.path:
        if found := [name[:-10] for name in _names(entry) if name.endswith(".dist-info")]:
            folders.append(entry)
            packages += found
    return folders, packages


def _names(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _is_users_code(path: str) -> bool:
    return not (path.startswith(_SYSTEM) or any(part in path for part in _GENERATED))


def _hand_over() -> None:
    """Import the `sitecustomize` that this one hides, if there is one."""
    finder: Any = sys.modules["_frozen_importlib_external"].PathFinder
    for entry in list(sys.path):
        spec = finder.find_spec(__name__, [entry])
        if spec and spec.origin and not os.path.samefile(spec.origin, __file__):  # a snapshot links to this
            from importlib.util import module_from_spec

            sys.modules[__name__] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[__name__])
            return


if __name__ == "sitecustomize":
    if os.path.dirname(__file__).endswith("/snapshot/hook"):  # elsewhere it is a guest among the user's code
        sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    if os.path.isdir(os.environ.get(FOLDER, "")):
        Guard(os.environ[FOLDER], os.environ[REPORT]).install()
    _hand_over()

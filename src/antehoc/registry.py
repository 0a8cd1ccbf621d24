"""Named parts that antehoc and other packages supply alike: readers, metrics, executors and templates."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import TypeVar

from antehoc.errors import InputError, suggest

Part = TypeVar("Part")


class Registry(Mapping[str, Part]):
    """Parts by name, each given as `module:attribute` and imported on first use.

    Another package adds one under the entry point group `antehoc.KINDs`, such as `antehoc.readers`.
    It cannot replace a built-in part, so a plan means the same wherever it is read.

    >>> Registry("codec", {"json": "json:loads"}).get_or_refuse("json")("[1]")
    [1]
    """

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self.kind, self.built_in = kind, built_in

    @cached_property
    def installed(self) -> dict[str, str]:
        """Other packages' parts. Finding them reads every package's metadata, so it is put off."""
        from importlib.metadata import entry_points

        found = sorted(entry_points(group=f"antehoc.{self.kind}s"), key=lambda each: each.name)
        return {each.name: each.value for each in found if each.name not in self.built_in}

    def get_or_refuse(self, name: str) -> Part:
        if name not in self:
            raise InputError(f'there is no {self.kind} "{name}"; {suggest(name, self)}')
        return self[name]

    def __getitem__(self, name: str) -> Part:
        if name in self.built_in:
            return resolve_name(self.built_in[name])
        target = self.installed[name]
        try:
            return resolve_name(target)
        except Exception as error:  # a stranger's module can fail in any way
            raise InputError(
                f'the {self.kind} "{name}" ({target}) cannot be loaded: {type(error).__name__}: {error}; '
                "mend or uninstall its package"
            ) from error

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self.installed

    def __iter__(self) -> Iterator[str]:
        yield from self.built_in
        yield from self.installed

    def __len__(self) -> int:
        return len(self.built_in) + len(self.installed)

"""Who froze an anonymous study: a salted commitment in the ledger, and its opening outside the study."""

import re
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from antehoc.errors import InputError
from antehoc.record import canonical, seals
from antehoc.record.hashing import hash_bytes, readable
from antehoc.record.history import History
from antehoc.record.identity import Identity, telling, words_around
from antehoc.record.paths import write_durably

ANONYMOUS = "anonymous"


class Opening(BaseModel):
    """All that one version's event and files would have said of its authors."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    digest: str
    by: str
    commit: str
    dirty: bool
    signature: str
    signers: str
    salt: str = Field(default_factory=lambda: secrets.token_hex(32))

    @property
    def commitment(self) -> str:
        return hash_bytes(canonical.dumps(self.model_dump()))


class Proof(BaseModel):
    """The authors' own file: the openings so far, and the words that they asked to hide or to allow."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    openings: tuple[Opening, ...] = ()
    hide: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path}: is not the file that `antehoc freeze --anonymous` wrote") from None

    @classmethod
    def kept_for(cls, history: History) -> Self:
        """This user's, which is empty if someone else froze the study."""
        path = proof_path(history)
        return cls.read(path) if path else cls()

    def with_words(self, hide: Iterable[str], allow: Iterable[str]) -> Self:
        words = {"hide": {*self.hide, *hide}, "allow": {*self.allow, *allow} - set(hide)}
        return self.model_copy(update={name: tuple(sorted(each)) for name, each in words.items()})

    def opening(self, commitment: str) -> Opening | None:
        return next((each for each in self.openings if each.commitment == commitment), None)

    def identity(self, folder: Path) -> Identity:
        """What is known of the authors, from this file and from around the study."""
        names = {each.by for each in self.openings}
        for each in self.openings:
            principals = re.findall(r"^\s*([^#\s]\S*)", each.signers, re.MULTILINE)
            names.update(",".join(principals).split(","), (each.commit[:end] for end in (7, 8, 12, None)))
        return Identity({*words_around(folder), *telling(names), *self.hide}, self.allow)

    def keep(self) -> None:
        path = _path(self.openings[-1].commitment)
        seals.keys_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_durably(path, readable(self.model_dump()))


def is_anonymous(history: History) -> bool:
    return bool(history.versions and history.versions[0].frozen.authors)


def proof_path(history: History) -> Path | None:
    """The newest that this user has, which holds the earlier openings too."""
    paths = (_path(each.frozen.authors) for each in reversed(history.versions) if each.frozen.authors)
    return next((path for path in paths if path.is_file()), None)


def _path(commitment: str) -> Path:
    return seals.keys_folder() / "authors" / f"{commitment[:16]}.json"

"""Held-out data, encrypted with age to a key that is kept outside the study."""

import os
import shutil
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from antehoc.errors import InputError, RefusedError
from antehoc.record.hashing import Hasher

if TYPE_CHECKING:
    from pyrage.x25519 import Identity

KEYS = "ANTEHOC_KEYS"
_OWN_KEY = "seals.key"
_FOLDER_SUFFIX = ".tar.age"


@dataclass(frozen=True)
class Seal:
    path: Path
    key: Path | None
    """Where the private key is; None if it is someone else's."""
    removed: bool


def keys_folder() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(os.environ.get(KEYS) or config / "antehoc" / "keys")


def clear_name(sealed: Path) -> str:
    """The name of what a seal holds.

    >>> clear_name(Path("test.csv.age")), clear_name(Path("rooms.tar.age"))
    ('test.csv', 'rooms')
    """
    return sealed.name.removesuffix(_FOLDER_SUFFIX).removesuffix(".age")


def fingerprints(sealed: Path) -> Path:
    """The file beside a seal that lists the hashes of its clear files, so that a stray copy is noticed."""
    return sealed.with_name(f"{sealed.name}.sha256")


def seal(source: Path, to: str | None = None, remove: bool = False) -> Seal:
    """Encrypt a file or folder to `NAME.age` or `NAME.tar.age`, beside it."""
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder")
    if to and remove:
        raise InputError(
            "--remove needs a test decryption, which --to rules out; remove the original yourself"
        )
    source, real, keys = source.absolute(), source.resolve(), keys_folder().resolve()
    if Path.cwd().is_relative_to(real) or keys.is_relative_to(real) or real == keys / _OWN_KEY:
        raise InputError(f"{source}: holds the working folder or the keys; seal only the held-out data")
    # A tar file of the user's own must not be mistaken for one of ours when it is opened.
    suffix = _FOLDER_SUFFIX if source.is_dir() or source.suffix == ".tar" else ".age"
    target = source.with_name(source.name + suffix)
    if target.exists():
        raise InputError(f"{target}: exists already; move it away to seal again")
    key = encrypt(source, target, to)
    hashes = _clear_hashes(source)
    fingerprints(target).write_text("".join(f"{digest}\n" for digest in sorted(set(hashes.values()))))
    if remove:
        _remove_once_proven(source, target, hashes)
    return Seal(target, key, remove)


def encrypt(source: Path, target: Path, to: str | None = None) -> Path | None:
    """Write the encrypted form of `source`, and say where the key is if it is ours."""
    import pyrage

    key, recipient = (None, _recipient(to)) if to else _own_key()
    draft = target.with_name(f"{target.name}.part")
    if target.name.endswith(_FOLDER_SUFFIX):
        with tempfile.TemporaryFile(dir=target.parent) as packed, draft.open("wb") as file:
            with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
                archive.add(source, clear_name(target), filter=_anonymous)
            packed.seek(0)
            pyrage.encrypt_io(packed, file, [recipient])
    else:
        pyrage.encrypt_file(str(source), str(draft), [recipient])
    draft.replace(target)
    return key


def decrypt(sealed: Path, folder: Path) -> Path:
    """Put the clear file or folder in `folder`, which only its owner can read."""
    import pyrage

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    clear = folder / clear_name(sealed)
    try:
        if sealed.name.endswith(_FOLDER_SUFFIX):
            with tempfile.TemporaryFile(dir=folder) as packed, sealed.open("rb") as file:
                pyrage.decrypt_io(file, packed, _identities())
                packed.seek(0)
                with tarfile.open(fileobj=packed, mode="r:") as archive:
                    _extract(archive, folder)
        else:
            pyrage.decrypt_file(str(sealed), str(clear), _identities())
    except (pyrage.DecryptError, tarfile.TarError) as error:
        raise RefusedError(
            f"{sealed.name}: cannot be opened ({error}); put its key in {keys_folder()}, "
            f"or set {KEYS} to the folder that holds it"
        ) from None
    return clear


def _extract(archive: tarfile.TarFile, folder: Path) -> None:
    if hasattr(tarfile, "data_filter"):
        archive.extractall(folder, filter="data")
        return
    from antehoc.record.snapshot import is_inside

    for member in archive:  # Python before 3.11.4, as in Debian 12; `encrypt` writes only files and folders
        if not (member.isfile() or member.isdir()) or not is_inside(member.name):
            raise tarfile.TarError(f"{member.name} is not a plain file inside it")
        archive.extract(member, folder, set_attrs=member.isfile())


def _remove_once_proven(source: Path, target: Path, hashes: dict[Path, str]) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if _clear_hashes(decrypt(target, Path(scratch))) != hashes:
            raise RefusedError(f"{target}: did not decrypt to the original, which was therefore kept")
    os.sync()
    if source.is_dir() and not source.is_symlink():
        shutil.rmtree(source)
    else:
        source.unlink()


def _clear_hashes(source: Path) -> dict[Path, str]:
    walk = os.walk(source, followlinks=True)
    files = [Path(root, name) for root, _, names in walk for name in names] if source.is_dir() else [source]
    return {path.relative_to(source): Hasher().file(path) for path in files}


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _recipient(public_key: str) -> Any:
    import pyrage

    kind = pyrage.ssh if public_key.startswith("ssh-") else pyrage.x25519
    try:
        return kind.Recipient.from_str(public_key.strip())
    except pyrage.RecipientError:
        raise InputError('--to takes a public key that starts with "age1" or "ssh-"') from None


def _own_key() -> tuple[Path, Any]:
    from filelock import FileLock
    from pyrage.x25519 import Identity

    path = keys_folder() / _OWN_KEY
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            with path.open("w") as file:
                print(Identity.generate(), file=file, flush=True)
                os.fsync(file.fileno())
    return path, _age_identities(path)[0].to_public()


def _age_identities(path: Path) -> "list[Identity]":
    from pyrage.x25519 import Identity

    words = path.read_text(errors="replace").split()
    return [Identity.from_str(word) for word in words if word.startswith("AGE-SECRET-KEY-")]


def _identities() -> list[Any]:
    """Every age key and unencrypted SSH key in the keys folder."""
    import pyrage

    found: list[Any] = []
    for path in sorted(filter(Path.is_file, keys_folder().glob("*"))):
        try:
            is_ssh = b"PRIVATE KEY" in path.read_bytes()
            found += [pyrage.ssh.Identity.from_buffer(path.read_bytes())] if is_ssh else _age_identities(path)
        except pyrage.IdentityError as error:
            raise InputError(f"{path}: cannot be used as a key ({error})") from None
    return found

"""Approval as an SSH signature. `ssh-keygen -Y` does all the cryptography."""

import subprocess
import tempfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from antehoc.errors import InputError

_NAMESPACE = "antehoc"


def statement(digest: str, version: int = 1, amends: str = "", kept: Iterable[str] = ()) -> bytes:
    """What an approver signs. An amendment's says what it replaces, so an old approval cannot be reused.

    >>> statement("b2", 2, "a1", ["train"])
    b'antehoc approve b2 as version 2 after a1 keeping [train]\\n'
    """
    context = f" as version {version} after {amends} keeping [{','.join(sorted(kept))}]" if amends else ""
    return f"antehoc approve {digest}{context}\n".encode()


def sign(message: bytes, key: Path) -> bytes:
    done = _ssh_keygen("sign", "-n", _NAMESPACE, "-f", str(key.absolute()), message=message)
    if done.returncode:
        raise InputError(f"{key}: cannot sign with it: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def signer(message: bytes, signature: bytes, signers: bytes, at: datetime | None = None) -> str | None:
    """Who, of those in an allowed-signers file, signed this message with a key that is valid now, or `at`."""
    when = [f"-Overify-time={at.astimezone():%Y%m%d%H%M%S}"] if at else []
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "signature").write_bytes(signature)
        Path(scratch, "signers").write_bytes(signers)
        files = ("-s", f"{scratch}/signature", "-f", f"{scratch}/signers", *when)
        for name in _ssh_keygen("find-principals", *files).stdout.decode(errors="replace").splitlines():
            if not _ssh_keygen("verify", "-n", _NAMESPACE, "-I", name, *files, message=message).returncode:
                return name
    return None


def is_signature_of(message: bytes, signature: bytes) -> bool:
    """Whether some key, known or not, signed this message."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(signature)
        return not _ssh_keygen(
            "check-novalidate", "-n", _NAMESPACE, "-s", file.name, message=message
        ).returncode


def _ssh_keygen(*arguments: str, message: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=message, capture_output=True)
    except FileNotFoundError:
        raise InputError("signatures need ssh-keygen; install the OpenSSH client, 8.2 or later") from None

"""What must never reach a record: keys, access tokens, and where on whose machine it was made."""

import re
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

_SECRET_NAMES = (
    *(".env*", "*.env", ".netrc", ".pypirc", ".npmrc", ".git-credentials", "kaggle.json", "credentials*"),
    *("*.key", "*.pem", "*.p12", "*.pfx", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "secrets.*"),
)
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg"}
_ANSWERS = re.compile(
    r"((gold|true|correct|model|predicted|final)[_ ]?)?(answer|label|target|prediction|solution|response)s?"
    r"|gold|pred|predicted|y_true|y_pred|ground_truth",
    re.IGNORECASE,
)
_TOKENS = re.compile(
    rb"""
      \b(?: hf_[A-Za-z0-9]{30,} | gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
          | sk-[\w-]{0,60}?[A-Za-z0-9]{20} | (?:AKIA|ASIA)[0-9A-Z]{16}\b | AIza[\w-]{35}
          | (?:gsk_|xai-|r8_)[A-Za-z0-9]{36,}
          | xox[abprs]-[\w-]{10,} | wandb_v1_\w{30,} | pypi-Ag[\w-]{30,} | AGE-SECRET-KEY-1[0-9A-Z]{50,} )
    | -----BEGIN[ A-Z]{0,20}PRIVATE\ KEY
    | ://[^\s/:@{$]{1,100}:[^\s/@{$]{8,200}@
    | (?i: api[_-]?key | access[_-]?key | secret | token | password | login\(key | bearer )
      ["']?[ \t]{0,9}[:= ][ \t]{0,9}["']?
      (?=[\w+-]{0,200}\d) (?=[\w+-]{0,200}[A-Za-z]) [A-Za-z0-9+][A-Za-z0-9+-]{31}
    """,
    re.VERBOSE,
)


def is_secret_file(name: str) -> bool:
    """Whether a path's name says that it holds credentials.

    >>> is_secret_file("config/.env.local"), is_secret_file("environment.yml")
    (True, False)
    """
    path = PurePosixPath(name.lower())
    named = path.suffix != ".pub" and any(fnmatch(path.name, pattern) for pattern in _SECRET_NAMES)
    return (named and path.suffix != ".py") or not _SECRET_FOLDERS.isdisjoint(path.parts)


def is_answer_column(name: str) -> bool:
    """Whether a column, though it holds numbers, would give a test's answers away.

    >>> is_answer_column("Gold_Answer"), is_answer_column("answer_correct")
    (True, False)
    """
    return bool(_ANSWERS.fullmatch(name))


def token_line(content: bytes) -> int | None:
    """The first line that holds an access token or a private key, if any does."""
    found = _TOKENS.search(content)
    return content.count(b"\n", 0, found.start()) + 1 if found else None


def scrub(text: str, folder: Path) -> str:
    """A stage's own words, less tokens and the folders that its absolute paths pass through.

    >>> scrub("no frames in /home/ann/s/data or /mnt/ann/rooms (3/4)", Path("/home/ann/s"))
    'no frames in data or …/rooms (3/4)'
    """
    text = _TOKENS.sub(b"[removed]", text.encode(errors="replace")).decode(errors="replace")
    return re.sub(r"(?<![\w./:)\]])(/[^/\s]+)+/(?=[^/\s])", "…/", text.replace(f"{folder}/", ""))

"""What must never reach a record: keys, access tokens, and where on whose machine it was made."""

import os
import re
from collections.abc import Iterator
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import Any

LONGEST_TEXT = 500

_SECRET_NAMES = (
    *(
        ".env*",
        "*.env",
        ".netrc",
        ".pypirc",
        ".npmrc",
        ".git-credentials",
        "kaggle.json",
        "credentials*",
        ".pgpass",
    ),
    *(
        "*.key",
        "*.pem",
        "*.p12",
        "*.pfx",
        "id_rsa*",
        "id_dsa*",
        "id_ecdsa*",
        "id_ed25519*",
        "secret.*",
        "secrets.*",
    ),
)
_SECRET_NAME = re.compile("|".join(map(translate, _SECRET_NAMES)))
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", "secrets", ".secrets"}
_CREDENTIAL_VARIABLE = re.compile(
    r"""(export\s+)?\w*(
          (PASSWORD|PASSWD|SECRET|API_?KEY|ACCESS_KEY(_ID)?)\s*= | (KEY|TOKEN)\s*=\s*["']?[\w.+/-]{20}
    )""",
    re.VERBOSE,
)
_SNAPSHOT = re.compile(r"(?<![\w./])(/[^/\s]+)*?/\.antehoc/snapshot/\w+(?=/)")

# A line can hold a credential only if it has one of these signs, or a long run of letters and digits.
_SIGNS = [
    *(
        re.compile(word + rb"""\w{0,12}["'\]]{0,2}[ \t]{0,9}[:=(][ \t=]{0,9}""" + value)
        for words, value in (
            ([b"pass", b"pwd", b"secret"], rb"\S{4}"),
            ([b"key", b"token"], rb"[\"']?[\w.+/-]*\d"),
        )
        for word in words
    ),
    re.compile(rb"://[^\s/:@]{1,100}:[^\s/@]{1,200}@"),
    re.compile(rb"private key"),
    re.compile(rb"--password "),
]
_ALPHANUMERIC_AS_A = bytes(ord("a") if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_LONG_RUN = re.compile(b"a" * 12 + b"a*")
_WORDS = re.compile(rb"[A-Z]{0,6}[a-z]++(?:[A-Z]{1,6}[a-z]++)*+\d{0,3}[A-Zd]{0,4}|[A-Z]{,16}|\d+")
_CHECKSUM = re.compile(rb"^[^@?]*sha256:[0-9a-f]{64}[^@?]*$")  # a lock file is all such lines
_REACH = 400
_PASSWORD = re.compile(r"(?![A-Z_]+$|(?i:null|none|true|false)$)[^\s<\[{$%?][^\s(]{3,}")
_UNLIKE_PROSE = re.compile(r"(?=\S*[A-Za-z])\S*\d\S*(?=\s)")
_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.+/=-]{16,}")
# The scanner looks for assignments, and mostly quoted ones. Keys are also arguments, defaults and headers.
_AFTER_ITS_NAME = re.compile(
    r"""(?: key | token | secret | password | auth(?:orization)? | bearer | login | ^\W*value )
        (?: \W{1,9} (?: str | default | relogin | basic ) )? [^\w./]{1,9} (\w[\w+-]{19,}) (?![\w/(+-])""",
    re.VERBOSE | re.IGNORECASE,
)
_IN_A_SHELL = re.compile(r"""(?:(?:PASSWORD|PASSWD|SECRET)=|--password[ =])([^\s"'`,;]+)""")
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
    *folders, base = name.lower().split("/")
    is_named = bool(_SECRET_NAME.match(base)) and not base.endswith(".pub")
    return is_named or not _SECRET_FOLDERS.isdisjoint(folders)


def is_answer_column(name: str) -> bool:
    """Whether a column, though it holds numbers, would give a test's answers away.

    >>> is_answer_column("Gold_Answer"), is_answer_column("answer_correct")
    (True, False)
    """
    return bool(_ANSWERS.fullmatch(name))


def holds_only_credentials(path: str) -> bool:
    """Whether a file is a `.env` that sets nothing else, so that it cannot change a result."""
    name = path.rpartition("/")[2].lower()
    if not (name.startswith(".env") or name.endswith(".env")) or not Path(path).is_file():
        return False
    lines = [line.strip() for line in Path(path).read_text(errors="replace").splitlines()]
    settings = [line for line in lines if line and not line.startswith("#")]
    return bool(settings) and all(map(_CREDENTIAL_VARIABLE.match, settings))


def credential_line(content: bytes, name: str = "") -> int | None:
    """The first line that holds a password, an access token or a private key, if any does."""
    for start, line in _suspects(content):
        if _credentials(line, name):
            return content.count(b"\n", 0, start) + 1
    return None


def _suspects(content: bytes) -> Iterator[tuple[int, str]]:
    """The few lines that are worth the scanner's time, each with its offset."""
    lower, runs = content.lower(), _LONG_RUN.finditer(content.translate(_ALPHANUMERIC_AS_A))
    places = [found.start() for pattern in _SIGNS for found in pattern.finditer(lower)]
    places += [run.start() for run in runs if len(run[0]) >= 30 or not _WORDS.fullmatch(content, *run.span())]
    end = -1
    for place in sorted(places):
        if place + _REACH // 2 > end and (place > end or content[end : end + 1] not in b"\n"):
            start = max(content.rfind(b"\n", max(0, place - _REACH), place) + 1, place - _REACH)
            line = content[start : place + _REACH].partition(b"\n")[0]
            end = start + len(line)
            if not _CHECKSUM.search(line):
                yield start, line.decode(errors="replace")


def _credentials(line: str, name: str) -> list[str]:
    """What the patterns of `detect-secrets` find, and ours for the services that it lacks."""
    from detect_secrets.plugins.keyword import REGEX_BY_FILETYPE, KeywordDetector
    from detect_secrets.util.filetype import determine_file_type

    found = [os.fsdecode(each[0]) for each in _TOKENS.finditer(line.encode(errors="replace"))]
    found += [each[0] for pattern in _scanners_patterns() for each in pattern.finditer(line)]
    found += filter(_looks_random, _AFTER_ITS_NAME.findall(line))
    found += filter(_PASSWORD.fullmatch, _IN_A_SHELL.findall(line))
    assigned = KeywordDetector().analyze_string(line, REGEX_BY_FILETYPE.get(determine_file_type(name)))
    # In this field a token is usually a piece of text, and a key often a column.
    plausible = _PASSWORD if re.search("pass|pwd|secret", line, re.IGNORECASE) else _KEY
    # An unquoted value runs to the end of the line. Its first word counts if it does not read as prose.
    values = (first[0] if (first := _UNLIKE_PROSE.match(value)) else value for value in assigned)
    return found + [value for value in values if plausible.fullmatch(value)]


def _looks_random(text: str) -> bool:
    """Whether it has a long run of letters and digits that are not words.

    >>> _looks_random("Llama3ForCausalLM-8b"), _looks_random("q8Zr2LmX9vTb4NcY7wKd")
    (False, True)
    """
    runs = re.findall(rb"[A-Za-z0-9]{12,}", text.encode())
    return not all(_WORDS.fullmatch(re.sub(rb"(?<=[a-z])\d+(?=[A-Z][a-z]{2})", b"", run)) for run in runs)


@cache
def _scanners_patterns() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    plugins: Any = get_mapping_from_secret_type_to_class().values()
    wanted = (each for each in plugins if issubclass(each, RegexBasedDetector) and "IP" not in each.__name__)
    return [pattern for plugin in wanted for pattern in plugin.denylist]


def scrub(text: str, folder: Path) -> str:
    """A stage's own words, cut short, and less credentials and the folders that its paths pass through.

    >>> scrub("no frames in /home/ann/s/data or /mnt/ann/rooms (3/4)", Path("/home/ann/s"))
    'no frames in data or …/rooms (3/4)'
    """
    # More than is kept is searched, so that the cut cannot leave half a credential unrecognised.
    text = _SNAPSHOT.sub("", text[: 4 * LONGEST_TEXT]).encode(errors="replace").decode()
    for _, line in list(_suspects(text.encode())):
        for credential in _credentials(line, "settings.ini"):
            text = text.replace(credential, "[removed]")
    text = re.sub(r"(?<![\w./:)\]])(/[^/\s]+)+/(?=[^/\s])", "…/", text.replace(f"{folder}/", ""))
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 1]}…"

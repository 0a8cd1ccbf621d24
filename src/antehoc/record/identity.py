"""The words that would tell a reviewer who a study's authors are."""

import re
import socket
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, filterfalse
from pathlib import Path

from antehoc.errors import RefusedError
from antehoc.record.ignoring import git
from antehoc.record.kinds import is_front_page

_MOST_COMMITS = "2000"
_SHORTEST = 3
_ANYBODY = {
    *("root", "user", "admin", "test", "ubuntu", "runner", "localhost", "github", "main", "unknown"),
    *("anonymous", "author", "authors", "the authors", "unnamed", "your name"),
}
_MAIL_FOR_ANYBODY = re.compile(
    r"(gmail|googlemail|outlook|hotmail|live|yahoo|icloud|me|proton|protonmail|pm|fastmail|gmx|web|mail|yandex"
    r"|qq|foxmail|163|126|naver|github|gitlab|example)\..*"
)
# The part of a host's name that an institution registers: tarn.edu in cs.tarn.edu, or tarn.ac.uk.
_INSTITUTION = re.compile(r"[\w-]+(\.(ac|co|com|edu|gov|net|org))?\.\w+$")
# Whoever they name: an address, a home folder, and the host in the name of a TensorBoard file.
_PERSONAL = re.compile(
    r"[\w+-]@[\w-]+(\.[\w-]+)*\.(com|org|net|edu|gov|dev|[a-z]{2})(?![\w(]|\.\w)"
    r"|(?<![\w.])/(home|users)/\w[\w.-]*|tfevents\.\d+\.[\w.-]+"
)
_BYLINE = re.compile(
    r"copyright|©|__author__|@author|orcid"
    r"|^\W{0,16}(author|maintainer|affiliation|created by|written by|entity)s?\b",
    re.MULTILINE,
)
_PACKAGING = re.compile(r"(.*/)?(pyproject\.toml|setup\.(py|cfg)|cargo\.toml|pixi\.toml)")


class Identity:
    """Finds words whole, in any letter case.

    >>> Identity(["Ada Byron", "byron-lab"]).redacted("no model BYRON-LAB/7b for ada_byron")
    'no model [anonymous]/7b for [anonymous]'
    """

    def __init__(self, words: Iterable[str], allowed: Iterable[str] = ()) -> None:
        self._allowed = {_plain(word) for word in allowed}
        wanted = sorted({_plain(word) for word in words} - self._allowed - {""}, key=lambda word: -len(word))
        spellings = "|".join(r"[\s,._-]{0,2}".join(map(re.escape, word.split())) for word in wanted)
        self._pattern = re.compile(rf"(?<![^\W_])(?:{spellings or '(?!)'})(?![^\W_])", re.IGNORECASE)
        self._openings = {word.split()[0] for word in wanted}

    def found_in(self, content: str | bytes) -> str | None:
        """The first word that gives an author away."""
        text = _plain(content if isinstance(content, str) else _decoded(content))
        named = self._pattern.finditer(text) if any(word in text for word in self._openings) else ()
        found = chain((each[0] for each in named), _personal(text))
        return next((word for word in found if word not in self._allowed), None)

    def refuse(self, texts: Mapping[str, str | bytes]) -> None:
        for place, text in texts.items():
            if word := self.found_in(text):
                raise RefusedError(
                    f'{place}: holds "{word}", which would tell a reviewer who you are; '
                    f'if it would not, add --allow "{word}"'
                )

    def redacted(self, text: str) -> str:
        if not self.found_in(text):
            return text
        text = self._pattern.sub("[anonymous]", unicodedata.normalize("NFC", text))
        return re.sub(r"\S+", lambda word: "[anonymous]" if self.found_in(word[0]) else word[0], text)

    def why_withheld(self, name: str, content: bytes) -> str | None:
        """Why a file should only be hashed, if it should. A byline counts, whomever it names."""
        if is_front_page(name) or _PACKAGING.fullmatch(name.lower()):
            return "such files name their authors"
        byline = _BYLINE.search(_decoded(content).lower())
        word = self.found_in(content) or (byline and byline[0].strip("#/*\"' \t\n"))
        return f'it holds "{word}"' if word else None


def words_around(folder: Path) -> set[str]:
    """Names, addresses and remotes, from git, the project's metadata and this machine."""
    settings = (git(folder, "config", key) or "" for key in ("user.name", "user.email", "github.user"))
    # Only those who worked on the study: a fork's history has thousands of strangers.
    history = git(folder, "log", "-n", _MOST_COMMITS, "--format=%an%n%ae", "--", ".") or ""
    project = Path((git(folder, "rev-parse", "--show-toplevel") or "").strip() or folder)
    words = {*map(str.strip, settings), *history.splitlines(), *_remotes(folder), *_declared(project)}
    words |= accounts(words, Path.home().name)
    words |= {
        f"{last} {first}" for first, _, last in (word.strip().rpartition(" ") for word in words) if first
    }
    words |= {(git(folder, "rev-parse", "-q", "--verify", "HEAD") or "").strip()}
    words |= {str(Path.home())} if len(Path.home().parts) > 2 else set()
    words |= set() if (host := socket.gethostname()).isalpha() else {host}  # a plain word may be anything
    return telling(words)


def accounts(words: Iterable[str], *logins: str) -> set[str]:
    """The logins and institutions in these addresses. A login that may be a plain word is left out.

    >>> sorted(accounts(["Max Byron", "mbyron@cs.tarn.ac.uk", "max@gmail.com"], "mb204", "data"))
    ['mb204', 'mbyron', 'tarn.ac.uk']
    """
    split = [_plain(word).partition("@") for word in words]
    names = {part for name, at, _ in split if not at for part in name.split() if len(part) >= _SHORTEST}
    # GitHub's private addresses begin with a number and a plus.
    own = [*map(_plain, logins), *(re.sub(r"^\d+\+|\+.*", "", login) for login, at, _ in split if at)]
    hosts = (found[0] for _, _, host in split if (found := _INSTITUTION.search(host)))

    def is_personal(login: str) -> bool:
        if login.isalpha():
            return any(name in login for name in names - {login})
        return any(map(str.isalpha, login))

    return {*filter(is_personal, own), *filterfalse(_MAIL_FOR_ANYBODY.fullmatch, hosts)}


def telling(words: Iterable[str]) -> set[str]:
    """Without those that anybody might be called."""
    return {word for word in map(_plain, words) if len(word) >= _SHORTEST and word not in _ANYBODY}


def _remotes(folder: Path) -> Iterator[str]:
    """Each remote's path, and the owner of `origin`, who often owns models and data sets too."""
    for line in (git(folder, "config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines():
        key, _, url = line.partition(" ")
        parts = re.split("[/:]", url.rstrip("/").removesuffix(".git"))[-2:]
        yield "/".join(parts)
        yield from parts[:1] if key == "remote.origin.url" and not url.startswith(("/", ".")) else []


def _declared(project: Path) -> Iterator[str]:
    import yaml

    with suppress(OSError, ValueError, AttributeError, TypeError):
        about = tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8")).get("project", {})
        for person in (*about.get("authors", []), *about.get("maintainers", [])):
            yield from map(str, person.values())
    with suppress(OSError, ValueError, AttributeError, TypeError, yaml.YAMLError):
        for person in yaml.safe_load((project / "CITATION.cff").read_bytes()).get("authors", []):
            yield f"{person.get('given-names', '')} {person.get('family-names', '')}"
            yield from (str(person.get(key, "")) for key in ("name", "email", "affiliation", "alias"))


def _personal(text: str) -> Iterator[str]:
    for found in _PERSONAL.finditer(text) if any(sign in text for sign in ("@", "/", "tfevents")) else ():
        start = found.start()
        while "@" in found[0] and start and (text[start - 1].isalnum() or text[start - 1] in "._+-"):
            start -= 1
        yield text[start : found.end()]


def _decoded(content: bytes) -> str:
    """With JSON's escapes undone, as a record spells é as \\u00e9."""
    text = content.decode(errors="replace")
    return re.sub(r"\\u([0-9a-f]{4})|\\[nt]", lambda found: chr(int(found[1] or "20", 16)), text)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().strip()

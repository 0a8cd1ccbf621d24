"""Which frozen files are copied into the record, where anyone may read them. The rest are only hashed."""

from collections.abc import Mapping
from pathlib import Path

from antehoc.errors import RefusedError
from antehoc.record import kinds
from antehoc.record.paths import PLAN
from antehoc.record.secrets import credential_line, is_secret_file

MAX_COPY = 2**20
MAX_COPIES = 16 * 2**20
MOST_FILES = 2000


def copies(paths: Mapping[str, str]) -> tuple[dict[str, bytes], list[str]]:
    """The plan and the smallest files of code and settings; and the names of those that hold credentials."""
    plan = Path(paths[PLAN]).read_bytes()
    if line := credential_line(plan, PLAN):
        raise RefusedError(
            f"{PLAN}, line {line}: holds an access token or key, and records get published; "
            "move it to .env or the environment"
        )
    sizes = {name: Path(path).stat().st_size for name, path in paths.items() if _is_public(name)}
    found, withheld, room = {PLAN: plan}, [], MAX_COPIES
    # The study's own code is the last to be left out.
    for name in sorted(sizes, key=lambda name: (name.startswith("../"), sizes[name], name)):
        path = Path(paths[name])
        if len(found) <= MOST_FILES and sizes[name] <= min(MAX_COPY, room) and path.resolve() == path:
            content = path.read_bytes()
            if credential_line(content, name):
                withheld.append(name)
            else:
                found[name] = content
                room -= len(content)
    return dict(sorted(found.items())), sorted(withheld)


def _is_public(name: str) -> bool:
    is_known = kinds.is_code_or_settings(name) or kinds.is_front_page(name)
    return is_known and name != PLAN and not is_secret_file(name)

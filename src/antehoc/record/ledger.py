"""The ledger's lines: each holds an event, the hash of the line before, and its own.

A line is spelled in the format of the version of the plan that it belongs to.
"""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from antehoc.errors import InputError, RefusedError
from antehoc.record import canonical
from antehoc.record.events import FORMAT, Event
from antehoc.record.hashing import hash_bytes

LEDGER = "ledger.jsonl"
_UNKNOWN = {"extra_forbidden", "union_tag_invalid"}


class DamagedRecordError(RefusedError):
    """A file of the record is not what the ledger says."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"record/{name}: {cause}")


def write_line(event: Event, previous: str, format: int) -> tuple[bytes, str]:
    """The line for an event, and its hash."""
    # Pydantic's JSON mode would mangle a file name that is not UTF-8.
    members = {"event": event.event, **event.model_dump(exclude_defaults=True), "previous": previous}
    spell = _compact if format == 1 else canonical.dumps
    # A long line is spelled once: a stand-in for its hash is cut out, and then filled in.
    blank = hash_bytes(b"the hash that follows " + previous.encode())
    line = spell(members | {"hash": blank})
    own = hash_bytes(_without_hash(line, blank))
    return line.replace(blank.encode(), own.encode()) + b"\n", own


def split_torn(content: bytes) -> tuple[bytes, bytes]:
    """The whole lines, and whatever a crash left after them."""
    end = content.rfind(b"\n") + 1
    return content[:end], content[end:]


def read_lines(content: bytes) -> Iterator[tuple[Event, str]]:
    """Each event with its hash, for as long as the chain holds."""
    previous, format = "", FORMAT
    for number, line in enumerate(content.splitlines(), start=1):
        where = f"{LEDGER}, line {number}"
        try:
            members, format = _members(line, format)
            spelled = _compact(members) if format == 1 else canonical.dumps(members)
            own = members.pop("hash")
            if spelled != line or hash_bytes(_without_hash(line, own)) != own:
                raise DamagedRecordError(where, "the line was changed: it does not match its hash")
            if members.pop("previous") != previous:
                raise DamagedRecordError(where, "the chain breaks: a line was removed, added or moved")
            event = _event(members, where)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise DamagedRecordError(where, "the line is not an event") from None
        yield event, own
        previous = own


def _members(line: bytes, format: int) -> tuple[dict[str, Any], int]:
    """A line's members, and its format: that of the line before, unless it begins a version."""
    members = json.loads(line) if format == 1 else canonical.loads(line)
    if members["event"] != "frozen" or members["format"] == format:
        return members, format
    if members["format"] > FORMAT:
        raise InputError(
            f"record/{LEDGER}: has format {members['format']}, and this antehoc reads up to {FORMAT}; "
            "upgrade antehoc"
        )
    return _members(line, members["format"])


def _event(members: dict[str, Any], where: str) -> Event:
    try:
        return _events().validate_python(members)
    except ValidationError as error:
        if all(each["type"] in _UNKNOWN for each in error.errors()):
            raise InputError(
                f"record/{where}: holds an event or a member that this antehoc does not know; upgrade antehoc"
            ) from None
        raise


def _without_hash(line: bytes, own: str) -> bytes:
    return line.replace(f',"hash":"{own}"'.encode(), b"", 1)


def _compact(members: dict[str, Any]) -> bytes:
    """How format 1 spells a line."""
    return json.dumps(members, separators=(",", ":"), allow_nan=False).encode()


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)

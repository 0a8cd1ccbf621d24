"""The ledger's lines: each holds an event, the hash of the line before, and its own."""

import json
from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter

from antehoc.errors import InputError, RefusedError
from antehoc.record.events import FORMAT, Event
from antehoc.record.hashing import hash_bytes

LEDGER = "ledger.jsonl"


class DamagedRecordError(RefusedError):
    """A file of the record is not what the ledger says."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"record/{name}: {cause}")


def write_line(event: Event, previous: str) -> tuple[bytes, str]:
    """The line for an event, and its hash."""
    # Leaving defaults out keeps lines short; `format` fixes what they are.
    # Pydantic's JSON mode would mangle a file name that is not UTF-8.
    fields = {"event": event.event, **event.model_dump(exclude_defaults=True), "previous": previous}
    own = hash_bytes(_spell(fields))
    return _spell({**fields, "hash": own}) + b"\n", own


def split_torn(content: bytes) -> tuple[bytes, bytes]:
    """The whole lines, and whatever a crash left after them."""
    end = content.rfind(b"\n") + 1
    return content[:end], content[end:]


def read_lines(content: bytes) -> Iterator[tuple[Event, str]]:
    """Each event with its hash, for as long as the chain holds."""
    previous = ""
    for number, line in enumerate(content.splitlines(), start=1):
        where = f"{LEDGER}, line {number}"
        try:
            fields = dict(json.loads(line))
            same_spelling = _spell(fields) == line
            own = fields.pop("hash")
            _refuse_newer(fields)
            if not same_spelling or hash_bytes(_spell(fields)) != own:
                raise DamagedRecordError(where, "the line was changed: it does not match its hash")
            if fields.pop("previous") != previous:
                raise DamagedRecordError(where, "the chain breaks: a line was removed, added or moved")
            event = _events().validate_python(fields)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, RecursionError):
            raise DamagedRecordError(where, "the line is not an event") from None
        yield event, own
        previous = own


def _spell(fields: dict[str, object]) -> bytes:
    return json.dumps(fields, separators=(",", ":"), allow_nan=False).encode()


def _refuse_newer(fields: dict[str, object]) -> None:
    found = fields.get("format")
    if isinstance(found, int) and found > FORMAT:
        raise InputError(
            f"record/{LEDGER}: has format {found}, and this antehoc reads up to {FORMAT}; upgrade antehoc"
        )


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)

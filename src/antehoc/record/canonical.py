"""Canonical JSON (RFC 8785), with one escape for the values that it cannot hold.

Those are file names that are not UTF-8, and integers beyond 2⁵³ − 1. Both become text, marked by U+0000.

>>> dumps({"b": 1.0, "a": [2**64, "caf\\udce9"]})
b'{"a":["\\\\u0000=18446744073709551616","caf\\\\u0000dce9"],"b":1}'
"""

import json
import re
from collections.abc import Callable
from typing import Any

import rfc8785

_LARGEST = 2**53 - 1
_INTEGER = "\0="
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)
_SPELLED_OTHERWISE = re.compile(r"[:,\[]-?(?:\d{16}|\d+\.0[,\]}]|[\d.]+e)")  # long, whole or with an exponent
_ESCAPED = re.compile("\0([0-9a-f]{4})")


def dumps(value: object) -> bytes:
    # Python's own encoder is several times faster, and mostly gives the same.
    plain = _ENCODER.encode(value)
    if "\\u" not in plain and not _SPELLED_OTHERWISE.search(f":{plain},"):
        return plain.encode()
    return rfc8785.dumps(_mapped(value, _escape))


def loads(content: bytes) -> Any:
    """The inverse of `dumps`, but that a whole number comes back as an integer."""
    value = _DECODER.decode(content.decode())
    return _mapped(value, _unescape) if b"\\u0000" in content else value


def _integer(digits: str) -> int | float:
    return number if abs(number := int(digits)) <= _LARGEST else float(digits)


_DECODER = json.JSONDecoder(parse_int=_integer)


def _mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {convert(name): _mapped(part, convert) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(part, convert) for part in value]
    return convert(value)


def _escape(value: object) -> object:
    if isinstance(value, str):
        return (
            value if value.isprintable() else _UNWRITABLE.sub(lambda found: f"\0{ord(found[0]):04x}", value)
        )
    return f"{_INTEGER}{value}" if isinstance(value, int) and abs(value) > _LARGEST else value


def _unescape(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.startswith(_INTEGER):
        return int(value.removeprefix(_INTEGER))
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)

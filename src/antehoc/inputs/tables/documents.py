"""JSON and JSON Lines, as Python writes them: a bare NaN or Infinity is allowed."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from antehoc.errors import InputError
from antehoc.inputs.tables.limits import decode, read_bytes

MAX_DEPTH = 200  # the parser's own limit


def read_json(path: Path) -> Any:
    """A file's document. A `.json` file that holds one document a line gives a list of them."""
    return parse_document(path, read_bytes(path))


def read_json_lines(path: Path, *, live: bool = False) -> Iterator[Any]:
    """Each line's document. With `live`, a last line that is still being written is left out."""
    return parse_json_lines(path, read_bytes(path), live=live)


def parse_json_lines(path: Path, content: bytes, *, live: bool = False) -> Iterator[Any]:
    if re.match(rb"\s*\[\s*\{", content):  # records saved as one array
        return iter(parse_document(path, content))
    return _parse_lines(path, content, live)


def parse_document(path: Path, content: bytes) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        if re.match(r"trailing characters at line (?!1 )\d+ column 1$", str(error)):
            return list(_parse_lines(path, content, live=False))
        raise _not_json(path, content, error) from None


def _parse_lines(path: Path, content: bytes, live: bool) -> Iterator[Any]:
    for number, line in enumerate(BytesIO(content), 1):
        if line.isspace():
            continue
        try:
            yield from_json(line)
        except ValueError as error:
            if live and not line.endswith(b"\n"):
                return
            raise _not_json(path, content, error, number) from None


def _not_json(path: Path, content: bytes, error: ValueError, line: int | None = None) -> InputError:
    decode(path, content)  # a wrong encoding is the better explanation
    cause, _, place = str(error).partition(" at line ")
    where = f"{path}, line {line or place.replace(' column', ', column')}"
    if cause.startswith("recursion limit"):
        return InputError(f"{where}: nested past the limit of {MAX_DEPTH} levels; save flat records")
    if cause.startswith("EOF"):
        each_line = ", and give each record one line" if line else ""
        return InputError(f"{where}: the JSON breaks off here; finish or delete the record{each_line}")
    if content.lstrip().startswith((b"```", b"//", b"#")):
        return InputError(f"{path}, line 1: JSON has no comments or code fences; delete them")
    return InputError(f"{where}: not valid JSON ({cause}); correct it there")

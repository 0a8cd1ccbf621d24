"""Weights & Biases' `.wandb` file: protocol buffers, framed in blocks as in LevelDB's log."""

import re
import struct
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from pydantic_core import from_json

from antehoc.errors import InputError
from antehoc.inputs.training.logs.columns import WANDB_ROW
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.messages import message_class
from antehoc.inputs.training.logs.tables import record_logs

# The part of wandb_internal.proto that curves need.
_MESSAGES = {
    "Record": [("history", 2, "History"), ("config", 5, "Config"), ("run", 17, "Run"), ("exit", 18, "Exit")],
    "History": [("item", 1, "repeated Item"), ("step", 2, "Step")],
    "Step": [("num", 1, "int64")],
    "Item": [("key", 1, "string"), ("nested_key", 2, "repeated string"), ("value_json", 16, "string")],
    "Config": [("update", 1, "repeated Item")],
    "Run": [
        ("run_id", 1, "string"),
        ("project", 3, "string"),
        ("config", 4, "Config"),
        ("display_name", 8, "string"),
    ],
    "Exit": [("exit_code", 1, "int32"), ("not_complete", 3, "bool")],
}
_RUN_FOLDER = re.compile(r"(?:offline-)?run-(\d{8}_\d{6})-(.+)")
_MAGIC = b":W&B\xe1\xbe\x00"
_BLOCK = 2**15
_HEADER = struct.Struct("<IHB")  # checksum, length, which part of a record
_WHOLE, _FIRST, _LAST = 1, 2, 4
_STATES = {0: "FINISHED", 255: "KILLED"}  # by exit code
_LONGEST_LABEL = 100


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    return [name for name in names if name.endswith(".wandb") or ("run-" in name and _file_in(folder, name))]


def _file_in(folder: Folder, name: str) -> Path | None:
    match = _RUN_FOLDER.fullmatch(name)
    return path if match and (path := folder.path / name / f"run-{match[2]}.wandb").is_file() else None


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    """A resumed run has a folder for each start, and the same id."""
    runs: dict[str, list[Path]] = {}
    for name in sorted(names, key=lambda name: name.removeprefix("offline-")):
        path = _file_in(folder, name) or folder.path / name
        runs.setdefault(path.stem.removeprefix("run-"), []).append(path)
    for run_id, paths in runs.items():
        yield from _read_run(run_id, paths)


def _read_run(run_id: str, paths: Sequence[Path]) -> Iterator[Log]:
    rows = []
    params: dict[str, Any] = {}
    name, project, state = run_id, None, "RUNNING"
    for record in (record for path in paths for record in _records(path)):
        if record.HasField("history"):
            step = {WANDB_ROW: record.history.step.num} if record.history.HasField("step") else {}
            rows.append(step | _scalars(record.history.item))
        elif record.HasField("exit"):
            state = "RUNNING" if record.exit.not_complete else _STATES.get(record.exit.exit_code, "FAILED")
        elif record.HasField("run"):
            name, project, state = record.run.display_name or name, record.run.project or project, "RUNNING"
            params |= _scalars(record.run.config.update)
        elif record.HasField("config"):
            params |= _scalars(record.config.update)
    settings = {key: str(value) for key, value in params.items() if not key.startswith("_wandb")}
    for log in record_logs(paths[-1], rows, name) if rows else [Log(name)]:
        yield replace(log, format="wandb", state=state, experiment=project, run_id=run_id, params=settings)


def _scalars(items: Sequence[Any]) -> dict[str, Any]:
    """Numbers and labels by name. Older versions keep a nested dict whole, and newer ones its key's parts."""
    found = {}
    for item in items:
        text = item.value_json
        if text and (len(text) <= _LONGEST_LABEL or (text[0] == "{" and '"_type"' not in text)):
            found[item.key or ".".join(item.nested_key)] = from_json(text)
    return {key: value for key, value in found.items() if value is not None}


def _records(path: Path) -> Iterator[Any]:
    """Each whole record. One that is cut off by the end of the file is still being written."""
    parse = _record_class().FromString
    parts: list[bytes] = []
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise InputError(f"{path}: this is not a W&B run in a known version; export its history as CSV")
        while True:
            if (left := -file.tell() % _BLOCK) < _HEADER.size:
                file.read(left)
            if len(header := file.read(_HEADER.size)) < _HEADER.size:
                return
            checksum, length, part = _HEADER.unpack(header)
            if not any(header):  # the rest of the block is padding
                file.read(-file.tell() % _BLOCK)
                continue
            start, room = file.tell(), -file.tell() % _BLOCK
            if len(content := file.read(length)) < length <= room:
                return
            if checksum != zlib.crc32(content, zlib.crc32(bytes([part]))):
                raise InputError(
                    f"{path}, byte {start:,}: the checksum is wrong, so it is damaged; copy it again"
                )
            parts = [content] if part in (_WHOLE, _FIRST) else [*parts, content]
            if part in (_WHOLE, _LAST):
                try:
                    yield parse(b"".join(parts))
                except DecodeError:
                    raise InputError(
                        f"{path}, byte {start:,}: this is no W&B record; copy it again"
                    ) from None


@cache
def _record_class() -> Any:
    return message_class(_MESSAGES, "Record")


READER = LogReader(_claims, _read)

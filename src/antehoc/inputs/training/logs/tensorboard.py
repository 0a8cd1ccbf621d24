"""TensorBoard's event files: protocol buffers, each framed by its length and two checksums."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from google.protobuf.message import DecodeError

from antehoc.errors import InputError
from antehoc.inputs.training.attempts import RESUMED
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.messages import message_class
from antehoc.inputs.training.series import Points

MAX_EVENT_BYTES = 2**31  # protobuf's own limit

# The part of TensorBoard's event.proto that scalars need: message → (field, number, type).
_MESSAGES = {
    "Event": [
        ("wall_time", 1, "double"),
        ("step", 2, "int64"),
        ("summary", 5, "Summary"),
        ("session_log", 7, "Session"),
    ],
    "Session": [("status", 1, "int32")],
    "Summary": [("value", 1, "repeated Value")],
    "Value": [
        ("tag", 1, "bytes"),
        ("simple_value", 2, "float"),
        ("tensor", 8, "Tensor"),
        ("metadata", 9, "Metadata"),
    ],
    "Metadata": [("plugin_data", 1, "PluginData")],
    "PluginData": [("plugin_name", 1, "bytes")],
    "Tensor": [
        ("dtype", 1, "int32"),
        ("tensor_content", 4, "bytes"),
        ("float_val", 5, "repeated float"),
        ("double_val", 6, "repeated double"),
    ],
}
_PACKED_FLOATS = {1: struct.Struct("<f"), 2: struct.Struct("<d")}  # by Tensor.dtype
_HEADER = struct.Struct("<QI")  # length, its checksum
_FOOTER_BYTES = 4
_SESSION_START = 1  # which `purge_step` writes
_HPARAMS_END = b"_hparams_/session_end_info"
_FIELDS = 3  # of a point: time, value and step


@dataclass
class _Events:
    """What one file holds."""

    points: dict[bytes, "array[float]"] = field(default_factory=lambda: defaultdict(lambda: array("d")))
    purges: list[tuple[float, int]] = field(default_factory=list)
    """Time and step: what was logged before, from that step on, is abandoned."""
    plugins: dict[bytes, bytes] = field(default_factory=dict)
    """By tag. Only a tag's first event need name its plugin."""

    @property
    def is_summary(self) -> bool:
        """Whether `add_hparams` wrote it. Lightning writes the same tag, into the file of its curves."""
        is_lightnings = b"epoch" in self.points or b"hp_metric" in self.points
        is_single = all(len(flat) == _FIELDS for flat in self.points.values())
        return _HPARAMS_END in self.plugins and is_single and not is_lightnings


def _is_event_file(name: str) -> bool:
    return "tfevents" in name and not name.endswith(".profile-empty")


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    return [name for name in names if _is_event_file(name) and (folder.path / name).is_file()]


def _read(folder: Folder, names: Collection[str]) -> Iterator[Log]:
    """The event files of one folder, which together are one run."""
    files = [events for name in names if not (events := _read_events(folder.path / name)).is_summary]
    tags = {tag.decode(errors="replace"): tag for events in files for tag in events.points}

    def load(metric: str) -> Points:
        flat = np.concatenate([events.points.get(tags[metric], ()) for events in files])
        times, values, steps = flat.reshape(-1, _FIELDS).T
        kept = np.ones(len(times), dtype=bool)
        for time, step in (purge for events in files for purge in events.purges):
            kept &= (times >= time) | (steps < step)
        return Points(values, steps, times, () if kept.all() else (RESUMED,)).take(kept)

    # `add_scalars` leaves an empty event file above the folders that have the points.
    if tags or (files and not any(folder.path.glob("*/*tfevents*"))):
        yield Log(folder.name, list(tags), load, format="tensorboard")


def _read_events(path: Path) -> _Events:
    parse, found = _event_class().FromString, _Events()
    points, plugins = found.points, found.plugins
    try:
        for record in _records(path):
            event = parse(record)
            values = event.summary.value
            for value in values:
                number = value.simple_value if value.HasField("simple_value") else _scalar(value, plugins)
                if number is not None:
                    points[value.tag].extend((event.wall_time, number, event.step))
            if not values and event.session_log.status == _SESSION_START:
                found.purges.append((event.wall_time, event.step))
    except DecodeError:
        raise InputError(f"{path}: a record in it is not a TensorBoard event; remove the file") from None
    return found


def _scalar(value: Any, plugins: dict[bytes, bytes]) -> float | None:
    """TensorFlow 2 writes a scalar as a tensor, as it does a histogram or an image."""
    if plugins.setdefault(value.tag, value.metadata.plugin_data.plugin_name) != b"scalars":
        return None
    tensor = value.tensor
    packed = _PACKED_FLOATS.get(tensor.dtype)
    if packed and len(tensor.tensor_content) == packed.size:
        return packed.unpack(tensor.tensor_content)[0]
    return next(iter(tensor.float_val or tensor.double_val), None)


def _records(path: Path) -> Iterator[bytes]:
    """Each whole record. The last may be cut off, or after a crash give way to zeros."""
    with path.open("rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length = _checked_length(header)
            record, footer = (
                (b"", header) if length is None else (file.read(length), file.read(_FOOTER_BYTES))
            )
            if len(footer) < _FOOTER_BYTES:
                return
            if length is None or int.from_bytes(footer, "little") != _checksum(record):
                start = file.tell() - len(record) - len(footer)
                if any(footer[-_FOOTER_BYTES:]) or any(map(any, iter(partial(file.read, 2**20), b""))):
                    raise _damaged(path, start)
                return
            yield record


@lru_cache(maxsize=256)
def _checked_length(header: bytes) -> int | None:
    length, checksum = _HEADER.unpack(header)
    return length if checksum == _checksum(header[:8]) and length < MAX_EVENT_BYTES else None


def _checksum(content: bytes) -> int:
    """CRC-32C, masked as TFRecord files store it."""
    crc = google_crc32c.value(content)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _damaged(path: Path, offset: int) -> InputError:
    return InputError(
        f"{path}, byte {offset:,}: the checksum is wrong, so the file is damaged; copy it again"
    )


@cache
def _event_class() -> Any:
    return message_class(_MESSAGES, "Event")


READER = LogReader(_claims, _read)

"""TensorBoard's event files: protocol buffers, each framed by its length and two checksums."""

import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from antehoc.errors import InputError
from antehoc.inputs.training.logs.log import Kind, Log
from antehoc.inputs.training.series import Series

MAX_EVENT_BYTES = 2**31  # protobuf's own limit

# The part of TensorBoard's event.proto that scalars need: message → (field, number, type).
_MESSAGES = {
    "Event": [("wall_time", 1, "double"), ("step", 2, "int64"), ("summary", 5, "Summary")],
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


def is_event_file(name: str) -> bool:
    return "tfevents" in name and not name.endswith(".profile-empty")


def read_events(paths: Sequence[Path], name: str) -> Log:
    """The event files of one folder, which together are one run."""
    points: dict[bytes, array[float]] = defaultdict(lambda: array("d"))  # time, value, step, time, …
    for path in paths:
        _add_scalars(path, points)
    tables = {tag.decode(errors="replace"): flat for tag, flat in points.items()}

    def load(metric: str) -> Series:
        times, values, steps = np.array(tables[metric]).reshape(-1, 3).T
        return Series.logged(metric, values, steps, times)

    return Log(name, Kind.TENSORBOARD, list(tables), load)


def _add_scalars(path: Path, points: dict[bytes, "array[float]"]) -> None:
    parse = _event_class().FromString
    plugins: dict[bytes, bytes] = {}  # only a tag's first event need name its plugin
    try:
        for record in _records(path):
            event = parse(record)
            for value in event.summary.value:
                number = value.simple_value if value.HasField("simple_value") else _scalar(value, plugins)
                if number is not None:
                    points[value.tag].extend((event.wall_time, number, event.step))
    except DecodeError:
        raise InputError(f"{path}: a record in it is not a TensorBoard event; remove the file") from None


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
    """Each whole record. One that is cut off by the end of the file is still being written."""
    with path.open("rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length = _checked_length(header)
            if length is None:
                raise _damaged(path, file.tell() - _HEADER.size)
            record, footer = file.read(length), file.read(_FOOTER_BYTES)
            if len(footer) < _FOOTER_BYTES:
                return
            if int.from_bytes(footer, "little") != _checksum(record):
                raise _damaged(path, file.tell() - length - _FOOTER_BYTES)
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
    fields = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="event.proto")
    for name, members in _MESSAGES.items():
        message = schema.message_type.add(name=name)
        for member, number, declared in members:
            label, _, kind = declared.rpartition(" ")
            field = message.field.add(name=member, number=number)
            field.label = fields.LABEL_REPEATED if label else fields.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = fields.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = fields.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))

"""Classes for protocol buffers, from the few fields that are needed, without the tools that own them."""

from collections.abc import Mapping, Sequence
from typing import Any

Schema = Mapping[str, Sequence[tuple[str, int, str]]]
"""Each message's fields: name, number and type."""


def message_class(schema: Schema, name: str) -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    fields = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=f"{name}.proto")
    for title, members in schema.items():
        message = file.message_type.add(name=title)
        for member, number, declared in members:
            label, _, kind = declared.rpartition(" ")
            field = message.field.add(name=member, number=number)
            field.label = fields.LABEL_REPEATED if label else fields.LABEL_OPTIONAL
            if kind in schema:
                field.type, field.type_name = fields.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = fields.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))

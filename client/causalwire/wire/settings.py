"""Engines and options, matched to their messages by field name.

Nothing here names an engine or an option: a new one needs only its dataclass and its message.
"""

from functools import cache
from typing import Any, cast

from google.protobuf.descriptor import EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from causalwire.errors import InvalidInput
from causalwire.notes import listing
from causalwire.options import ENGINES, Auto, Engine, Options, build
from causalwire.v1 import inference_pb2 as pb


def encode_engine(engine: Engine) -> pb.Engine:
    message = pb.Engine()
    write_settings(engine, getattr(message, engine.name))
    return message


def decode_engine(message: pb.Engine, *, strict: bool) -> Engine:
    name = message.WhichOneof("kind")
    if name is not None:
        return read_settings(ENGINES[name], getattr(message, name), strict=strict)
    if len(UnknownFieldSet(message)):
        raise InvalidInput(
            f"The engine is none of {listing(ENGINES, most=30)}. Use one of those, or bring the "
            "client and the server to the same version.",
            "UNKNOWN_ENGINE",
        )
    return Auto()


def write_settings(settings: Engine | Options, message: Message) -> None:
    """Fill in a message, leaving unset the options that are None."""
    message.SetInParent()
    for name, value in settings.as_dict().items():
        field = cast(FieldDescriptor, message.DESCRIPTOR.fields_by_name[name])
        if field.message_type is pb.Engine.DESCRIPTOR:
            getattr(message, name).extend(map(encode_engine, value))
        elif field.message_type is not None:
            rows = getattr(message, name)
            for row in value:
                rows.add(**row._asdict())
        elif isinstance(value, tuple):
            getattr(message, name).extend(_to_wire(field, entry) for entry in value)
        else:
            setattr(message, name, _to_wire(field, value))


def read_settings[Settings: Engine | Options](
    kind: type[Settings], message: Message, *, strict: bool
) -> Settings:
    """Build and check settings. Unset fields take the dataclass's defaults.

    A server reads strictly, since skipping a newer client's option would change the answer in
    silence. A client may skip what a newer server reports.
    """
    if strict and len(unknown := UnknownFieldSet(message)):
        raise InvalidInput(
            f"Field {unknown[0].field_number} of {kind.__name__} is unknown to this server. Leave "
            "that option out, or upgrade the server.",
            "INVALID_OPTION",
        )
    given = {}
    for field, value in message.ListFields():
        if field.message_type is pb.Engine.DESCRIPTOR:
            given[field.name] = [decode_engine(entry, strict=strict) for entry in value]
        elif isinstance(value, str | int | float):
            given[field.name] = _from_wire(field, value)
        else:
            given[field.name] = [_from_wire(field, entry) for entry in value]
    return build(kind, given)


@cache
def enum_choices(enum: EnumDescriptor) -> dict[int, str]:
    """Spell an enum's values as options do: METHOD_ELASTIC_NET is "elastic-net"."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {
        value.number: value.name.removeprefix(prefix).lower().replace("_", "-")
        for value in enum.values
        if value.number
    }


def _to_wire(field: FieldDescriptor, value: Any) -> Any:
    if field.enum_type is None:
        return value
    return {choice: number for number, choice in enum_choices(field.enum_type).items()}[value]


def _from_wire(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type is not None:
        return tuple(getattr(value, cell.name) for cell in field.message_type.fields)
    if field.enum_type is None:
        return value
    choices = enum_choices(field.enum_type)
    if value and value not in choices:
        raise InvalidInput(
            f"{field.name} must be one of {listing(choices.values(), most=30)}, not the unknown "
            f"enum value {value}.",
            "INVALID_OPTION",
        )
    return choices.get(value)

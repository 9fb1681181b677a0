"""Arrays to and from packed repeated fields, without a Python object per number."""

from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from numpy.typing import NDArray

# Packed fixed-width numbers are their little-endian bytes. Flags and enums are varints, which
# take one byte below 128.
_LAYOUTS = {
    FieldDescriptor.TYPE_DOUBLE: "<f8",
    FieldDescriptor.TYPE_SFIXED32: "<i4",
    FieldDescriptor.TYPE_BOOL: "u1",
    FieldDescriptor.TYPE_ENUM: "u1",
}
_LENGTH_DELIMITED = 2


def pack(message: Message, name: str, array: NDArray[Any]) -> None:
    """Append an array, row after row, to a repeated field by parsing it in its wire form."""
    field = message.DESCRIPTOR.fields_by_name[name]
    payload = np.asarray(array, _LAYOUTS[field.type]).tobytes()
    tag = field.number << 3 | _LENGTH_DELIMITED
    message.MergeFromString(_varint(tag) + _varint(len(payload)) + payload)


def unpack(message: Message, name: str, dtype: type[np.generic]) -> NDArray[Any]:
    """Copy a repeated field. Recent protobuf hands numpy the memory; older ones are iterated."""
    return np.array(getattr(message, name), dtype)


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)

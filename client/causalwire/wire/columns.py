"""Named columns of numbers, flags or text, cut into batches and joined again."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire.graph import Columns, row_count
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire.limits import CHUNK_BYTES
from causalwire.wire.packed import pack, unpack


class _ColumnForm(NamedTuple):
    field: str
    dtype: type[np.generic]
    dtype_kinds: str


_COLUMN_FORMS = {
    pb.Column.TYPE_NUMBERS: _ColumnForm("numbers", np.float64, "f"),
    pb.Column.TYPE_INTEGERS: _ColumnForm("integers", np.int32, "iu"),
    pb.Column.TYPE_FLAGS: _ColumnForm("flags", np.bool_, "b"),
    pb.Column.TYPE_TEXTS: _ColumnForm("texts", np.object_, "OTU"),
}
_COLUMN_TYPES = {kind: type_ for type_, form in _COLUMN_FORMS.items() for kind in form.dtype_kinds}
# A text's tag and length.
_TEXT_FRAMING_BYTES = 3


def batches_of(columns: Columns) -> list[slice]:
    """Cut the rows into slices of about `CHUNK_BYTES`. An empty table gets one, for its names."""
    row_bytes: int | NDArray[np.int64] = 0
    for column in columns.values():
        if _COLUMN_TYPES[column.dtype.kind] == pb.Column.TYPE_TEXTS:
            lengths = np.fromiter(map(len, map(str.encode, column)), np.int64, len(column))
            row_bytes = row_bytes + lengths + _TEXT_FRAMING_BYTES
        else:
            row_bytes = row_bytes + column.itemsize
    ends = np.cumsum(np.broadcast_to(row_bytes, row_count(columns)))
    cuts = np.searchsorted(ends, np.arange(CHUNK_BYTES, ends.max(initial=0), CHUNK_BYTES))
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(ends)])]


def write_column(column: NDArray[Any], message: pb.Column) -> None:
    message.type = _COLUMN_TYPES[column.dtype.kind]
    if message.type == pb.Column.TYPE_TEXTS:
        message.texts.extend(column.tolist())
    else:
        pack(message, _COLUMN_FORMS[message.type].field, column)


def read_columns(messages: Iterable[pb.Column]) -> Columns:
    """Skip any column of a type that a newer server has added."""
    return {
        message.name: unpack(message, form.field, form.dtype)
        for message in messages
        if (form := _COLUMN_FORMS.get(message.type))
    }


def joined(batches: Iterable[Columns]) -> Columns:
    parts: dict[str, list[NDArray[Any]]] = {}
    for batch in batches:
        for name, part in batch.items():
            parts.setdefault(name, []).append(part)
    return {name: np.concatenate(column) for name, column in parts.items()}

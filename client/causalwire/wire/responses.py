"""A graph as batches of edges and parameters and a summary, and the progress that precedes it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalwire.errors import InternalError
from causalwire.graph import EDGE_COLUMNS, Columns, Graph
from causalwire.model import Model
from causalwire.notes import Note, Progress, counted
from causalwire.options import Options
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import models
from causalwire.wire.limits import CHUNK_BYTES
from causalwire.wire.packed import pack, unpack
from causalwire.wire.settings import decode_engine, encode_engine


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


def encode_progress(progress: Progress) -> pb.InferResponse:
    return pb.InferResponse(
        progress=pb.Progress(
            stage=progress.stage, done_count=progress.done, total_count=progress.total
        )
    )


def decode_progress(message: pb.Progress) -> Progress:
    return Progress(message.stage, message.done_count, message.total_count)


def encode_stream(graph: Graph) -> Iterator[pb.InferResponse]:
    """At least one batch, so that an empty graph keeps its columns; any model; the summary."""
    for rows in _batches(graph):
        response = pb.InferResponse()
        _write_edges(graph.columns, rows, response.edges)
        yield response
    if graph.model:
        yield from (pb.InferResponse(model=batch) for batch in models.encode_batches(graph.model))
    yield pb.InferResponse(summary=_summary(graph))


def encode_once(graph: Graph) -> pb.InferOnceResponse:
    response = pb.InferOnceResponse(summary=_summary(graph))
    _write_edges(graph.columns, slice(None), response.edges)
    if graph.model:
        response.model.CopyFrom(models.encode_whole(graph.model))
    return response


def _batches(graph: Graph) -> list[slice]:
    """Cut the edge table into slices of about `CHUNK_BYTES`."""
    row_bytes: int | NDArray[np.int64] = 0
    for column in graph.columns.values():
        if _COLUMN_TYPES[column.dtype.kind] == pb.Column.TYPE_TEXTS:
            lengths = np.fromiter((len(text.encode()) for text in column), np.int64, len(column))
            row_bytes = row_bytes + lengths + _TEXT_FRAMING_BYTES
        else:
            row_bytes = row_bytes + column.itemsize
    ends = np.cumsum(np.broadcast_to(row_bytes, graph.edge_count))
    cuts = np.searchsorted(ends, np.arange(CHUNK_BYTES, ends.max(initial=0), CHUNK_BYTES))
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), graph.edge_count])]


def _write_edges(columns: Columns, rows: slice, batch: pb.EdgeBatch) -> None:
    batch.SetInParent()
    for name, column in columns.items():
        if name in EDGE_COLUMNS:
            pack(batch, name, column[rows])
            continue
        extra = batch.extra.add(name=name, type=_COLUMN_TYPES[column.dtype.kind])
        if extra.type == pb.Column.TYPE_TEXTS:
            extra.texts.extend(column[rows].tolist())
        else:
            pack(extra, _COLUMN_FORMS[extra.type].field, column[rows])


def _summary(graph: Graph) -> pb.Summary:
    return pb.Summary(
        variables=graph.variables,
        edge_count=graph.edge_count,
        engine=encode_engine(graph.engine),
        notes=[pb.Note(code=note.code, text=str(note)) for note in graph.notes],
        version=graph.version,
        model=models.encode_summary(graph.model) if graph.model else None,
    )


def decode_edges(batch: pb.EdgeBatch) -> Columns:
    """Read one batch, skipping any column of a type that a newer server has added."""
    columns = {name: unpack(batch, name, dtype) for name, dtype in EDGE_COLUMNS.items()}
    for extra in batch.extra:
        if form := _COLUMN_FORMS.get(extra.type):
            columns[extra.name] = unpack(extra, form.field, form.dtype)
    return columns


def decode_graph(
    batches: Sequence[Columns],
    summary: pb.Summary | None,
    options: Options,
    model_batches: Sequence[pb.ModelBatch] = (),
) -> Graph:
    """Join the batches, and refuse an answer that is not whole."""
    if summary is None:
        raise _incomplete("ended before its summary")
    parts: dict[str, list[NDArray[Any]]] = {}
    for batch in batches or [decode_edges(pb.EdgeBatch())]:
        for name, part in batch.items():
            parts.setdefault(name, []).append(part)
    columns = {name: np.concatenate(column) for name, column in parts.items()}
    for name, column in columns.items():
        if len(column) != summary.edge_count:
            raise _incomplete(
                f"announced {counted(summary.edge_count, 'edge')} but has {len(column):,} in "
                f"the column {name!r}"
            )
    return Graph(
        variables=tuple(summary.variables),
        columns=columns,
        notes=[Note(note.code, note.text) for note in summary.notes],
        engine=decode_engine(summary.engine, strict=False),
        options=options,
        version=summary.version,
        model=_model(model_batches, summary.model) if summary.HasField("model") else None,
    )


def _model(batches: Sequence[pb.ModelBatch], summary: pb.ModelSummary) -> Model:
    try:
        return models.decode_model(batches, summary)
    except ValueError as error:
        raise _incomplete(f"has a damaged model ({error})") from None


def _incomplete(fault: str) -> InternalError:
    return InternalError(
        f"The server's answer {fault}, so it was discarded. Check any proxy on the way.",
        "INCOMPLETE_RESPONSE",
    )

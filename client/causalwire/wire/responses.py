"""A graph as batches of its parts and a summary, and the progress that precedes it."""

from collections.abc import Iterator, Sequence

from causalwire.errors import InternalError
from causalwire.graph import EDGE_COLUMNS, Columns, Graph, row_count
from causalwire.model import Model
from causalwire.notes import Note, Progress, counted
from causalwire.options import Options
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import models
from causalwire.wire.columns import batches_of, joined, read_columns, write_column
from causalwire.wire.packed import pack, unpack
from causalwire.wire.settings import decode_engine, encode_engine


def encode_progress(progress: Progress) -> pb.InferResponse:
    return pb.InferResponse(
        progress=pb.Progress(
            stage=progress.stage, done_count=progress.done, total_count=progress.total
        )
    )


def decode_progress(message: pb.Progress) -> Progress:
    return Progress(message.stage, message.done_count, message.total_count)


def encode_stream(graph: Graph) -> Iterator[pb.InferResponse]:
    """The edges, any further tables, any model and the summary."""
    for rows in batches_of(graph.columns):
        response = pb.InferResponse()
        _write_edges(graph.columns, rows, response.edges)
        yield response
    for name, columns in graph.tables.items():
        for rows in batches_of(columns):
            response = pb.InferResponse()
            _write_table(name, columns, rows, response.table)
            yield response
    if graph.model:
        yield from (pb.InferResponse(model=batch) for batch in models.encode_batches(graph.model))
    yield pb.InferResponse(summary=_summary(graph))


def encode_once(graph: Graph) -> pb.InferOnceResponse:
    response = pb.InferOnceResponse(summary=_summary(graph))
    _write_edges(graph.columns, slice(None), response.edges)
    for name, columns in graph.tables.items():
        _write_table(name, columns, slice(None), response.tables.add())
    if graph.model:
        response.model.CopyFrom(models.encode_whole(graph.model))
    return response


def _write_edges(columns: Columns, rows: slice, batch: pb.EdgeBatch) -> None:
    batch.SetInParent()
    for name, column in columns.items():
        if name in EDGE_COLUMNS:
            pack(batch, name, column[rows])
        else:
            write_column(column[rows], batch.extra.add(name=name))


def _write_table(name: str, columns: Columns, rows: slice, batch: pb.TableBatch) -> None:
    batch.name = name
    for heading, column in columns.items():
        write_column(column[rows], batch.columns.add(name=heading))


def _summary(graph: Graph) -> pb.Summary:
    return pb.Summary(
        variables=graph.variables,
        edge_count=graph.edge_count,
        engine=encode_engine(graph.engine),
        notes=[pb.Note(code=note.code, text=str(note)) for note in graph.notes],
        version=graph.version,
        model=models.encode_summary(graph.model) if graph.model else None,
        tables=[
            pb.TableSummary(name=name, row_count=row_count(columns))
            for name, columns in graph.tables.items()
        ],
    )


def decode_edges(batch: pb.EdgeBatch) -> Columns:
    columns = {name: unpack(batch, name, dtype) for name, dtype in EDGE_COLUMNS.items()}
    return columns | read_columns(batch.extra)


def decode_graph(
    batches: Sequence[Columns],
    summary: pb.Summary | None,
    options: Options,
    model_batches: Sequence[pb.ModelBatch] = (),
    table_batches: Sequence[pb.TableBatch] = (),
) -> Graph:
    """Join the batches, and refuse an answer that is not whole."""
    if summary is None:
        raise _incomplete("ended before its summary")
    columns = joined(batches or [decode_edges(pb.EdgeBatch())])
    _check_length(columns, summary.edge_count, "edge")
    return Graph(
        variables=tuple(summary.variables),
        columns=columns,
        notes=[Note(note.code, note.text) for note in summary.notes],
        engine=decode_engine(summary.engine, strict=False),
        options=options,
        version=summary.version,
        model=_model(model_batches, summary.model) if summary.HasField("model") else None,
        tables={table.name: _table(table_batches, table) for table in summary.tables},
    )


def _table(batches: Sequence[pb.TableBatch], summary: pb.TableSummary) -> Columns:
    own = [read_columns(batch.columns) for batch in batches if batch.name == summary.name]
    if not own:
        raise _incomplete(f"lacks the table {summary.name!r}")
    columns = joined(own)
    _check_length(columns, summary.row_count, f"{summary.name} row")
    return columns


def _check_length(columns: Columns, count: int, noun: str) -> None:
    for name, column in columns.items():
        if len(column) != count:
            raise _incomplete(
                f"announced {counted(count, noun)} but has {len(column):,} in the column {name!r}"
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

"""A job as a header and chunks of samples."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire.call import Job
from causalwire.dataset import Categories, Dataset, Table
from causalwire.errors import InvalidInput
from causalwire.options import Options
from causalwire.v1 import inference_pb2 as pb
from causalwire.windows import Rows, cut
from causalwire.wire.limits import CHUNK_BYTES
from causalwire.wire.packed import pack, unpack
from causalwire.wire.settings import decode_engine, encode_engine, read_settings, write_settings


def encode_header(job: Job) -> pb.Header:
    dataset = job.dataset
    try:
        header = pb.Header(
            variables=dataset.variables,
            series_labels=dataset.series_labels,
            categories=[
                pb.Categories(variable=name, levels=categories.levels, ordered=categories.ordered)
                for name, categories in dataset.categories.items()
            ],
            engine=encode_engine(job.engine),
            row_count=len(dataset.values),
        )
        write_settings(job.options, header.options)
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"The name {error.object!r} is not valid Unicode. Rename it.", "INVALID_NAME"
        ) from None
    return header


def encode_stream(header: pb.Header, dataset: Dataset) -> Iterator[pb.InferRequest]:
    """The messages of an Infer call, each made only when gRPC is ready to send it."""
    yield pb.InferRequest(header=header)
    yield from encode_rows(rows_of(dataset))


def encode_rows(rows: Rows) -> Iterator[pb.InferRequest]:
    for part in in_chunks(rows):
        request = pb.InferRequest()
        write_rows(part, request.chunk)
        yield request


def encode_once(header: pb.Header, dataset: Dataset) -> pb.InferOnceRequest:
    request = pb.InferOnceRequest(header=header)
    write_rows(rows_of(dataset), request.samples)
    return request


def rows_of(dataset: Dataset) -> Rows:
    rows: Rows = {"values": dataset.values, "series": dataset.series}
    return rows if dataset.times is None else rows | {"times": dataset.times}


def in_chunks(rows: Rows) -> list[Rows]:
    step = max(1, CHUNK_BYTES // sum(field[0].nbytes for field in rows.values()))
    return [cut(rows, start, start + step) for start in range(0, len(rows["values"]), step)]


def write_rows(rows: Rows, chunk: pb.SampleChunk) -> None:
    for name, field in rows.items():
        pack(chunk, name, field)


def read_rows(chunk: pb.SampleChunk, width: int) -> Rows:
    rows = {"values": unpack(chunk, "values", np.float64).reshape(-1, width)}
    if chunk.times:
        rows["times"] = unpack(chunk, "times", np.float64)
    if chunk.series:
        rows["series"] = unpack(chunk, "series", np.int32)
    return rows


def decode_job(header: pb.Header, chunks: Iterator[pb.SampleChunk], row_count: int) -> Job:
    """Check and assemble a job from chunks of known good shape, taking only those of its rows."""
    engine = decode_engine(header.engine, strict=True)
    options = read_settings(Options, header.options, strict=True)
    values = np.empty((row_count, len(header.variables)))
    axes: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
    filled = 0
    while filled < row_count:
        rows = read_rows(next(chunks), values.shape[1])
        block = rows.pop("values")
        values[filled : filled + len(block)] = block
        filled += len(block)
        for name, field in rows.items():
            axes[name].append(field)
    times, series = axes["times"], axes["series"]
    table = Table(
        values=values,
        variables=tuple(header.variables),
        times=np.concatenate(times) if times else None,
        series=np.concatenate(series) if series else None,
        series_labels=tuple(header.series_labels),
        categories=_decode_categories(header),
    )
    return Job(Dataset.from_table(table), engine, options)


def _decode_categories(header: pb.Header) -> dict[str, Categories]:
    categories = {}
    for declared in header.categories:
        levels = tuple(declared.levels)
        if declared.variable in categories or len(set(levels)) < len(levels):
            raise InvalidInput(
                f"The categories of {declared.variable!r} are repeated. Declare each variable "
                "once, with distinct levels.",
                "INVALID_CATEGORY",
            )
        categories[declared.variable] = Categories(levels, declared.ordered)
    return categories

"""A job as a header and chunks of samples."""

from collections.abc import Iterator

import numpy as np

from causalwire.call import Job
from causalwire.dataset import Categories, Dataset, Table
from causalwire.errors import InvalidInput
from causalwire.options import Options
from causalwire.v1 import inference_pb2 as pb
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
    row_bytes = dataset.values[0].nbytes + 8 + 4  # With a time and a series.
    step = max(1, CHUNK_BYTES // row_bytes)
    for start in range(0, len(dataset.values), step):
        request = pb.InferRequest()
        _write_rows(dataset, slice(start, start + step), request.chunk)
        yield request


def encode_once(header: pb.Header, dataset: Dataset) -> pb.InferOnceRequest:
    request = pb.InferOnceRequest(header=header)
    _write_rows(dataset, slice(None), request.samples)
    return request


def _write_rows(dataset: Dataset, rows: slice, chunk: pb.SampleChunk) -> None:
    pack(chunk, "values", dataset.values[rows])
    pack(chunk, "series", dataset.series[rows])
    if dataset.times is not None:
        pack(chunk, "times", dataset.times[rows])


def decode_job(header: pb.Header, chunks: Iterator[pb.SampleChunk], row_count: int) -> Job:
    """Check and assemble a job from chunks of known good shape, taking only those of its rows."""
    engine = decode_engine(header.engine, strict=True)
    options = read_settings(Options, header.options, strict=True)
    width = len(header.variables)
    values = np.empty(row_count * width)
    times, series = [], []
    filled = 0
    while filled < len(values):
        chunk = next(chunks)
        values[filled : filled + len(chunk.values)] = unpack(chunk, "values", np.float64)
        filled += len(chunk.values)
        if chunk.times:
            times.append(unpack(chunk, "times", np.float64))
        if chunk.series:
            series.append(unpack(chunk, "series", np.int32))
    table = Table(
        values=values.reshape(row_count, width),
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

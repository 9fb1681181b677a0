"""What a worker does for each RPC: decode the requests, analyse, and encode the responses."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from google.protobuf.message import Message

from causalwire.call import Job, with_reading_notes
from causalwire.errors import InvalidInput, LimitExceeded
from causalwire.graph import Graph
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import responses
from causalwire.wire.limits import MAX_UNARY_ANSWER_BYTES
from causalwire.wire.requests import decode_job
from causalwire_server.analysis.pipeline import answer
from causalwire_server.engines.context import Context


def _infer(messages: Iterator[bytes], row_counts: list[int], context: Context) -> Iterator[Message]:
    """Compare's messages have the fields of Infer's, so this serves both."""
    parts = map(pb.InferRequest.FromString, messages)
    jobs: list[Job] = []
    for row_count in row_counts:
        header = next(parts).header
        jobs.append(decode_job(header, (part.chunk for part in parts), row_count))
        if header.HasField("engine") or header.HasField("options"):
            _require_same_settings(jobs[0], jobs[-1])
    jobs = [replace(jobs[0], dataset=job.dataset) for job in jobs]
    return responses.encode_stream(_graph(jobs, context))


def _require_same_settings(first: Job, second: Job) -> None:
    if (first.engine, first.options) != (second.engine, second.options):
        raise InvalidInput(
            "The two headers differ in their engine or options. Set those in the first alone.",
            "INVALID_OPTION",
        )


def _infer_once(
    messages: Iterator[bytes], row_counts: list[int], context: Context
) -> Iterator[Message]:
    request = pb.InferOnceRequest.FromString(next(messages))
    graph = _graph([decode_job(request.header, iter([request.samples]), row_counts[0])], context)
    # An edge takes more than a byte, so this spares encoding what could never fit.
    if graph.edge_count < MAX_UNARY_ANSWER_BYTES:
        response = responses.encode_once(graph)
        if response.ByteSize() <= MAX_UNARY_ANSWER_BYTES:
            return iter([response])
    raise LimitExceeded(
        f"The answer has {graph.edge_count:,} edges and does not fit in one message. Call Infer, "
        "or ask for fewer edges with top.",
        "ANSWER_TOO_LARGE",
    )


def _graph(jobs: list[Job], context: Context) -> Graph:
    # A caller that sends bare chunks has not seen the notes on how they were read.
    return with_reading_notes(answer(jobs, context), jobs)


ANSWERS: dict[str, Callable[[Iterator[bytes], list[int], Context], Iterator[Message]]] = {
    "Infer": _infer,
    "InferOnce": _infer_once,
}

"""What a worker does for each RPC: decode the requests, analyse, and encode the responses."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from google.protobuf.message import Message

from causalwire.call import Job
from causalwire.errors import LimitExceeded
from causalwire.graph import Graph
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import responses
from causalwire.wire.limits import MAX_UNARY_ANSWER_BYTES
from causalwire.wire.requests import decode_job
from causalwire_server.analysis.pipeline import analyse
from causalwire_server.engines.context import Context


def _infer(messages: Iterator[bytes], row_count: int, context: Context) -> Iterator[Message]:
    parts = map(pb.InferRequest.FromString, messages)
    header = next(parts).header
    graph = _graph(decode_job(header, (part.chunk for part in parts), row_count), context)
    return responses.encode_stream(graph)


def _infer_once(messages: Iterator[bytes], row_count: int, context: Context) -> Iterator[Message]:
    request = pb.InferOnceRequest.FromString(next(messages))
    graph = _graph(decode_job(request.header, [request.samples], row_count), context)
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


def _graph(job: Job, context: Context) -> Graph:
    graph = analyse(job, context)
    # A caller that sends bare chunks has not seen the notes on how they were read.
    return replace(graph, notes=[*job.dataset.notes, *graph.notes])


ANSWERS: dict[str, Callable[[Iterator[bytes], int, Context], Iterator[Message]]] = {
    "Infer": _infer,
    "InferOnce": _infer_once,
}

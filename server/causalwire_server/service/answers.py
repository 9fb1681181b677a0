"""What a worker does with a task: decode the requests, analyse, and encode the responses."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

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
from causalwire_server.service.protocol import Task


def responses_to(task: Task, messages: Iterator[bytes], context: Context) -> Iterator[Message]:
    """Every streamed response has the field numbers of Infer's, so those serve for all."""
    jobs = _decode_jobs(messages, task.row_counts)
    # A caller that sends bare chunks has not seen the notes on how they were read.
    graph = with_reading_notes(answer(jobs, context), jobs)
    return iter([_whole(graph)]) if task.rpc == "InferOnce" else responses.encode_stream(graph)


def _decode_jobs(messages: Iterator[bytes], row_counts: list[int]) -> list[Job]:
    # Every RPC's request has its header and its rows under the field numbers of this one.
    parts = map(pb.InferOnceRequest.FromString, messages)
    jobs: list[Job] = []
    for row_count in row_counts:
        first = next(parts)
        chunks = (part.samples for part in chain([first], parts))
        jobs.append(decode_job(first.header, chunks, row_count))
        has_settings = first.header.HasField("engine") or first.header.HasField("options")
        if has_settings and (jobs[0].engine, jobs[0].options) != (
            jobs[-1].engine,
            jobs[-1].options,
        ):
            raise InvalidInput(
                "The two headers differ in their engine or options. Set those in the first alone.",
                "INVALID_OPTION",
            )
    return [replace(jobs[0], dataset=job.dataset) for job in jobs]


def _whole(graph: Graph) -> pb.InferOnceResponse:
    # An edge takes more than a byte, so this spares encoding what could never fit.
    if graph.edge_count < MAX_UNARY_ANSWER_BYTES:
        response = responses.encode_once(graph)
        if response.ByteSize() <= MAX_UNARY_ANSWER_BYTES:
            return response
    raise LimitExceeded(
        f"The answer has {graph.edge_count:,} edges and does not fit in one message. Call Infer, "
        "or ask for fewer edges with top.",
        "ANSWER_TOO_LARGE",
    )

"""The RPCs of causalwire.v1.InferenceService."""

from collections.abc import Awaitable, Callable
from functools import partial

import grpc

from causalwire.errors import InvalidInput
from causalwire.options import ENGINES
from causalwire.v1 import inference_pb2 as pb
from causalwire.version import __version__
from causalwire.wire.description import Description, encode_description
from causalwire.wire.limits import MAX_MESSAGE_BYTES
from causalwire_server.service.admission import Admission
from causalwire_server.service.batch import infer_batch
from causalwire_server.service.calls import Call, RpcContext
from causalwire_server.service.intake import Intake, parse
from causalwire_server.service.job import Job
from causalwire_server.service.pool import Pool
from causalwire_server.service.security import Tokens
from causalwire_server.service.watch import watch

SERVICE_NAME: str = pb.DESCRIPTOR.services_by_name["InferenceService"].full_name

_Handler = Callable[[Pool, Call], Awaitable[bytes | None]]


def rpc_handlers(admission: Admission, tokens: Tokens, pool: Pool) -> grpc.GenericRpcHandler:
    """Handlers that deal in serialised messages, which the generated servicer class cannot.

    All take a stream. On the wire a unary request is a stream of one, and this way gRPC does not
    read it into memory before the caller is admitted.
    """

    def served(rpc: str, handler: _Handler) -> Callable[..., Awaitable[bytes | None]]:
        async def serve(requests: object, context: RpcContext) -> bytes | None:
            return await Call(rpc, context, admission).serve(partial(handler, pool), tokens)

        return serve

    unary, streaming = grpc.stream_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
    rpcs: dict[str, tuple[Callable[..., grpc.RpcMethodHandler[bytes, bytes]], _Handler]] = {
        "Infer": (streaming, partial(_infer, table_count=1)),
        "InferOnce": (unary, _infer_once),
        "InferBatch": (streaming, infer_batch),
        "Watch": (streaming, watch),
        "Compare": (streaming, partial(_infer, table_count=2)),
        "Describe": (unary, _describe),
    }
    return grpc.method_handlers_generic_handler(
        SERVICE_NAME, {rpc: shape(served(rpc, handler)) for rpc, (shape, handler) in rpcs.items()}
    )


async def _infer(pool: Pool, call: Call, table_count: int) -> None:
    """Compare's messages have the fields of Infer's, so this serves both."""
    with Intake(call.admission, table_count) as call.intake:
        while (message := await call.read()) is not None:
            call.intake.add(message, parse(pb.InferRequest, message))
        job = Job.of(call.rpc, call.request_id, call.intake)
        pool.require_room(call.rpc, job.cost)
        async with pool.answered(job, on_progress=call.write) as responses:
            while responses:
                await call.write(responses.popleft())


async def _infer_once(pool: Pool, call: Call) -> bytes:
    with Intake(call.admission) as call.intake:
        if (message := await call.read()) is None:
            raise InvalidInput("The call holds no request. Send one.", "MISSING_HEADER")
        call.intake.add(message, parse(pb.InferOnceRequest, message), "samples")
        del message
        job = Job.of(call.rpc, call.request_id, call.intake)
        pool.require_room(call.rpc, job.cost)
        async with pool.answered(job) as responses:
            return responses.popleft()


async def _describe(pool: Pool, call: Call) -> bytes:
    settings = call.admission.settings
    description = Description(
        version=__version__,
        engines=tuple(ENGINES),
        cores=call.admission.cores,
        max_cells=settings.max_cells,
        max_variables=settings.max_variables,
        max_message_bytes=MAX_MESSAGE_BYTES,
        max_lags=settings.max_lags,
        max_resamples=settings.max_resamples,
        max_job_bytes=call.admission.job_bytes,
        max_queued=settings.max_queued,
        max_open_calls=settings.max_open_calls,
        max_stall_seconds=settings.stall_seconds,
    )
    await call.read()
    return encode_description(description).SerializeToString()

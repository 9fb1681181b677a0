"""What surrounds every call: an id, a status for its error, a log line and metrics."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from causalwire.errors import Error
from causalwire.wire.status import encode_error
from causalwire_server.service import logs, metrics
from causalwire_server.service.faults import internal_error
from causalwire_server.service.intake import Intake

RpcContext = grpc.aio.ServicerContext[bytes, bytes]

# A client's own timer may cancel its call just before the server's copy of the deadline passes.
_DEADLINE_SLACK_SECONDS = 0.05


@asynccontextmanager
async def observed(rpc: str, context: RpcContext, intake: Intake) -> AsyncIterator[str]:
    """Yield the call's request id, and end the call with the status of whatever is raised."""
    request_id = secrets.token_hex(8)
    start = time.perf_counter()
    code, reason = grpc.StatusCode.OK, None
    try:
        yield request_id
    except (asyncio.CancelledError, grpc.aio.BaseError):
        # gRPC cancels the handler, or fails its next write, when the caller is gone.
        code = _why_abandoned(context)
        raise asyncio.CancelledError from None
    except Exception as failure:
        error = failure if isinstance(failure, Error) else internal_error(failure, request_id)
        status = encode_error(error, request_id)
        code, reason = status.code, error.reason
        await context.abort(status.code, status.details, status.trailing_metadata)
    finally:
        seconds = time.perf_counter() - start
        metrics.CALLS.labels(rpc, intake.engine, code.name).inc()
        metrics.CALL_SECONDS.labels(rpc).observe(seconds)
        if code is grpc.StatusCode.OK:
            metrics.CELLS.inc(intake.cell_count)
        logs.log(
            logging.ERROR if code is grpc.StatusCode.INTERNAL else logging.INFO,
            "call",
            request_id=request_id,
            rpc=rpc,
            engine=intake.engine,
            code=code.name,
            reason=reason,
            variables=intake.variable_count,
            rows=sum(intake.row_counts),
            seconds=round(seconds, 4),
        )


def _why_abandoned(context: RpcContext) -> grpc.StatusCode:
    seconds_left = context.time_remaining()
    if seconds_left is not None and seconds_left < _DEADLINE_SLACK_SECONDS:
        return grpc.StatusCode.DEADLINE_EXCEEDED
    return grpc.StatusCode.CANCELLED

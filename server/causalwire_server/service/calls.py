"""What surrounds every call: an id, credentials, patience, a status, a log line and metrics."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, cast

import grpc

from causalwire.errors import DeadlineExceeded, Error
from causalwire.wire.status import code_of, encode_error
from causalwire_server.service import logs, metrics
from causalwire_server.service.admission import Admission, stopping
from causalwire_server.service.faults import internal_error
from causalwire_server.service.intake import Intake
from causalwire_server.service.security import Tokens

RpcContext = grpc.aio.ServicerContext[bytes, bytes]

_REQUEST_ID_KEY = "x-request-id"
_PLAIN_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
# A client's own timer may cancel its call just before the server's copy of the deadline passes.
_DEADLINE_SLACK_SECONDS = 0.05
# A caller that is slower than this uses up its patience as if it had stalled.
_LEAST_BYTES_PER_SECOND = 2**14


class Call:
    """One RPC, as its handler sees it.

    Attributes:
        intake: The call's one job, if it has one, for the log.
    """

    def __init__(self, rpc: str, context: RpcContext, admission: Admission) -> None:
        metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
        given_id = metadata.get(_REQUEST_ID_KEY, "")
        self.rpc = rpc
        self.request_id: str = given_id if _PLAIN_ID.fullmatch(given_id) else secrets.token_hex(8)
        self.admission = admission
        self.intake: Intake | None = None
        self._context = context
        self._authorization: str = metadata.get("authorization", "")
        self._stall_seconds = admission.settings.stall_seconds
        self._patience = {"sending": self._stall_seconds, "reading": self._stall_seconds}

    async def serve[Result](
        self, handler: Callable[[Call], Awaitable[Result]], tokens: Tokens
    ) -> Result:
        """Run the handler, and end the call with the status of whatever it raises."""
        start, code, reason = time.perf_counter(), grpc.StatusCode.OK, None
        trailer = ((_REQUEST_ID_KEY, self.request_id),)
        try:
            tokens.check(self._authorization)
            self._context.set_trailing_metadata(trailer)
            with self.admission.open_call(self.rpc):
                return await handler(self)
        except asyncio.CancelledError, grpc.aio.BaseError:
            # gRPC cancels the handler, or fails its next write, when the caller is gone.
            code = self._why_abandoned()
            raise asyncio.CancelledError from None
        except Exception as failure:
            error = (
                failure if isinstance(failure, Error) else internal_error(failure, self.request_id)
            )
            code, reason = code_of(error), error.reason
            status = encode_error(error, self.request_id)
        finally:
            seconds = time.perf_counter() - start
            metrics.CALLS.labels(self.rpc, _engine_of(self.intake), code.name).inc()
            metrics.CALL_SECONDS.labels(self.rpc).observe(seconds)
            self._log("call", self.intake, code, reason, seconds)
        metadata = (*status.trailing_metadata, *trailer)
        return await self._context.abort(code, status.details, metadata)

    def record_job(self, intake: Intake, error: Error | None, start: float) -> None:
        """Count and log one dataset of a batch, or one window."""
        code = code_of(error) if error else grpc.StatusCode.OK
        metrics.JOBS.labels(self.rpc, intake.engine, code.name).inc()
        if error or logs.is_debugging():
            self._log("job", intake, code, error and error.reason, time.perf_counter() - start)

    async def read(self) -> bytes | None:
        """The next message of a table that is under way, or None at the end of the stream."""
        message = await self._patiently("sending", self.read_whenever())
        self._earn("sending", message or b"")
        return message

    async def read_whenever(self) -> bytes | None:
        """The next message, however long it is in coming."""
        message = await self._context.read()
        return None if message is cast(object, grpc.aio.EOF) else message

    async def write(self, message: bytes) -> None:
        await self._patiently("reading", self._context.write(message))
        self._earn("reading", message)

    async def unless_draining(self, work: Coroutine[Any, Any, None]) -> None:
        """Do work that has no end of its own, until the server stops taking any."""
        working = asyncio.create_task(work)
        draining = asyncio.create_task(self.admission.draining.wait())
        try:
            await asyncio.wait([working, draining], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise stopping()
            working.result()
        finally:
            working.cancel()
            draining.cancel()

    async def _patiently[Result](self, activity: str, transfer: Awaitable[Result]) -> Result:
        start = time.monotonic()
        try:
            async with asyncio.timeout(self._patience[activity]):
                return await transfer
        except TimeoutError:
            raise DeadlineExceeded(
                f"The caller stalled in {activity} for {self._stall_seconds:g} s, which is this "
                "server's --stall-seconds. Have the data ready before the call, and read on.",
                "STALLED",
            ) from None
        finally:
            self._patience[activity] -= time.monotonic() - start

    def _earn(self, activity: str, message: bytes) -> None:
        # Any message at all earns a little, or a long batch of tiny answers would run dry.
        earned = 0.01 + len(message) / _LEAST_BYTES_PER_SECOND
        self._patience[activity] = min(self._patience[activity] + earned, self._stall_seconds)

    def _why_abandoned(self) -> grpc.StatusCode:
        seconds_left = self._context.time_remaining()
        if seconds_left is not None and seconds_left < _DEADLINE_SLACK_SECONDS:
            return grpc.StatusCode.DEADLINE_EXCEEDED
        return grpc.StatusCode.CANCELLED

    def _log(
        self,
        event: str,
        intake: Intake | None,
        code: grpc.StatusCode,
        reason: object,
        seconds: float,
    ) -> None:
        logs.log(
            logging.ERROR if code is grpc.StatusCode.INTERNAL else logging.INFO,
            event,
            request_id=self.request_id,
            rpc=self.rpc,
            engine=_engine_of(intake),
            code=code.name,
            reason=reason,
            variables=intake.variable_count if intake else 0,
            rows=sum(intake.row_counts) if intake else 0,
            seconds=round(seconds, 4),
        )


def _engine_of(intake: Intake | None) -> str:
    return intake.engine if intake else "none"

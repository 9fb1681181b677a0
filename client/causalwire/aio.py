"""The asyncio client.

It awaits gRPC's threaded channel instead of using `grpc.aio`. When a stream ends in the middle of
a write, `grpc.aio` overwrites its status with INTERNAL, so a refused upload would lose its reason
and an interrupted one would not be replayed.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar, Unpack

import grpc

from causalwire import checks
from causalwire.graph import Graph
from causalwire.options import CallOptions, Engine
from causalwire.remote import (
    CHANNEL_OPTIONS,
    DEFAULT_ADDRESS,
    RemoteCall,
    checked_address,
    unless_too_large,
)
from causalwire.replay import Replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub
from causalwire.wire.description import Description, decode_description

_Result = TypeVar("_Result")


class Client:
    """The asyncio twin of `causalwire.Client`.

    Cancelling a task cancels its call on the server. `progress` is called on the event loop, and
    may be a coroutine function.
    """

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self.address = checked_address(address)
        self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
        self._stub = InferenceServiceStub(self._channel)  # type: ignore[no-untyped-call]

    async def infer(
        self, data: object, engine: Engine | None = None, **options: Unpack[CallOptions]
    ) -> Graph:
        """Infer a causal graph on the server, as `causalwire.Client.infer` does."""
        # Checking a large table, or joining a large answer, would stall the caller's loop.
        call = await asyncio.to_thread(RemoteCall, self.address, [data], engine, options)
        if call.is_unary:
            with unless_too_large():
                await _replaying(call.replay, lambda: self._infer_once(call))
                return call.graph()
        await _replaying(call.replay, lambda: _stream(self._stub.Infer, call))
        return await asyncio.to_thread(call.graph)

    async def compare(
        self,
        first: object,
        second: object,
        engine: Engine | None = None,
        **options: Unpack[CallOptions],
    ) -> Graph:
        """Compare two conditions on the server, as `causalwire.Client.compare` does."""
        call = await asyncio.to_thread(RemoteCall, self.address, [first, second], engine, options)
        await _replaying(call.replay, lambda: _stream(self._stub.Compare, call))
        return await asyncio.to_thread(call.graph)

    async def describe(self, *, timeout: float | None = None) -> Description:
        """Ask a server for its version, engines and limits."""
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        replay = Replay(self.address, timeout)
        response = await _replaying(
            replay, lambda: _unary(self._stub.Describe, pb.DescribeRequest(), replay)
        )
        return decode_description(response)

    async def close(self) -> None:
        """Close the connection, and cancel the calls still on it."""
        await asyncio.to_thread(self._channel.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _infer_once(self, call: RemoteCall) -> None:
        call.take_unary(await _unary(self._stub.InferOnce, call.unary_request(), call.replay))


async def _stream(method: Any, call: RemoteCall) -> None:
    stream = method(call.start_stream(), timeout=call.replay.seconds_left)
    # A thread of its own, since long calls would use up the loop's shared ones.
    reader, loop = ThreadPoolExecutor(1), asyncio.get_running_loop()
    try:
        while (response := await loop.run_in_executor(reader, next, stream, None)) is not None:
            if progress := call.take(response):
                reported = call.on_progress(progress)
                if inspect.isawaitable(reported):
                    await reported
    finally:
        # Frees the server's cores after a cancelled task or an error in the callback.
        stream.cancel()
        reader.shutdown(wait=False)


async def _unary(method: Any, request: object, replay: Replay) -> Any:
    finished: Future[object] = Future()
    finished.set_running_or_notify_cancel()  # So that it takes a result even after a cancellation.
    rpc = method.future(request, timeout=replay.seconds_left)
    rpc.add_done_callback(finished.set_result)
    try:
        await asyncio.wrap_future(finished)
        return rpc.result()
    finally:
        rpc.cancel()


async def _replaying(replay: Replay, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
    while True:
        try:
            return await attempt()
        except grpc.RpcError as failure:
            await asyncio.sleep(replay.pause_after(failure))

"""The asyncio client."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Self, TypeVar, Unpack

import grpc

from causalwire import checks
from causalwire.graph import Graph
from causalwire.options import CallOptions, Engine
from causalwire.remote import CHANNEL_OPTIONS, DEFAULT_ADDRESS, RemoteCall, checked_address
from causalwire.replay import Replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.v1.inference_pb2_grpc import InferenceServiceStub
from causalwire.wire.description import Description, decode_description

_Result = TypeVar("_Result")


class Client:
    """The asyncio twin of `causalwire.Client`.

    It belongs to the event loop of its first call. Cancelling a task cancels its call on the
    server, and `progress` may be a coroutine function.
    """

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self.address = checked_address(address)

    async def infer(
        self, data: object, engine: Engine | None = None, **options: Unpack[CallOptions]
    ) -> Graph:
        """Infer a causal graph on the server, as `causalwire.Client.infer` does."""
        # Checking a large table, or joining a large answer, would stall the caller's loop.
        call = await asyncio.to_thread(RemoteCall, self.address, data, engine, options)
        if call.is_unary:
            await _replaying(call.replay, lambda: self._infer_once(call))
            return call.graph()
        await _replaying(call.replay, lambda: self._infer_streaming(call))
        return await asyncio.to_thread(call.graph)

    async def describe(self, *, timeout: float | None = None) -> Description:
        """Ask a server for its version, engines and limits."""
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        replay = Replay(self.address, timeout)
        response = await _replaying(
            replay, lambda: self._stub.Describe(pb.DescribeRequest(), timeout=replay.seconds_left)
        )
        return decode_description(response)

    async def close(self) -> None:
        """Close the connection, and cancel the calls still on it."""
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @cached_property
    def _channel(self) -> grpc.aio.Channel:
        # Made at first use, since a channel binds to the event loop that is running.
        return grpc.aio.insecure_channel(self.address, CHANNEL_OPTIONS)

    @cached_property
    def _stub(self) -> InferenceServiceStub:
        return InferenceServiceStub(self._channel)  # type: ignore[no-untyped-call]

    async def _infer_once(self, call: RemoteCall) -> None:
        request = call.unary_request()
        call.take_unary(await self._stub.InferOnce(request, timeout=call.replay.seconds_left))

    async def _infer_streaming(self, call: RemoteCall) -> None:
        stream = self._stub.Infer(call.start_stream(), timeout=call.replay.seconds_left)
        try:
            async for response in stream:
                if progress := call.take(response):
                    reported = call.on_progress(progress)
                    if inspect.isawaitable(reported):
                        await reported
        finally:
            # Frees the server's cores after a cancelled task or an error in the callback.
            stream.cancel()


async def _replaying(replay: Replay, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
    while True:
        try:
            return await attempt()
        except grpc.RpcError as failure:
            await asyncio.sleep(replay.pause_after(failure))

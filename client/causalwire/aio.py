"""The asyncio client.

It awaits gRPC's threaded channel instead of using `grpc.aio`. When a stream ends in the middle of
a write, `grpc.aio` overwrites its status with INTERNAL, so a refused upload would lose its reason
and an interrupted one would not be replayed.
"""

import asyncio
import inspect
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Sequence,
)
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, Self, Unpack

import grpc

from causalwire import checks
from causalwire.batch import Outcome, identified, items_of
from causalwire.call import Plan
from causalwire.client_settings import Credentials
from causalwire.errors import Cancelled
from causalwire.graph import Graph
from causalwire.options import CallOptions, Engine
from causalwire.remote.batch import Spread
from causalwire.remote.call import RemoteCall, unless_too_large
from causalwire.remote.connection import DEFAULT_ADDRESS, Connection
from causalwire.remote.replay import Replay
from causalwire.remote.watch import RemoteWindows
from causalwire.v1 import inference_pb2 as pb
from causalwire.watching import Update, Watcher, in_pieces
from causalwire.wire.description import Description, decode_description


class Client:
    """The asyncio twin of `causalwire.Client`.

    Cancelling a task cancels its call on the server. `progress` is called on the event loop, and
    may be a coroutine function. Datasets and samples may come from asynchronous iterables.
    """

    def __init__(
        self, address: str | Sequence[str] = DEFAULT_ADDRESS, **credentials: Unpack[Credentials]
    ) -> None:
        self._connection = Connection(address, credentials)
        self._stub = self._connection.stub
        self.address = self._connection.address

    async def infer(
        self, data: object, engine: Engine | None = None, **options: Unpack[CallOptions]
    ) -> Graph:
        """Infer a causal graph on the server, as `causalwire.Client.infer` does."""
        call = await self._prepare(Plan.for_server(engine, options), data)
        if call.is_unary:
            with unless_too_large():
                await _until_answered(call.replay, lambda: self._infer_once(call))
                return call.graph()
        return await _streamed(self._stub.Infer, call)

    async def compare(
        self,
        first: object,
        second: object,
        engine: Engine | None = None,
        **options: Unpack[CallOptions],
    ) -> Graph:
        """Compare two conditions on the server, as `causalwire.Client.compare` does."""
        call = await self._prepare(Plan.for_server(engine, options), first, second)
        return await _streamed(self._stub.Compare, call)

    async def infer_many(
        self,
        datasets: Any,
        engine: Engine | None = None,
        *,
        replicas: int | None = None,
        **options: Unpack[CallOptions],
    ) -> AsyncIterator[Outcome]:
        """Spread datasets over all replicas, as `causalwire.Client.infer_many` does."""
        plan = Plan.for_server(engine, options)
        cores = (await self.describe(timeout=plan.timeout)).cores
        spread = Spread(self._connection, plan, cores, replicas)
        taken = asyncio.Event()
        # In a task of its own, so that a source with nothing to give holds back no outcome.
        feeding = asyncio.create_task(_feed(spread, datasets, taken))
        with closing(spread), _own_thread() as run:
            try:
                while outcome := await run(spread.take):
                    taken.set()
                    yield outcome
            finally:
                feeding.cancel()

    async def watch(
        self,
        samples: Any,
        engine: Engine | None = None,
        *,
        window: int,
        every: int | None = None,
        variables: Iterable[str] | None = None,
        time: str | None = None,
        **options: Unpack[CallOptions],
    ) -> AsyncIterator[Update]:
        """Follow a live stream, as `causalwire.Client.watch` does."""
        watcher = Watcher(Plan.for_server(engine, options), window, every, variables, time)
        if not isinstance(samples, AsyncIterable):
            samples = _asynchronous(in_pieces(samples))
        with closing(RemoteWindows(self._connection, watcher)) as remote, _own_thread() as run:
            async for sample in samples:
                for each in watcher.windows(sample):
                    yield await run(watcher.update, each, remote.infer)
            await run(remote.finish)

    async def describe(self, *, timeout: float | None = None) -> Description:
        """Ask a server for its version, engines and limits."""
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        replay = Replay(self._connection, timeout)
        response = await _until_answered(
            replay, lambda: _unary(self._stub.Describe, pb.DescribeRequest(), replay)
        )
        return decode_description(response)

    async def close(self) -> None:
        """Close the connection, and cancel the calls still on it."""
        await asyncio.to_thread(self._connection.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _prepare(self, plan: Plan, *tables: object) -> RemoteCall:
        # Checking a large table would stall the caller's loop.
        return await asyncio.to_thread(lambda: RemoteCall(self._connection, plan.call(*tables)))

    async def _infer_once(self, call: RemoteCall) -> None:
        call.answer.take_once(await _unary(self._stub.InferOnce, call.unary_request(), call.replay))


@contextmanager
def _own_thread() -> Iterator[Callable[..., Awaitable[Any]]]:
    """For waits so long that they would use up the loop's shared threads."""
    thread = ThreadPoolExecutor(1)
    try:
        yield partial(asyncio.get_running_loop().run_in_executor, thread)
    finally:
        thread.shutdown(wait=False)


async def _feed(spread: Spread, datasets: Any, taken: asyncio.Event) -> None:
    source_error: Exception | None = Cancelled("The source of the datasets was cancelled.")
    try:
        with _own_thread() as run:
            async for id, data in _items_of(datasets):
                await run(spread.submit, id, data)
                while spread.is_full:
                    taken.clear()
                    await taken.wait()
        source_error = None
    except Exception as error:
        source_error = error
    finally:
        spread.end(source_error)


async def _streamed(method: Any, call: RemoteCall) -> Graph:
    await _until_answered(call.replay, lambda: _stream(method, call))
    return await asyncio.to_thread(call.graph)


async def _stream(method: Any, call: RemoteCall) -> None:
    stream = method(call.start_stream(), **call.replay.keywords)
    try:
        with _own_thread() as run:
            while (response := await run(next, stream, None)) is not None:
                if progress := call.take(response):
                    reported = call.on_progress(progress)
                    if inspect.isawaitable(reported):
                        await reported
    finally:
        # Frees the server's cores after a cancelled task or an error in the callback.
        stream.cancel()


async def _unary(method: Any, request: object, replay: Replay) -> Any:
    finished: Future[object] = Future()
    finished.set_running_or_notify_cancel()  # So that it takes a result even after a cancellation.
    rpc = method.future(request, **replay.keywords)
    rpc.add_done_callback(finished.set_result)
    try:
        await asyncio.wrap_future(finished)
        return rpc.result()
    finally:
        rpc.cancel()


async def _until_answered[Result](
    replay: Replay, attempt: Callable[[], Awaitable[Result]]
) -> Result:
    while True:
        try:
            return await attempt()
        except grpc.RpcError as failure:
            await asyncio.sleep(replay.pause_after(failure))


async def _asynchronous[Result](items: Iterable[Result]) -> AsyncIterator[Result]:
    for item in items:
        yield item


async def _items_of(datasets: Any) -> AsyncIterator[tuple[object, object]]:
    if not isinstance(datasets, AsyncIterable):
        for item in items_of(datasets):
            yield item
        return
    position = 0
    async for item in datasets:
        yield identified(position, item)
        position += 1

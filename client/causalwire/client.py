"""The blocking client."""

import time
from collections.abc import Callable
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
    """A connection to one server, or to all the replicas behind one name.

    It connects at the first call, and threads may share it.

    Args:
        address: A host and port, or any gRPC target such as `dns:///causalwire:50051`.
    """

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self.address = checked_address(address)
        self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
        self._stub = InferenceServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def infer(
        self, data: object, engine: Engine | None = None, **options: Unpack[CallOptions]
    ) -> Graph:
        """Infer a causal graph on the server. The arguments are those of `causalwire.infer`.

        A call that loses its server is replayed whole. `timeout` covers all attempts. Without
        one, a call may run for a day, but an unreachable server is reported within seconds.

        Raises:
            InvalidInput: The data or the options cannot be analysed.
            LimitExceeded: The job is larger than the server takes.
            DeadlineExceeded: The timeout ran out.
            Unavailable: No server answered.
        """
        call = RemoteCall(self.address, [data], engine, options)
        if call.is_unary:
            with unless_too_large():
                _replaying(call.replay, lambda: self._infer_once(call))
                return call.graph()
        _replaying(call.replay, lambda: _stream(self._stub.Infer, call))
        return call.graph()

    def compare(
        self,
        first: object,
        second: object,
        engine: Engine | None = None,
        **options: Unpack[CallOptions],
    ) -> Graph:
        """Compare two conditions on the server, as `causalwire.compare` does here."""
        call = RemoteCall(self.address, [first, second], engine, options)
        _replaying(call.replay, lambda: _stream(self._stub.Compare, call))
        return call.graph()

    def describe(self, *, timeout: float | None = None) -> Description:
        """Ask a server for its version, engines and limits."""
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        replay = Replay(self.address, timeout)
        response = _replaying(
            replay, lambda: self._stub.Describe(pb.DescribeRequest(), timeout=replay.seconds_left)
        )
        return decode_description(response)

    def close(self) -> None:
        """Close the connection, and cancel the calls still on it."""
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _infer_once(self, call: RemoteCall) -> None:
        request = call.unary_request()
        call.take_unary(self._stub.InferOnce(request, timeout=call.replay.seconds_left))


def _stream(method: Any, call: RemoteCall) -> None:
    stream = method(call.start_stream(), timeout=call.replay.seconds_left)
    try:
        for response in stream:
            if progress := call.take(response):
                call.on_progress(progress)
    finally:
        # Frees the server's cores after Ctrl-C or an error in the callback.
        stream.cancel()


def _replaying(replay: Replay, attempt: Callable[[], _Result]) -> _Result:
    while True:
        try:
            return attempt()
        except grpc.RpcError as failure:
            time.sleep(replay.pause_after(failure))

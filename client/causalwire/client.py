"""The blocking client."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, Self, Unpack

from causalwire import checks
from causalwire.batch import Outcome, items_of
from causalwire.call import Plan
from causalwire.client_settings import Credentials
from causalwire.graph import Graph
from causalwire.options import CallOptions, Engine
from causalwire.remote.batch import Spread
from causalwire.remote.call import RemoteCall, unless_too_large
from causalwire.remote.connection import DEFAULT_ADDRESS, Connection
from causalwire.remote.replay import Replay
from causalwire.remote.watch import RemoteWindows
from causalwire.v1 import inference_pb2 as pb
from causalwire.watching import Update, Watcher
from causalwire.wire.description import Description, decode_description

_Item = tuple[object, object]


class Client:
    """A connection to one server, or to all the replicas behind one name.

    It connects at the first call, and threads may share it.

    Args:
        address: A host and port, a list of them, or any gRPC target such as
            `dns:///causalwire:50051`.
        **credentials: The fields of `ClientSettings`, such as `token` and `tls_ca`.
    """

    def __init__(
        self, address: str | Sequence[str] = DEFAULT_ADDRESS, **credentials: Unpack[Credentials]
    ) -> None:
        self._connection = Connection(address, credentials)
        self._stub = self._connection.stub
        self.address = self._connection.address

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
            Unauthenticated: The token is missing or wrong.
            Unavailable: No server answered.
        """
        call = RemoteCall(self._connection, Plan.for_server(engine, options).call(data))
        if call.is_unary:
            with unless_too_large():
                call.replay.until_answered(lambda: self._infer_once(call))
                return call.graph()
        call.replay.until_answered(lambda: _stream(self._stub.Infer, call))
        return call.graph()

    def compare(
        self,
        first: object,
        second: object,
        engine: Engine | None = None,
        **options: Unpack[CallOptions],
    ) -> Graph:
        """Compare two conditions on the server, as `causalwire.compare` does here."""
        call = RemoteCall(self._connection, Plan.for_server(engine, options).call(first, second))
        call.replay.until_answered(lambda: _stream(self._stub.Compare, call))
        return call.graph()

    def infer_many(
        self,
        datasets: Any,
        engine: Engine | None = None,
        *,
        replicas: int | None = None,
        **options: Unpack[CallOptions],
    ) -> Iterator[Outcome]:
        """As `causalwire.infer_many`, but over all replicas, with outcomes as they finish.

        Datasets are drawn only as there is room, and those on a lost replica are sent again.

        Args:
            replicas: How many replicas to keep busy. Default: as many as the address has. Give
                it if a proxy hides them.
        """
        plan, items = Plan.for_server(engine, options), items_of(datasets)
        cores = self.describe(timeout=plan.timeout).cores
        return _outcomes(Spread(self._connection, plan, cores, replicas), items)

    def watch(
        self,
        samples: Any,
        engine: Engine | None = None,
        *,
        window: int,
        every: int | None = None,
        variables: Iterable[str] | None = None,
        time: str | None = None,
        **options: Unpack[CallOptions],
    ) -> Iterator[Update]:
        """As `causalwire.watch`. After a lost connection, it sends its window again and goes on."""
        watcher = Watcher(Plan.for_server(engine, options), window, every, variables, time)
        return _updates(watcher, RemoteWindows(self._connection, watcher), samples)

    def describe(self, *, timeout: float | None = None) -> Description:
        """Ask a server for its version, engines and limits."""
        if timeout is not None:
            timeout = checks.positive_number("timeout", timeout)
        replay = Replay(self._connection, timeout)
        return decode_description(
            replay.until_answered(
                lambda: self._stub.Describe(pb.DescribeRequest(), **replay.keywords)
            )
        )

    def close(self) -> None:
        """Close the connection, and cancel the calls still on it."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _infer_once(self, call: RemoteCall) -> None:
        call.answer.take_once(self._stub.InferOnce(call.unary_request(), **call.replay.keywords))


def _stream(method: Any, call: RemoteCall) -> None:
    stream = method(call.start_stream(), **call.replay.keywords)
    try:
        for response in stream:
            if progress := call.take(response):
                call.on_progress(progress)
    finally:
        # Frees the server's cores after Ctrl-C or an error in the callback.
        stream.cancel()


def _outcomes(spread: Spread, items: Iterable[_Item]) -> Iterator[Outcome]:
    with closing(spread):
        for id, data in _drawn(items, spread):
            spread.submit(id, data)
            while (spread.is_full or spread.has_outcome) and (outcome := spread.take()):
                yield outcome
        while outcome := spread.take():
            yield outcome


def _drawn(items: Iterable[_Item], spread: Spread) -> Iterator[_Item]:
    try:
        yield from items
    except Exception as error:
        spread.end(error)
    else:
        spread.end()


def _updates(watcher: Watcher, remote: RemoteWindows, samples: Any) -> Iterator[Update]:
    with closing(remote):
        yield from watcher.updates(samples, remote.infer)
        remote.finish()

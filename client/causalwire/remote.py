"""All of a remote call but its I/O: what the blocking and the asyncio client share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from causalwire.call import Call
from causalwire.errors import InvalidInput, LimitExceeded
from causalwire.graph import Columns, Graph
from causalwire.notes import Progress
from causalwire.options import CallOptions, Engine
from causalwire.replay import Replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import limits, requests, responses

DEFAULT_ADDRESS = "localhost:50051"

CHANNEL_OPTIONS = (
    # Spread calls over every address behind the name, such as the pods of a headless Service.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    # A summary repeats the header's names, and adds notes.
    ("grpc.max_receive_message_length", 2 * limits.MAX_MESSAGE_BYTES),
    # Notice a vanished server during a long, silent computation.
    ("grpc.keepalive_time_ms", limits.KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # Reconnect as often as calls are replayed; gRPC would back off for up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Despite its name, this is how long one attempt to connect may take.
    ("grpc.min_reconnect_backoff_ms", 3000),
)

# Every pair of so many variables fits in InferOnce's answer at 400 bytes an edge.
_MOST_UNARY_VARIABLES = 100


def checked_address(address: object) -> str:
    if not isinstance(address, str) or not address or address.startswith(("http://", "https://")):
        raise InvalidInput(
            f"The server's address must be a host and port such as {DEFAULT_ADDRESS!r}, not "
            f"{address!r}.",
            "INVALID_OPTION",
        )
    return address


@contextmanager
def unless_too_large() -> Iterator[None]:
    """Move on if InferOnce cannot hold the answer: no one knows the size of a table beforehand."""
    try:
        yield
    except LimitExceeded as error:
        if error.reason != "ANSWER_TOO_LARGE":
            raise


class RemoteCall:
    """One `infer` or `compare`, which can be sent any number of times."""

    def __init__(
        self, address: str, tables: Sequence[object], engine: Engine | None, options: CallOptions
    ) -> None:
        self._call = Call.of(tables, engine, options)
        self._job = self._call.jobs[0]
        self._headers = [requests.encode_header(job) for job in self._call.jobs]
        self._wants_progress = bool(options.get("progress"))
        self._batches: list[Columns] = []
        self._model_batches: list[pb.ModelBatch] = []
        self._table_batches: list[pb.TableBatch] = []
        self._summary: pb.Summary | None = None
        self.on_progress = self._call.on_progress
        self.replay = Replay(address, self._call.timeout)

    @property
    def is_unary(self) -> bool:
        """Whether InferOnce will do, which spares a small call the cost of two streams."""
        values = self._job.dataset.values
        return (
            not self._wants_progress
            and not getattr(self._job.engine, "parameters", False)
            and values.shape[1] <= _MOST_UNARY_VARIABLES
            and values.nbytes + self._headers[0].ByteSize() <= limits.CHUNK_BYTES
        )

    def unary_request(self) -> pb.InferOnceRequest:
        return requests.encode_once(self._headers[0], self._job.dataset)

    def take_unary(self, response: pb.InferOnceResponse) -> None:
        self._batches = [responses.decode_edges(response.edges)]
        self._table_batches = list(response.tables)
        self._summary = response.summary if response.HasField("summary") else None

    def start_stream(self) -> Iterator[pb.InferRequest]:
        """Forget what an earlier attempt brought, and return the requests of a new one."""
        self._batches, self._model_batches, self._table_batches = [], [], []
        self._summary = None
        datasets = (job.dataset for job in self._call.jobs)
        return chain.from_iterable(map(requests.encode_stream, self._headers, datasets))

    def take(self, response: pb.InferResponse) -> Progress | None:
        """Keep a part of the answer, or return it if it is progress."""
        self.replay.heard_from_server()
        match response.WhichOneof("part"):
            case "progress":
                return responses.decode_progress(response.progress)
            case "edges":
                self._batches.append(responses.decode_edges(response.edges))
            case "table":
                self._table_batches.append(response.table)
            case "model":
                self._model_batches.append(response.model)
            case "summary":
                self._summary = response.summary
        return None

    def graph(self) -> Graph:
        graph = responses.decode_graph(
            self._batches,
            self._summary,
            self._job.options,
            self._model_batches,
            self._table_batches,
        )
        return self._call.finish(graph)

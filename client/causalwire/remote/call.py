"""All of a remote `infer` or `compare` but its I/O."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from causalwire.call import Call
from causalwire.errors import LimitExceeded
from causalwire.graph import Graph
from causalwire.notes import Progress
from causalwire.remote.answer import Answer
from causalwire.remote.connection import Connection
from causalwire.remote.replay import Replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import limits, requests, responses

# Every pair of so many variables fits in InferOnce's answer at 400 bytes an edge.
_MOST_UNARY_VARIABLES = 100


@contextmanager
def unless_too_large() -> Iterator[None]:
    """Move on if InferOnce cannot hold the answer: no one knows the size of a table beforehand."""
    try:
        yield
    except LimitExceeded as error:
        if error.reason != "ANSWER_TOO_LARGE":
            raise


class RemoteCall:
    """A call that can be sent any number of times."""

    def __init__(self, connection: Connection, call: Call) -> None:
        self._call, self._job = call, call.jobs[0]
        self._headers = [requests.encode_header(job) for job in call.jobs]
        self.answer = Answer()
        self.on_progress = call.plan.report
        self.replay = Replay(connection, call.plan.timeout)

    @property
    def is_unary(self) -> bool:
        """Whether InferOnce will do, which spares a small call the cost of two streams."""
        values = self._job.dataset.values
        return (
            self._call.plan.on_progress is None
            and not getattr(self._job.engine, "parameters", False)
            and values.shape[1] <= _MOST_UNARY_VARIABLES
            and values.nbytes + self._headers[0].ByteSize() <= limits.CHUNK_BYTES
        )

    def unary_request(self) -> pb.InferOnceRequest:
        return requests.encode_once(self._headers[0], self._job.dataset)

    def start_stream(self) -> Iterator[pb.InferRequest]:
        """Forget what an earlier attempt brought, and return the requests of a new one.

        Compare's requests have the same fields.
        """
        self.answer = Answer()
        datasets = (job.dataset for job in self._call.jobs)
        return chain.from_iterable(
            map(requests.encode_stream, self._headers, datasets, strict=True)
        )

    def take(self, response: pb.InferResponse) -> Progress | None:
        """Keep a part of the answer, or return it if it is progress."""
        self.replay.heard_from_server()
        if response.HasField("progress"):
            return responses.decode_progress(response.progress)
        self.answer.take(response)
        return None

    def graph(self) -> Graph:
        return self._call.finish(self.answer.graph(self._job.options))

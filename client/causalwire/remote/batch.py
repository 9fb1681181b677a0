"""A batch spread over all replicas, through streams that each take work as they have room."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from queue import Empty, SimpleQueue

import grpc

from causalwire import checks
from causalwire.batch import Outcome, call_for
from causalwire.call import Call, Plan
from causalwire.errors import Cancelled, Error, InternalError, Unavailable
from causalwire.remote.answer import Answer
from causalwire.remote.connection import Connection
from causalwire.remote.replay import Replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.wire import requests

# A stream stays on one replica. With two for each, none is idle while a stream is renewed.
_STREAMS_PER_REPLICA = 2
# Streams are renewed, and replicas counted, so often, so that work reaches new replicas.
_SECONDS_PER_STREAM = 5.0
_MOST_BYTES_UNDER_WAY = 2**29


@dataclass
class _Entry:
    """A dataset under way. Only its `number` crosses the wire, since ids are the caller's own."""

    id: object
    number: str
    call: Call
    header: pb.Header
    replay: Replay  # For refusals of this dataset alone.
    answer: Answer = field(default_factory=Answer)

    @property
    def byte_count(self) -> int:
        return self.call.jobs[0].dataset.values.nbytes

    def requests(self) -> Iterator[pb.InferBatchRequest]:
        request = pb.InferBatchRequest(
            id=self.number, header=self.header, timeout_seconds=self.call.plan.timeout
        )
        *earlier, last = requests.in_chunks(requests.rows_of(self.call.jobs[0].dataset))
        for rows in earlier:
            requests.write_rows(rows, request.chunk)
            request.more = True
            yield request
            request = pb.InferBatchRequest()
        requests.write_rows(last, request.chunk)
        yield request

    def outcome(self) -> Outcome:
        try:
            return Outcome(self.id, self.call.finish(self.answer.graph(self.call.plan.options)))
        except Error as error:
            return Outcome(self.id, None, error.with_traceback(None))


class Spread:
    """One thread submits datasets, and it or another takes outcomes.

    A thread for each stream does the rest.
    """

    def __init__(
        self, connection: Connection, plan: Plan, cores: int, replicas: int | None
    ) -> None:
        self._connection, self._plan = connection, plan
        self._replicas = (
            None if replicas is None else checks.whole_number(1, 1000)("replicas", replicas)
        )
        self._per_stream = cores + 1
        self._todo: SimpleQueue[_Entry | None] = SimpleQueue()
        self._done: SimpleQueue[tuple[Outcome, int] | Exception | None] = SimpleQueue()
        self._numbers = map(str, count())
        self._count = self._byte_count = self._thread_count = self._answered_count = 0
        self._counting = threading.Lock()
        self._next_count_of_replicas = 0.0
        self._idle_threads: set[int] = set()
        self._streams: set[grpc.Call] = set()
        self._is_ended = self._is_closed = False
        self._source_error: Exception | None = None

    @property
    def is_full(self) -> bool:
        """Whether there is no room for more datasets until an outcome is taken."""
        most = max(1, self._thread_count * (self._per_stream + 1))
        return self._count >= most or self._byte_count >= _MOST_BYTES_UNDER_WAY

    @property
    def has_outcome(self) -> bool:
        return not self._done.empty()

    def submit(self, id: object, data: object) -> None:
        try:
            call = call_for(self._plan, data)
            header = requests.encode_header(call.jobs[0])
        except Error as error:
            self._tally(1, 0)
            self._done.put((Outcome(id, None, error.with_traceback(None)), 0))
            return
        entry = _Entry(id, next(self._numbers), call, header, Replay(self._connection, None))
        self._tally(1, entry.byte_count)
        self._add_threads()
        self._todo.put(entry)

    def end(self, source_error: Exception | None = None) -> None:
        """No more datasets will come. Their source's error waits for the outcomes under way."""
        self._source_error, self._is_ended = source_error, True
        self._done.put(None)

    def take(self) -> Outcome | None:
        """Wait for the next outcome; None after the last. Raises whatever ends the whole batch."""
        while not self._is_ended or self._count:
            match self._done.get():
                case Exception() as error:
                    raise error
                case outcome, byte_count:
                    self._tally(-1, -byte_count)
                    return outcome
        if self._source_error:
            raise self._source_error
        return None

    def close(self) -> None:
        """Stop the work on the servers. Any thread may call this."""
        self._is_closed = True
        self._todo.put(None)
        for stream in list(self._streams):
            stream.cancel()
        self._done.put(Cancelled("The batch was closed."))

    def _tally(self, datasets: int, byte_count: int) -> None:
        with self._counting:
            self._count += datasets
            self._byte_count += byte_count

    def _add_threads(self) -> None:
        if time.monotonic() >= self._next_count_of_replicas:
            self._next_count_of_replicas = time.monotonic() + _SECONDS_PER_STREAM
            replicas = self._replicas or self._connection.replica_count()
            while self._thread_count < _STREAMS_PER_REPLICA * replicas:
                self._thread_count += 1
                threading.Thread(target=self._keep_streaming, daemon=True).start()

    def _keep_streaming(self) -> None:
        replay, answered_before = None, 0
        try:
            while (first := self._await_entry()) and not self._is_closed:
                sent = {first.number: first}
                try:
                    self._stream(sent)
                except grpc.RpcError as failure:
                    for entry in sent.values():
                        self._resubmit(entry)
                    # An outage lasts only while no stream gets any answer.
                    if not replay or self._answered_count > answered_before:
                        replay = Replay(self._connection, None, was_reached=True)
                    answered_before = self._answered_count
                    time.sleep(replay.pause_after(failure))
        except Exception as error:
            self._done.put(error)
        else:
            self._todo.put(None)  # Passes the closing on to the next thread.

    def _await_entry(self) -> _Entry | None:
        self._idle_threads.add(threading.get_ident())
        entry = self._todo.get()
        self._idle_threads.discard(threading.get_ident())
        return entry

    def _stream(self, sent: dict[str, _Entry]) -> None:
        """Keep one stream supplied for a while. What is unanswered stays in `sent`."""
        outbox: SimpleQueue[_Entry | None] = SimpleQueue()
        outbox.put(next(iter(sent.values())))
        messages = chain.from_iterable(
            entry.requests() for entry in iter(outbox.get, None) if entry
        )
        stream = self._connection.stub.InferBatch(messages, metadata=self._connection.metadata())
        self._streams.add(stream)
        renewal = time.monotonic() + _SECONDS_PER_STREAM
        try:
            while not self._is_closed:
                while len(sent) < self._per_stream and time.monotonic() < renewal:
                    if not (entry := self._spare_entry()):
                        break
                    sent[entry.number] = entry
                    outbox.put(entry)
                if not sent:
                    outbox.put(None)
                    next(stream, None)  # Lets the call end as OK rather than CANCELLED.
                    return
                self._settle(_next_answered(stream, sent))
        finally:
            outbox.put(None)
            stream.cancel()
            self._streams.discard(stream)

    def _spare_entry(self) -> _Entry | None:
        """One that no idle stream is about to take, so that a few long jobs spread out."""
        if self._todo.qsize() <= len(self._idle_threads):
            return None
        try:
            if not (entry := self._todo.get_nowait()):
                self._todo.put(None)
            return entry
        except Empty:
            return None

    def _settle(self, entry: _Entry) -> None:
        self._answered_count += 1
        if isinstance(entry.answer.error, Unavailable):
            with suppress(Unavailable):  # Refused too often, the dataset fails alone.
                time.sleep(entry.replay.pause_after(entry.answer.error))
                self._resubmit(entry)
                return
        self._done.put((entry.outcome(), entry.byte_count))

    def _resubmit(self, entry: _Entry) -> None:
        entry.answer = Answer()
        self._todo.put(entry)


def _next_answered(stream: Iterator[pb.InferBatchResponse], sent: dict[str, _Entry]) -> _Entry:
    for response in stream:
        answer = sent[response.id].answer
        answer.take(response)
        if answer.is_whole:
            return sent.pop(response.id)
    raise InternalError(
        "The server ended a batch without answering all of it. Check any proxy on the way.",
        "INCOMPLETE_RESPONSE",
    )

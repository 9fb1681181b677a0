"""One Watch call after another: each window costs only its new rows, until a call is lost."""

import threading
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

import grpc

from causalwire.errors import Cancelled, DeadlineExceeded, Unavailable
from causalwire.graph import Graph
from causalwire.remote.answer import Answer
from causalwire.remote.connection import Connection
from causalwire.remote.replay import Replay
from causalwire.v1 import inference_pb2 as pb
from causalwire.watching import Watcher, Window
from causalwire.windows import cut
from causalwire.wire import requests

_SECONDS_TO_FINISH = 1.0
_TOO_LATE = "No graph for the window within the timeout."


class RemoteWindows:
    """Has the graph of each window in turn computed by a server."""

    def __init__(self, connection: Connection, watcher: Watcher) -> None:
        self._connection, self._plan = connection, watcher.plan
        # Rows between windows are not sent, so to the server the windows then touch.
        self._size, self._step = watcher.size, min(watcher.size, watcher.every)
        self._every = watcher.every
        self._stream: Any = None
        self._outbox: SimpleQueue[pb.WatchRequest | None] = SimpleQueue()
        self._next_start: int | None = None
        self._was_reached = self._is_closed = False

    def infer(self, window: Window) -> Graph:
        replay = Replay(self._connection, self._plan.timeout, was_reached=self._was_reached)
        try:
            answer = replay.until_answered(lambda: self._ask(window, replay))
        except Unavailable as error:
            if self._plan.timeout is None or not self._was_reached:
                raise
            # The timeout is one window's, so a restart that outlasts it must not end the watch.
            raise DeadlineExceeded(f"{_TOO_LATE} {error}") from None
        self._was_reached = True
        # The server has added the notes on how the rows were read.
        graph = answer.graph(self._plan.options)
        (job,) = window.call.jobs
        return replace(graph, datasets=(job.dataset,), requested=job.engine)

    def finish(self) -> None:
        """Let the call end as OK, which a server would otherwise count as CANCELLED."""
        self._outbox.put(None)
        if self._stream is not None:
            with suppress(grpc.FutureTimeoutError, grpc.FutureCancelledError):
                self._stream.exception(_SECONDS_TO_FINISH)

    def close(self) -> None:
        """Stop the work on the server. Any thread may call this."""
        self._is_closed = True
        self._hang_up()

    def _ask(self, window: Window, replay: Replay) -> Answer:
        if self._is_closed:
            raise Cancelled("The watch was closed.")
        goes_on, self._next_start = window.start == self._next_start, None
        if not goes_on:
            self._open(window)
        for rows in requests.in_chunks(cut(window.rows, self._size - self._step if goes_on else 0)):
            request = pb.WatchRequest()
            requests.write_rows(rows, request.chunk)
            self._outbox.put(request)
        answer = self._receive(replay)
        if answer.is_whole:
            self._next_start = window.start + self._every
        return answer

    def _receive(self, replay: Replay) -> Answer:
        # gRPC's own deadline would cover the whole stream, and this is one window's.
        timer = threading.Timer(replay.seconds_left, self._stream.cancel)
        timer.daemon = True
        timer.start()
        answer = Answer()
        try:
            for response in self._stream:
                answer.take(response)
                if answer.is_whole:
                    break
            return answer
        except Exception:
            if not replay.seconds_left:
                raise DeadlineExceeded(_TOO_LATE) from None
            raise
        finally:
            timer.cancel()

    def _open(self, window: Window) -> None:
        self._hang_up()
        self._outbox = SimpleQueue()
        header = requests.encode_header(window.call.jobs[0])
        header.ClearField("series_labels")
        self._outbox.put(
            pb.WatchRequest(header=header, window_row_count=self._size, step_row_count=self._step)
        )
        messages = iter(self._outbox.get, None)
        self._stream = self._connection.stub.Watch(messages, metadata=self._connection.metadata())

    def _hang_up(self) -> None:
        self._outbox.put(None)
        if self._stream is not None:
            self._stream.cancel()

"""The program of a worker process: run one task after another."""

import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from causalwire.errors import Error
from causalwire.notes import Progress
from causalwire.wire.limits import CHUNK_BYTES
from causalwire.wire.responses import encode_progress
from causalwire_server.cluster import cluster_for_job
from causalwire_server.engines.context import Context
from causalwire_server.service import protocol
from causalwire_server.service.answers import responses_to
from causalwire_server.service.faults import internal_error, out_of_memory

# The front process then gets a core whenever it wants one, so health checks stay quick.
_NICENESS = 5


def work(socket_descriptor: int, controls_descriptor: int, scheduler: str | None) -> None:
    os.nice(_NICENESS)
    threading.Thread(target=_exit_with_front, daemon=True).start()
    with cluster_for_job(scheduler):
        pass  # Loads Dask, which the first job would otherwise wait and be charged memory for.
    with (
        suppress(EOFError, ConnectionError),
        os.fdopen(socket_descriptor, "rb", CHUNK_BYTES) as incoming,
        os.fdopen(os.dup(socket_descriptor), "wb", CHUNK_BYTES) as outgoing,
    ):
        runner = _Runner(outgoing, protocol.Controls(controls_descriptor), scheduler)
        runner.send(protocol.Ready(os.getpid()))
        while True:
            task = protocol.read(incoming)
            runner.run(task, deque(protocol.read(incoming) for _ in range(task.message_count)))
    os._exit(0)


def _exit_with_front() -> None:
    """The front process holds our standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


class _Runner:
    """Runs tasks, and keeps nothing of one once it is finished."""

    def __init__(self, front: BinaryIO, controls: protocol.Controls, scheduler: str | None) -> None:
        self._front = front
        self._controls = controls
        self._scheduler = scheduler

    def run(self, task: protocol.Task, messages: deque[bytes]) -> None:
        try:
            with cluster_for_job(self._scheduler) as cluster:
                context = Context(self._threads, self._controls.stop, self._report, cluster)
                for response in responses_to(task, _emptying(messages), context):
                    context.check()
                    self._front.write(protocol.framed(response.SerializeToString()))
        except Error as error:
            self.send(protocol.Finished(error))
        except MemoryError as error:
            self.send(protocol.Finished(out_of_memory(task.request_id, error)))
        except Exception as error:
            self.send(protocol.Finished(internal_error(error, task.request_id)))
        else:
            self.send(protocol.Finished())

    def send(self, message: object) -> None:
        self._front.write(protocol.framed(message))
        self._front.flush()

    def _threads(self) -> int:
        return int(self._controls.threads[0])

    def _report(self, progress: Progress) -> None:
        self.send(protocol.Interim(encode_progress(progress).SerializeToString()))


def _emptying(messages: deque[bytes]) -> Iterator[bytes]:
    """Let go of each message as it is decoded, so that the table is not held twice."""
    while messages:
        yield messages.popleft()

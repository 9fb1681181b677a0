"""The program of a worker process: warm up, then run one task after another."""

import logging
import os
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from causalwire.errors import Error, LimitExceeded
from causalwire.notes import Progress
from causalwire.wire.responses import encode_progress
from causalwire_server.analysis.pipeline import warm_up
from causalwire_server.engines.context import Context
from causalwire_server.service import logs, protocol
from causalwire_server.service.answers import ANSWERS
from causalwire_server.service.faults import internal_error


def main(socket_descriptor: int, controls_descriptor: int) -> None:
    # Supervisors may signal every process of a service; the front process decides when we end.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.configure("warning")
    warm_up()
    controls = protocol.Controls(controls_descriptor)
    with (
        suppress(EOFError, ConnectionError),
        socket.socket(fileno=socket_descriptor) as front,
        front.makefile("rb") as incoming,
    ):
        runner = _Runner(front, controls)
        front.sendall(protocol.framed(protocol.Ready()))
        while True:
            task = protocol.read(incoming)
            runner.run(task, deque(protocol.read(incoming) for _ in range(task.message_count)))


def _exit_with_parent() -> None:
    """The front process holds our standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


class _Runner:
    """Runs tasks, and keeps nothing of one once it is finished."""

    def __init__(self, front: socket.socket, controls: protocol.Controls) -> None:
        self._front = front
        self._controls = controls

    def run(self, task: protocol.Task, messages: deque[bytes]) -> None:
        context = Context(lambda: int(self._controls.threads[0]), self._controls.stop, self._report)
        try:
            for response in ANSWERS[task.rpc](_emptying(messages), task.row_counts, context):
                context.check()
                self._send(response.SerializeToString())
        except Error as error:
            self._send(protocol.Finished(error))
        except MemoryError as error:
            logs.log(logging.ERROR, "out_of_memory", error, request_id=task.request_id)
            advice = "Narrow it with regulators or targets, or give the server more memory."
            refusal = LimitExceeded(f"The job does not fit in memory. {advice}", "OUT_OF_MEMORY")
            self._send(protocol.Finished(refusal))
        except Exception as error:
            self._send(protocol.Finished(internal_error(error, task.request_id)))
        else:
            self._send(protocol.Finished())

    def _report(self, progress: Progress) -> None:
        self._send(protocol.Interim(encode_progress(progress).SerializeToString()))

    def _send(self, message: object) -> None:
        self._front.sendall(protocol.framed(message))


def _emptying(messages: deque[bytes]) -> Iterator[bytes]:
    """Let go of each message as it is decoded, so that the table is not held twice."""
    while messages:
        yield messages.popleft()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

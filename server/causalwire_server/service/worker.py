"""The front process's handle on one worker process."""

import asyncio
import logging
import select
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import psutil

from causalwire.errors import Error, InternalError
from causalwire.wire.limits import CHUNK_BYTES
from causalwire_server.service import logs, protocol
from causalwire_server.service.job import Job

_SECONDS_TO_STOP = 0.7


class Worker(asyncio.Protocol):
    """A process that runs one job at a time, at the other end of a socket.

    Attributes:
        ready: Set when the process can take a job, or has ended before it could.
        ended: Set when the process is gone.
    """

    def __init__(self, controls: protocol.Controls, on_finished: Callable[[Job], None]) -> None:
        self.ready, self.ended = asyncio.Event(), asyncio.Event()
        self._controls, self._on_finished = controls, on_finished
        self._frames, self._hang_up = protocol.Frames(), select.poll()
        self._process: psutil.Process | None = None
        self._idle_bytes = 0
        self._job: Job | None = None
        self._can_write = True
        self._overrun: asyncio.TimerHandle | None = None
        self._cause_of_death: Error | None = None

    @property
    def is_alive(self) -> bool:
        # The socket shows a death before the event loop has come round to it.
        return self._process is not None and not self._hang_up.poll(0)

    def start(self, job: Job) -> None:
        self._job = job
        job.on_start()
        self._feed([protocol.framed(job.task)])

    def allow_threads(self, count: int) -> None:
        self._controls.threads[0] = count

    def job_bytes(self) -> int:
        """The memory that the running job takes: in the worker, and as responses here."""
        with suppress(psutil.Error):
            if self._process and self._job:
                grown: int = self._process.memory_info().rss - self._idle_bytes
                return grown + sum(map(len, self._job.responses))
        return 0

    def interrupt(self) -> None:
        """Ask the running job to stop, and kill the process if it does not."""
        self._controls.stop[0] = 1
        self._overrun = asyncio.get_running_loop().call_later(_SECONDS_TO_STOP, self.kill)

    def kill(self, cause: Error | None = None) -> None:
        process, self._process = self._process, None
        if process:
            self._cause_of_death = cause
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._hang_up.register(transport.get_extra_info("socket"), select.POLLHUP)

    def pause_writing(self) -> None:
        self._can_write = False

    def resume_writing(self) -> None:
        self._can_write = True
        self._feed([])

    def data_received(self, data: bytes) -> None:
        for message in self._frames.add(data):
            match message, self._job:
                case bytes(response), Job() as job:
                    job.responses.append(response)
                case protocol.Interim(response), Job() as job:
                    job.progress = response
                    job.changed.set()
                case protocol.Finished(error), _:
                    self._finish(error)
                case protocol.Ready(process_id), _:
                    with suppress(psutil.Error):
                        process = psutil.Process(process_id)
                        self._idle_bytes, self._process = process.memory_info().rss, process
                    self.ready.set()

    def connection_lost(self, exception: Exception | None) -> None:
        self._process = None
        if self._job:
            request_id = self._job.task.request_id
            logs.log(logging.WARNING, "job_lost", request_id=request_id)
            # Not UNAVAILABLE: a replay could take down a worker on every replica in turn.
            died = InternalError(
                "The worker that ran the job died, perhaps for lack of memory. The server's log "
                f"has it under request id {request_id}.",
                "WORKER_DIED",
            )
            self._finish(self._cause_of_death or died)
        self.ready.set()
        self.ended.set()

    def _feed(self, frames: list[bytes]) -> None:
        """Hand over requests as the socket takes them, so that the table is not held twice."""
        requests = self._job.requests if self._job else None
        while frames or (requests and self._can_write and not self._transport.is_closing()):
            size = 0
            while requests and size < CHUNK_BYTES:
                frames.append(protocol.framed(requests.popleft()))
                size += len(frames[-1])
            self._transport.write(b"".join(frames))
            frames = []

    def _finish(self, error: Error | None) -> None:
        job, self._job = self._job, None
        if self._overrun:
            self._overrun.cancel()
        self._controls.stop[0] = 0
        if job:
            job.finish(error)
            self._on_finished(job)

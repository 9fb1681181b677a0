"""The front process's handle on one worker process."""

import asyncio
import os
import socket
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from causalwire.errors import Error, InternalError
from causalwire.wire.limits import CHUNK_BYTES
from causalwire_server.service import protocol

# Engines spread work over threads themselves, and these libraries read the setting at import.
_ONE_THREAD_EACH = dict.fromkeys(
    (
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    ),
    "1",
)
# Left to itself, glibc keeps the memory of a worker's largest job.
_RETURN_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**23), "MALLOC_TRIM_THRESHOLD_": str(2**25)}
_SECONDS_TO_STOP = 0.7


class Worker:
    """A process that runs one task at a time."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        controls: protocol.Controls,
    ) -> None:
        self._process = process
        self._reader, self._writer = streams
        self._controls = controls
        self._killed = False
        self._overrun: asyncio.TimerHandle | None = None

    @classmethod
    async def spawn(cls) -> Self:
        """Start a fresh interpreter: forking a process that runs gRPC is unsafe."""
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(protocol.Controls.SIZE)
            descriptors = (theirs.fileno(), shared.fileno())
            streams = await asyncio.open_connection(sock=ours, limit=CHUNK_BYTES)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.worker_main", *map(str, descriptors)),
                stdin=asyncio.subprocess.PIPE,
                pass_fds=descriptors,
                env=_RETURN_MEMORY
                | os.environ
                | _ONE_THREAD_EACH
                | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )
            return cls(process, streams, protocol.Controls(shared.fileno()))

    @property
    def is_alive(self) -> bool:
        return not self._killed and self._process.returncode is None

    async def warm_up(self) -> bool:
        """Wait until the worker can take a task. False if it died first."""
        try:
            return isinstance(await protocol.read_async(self._reader), protocol.Ready)
        except (EOFError, ConnectionError):
            return False

    async def run(
        self, task: protocol.Task, requests: list[bytes], on_interim: Callable[[bytes], None]
    ) -> deque[bytes] | Error:
        """Hand over a task, emptying `requests`, and gather its responses.

        Cancelling this would leave half a message in the socket; use `interrupt`.
        """
        try:
            await self._send(task, requests)
            responses: deque[bytes] = deque()
            while True:
                match await protocol.read_async(self._reader):
                    case bytes(response):
                        responses.append(response)
                    case protocol.Interim(response):
                        on_interim(response)
                    case protocol.Finished(error):
                        return error or responses
        except (EOFError, ConnectionError):
            self.kill()
            # Not UNAVAILABLE: a replay could take down a worker on every replica in turn.
            return InternalError(
                "The worker that ran the job died, perhaps for lack of memory. The server's log "
                f"has it under request id {task.request_id}.",
                "WORKER_DIED",
            )
        finally:
            if self._overrun:
                self._overrun.cancel()
            self._controls.stop[0] = 0

    async def _send(self, task: protocol.Task, requests: list[bytes]) -> None:
        self._writer.write(protocol.framed(task))
        requests.reverse()
        while requests:
            self._writer.write(protocol.framed(requests.pop()))
            await self._writer.drain()

    def allow_threads(self, count: int) -> None:
        self._controls.threads[0] = count

    def interrupt(self) -> None:
        """Ask the running task to stop, and kill the process if it does not."""
        self._controls.stop[0] = 1
        self._overrun = asyncio.get_running_loop().call_later(_SECONDS_TO_STOP, self.kill)

    def kill(self) -> None:
        if self.is_alive:
            self._killed = True
            with suppress(ProcessLookupError):
                self._process.kill()

    async def exited(self) -> int:
        """Wait for the process to end, and return its exit code."""
        code = await self._process.wait()
        self._writer.close()
        return code

"""The front process's handle on the process that workers are forked from.

Forking the front process would be unsafe, since it runs gRPC. The nursery is a fresh interpreter
that loads the engines once. So workers share that memory, and a lost one is replaced at once.
"""

import asyncio
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress

from causalwire.server_settings import ServerSettings
from causalwire_server.service import protocol
from causalwire_server.service.job import Job
from causalwire_server.service.worker import Worker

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


class Nursery:
    """Starts the process when a worker is first needed, and again if it has died."""

    def __init__(self, settings: ServerSettings) -> None:
        self._scheduler = settings.scheduler or ""
        self._process: asyncio.subprocess.Process | None = None
        self._starting = asyncio.Lock()
        # Workers end when the second of these closes, as it does however this process ends.
        self._lifeline = os.pipe()

    async def new_worker(self, on_finished: Callable[[Job], None]) -> Worker:
        """Raises OSError if none could be started."""
        async with self._starting:
            if self._process is None or self._process.returncode is not None:
                await self._start()
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(protocol.Controls.SIZE)
            worker = Worker(protocol.Controls(shared.fileno()), on_finished)
            await asyncio.get_running_loop().create_connection(lambda: worker, sock=ours)
            socket.send_fds(self._orders, [b"w"], [theirs.fileno(), shared.fileno()])
        await worker.ready.wait()
        if not worker.is_alive:
            raise ChildProcessError
        return worker

    async def close(self) -> None:
        for end in self._lifeline:
            os.close(end)
        if self._process:
            # Ending by itself, it first collects the workers. Only a warm-up would delay that.
            self._orders.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 1)
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()

    async def _start(self) -> None:
        if self._process:
            self._orders.close()
        self._orders: socket.socket
        self._orders, theirs = socket.socketpair()
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.nursery_main"),
                *(str(theirs.fileno()), self._scheduler),
                stdin=self._lifeline[0],
                pass_fds=[theirs.fileno()],
                env=_RETURN_MEMORY
                | os.environ
                | _ONE_THREAD_EACH
                | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,
            )

"""A worker for each core, and the bounded queue before them."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from causalwire.errors import Error, Unavailable
from causalwire_server.service import logs, metrics
from causalwire_server.service.protocol import Task
from causalwire_server.service.worker import Worker

_SECONDS_BETWEEN_FAILED_STARTS = 1.0


class Pool:
    """Runs tasks in order of arrival, and shares the cores among those that are running."""

    def __init__(self, cores: int, max_queued: int) -> None:
        self.cores = cores
        self._max_calls = cores + max_queued
        self._call_count = 0
        # The worker that ran last has the warmest caches.
        self._idle: asyncio.LifoQueue[Worker] = asyncio.LifoQueue()
        self._busy: list[Worker] = []
        self._keepers: list[asyncio.Task[None]] = []
        # The event loop holds tasks only weakly, and these may outlive their calls.
        self._runs: set[asyncio.Task[deque[bytes] | Error]] = set()

    async def start(self) -> None:
        """Start the workers, and wait until all are warm."""
        starts = [asyncio.Future[bool]() for _ in range(self.cores)]
        self._keepers = [asyncio.create_task(self._keep_a_worker(start)) for start in starts]
        if not all(await asyncio.gather(*starts)):
            raise Error(
                "A worker could not start; its error is above. Check the installation, the "
                "memory, and that the temporary directory is writable.",
                "WORKER_FAILED",
            )

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, *self._runs, return_exceptions=True)

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Hold a place for a call from its first byte to its last, since it holds memory."""
        if self._call_count >= self._max_calls:
            raise Unavailable(
                "The server's queue is full. Try again shortly, or add replicas.", "QUEUE_FULL"
            )
        self._call_count += 1
        try:
            yield
        finally:
            self._call_count -= 1

    async def run(
        self,
        task: Task,
        requests: list[bytes],
        on_interim: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> deque[bytes]:
        """Run a task on the next free worker. Cancelling this stops the work.

        The responses are gathered here, so that a slow reader does not hold a worker.
        """
        worker = await self._next_worker()
        interims: asyncio.Queue[bytes | None] = asyncio.Queue()
        run = asyncio.create_task(self._run_on(worker, task, requests, interims))
        self._runs.add(run)
        run.add_done_callback(self._runs.discard)
        try:
            while (interim := await interims.get()) is not None:
                if on_interim:
                    await on_interim(interim)
        finally:
            if not run.done():
                worker.interrupt()
        if isinstance(outcome := run.result(), Error):
            raise outcome
        return outcome

    async def _next_worker(self) -> Worker:
        with metrics.QUEUED_JOBS.track_inprogress(), metrics.QUEUE_SECONDS.time():
            while True:
                if (worker := await self._idle.get()).is_alive:
                    return worker

    async def _run_on(
        self,
        worker: Worker,
        task: Task,
        requests: list[bytes],
        interims: asyncio.Queue[bytes | None],
    ) -> deque[bytes] | Error:
        self._busy.append(worker)
        self._share_cores()
        try:
            return await worker.run(task, requests, interims.put_nowait)
        except BaseException:
            worker.kill()  # It may be in the middle of a message.
            raise
        finally:
            self._busy.remove(worker)
            self._share_cores()
            self._idle.put_nowait(worker)
            interims.put_nowait(None)

    def _share_cores(self) -> None:
        metrics.RUNNING_JOBS.set(len(self._busy))
        for rank, worker in enumerate(self._busy):
            share, spare = divmod(self.cores, len(self._busy))
            worker.allow_threads(max(1, share + (rank < spare)))

    async def _keep_a_worker(self, first_start: asyncio.Future[bool]) -> None:
        """Keep one worker alive, by replacing it whenever it ends."""
        while True:
            worker = None
            try:
                worker = await Worker.spawn()
                if not await worker.warm_up():
                    raise ChildProcessError
                self._idle.put_nowait(worker)
                if not first_start.done():
                    first_start.set_result(True)
                logs.log(logging.WARNING, "worker_exited", exit_code=await worker.exited())
                metrics.WORKER_RESTARTS.inc()
            except OSError as error:
                logs.log(logging.ERROR, "worker_failed_to_start", error)
                if not first_start.done():
                    first_start.set_result(False)
                await asyncio.sleep(_SECONDS_BETWEEN_FAILED_STARTS)
            finally:
                if worker:
                    worker.kill()
                    await worker.exited()

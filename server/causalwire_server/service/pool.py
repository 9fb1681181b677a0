"""The queue of jobs, and the workers that take them."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from causalwire.errors import Error
from causalwire_server.service import logs, metrics
from causalwire_server.service.admission import Admission, busy
from causalwire_server.service.cost import Cost
from causalwire_server.service.faults import out_of_memory
from causalwire_server.service.job import Job
from causalwire_server.service.nursery import Nursery
from causalwire_server.service.worker import Worker

_SECONDS_BETWEEN_FAILED_STARTS = 1.0
_SECONDS_BETWEEN_MEMORY_CHECKS = 0.05
_SHORTEST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.05, 5.0


class Pool:
    """Runs a job on each core, in order of arrival and as memory allows.

    One spare worker takes the smallest job that waits, if that is small. So neither size can
    starve the other.
    """

    def __init__(self, admission: Admission) -> None:
        self._cores, self._job_bytes = admission.cores, admission.job_bytes
        self._max_queued = admission.settings.max_queued
        self._nursery = Nursery(admission.settings)
        self._waiting: list[Job] = []
        self._running: dict[Job, Worker] = {}
        self._on_spare: Job | None = None
        # Last in, first out: the worker that ran last has the warmest caches.
        self._idle: list[Worker] = []
        self._unsent_bytes = 0
        self._usual_seconds = _SHORTEST_RETRY_SECONDS
        self._keepers: list[asyncio.Task[None]] = []
        metrics.QUEUED_JOBS.set_function(lambda: len(self._waiting))
        metrics.RUNNING_JOBS.set_function(lambda: len(self._running))
        metrics.JOB_BYTES.set_function(self._reserved_bytes)

    async def start(self) -> None:
        """Start the workers, and wait until all are ready."""
        starts = [asyncio.Future[bool]() for _ in range(self._cores + 1)]
        keeping = [self._guard_memory(), *map(self._keep_a_worker, starts)]
        self._keepers = list(map(asyncio.create_task, keeping))
        if not all(await asyncio.gather(*starts)):
            raise Error(
                "A worker could not start; its error is above. Check the installation, the "
                "memory, and that the temporary directory is writable.",
                "WORKER_FAILED",
            )

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        await self._nursery.close()

    def require_room(self, rpc: str, cost: Cost) -> None:
        """Refuse a job that would have to wait behind too many of its own kind."""
        kind = _kind_of(rpc, cost)
        queued = sum(_kind_of(job.task.rpc, job.cost) == kind for job in self._waiting)
        starts_now = not self._waiting and len(self._running) < self._cores + cost.is_small
        if queued >= self._max_queued and not starts_now:
            # By then about a quarter of the queue will have gone.
            seconds = self._usual_seconds * max(1, queued / 4) / self._cores
            seconds = min(max(seconds, _SHORTEST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
            raise busy(f"its queue holds {queued:,}, which is its --max-queued", seconds)

    @asynccontextmanager
    async def answered(
        self, job: Job, on_progress: Callable[[bytes], Awaitable[None]] | None = None
    ) -> AsyncIterator[deque[bytes]]:
        """Run a job, and yield its responses to be sent. Cancelling this stops the work.

        The responses are gathered here first, so that a slow reader holds no worker.
        """
        self._waiting.append(job)
        self._dispatch()
        try:
            while not job.is_finished:
                await job.changed.wait()
                job.changed.clear()
                progress, job.progress = job.progress, None
                if progress and on_progress:
                    await on_progress(progress)
            if job.error:
                raise job.error
            metrics.CELLS.inc(job.cell_count)
            yield job.responses
        finally:
            self._forget(job)

    def _forget(self, job: Job) -> None:
        job.is_wanted = False
        if job in self._running:
            self._running[job].interrupt()
        elif not job.is_finished:
            self._waiting.remove(job)
        self._unsent_bytes -= job.answer_bytes
        # An error's traceback refers back to the job, which would keep it until a collection.
        job.error = None
        self._dispatch()

    def _dispatch(self) -> None:
        self._idle = [worker for worker in self._idle if worker.is_alive]
        while self._idle and (job := self._next_job()):
            self._waiting.remove(job)
            metrics.QUEUE_SECONDS.observe(time.monotonic() - job.since)
            job.since = time.monotonic()
            self._running[job] = worker = self._idle.pop()
            self._share_cores()
            worker.start(job)

    def _next_job(self) -> Job | None:
        if not self._waiting:
            return None
        oldest = self._waiting[0]
        has_core = len(self._running) - (self._on_spare is not None) < self._cores
        if has_core and self._reserved_bytes() + oldest.cost.bytes <= self._job_bytes:
            return oldest
        if self._on_spare is None:
            smallest = min(self._waiting, key=lambda job: job.cost.work)
            if smallest.cost.is_small:
                self._on_spare = smallest
                return smallest
        return None

    def _reserved_bytes(self) -> int:
        return self._unsent_bytes + sum(job.cost.bytes for job in list(self._running))

    def _on_finished(self, job: Job) -> None:
        worker = self._running.pop(job)
        if self._on_spare is job:
            self._on_spare = None
        self._idle.append(worker)
        if job.is_wanted:
            job.answer_bytes = sum(map(len, job.responses))
            self._unsent_bytes += job.answer_bytes
        self._usual_seconds += (time.monotonic() - job.since - self._usual_seconds) / 8
        self._share_cores()
        self._dispatch()

    def _share_cores(self) -> None:
        """Large jobs keep a share for a whole stage, so passing small ones do not reduce it."""
        large_count = sum(not job.cost.is_small for job in self._running)
        for job, worker in self._running.items():
            sharers = len(self._running) if job.cost.is_small else large_count
            worker.allow_threads(-(-self._cores // sharers))

    async def _guard_memory(self) -> None:
        """End the job that most outgrows its estimate, before the kernel ends the container."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_MEMORY_CHECKS)
            used = {job: worker.job_bytes() for job, worker in self._running.items()}
            if used and sum(used.values()) + self._unsent_bytes > self._job_bytes:
                job = max(used, key=lambda job: used[job] - job.cost.bytes)
                self._running[job].kill(out_of_memory(job.task.request_id))

    async def _keep_a_worker(self, first_start: asyncio.Future[bool]) -> None:
        """Keep one worker alive, by replacing it whenever it ends."""
        while True:
            try:
                worker = await self._nursery.new_worker(self._on_finished)
            except OSError as error:
                logs.log(logging.ERROR, "worker_failed_to_start", error)
                if not first_start.done():
                    first_start.set_result(False)
                await asyncio.sleep(_SECONDS_BETWEEN_FAILED_STARTS)
                continue
            self._idle.append(worker)
            self._dispatch()
            if not first_start.done():
                first_start.set_result(True)
            try:
                await worker.ended.wait()
                metrics.WORKER_RESTARTS.inc()
            finally:
                worker.kill()


def _kind_of(rpc: str, cost: Cost) -> tuple[str, bool]:
    """Batches and watches refill their places unasked, so they must not take others' places."""
    return rpc if rpc in ("InferBatch", "Watch") else "single", cost.is_small

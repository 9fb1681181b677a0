"""Keep every worker of a cluster fed with the items of one map."""

import asyncio
import pickle
import random
import time
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker

from causalwire.errors import InternalError, Unavailable
from causalwire.version import __version__
from causalwire_server.cluster.connection import Connection
from causalwire_server.cluster.entry import entry_point
from causalwire_server.cluster.packing import Octets, pack
from causalwire_server.cluster.parcels import CHUNK_BYTES, Parcels, new_key
from causalwire_server.cluster.remote import Order, Outcome
from causalwire_server.engines.context import Backlog

# How long a cluster may have no workers, or its scheduler give no answer.
PATIENCE_SECONDS = 30.0
_SECONDS_BETWEEN_ROLL_CALLS = 0.5
# Dask spends some milliseconds on each task, so small items go in batches.
_TASK_SECONDS, _LEAST_TASK_SECONDS = 1.0, 0.06
# One task runs while the other makes its round trip.
_LANES_PER_THREAD = 2

_Batch = list[tuple[bytes, Future[Any]]]


class Dispatch:
    """Each worker has a few lanes, which send it one batch of items after another.

    Left to itself, Dask would favour the workers that have the data already. It is still free to
    move a task, and does when a worker dies.
    """

    def __init__(
        self, connection: Connection, sent: Parcels, work: Mapping[bytes, Octets], backlog: Backlog
    ) -> None:
        self._connection, self._sent, self._work, self._backlog = connection, sent, work, backlog
        self._entry = entry_point()
        self._threads: dict[str, int] = {}
        self._lanes: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._items_done, self._seconds_spent = 0, 0.0

    async def run(self) -> None:
        client = await self._connection.client()
        self._sending = asyncio.create_task(self._sent.send(self._work, client))
        try:
            await self._supervise(client)
        except (CancelledError, OSError) as error:
            # Not asyncio's: Dask cancels its futures with this one when it loses the scheduler.
            raise self._connection.unreachable(error) from None
        except KilledWorker:
            # Not `Unavailable`, since a replay would kill more of them.
            raise InternalError(
                "Several Dask workers died on the same part of the job. Give them more memory, or "
                "narrow the job with regulators or targets.",
                "CLUSTER_WORKERS_DIED",
            ) from None
        finally:
            tasks = [self._sending, *self._lanes.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _supervise(self, client: Client) -> None:
        last_staffed = time.monotonic()
        while self._backlog or self._lanes:
            self._threads = await asyncio.wait_for(client.nthreads(), PATIENCE_SECONDS)
            if self._threads:
                last_staffed = time.monotonic()
            elif time.monotonic() - last_staffed > PATIENCE_SECONDS:
                raise Unavailable(
                    f"The Dask cluster has had no workers for {PATIENCE_SECONDS:g} s. Start some "
                    "with `dask worker`.",
                    "CLUSTER_EMPTY",
                )
            self._open_lanes(client)
            if not self._lanes:
                await asyncio.sleep(_SECONDS_BETWEEN_ROLL_CALLS)
                continue
            await asyncio.wait(
                self._lanes.values(),
                timeout=_SECONDS_BETWEEN_ROLL_CALLS,
                return_when=asyncio.FIRST_EXCEPTION,
            )
            for place in [place for place, lane in self._lanes.items() if lane.done()]:
                self._lanes.pop(place).result()

    def _open_lanes(self, client: Client) -> None:
        # Every thread gets one task before any gets two, and jobs start on different workers.
        places = sorted(
            (number / threads, random.random(), worker, number)
            for worker, threads in self._threads.items()
            for number in range(_LANES_PER_THREAD * threads)
            if (worker, number) not in self._lanes
        )
        for _, _, worker, number in places[: len(self._backlog)]:
            self._lanes[worker, number] = asyncio.create_task(self._feed(worker, client))

    async def _feed(self, worker: str, client: Client) -> None:
        parcels = await self._sending
        counts = {digest: len(chunks) for digest, chunks in parcels.items()}
        chunks = [chunk for parcel in parcels.values() for chunk in parcel]
        batch: _Batch = []
        while batch or (worker in self._threads and (batch := self._next_batch())):
            task = client.submit(
                self._entry,
                __version__,
                pack(Order(counts, [item for item, _ in batch])),
                *chunks,
                key=new_key("blocks"),
                workers=[worker],
                allow_other_workers=True,
            )
            try:
                batch = self._settle(batch, await task)
            finally:
                # This is also what stops a task that is still running.
                task.release()

    def _next_batch(self) -> _Batch:
        """Batches shrink towards the end, so that the workers finish together."""
        count = 1
        if self._seconds_spent:
            each = self._seconds_spent / self._items_done
            share = each * len(self._backlog) / len(self._lanes)
            count = max(1, round(min(max(share, _LEAST_TASK_SECONDS), _TASK_SECONDS) / each))
        batch: _Batch = []
        size = 0
        with suppress(IndexError):
            while len(batch) < count and size < CHUNK_BYTES:
                item, result = self._backlog.popleft()
                batch.append((pack(item), result))
                size += len(batch[-1][0])
        return batch

    def _settle(self, batch: _Batch, answer: bytes | str) -> _Batch:
        """Hand over a task's results, and return the items that must be sent again."""
        if isinstance(answer, str):
            raise Unavailable(
                f"A Dask worker {answer}. Install causalwire {__version__} on every worker.",
                "CLUSTER_MISMATCH",
            )
        outcome: Outcome = pickle.loads(answer)
        for (_, result), value in zip(batch, outcome.results, strict=False):
            result.set_result(value)
        if outcome.results:
            self._items_done += len(outcome.results)
            self._seconds_spent += outcome.seconds
        rest = batch[len(outcome.results) :]
        if outcome.error is None:
            return rest
        # Results are read in order, so the error that is raised is the one a local run raises.
        rest[0][1].set_exception(outcome.error)
        self._backlog.clear()
        return []

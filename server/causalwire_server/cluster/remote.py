"""What happens on a Dask worker: unpack the work, run some items, and stop when told."""

import gc
import pickle
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from distributed import Status, get_worker

from causalwire.errors import Cancelled, Error
from causalwire_server.cluster.packing import Octets, pack, unpack_work
from causalwire_server.engines.blas import single_threaded_blas
from causalwire_server.engines.context import Context

_SECONDS_BETWEEN_CHECKS = 0.05
_IDLE_SECONDS = 0.5


class Order(NamedTuple):
    """One task.

    Attributes:
        chunk_counts: By digest, how many of the task's chunks each parcel has. The work is first.
        items: Each one packed.
    """

    chunk_counts: dict[bytes, int]
    items: list[bytes]


class Outcome(NamedTuple):
    """The results of an order's first items.

    They fall short if the next item raised `error`, or without one if the task was interrupted.
    """

    results: list[Any]
    error: Exception | None
    seconds: float


class _Work:
    """A map's work, which all the worker's threads share as local threads would."""

    def __init__(self, pickled: Octets, arrays: dict[bytes, Octets]) -> None:
        self.context = Context()
        self.apply: Callable[[Any], object] = unpack_work(pickled, arrays, self.context)
        self.is_abandoned = False

    def abandon(self) -> None:
        self.is_abandoned = True
        self.context.stop[0] = 1


# By the id of a parcel's first chunk. An entry goes when Dask drops that chunk, so none outlives
# its job, even if the submitter dies.
_arrays: dict[int, Octets] = {}
_works: dict[int, _Work] = {}
_opening = threading.Lock()


def run(packed_order: bytes, chunks: Sequence[memoryview]) -> bytes:
    """The packed `Outcome`. Errors are returned, since Dask would log those that are raised."""
    results: list[Any] = []
    work, began = None, time.perf_counter()
    try:
        order: Order = pickle.loads(packed_order)
        work = _opened(order, chunks)
        began = time.perf_counter()
        with single_threaded_blas(), _stopping_on_release(work):
            for item in order.items:
                result = work.apply(pickle.loads(item))
                work.context.check()
                results.append(result)
        return pack(Outcome(results, None, time.perf_counter() - began))
    except Exception as error:
        # A stopped loop leaves values that mean nothing, and may cause any error.
        if isinstance(error, Cancelled) or (work is not None and work.is_abandoned):
            return pack(Outcome(results, None, time.perf_counter() - began))
        return _failure(results, error, time.perf_counter() - began)


def _failure(results: list[Any], error: Exception, seconds: float) -> bytes:
    if not isinstance(error, Error):
        error.add_note("On a Dask worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        return pack(Outcome(results, error.with_traceback(None), seconds))
    except Exception:
        return pack(Outcome([], RuntimeError(f"A Dask worker failed with {error!r}."), seconds))


def _opened(order: Order, chunks: Sequence[memoryview]) -> _Work:
    remaining = iter(chunks)
    parcels = {key: list(islice(remaining, count)) for key, count in order.chunk_counts.items()}
    own = parcels.pop(next(iter(parcels)))
    with _opening:
        work = _works.get(id(own[0]))
        if work is None or work.context.stop[0]:
            for parcel in parcels.values():
                if id(parcel[0]) not in _arrays:
                    _keep(_arrays, parcel[0], _joined(parcel))
            arrays = {key: _arrays[id(parcel[0])] for key, parcel in parcels.items()}
            _keep(_works, own[0], work := _Work(_joined(own), arrays))
    return work


def _joined(parcel: list[memoryview]) -> Octets:
    return np.concatenate([np.frombuffer(chunk, np.uint8) for chunk in parcel])


def _keep(store: dict[int, Any], chunk: memoryview, value: object) -> None:
    store[id(chunk)] = value
    weakref.finalize(chunk, store.pop, id(chunk), None)


@contextmanager
def _stopping_on_release(work: _Work) -> Iterator[None]:
    """Dask cannot interrupt a task. It only marks one that nobody wants, so watch for that mark."""
    worker, finished = get_worker(), threading.Event()
    task = worker.state.tasks[worker.get_current_task()]

    def watch() -> None:
        while not finished.wait(_SECONDS_BETWEEN_CHECKS):
            if task.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                work.abandon()
        # An exception's frames can hold a job's data in a cycle, which an idle worker never frees.
        done = worker.state.executed_count
        time.sleep(_IDLE_SECONDS)
        if not worker.active_keys and worker.state.executed_count <= done + 1:
            gc.collect()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()

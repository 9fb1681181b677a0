"""An engine's one link to the world: progress, cancellation and parallel work."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from causalwire.errors import Cancelled
from causalwire.notes import Progress

# The items of a map that nobody has started, in order, each with the place for its result.
Backlog = deque[tuple[Any, Future[Any]]]

_SECONDS_BETWEEN_REPORTS = 0.25
SECONDS_BETWEEN_CHECKS = 0.02


class Cluster(Protocol):
    """Other machines, which may take over a map that proves long."""

    def take_over(
        self, work: Callable[[Any], object], backlog: Backlog, seconds: float, context: Context
    ) -> Future[None] | None:
        """Start on a backlog that would take about `seconds` here, or decline with None.

        The future fails if the cluster does, and cancelling it stops the work.
        """


class Context:
    """Runs an engine's blocks of work on threads, or on a cluster.

    Args:
        threads: Gives the number of threads to use. It is asked at each `map`, so that a long job
            can take up cores that other jobs have left.
        stop: One byte, which another thread or process sets to 1 to stop the work. Compiled loops
            poll it and return early.
        on_progress: Called on the engine's own thread, a few times a second at most.
        cluster: Is offered the rest of each map that does not end at once.
    """

    def __init__(
        self,
        threads: Callable[[], int] = lambda: 1,
        stop: NDArray[np.uint8] | None = None,
        on_progress: Callable[[Progress], object] = lambda progress: None,
        cluster: Cluster | None = None,
    ) -> None:
        self.stop = np.zeros(1, np.uint8) if stop is None else stop
        self._threads = threads
        self._on_progress = on_progress
        self._cluster = cluster
        self._last_report = time.monotonic()

    def check(self) -> None:
        """Raise `Cancelled` if the work is no longer wanted."""
        if self.stop[0]:
            raise Cancelled("The call was cancelled.")

    def report(self, stage: str, done: int = 0, total: int = 1, *, at_once: bool = False) -> None:
        """Say how far the work has come, unless that was said a moment ago, and `check`."""
        self.check()
        now = time.monotonic()
        if at_once or now - self._last_report >= _SECONDS_BETWEEN_REPORTS:
            self._last_report = now
            self._on_progress(Progress(stage, done, total))

    def map[Item, Result](
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply `work` to each item and return the results in order.

        Engines cut their items by the size of the problem, never by the number of threads, so
        that the result does not depend on it. An error in any item stops the whole job.

        `work` may run in another process, on copies of all that it refers to, so it must return
        what it finds and write to nothing else. It may refer to this context and to `stop`. What
        it refers to goes to every worker, and an item to only one. Items and results are plain
        data, without functions.
        """
        results: list[Result] = []
        self.fold(stage, work, items, lambda _, result: results.append(result))
        return results

    def fold[Item, Result](
        self,
        stage: str,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        collect: Callable[[Item, Result], object],
    ) -> None:
        """As `map`, but hand each result to `collect`, in order and on this thread, and drop it."""
        self._fold(stage, work, items, collect, self._cluster)

    def map_here[Item, Result](
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """As `map`, but in this process: for work that costs less than moving its arrays would.

        It may write to its own part of a shared array.
        """
        results: list[Result] = []
        self._fold(stage, work, items, lambda _, result: results.append(result), None)
        return results

    def _fold[Item, Result](
        self,
        stage: str,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        collect: Callable[[Item, Result], object],
        cluster: Cluster | None,
    ) -> None:
        if len(items) == 1:
            self.check()
            result = work(items[0])
            self.check()
            collect(items[0], result)
            self.report(stage, 1)
            return
        threads = self._threads()
        spread = _Spread(work, items, self, cluster)
        with ThreadPoolExecutor(threads) as pool:
            try:
                for _ in range(min(threads, len(items))):
                    pool.submit(spread.work_here)
                for done, item in enumerate(items, 1):
                    result = spread.next_result()
                    # A stopped loop returns early, with values that mean nothing.
                    self.check()
                    collect(item, result)
                    del result
                    self.report(stage, done, len(items))
            except BaseException:
                # Also on Ctrl-C: leaving the pool waits for the blocks that are running.
                self.stop[0] = 1
                raise
            finally:
                spread.end()


class _Spread:
    """One map under way. It starts on local threads, whose pace shows if it is worth moving."""

    def __init__(
        self,
        work: Callable[[Any], object],
        items: Sequence[object],
        context: Context,
        cluster: Cluster | None,
    ) -> None:
        self._work, self._count, self._context, self._cluster = work, len(items), context, cluster
        self._backlog: Backlog = deque((item, Future()) for item in items)
        self._results = deque(result for _, result in self._backlog)
        self._remote: Future[None] | None = None
        self._leave_backlog = threading.Event()
        self._began, self._next_offer = time.monotonic(), SECONDS_BETWEEN_CHECKS

    def work_here(self) -> None:
        with suppress(IndexError):
            while not self._leave_backlog.is_set():
                item, result = self._backlog.popleft()
                try:
                    self._context.check()
                    result.set_result(self._work(item))
                except BaseException as error:
                    result.set_exception(error)
                # An error refers to this frame, and a cycle would keep the job's arrays alive.
                del item, result

    def next_result(self) -> Any:
        while self._cluster is not None and not self._results[0].done():
            self._context.check()
            if self._remote is None:
                self._offer(self._cluster)
            elif self._remote.done():
                self._remote.result()
            wait([self._results[0]], SECONDS_BETWEEN_CHECKS)
        return self._results.popleft().result()

    def end(self) -> None:
        self._backlog.clear()
        self._results.clear()
        if self._remote is not None:
            self._remote.cancel()

    def _offer(self, cluster: Cluster) -> None:
        elapsed, left = time.monotonic() - self._began, len(self._backlog)
        if elapsed < self._next_offer or not left:
            return
        self._next_offer = 2 * elapsed
        seconds = elapsed * left / max(self._count - left, 1)
        self._remote = cluster.take_over(self._work, self._backlog, seconds, self._context)
        if self._remote is not None:
            self._leave_backlog.set()


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into near-equal slices of at most `size` items."""
    block_count = max(1, -(-count // max(1, size)))
    ends = [count * index // block_count for index in range(block_count + 1)]
    return [slice(ends[index], ends[index + 1]) for index in range(block_count)]


def target_blocks(count: int) -> list[slice]:
    """Enough blocks for several threads, and none so narrow that matrix products slow down."""
    return blocks(count, min(max(-(-count // 8), 48), 256))

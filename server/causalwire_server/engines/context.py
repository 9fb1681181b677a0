"""An engine's one link to the world: progress, cancellation and parallel work."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from causalwire.errors import Cancelled
from causalwire.notes import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_SECONDS_BETWEEN_REPORTS = 0.25


class Context:
    """Runs an engine's blocks of work on threads.

    Args:
        threads: Gives the number of threads to use. It is asked at each `map`, so that a long job
            can take up cores that other jobs have left.
        stop: One byte, which another thread or process sets to 1 to stop the work. Compiled loops
            poll it and return early.
        on_progress: Called on the engine's own thread, a few times a second at most.
    """

    def __init__(
        self,
        threads: Callable[[], int] = lambda: 1,
        stop: NDArray[np.uint8] | None = None,
        on_progress: Callable[[Progress], object] = lambda progress: None,
    ) -> None:
        self.stop = np.zeros(1, np.uint8) if stop is None else stop
        self._threads = threads
        self._on_progress = on_progress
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

    def map(
        self, stage: str, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """Apply `work` to each item and return the results in order.

        Engines cut their items by the size of the problem, never by the number of threads, so
        that the result does not depend on it. An error in any item stops the whole job.
        """

        def checked(item: _Item) -> _Result:
            self.check()
            return work(item)

        if len(items) == 1:
            results = [checked(items[0])]
            self.report(stage, 1)
            return results
        results = []
        with ThreadPoolExecutor(self._threads()) as pool:
            try:
                for result in pool.map(checked, items):
                    results.append(result)
                    self.report(stage, len(results), len(items))
            except BaseException:
                # Also on Ctrl-C: leaving the pool waits for the blocks that are running.
                self.stop[0] = 1
                raise
        return results


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into near-equal slices of at most `size` items."""
    block_count = max(1, -(-count // max(1, size)))
    ends = [count * index // block_count for index in range(block_count + 1)]
    return [slice(ends[index], ends[index + 1]) for index in range(block_count)]

"""A graph for each sliding window of a live stream, wherever it is computed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from causalwire import checks
from causalwire.call import Call, Plan, is_cluster_fault
from causalwire.dataset import Dataset, Table
from causalwire.errors import Cancelled, Error, Unauthenticated, Unavailable
from causalwire.graph import Graph
from causalwire.options.common import Pair
from causalwire.windows import EdgeHistory, Rows, SlidingWindow

_WINDOWS_OVERLAPPING_BY_DEFAULT = 10
# These faults pass as the window slides. Any other in the first window would recur in all.
_PASSING_FAULTS = ("TOO_FEW_VARIABLES", "INFINITE_VALUE", "DEADLINE_EXCEEDED", "WORKER_DIED")


@dataclass(frozen=True)
class Update:
    """The graph of the samples from `start` up to `end`, which count from 0.

    Attributes:
        appeared: The pairs that are selected now and were not in the last graph.
        vanished: Those that were, and are not now.
        error: Why this window has no graph. Later windows are still tried.
    """

    start: int
    end: int
    graph: Graph | None
    appeared: list[Pair] = field(default_factory=list)
    vanished: list[Pair] = field(default_factory=list)
    error: Error | None = None


@dataclass(frozen=True)
class Window:
    start: int
    rows: Rows
    variables: list[str]
    plan: Plan

    @cached_property
    def call(self) -> Call:
        values, times = self.rows["values"], self.rows.get("times")
        table = Table(values, self.variables, times, from_array=True)
        return self.plan.call(Dataset.from_table(table))


class Watcher:
    """Turns samples into windows, and their graphs into updates."""

    def __init__(
        self,
        plan: Plan,
        window: int,
        every: int | None,
        variables: Iterable[str] | None,
        time: str | None,
    ) -> None:
        from causalwire.tables.live import LiveTable

        if every is None:
            size = checks.whole_number(1)("window", window)
            every = max(1, size // _WINDOWS_OVERLAPPING_BY_DEFAULT)
        self._windows = SlidingWindow(window, every)
        self._table = LiveTable(variables, time)
        self._history: EdgeHistory | None = None
        self.plan, self.size, self.every = plan, self._windows.size, self._windows.every

    def updates(self, samples: Any, infer: Callable[[Window], Graph]) -> Iterator[Update]:
        for sample in in_pieces(samples):
            for window in self.windows(sample):
                yield self.update(window, infer)

    def windows(self, sample: object) -> Iterator[Window]:
        """The windows that the next row, or block of rows, completes."""
        for start, rows in self._windows.add(self._table.rows(sample)):
            yield Window(start, rows, self._table.variables, self.plan)

    def update(self, window: Window, infer: Callable[[Window], Graph]) -> Update:
        start, end = window.start, window.start + self.size
        try:
            graph = infer(window)
        except Error as error:
            if _is_cut_off(error) or (not start and error.reason not in _PASSING_FAULTS):
                raise
            return Update(start, end, None, error=error.with_traceback(None))
        self._history = self._history or EdgeHistory(graph.variables)
        return Update(start, end, graph, *self._history.changes(graph.columns))


def _is_cut_off(error: Error) -> bool:
    """Whether no server will take any later window either."""
    has_no_server = isinstance(error, Unavailable) and not is_cluster_fault(error)
    return has_no_server or isinstance(error, Cancelled | Unauthenticated)


def in_pieces(samples: Any) -> Iterable[object]:
    """A whole table is one piece: iterating over a DataFrame would give its columns' names."""
    if isinstance(samples, Dataset) or hasattr(samples, "shape"):
        return [samples]
    if isinstance(samples, str) or not isinstance(samples, Iterable):
        checks.refuse("samples", samples, "an iterable of rows or of blocks of rows")
    return samples

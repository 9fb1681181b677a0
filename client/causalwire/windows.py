"""Sliding windows over rows that keep coming, and how one window's edges differ from the last's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalwire import checks
from causalwire.graph import Columns
from causalwire.options.common import Pair

# The fields of a sample chunk: `values`, of shape (rows, variables), and any `times` and `series`.
Rows = dict[str, NDArray[Any]]

_FEWEST_ROWS = 3


def cut(rows: Rows, start: int, stop: int | None = None) -> Rows:
    return {name: field[start:stop] for name, field in rows.items()}


class SlidingWindow:
    """Holds only the rows that a later window needs."""

    def __init__(self, size: int, every: int) -> None:
        self.size: int = checks.whole_number(_FEWEST_ROWS)("window", size)
        self.every: int = checks.whole_number(1)("every", every)
        self._blocks: list[Rows] = []
        self._row_count = 0
        self._start = 0

    def add(self, rows: Rows) -> Iterator[tuple[int, Rows]]:
        """Take the next rows, and yield each window that they complete, after its start."""
        between_windows = max(0, self._start - self._row_count)
        self._row_count += len(rows["values"])
        if len(rows["values"]) > between_windows:
            self._blocks.append(cut(rows, between_windows))
        if self._row_count < self._start + self.size:
            return
        held = {name: np.concatenate([block[name] for block in self._blocks]) for name in rows}
        while self._row_count >= self._start + self.size:
            yield self._start, cut(held, 0, self.size)
            held = cut(held, self.every)
            self._start += self.every
        self._blocks = [held]


class EdgeHistory:
    """Remembers which edges the last graph selected."""

    def __init__(self, variables: Sequence[str]) -> None:
        self._variables = variables
        self._before: dict[Pair, None] = {}

    def changes(self, edges: Columns) -> tuple[list[Pair], list[Pair]]:
        """The pairs that have appeared and those that have vanished, each best first."""
        ends = (edges[end][edges["selected"]].tolist() for end in ("source", "target"))
        now = dict.fromkeys(
            Pair(self._variables[source], self._variables[target])
            for source, target in zip(*ends, strict=True)
        )
        before, self._before = self._before, now
        appeared = [pair for pair in now if pair not in before]
        return appeared, [pair for pair in before if pair not in now]

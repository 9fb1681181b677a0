"""Which rows follow which, and the lagged copies of the variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from causalwire.notes import Note, counted
from causalwire_server.engines.problem import Flags, Floats, Indices, Problem

# A sample counts as one step after another if it is less than this many steps off.
_STEP_TOLERANCE = 0.499
# Intervals this close are equal but for the rounding of the times.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Timeline:
    """The order of a problem's rows.

    Attributes:
        follows: Whether each row comes one step after the row before it, in the same series.
        series: Each row's series.
        elapsed: Each row's time since its series began.
    """

    follows: Flags
    series: Indices
    elapsed: Floats

    @cached_property
    def history(self) -> Indices:
        """The number of unbroken steps that lead up to each row."""
        rows = np.arange(len(self.follows))
        return rows - np.maximum.accumulate(np.where(self.follows, 0, rows))

    def rows(self, depth: int) -> Indices:
        """The rows whose lags up to `depth` cross no gap and stay within their series."""
        return (self.history >= depth).nonzero()[0]


def rows_of[Cell: np.generic](values: NDArray[Cell], rows: Indices) -> NDArray[Cell]:
    """`values[rows]` for ascending rows. An unbroken run is a view, and no copy."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return values[rows[0] : rows[-1] + 1]
    return values[rows]


def lagged[Cell: np.generic](
    values: NDArray[Cell], rows: Indices, variables_by_lag: Sequence[Indices]
) -> NDArray[Cell]:
    """Side by side: the first variables one step before `rows`, the next two steps, and so on."""
    result = np.empty((len(rows), sum(map(len, variables_by_lag))), values.dtype)
    start = 0
    for lag, variables in enumerate(variables_by_lag, 1):
        chosen = values if len(variables) == values.shape[1] else values.take(variables, axis=1)
        result[:, start : start + len(variables)] = rows_of(chosen, rows - lag)
        start += len(variables)
    return result


def starts_of(series: Indices) -> Indices:
    """The first row of each series."""
    if not len(series) or series[0] == series[-1]:
        return np.zeros(1, np.intp)
    return np.flatnonzero(np.concatenate([[True], series[1:] != series[:-1]]))


def in_sequence(problem: Problem) -> tuple[Problem, Timeline]:
    """Take each sample as following the one before, whatever the interval between them.

    Rows with no value at all are dropped. Without a time axis they leave a gap.
    """
    times = np.arange(float(len(problem.series))) if problem.times is None else problem.times
    present = np.asarray(~np.isnan(problem.values).all(axis=1))
    if not present.all():
        text = f"Dropped {counted(int((~present).sum()), 'row')} with no value at all."
        problem = problem.on_rows(present).noting(Note("EMPTY_ROWS", text))
        times = times[present]
    follows = np.concatenate([[False], np.diff(problem.series) == 0])
    elapsed = times - times[~follows][np.cumsum(~follows) - 1]
    if problem.times is None:
        follows[1:] &= np.diff(times) == 1
    return problem, Timeline(follows, problem.series, elapsed)


def in_even_steps(problem: Problem) -> tuple[Problem, Timeline]:
    """Pick out samples that lie one common step apart, and leave a gap wherever there is none.

    Nothing is interpolated: that would mix a variable's future into its past, which shows up as
    reversed edges.
    """
    problem, timeline = in_sequence(problem)
    intervals = np.diff(timeline.elapsed)[timeline.follows[1:]]
    if problem.times is None or not intervals.size or is_even(intervals):
        return problem, timeline

    candidates = np.unique(np.quantile(intervals, [0.1, 0.3, 0.5, 0.7, 0.9], method="lower"))
    tried = [walk(timeline, step) for step in candidates]
    kept, follows = max(tried, key=lambda each: each[1].sum())
    even = Timeline(follows[kept], timeline.series[kept], timeline.elapsed[kept])

    steps = np.diff(even.elapsed)[even.follows[1:]]
    spread = "" if is_even(steps) else f" (from {steps.min():.4g} to {steps.max():.4g})"
    gap_count = int((~even.follows).sum()) - len(starts_of(even.series))
    text = (
        f"The sampling is uneven, with intervals from {intervals.min():.4g} to "
        f"{intervals.max():.4g}. It was resampled to steps of {np.median(steps):.4g}{spread} by "
        f"taking the nearest sample, which skips {counted(int((~kept).sum()), 'sample')} and "
        f"leaves {counted(gap_count, 'gap')} that no lag crosses."
    )
    return problem.on_rows(kept).noting(Note("UNEVEN_SAMPLING", text)), even


def is_even(intervals: Floats) -> bool:
    return bool(np.ptp(intervals) <= _ROUNDING * intervals.min())


def walk(timeline: Timeline, step: float) -> tuple[Flags, Flags]:
    """Hop from each sample to the one nearest a step later. Returns (visited, reached by a hop)."""
    # One axis for all series, with more than a step between them.
    advance = np.where(timeline.follows, np.diff(timeline.elapsed, prepend=0) / step, 2)
    position = np.cumsum(np.minimum(advance, 2))
    after = np.searchsorted(position, position + 1).clip(max=len(position) - 1)
    too_late, too_early = np.abs(position[[after, after - 1]] - position - 1)
    nearest = np.where(too_late <= too_early, after, after - 1)
    hops = np.where(np.minimum(too_late, too_early) < _STEP_TOLERANCE, nearest, 0).tolist()

    visited, follows = np.zeros((2, len(hops)), bool)
    row = 0
    while row < len(hops):
        visited[row] = True
        follows[hops[row]] = hops[row] > 0
        row = hops[row] or row + 1
    return visited, follows
